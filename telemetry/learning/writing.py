"""Writes fitted matrices down as the plain data that a version holds."""

from base64 import b64encode

import numpy as np

from levers.core.learned.features import KINDS, Kind
from levers.core.learned.schema import (
    MOST_WEIGHT,
    MOST_WEIGHTS,
    PLACES,
    EmbeddingModel,
    Leanings,
    Weights,
    as_weighted,
)
from levers.core.learned.striking import Strikes
from levers.embeddings import Embedder
from telemetry.learning.fitting import Fitted
from telemetry.learning.keepers import describing_terms, sure_terms
from telemetry.learning.table import Definitions, Table

# How many weights a map may hold, by their least size. Slight ones matter only in a small map.
_ROOM = {0.1: 20_000, 0.2: MOST_WEIGHTS}


def write_down(
    fitted: Fitted,
    definitions: Definitions,
    table: Table,
    strikes: Strikes,
    embedder: Embedder | None,
) -> Weights:
    names = [*(tool.name for tool in definitions.tools), None]
    struck = strikes.for_each(names)
    found: list[dict[Kind, list[tuple[str, float]]]] = [{kind: [] for kind in KINDS} for _ in names]
    for row, column, weight in zip(*_largest(fitted), strict=True):
        kind, term = definitions.vocabulary.entries[row]
        if kind not in PLACES or term not in struck[column]:
            found[column][kind].append((term, weight))
    model, meanings = _meanings(fitted, embedder)
    keywords = [*describing_terms(definitions, table), []]
    # A scope has no second request to keep, and one word must not let any message through it.
    sure = [*sure_terms(definitions, table), []] if len(names) > 2 else [[], []]
    shares = table.needed.sum(axis=0)
    company = ((table.needed > 0).sum(axis=0) + 1) / (shares + 1)
    sizes = [tool.tokens for tool in definitions.tools]
    usual = max(1, sum(sizes) // max(1, sum(map(bool, sizes))))  # For a tool of unknown size.
    *tools, no_tool = (
        Leanings(
            tokens=(sizes[column] or usual) if name else 1,
            base=round(float(fitted.base[column].clip(-MOST_WEIGHT, MOST_WEIGHT)), 2),
            message=as_weighted(weights["message"]),
            earlier=as_weighted(weights["earlier"]),
            reply=as_weighted(weights["reply"]),
            called=dict(weights["called"]),
            last_called=dict(weights["last_called"]),
            keywords=[word for word in keywords[column] if word not in struck[column]],
            sure=[word for word in sure[column] if word not in struck[column]],
            company=max(1, round(float(company[column]), 1)),
            meaning=meanings[column],
        )
        for column, (name, weights) in enumerate(zip(names, found, strict=True))
    )
    by_name = {tool.name: one for tool, one in zip(definitions.tools, tools, strict=True)}
    return Weights(tools=by_name, no_tool=no_tool, embedding_model=model)


def _largest(fitted: Fitted) -> tuple[list[int], list[int], list[float]]:
    rows, columns = (np.abs(fitted.terms) >= min(_ROOM)).nonzero()
    weights = fitted.terms[rows, columns].astype(float).clip(-MOST_WEIGHT, MOST_WEIGHT)
    sizes = np.abs(weights)
    room = max(min(most, int((sizes >= size).sum())) for size, most in _ROOM.items())
    kept = np.argsort(-sizes, kind="stable")[:room]
    return rows[kept].tolist(), columns[kept].tolist(), weights[kept].round(1).tolist()


def _meanings(fitted: Fitted, embedder: Embedder | None) -> tuple[EmbeddingModel | None, list[str]]:
    if fitted.meanings is None or embedder is None:
        return None, [""] * len(fitted.base)
    dimensions = len(fitted.meanings)
    step = round(float(np.abs(fitted.meanings).max()) / 126 + 1e-5, 5)
    padded = np.pad(fitted.meanings, ((0, -dimensions % 3), (0, 0)))  # Base64 then needs none.
    packed = [
        b64encode(column.tobytes()).decode() for column in (padded / step).round().astype(np.int8).T
    ]
    model = EmbeddingModel(
        name=embedder.name, digest=embedder.digest, dimensions=dimensions, step=step
    )
    return model, packed

"""Chooses the terms that keep a tool by themselves, where the weights alone would lose it."""

import numpy as np

from levers.core.learned.schema import MOST_KEYWORDS, PLACES
from levers.core.learned.words import SIGN, with_prefix
from telemetry.learning.table import Definitions, Table

FEWEST_CALLS = 3  # With fewer, a tool is also kept by the words of its definition.
_KEYWORD_BUDGET = 0.1  # The share of past turns in which those words may keep it.
_SURE_SHARE = 0.8


def sure_terms(definitions: Definitions, table: Table) -> list[list[str]]:
    """For each tool, the terms of a message that nearly always led to it.

    Weights make tools compete, so in "cancel it and pay my bill" one request would drown the other.
    """
    entries = definitions.vocabulary.entries
    said = (table.features[:, : len(definitions.vocabulary.rows["message"])] > 0).astype(np.float32)
    hits = (said.T @ (table.needed[:, :-1] > 0)).tocoo()
    is_sure = hits.data >= _SURE_SHARE * (said.sum(axis=0)[hits.row] + 1)
    found: list[dict[str, None]] = [{} for _ in definitions.tools]
    for place in np.flatnonzero(is_sure)[np.argsort(-hits.data[is_sure], kind="stable")]:
        found[hits.col[place]][entries[hits.row[place]][1]] = None
    # A word says no more than its prefix, where that is there too.
    needed = (
        [term for term in terms if term[0] != SIGN and len(terms.keys() & with_prefix(term)) < 2]
        for terms in found
    )
    return [terms[: _room(definitions)] for terms in needed]


def _room(definitions: Definitions) -> int:
    return MOST_KEYWORDS // 2 // len(definitions.tools)


def describing_terms(definitions: Definitions, table: Table) -> list[list[str]]:
    """For a tool that was seldom called, as many of its own words as cost little, rarest first."""
    rows, turns = definitions.vocabulary.rows, table.features.shape[0]
    by_term, calls = table.features.tocsc(), (table.needed > 0).sum(axis=0)

    def turns_with(term: str) -> set[int]:
        found = [rows[place][term] for place in PLACES if term in rows[place]]
        spans = (by_term.indices[by_term.indptr[row] : by_term.indptr[row + 1]] for row in found)
        return {turn for span in spans for turn in span.tolist()}

    chosen: list[list[str]] = [[] for _ in definitions.tools]
    for column in np.flatnonzero(calls[:-1] < FEWEST_CALLS):
        reach = {term: turns_with(term) for term in definitions.keywords[column]}
        reached: set[int] = set()
        for term in sorted(reach, key=lambda term: (len(reach[term]), term)):
            reached |= reach[term]
            if len(reached) > _KEYWORD_BUDGET * turns:
                break
            chosen[column].append(term)
    return [terms[: _room(definitions)] for terms in chosen]

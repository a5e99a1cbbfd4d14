"""Fits a map to all the examples, and one more without each fifth of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from levers.core.learned.fingerprint import fingerprint_of
from levers.core.learned.schema import LearnedMap, Weights
from levers.core.learned.striking import Strikes
from levers.core.tools import ToolDefinition
from levers.embeddings import Embedder
from telemetry.held_out import Folds, words_key
from telemetry.learning.calibration import Calibration
from telemetry.learning.examples import Example
from telemetry.learning.fitting import fit
from telemetry.learning.people import People
from telemetry.learning.table import Table, tabulate
from telemetry.learning.writing import write_down

FOLDS = 5
STEPS = FOLDS + 2
Progress = Callable[[int], object]
# Given a map, and examples that it has not seen, each with its source and embedding.
Trial = Callable[[Weights, Iterable[tuple[Example, int, bytes]], Calibration], None]


@dataclass(frozen=True)
class Lesson:
    examples: Sequence[Example]
    tools: Sequence[ToolDefinition]
    targets: Sequence[float]
    strikes: Strikes
    embedder: Embedder | None = None
    pairs: bool = False


def cross_fit(lesson: Lesson, try_on: Trial, on_progress: Progress) -> tuple[LearnedMap, Folds]:
    examples, people = lesson.examples, People(lesson.examples)
    sources = people.sources()
    served = [source for one, source in zip(examples, sources, strict=True) if one.needed]
    if len(set(served)) < FOLDS or not lesson.tools:
        together = max(1, round(len(served) / max(1, len(set(served))), 2))
        nothing = LearnedMap(
            turns=len(examples), tool_turns=len(served), misses_together=together, weights=Weights()
        )
        return nothing, Folds()
    definitions, table = tabulate(
        examples, sources, people.voices(), lesson.tools, lesson.embedder, pairs=lesson.pairs
    )

    def weights_from(part: Table) -> Weights:
        fitted = fit(definitions, part)
        return write_down(fitted, definitions, part, lesson.strikes, lesson.embedder)

    places, calibration, maps = _deal(table), Calibration(), []
    for fold in range(FOLDS):
        on_progress(fold + 1)
        maps.append(weights_from(table.rows(np.flatnonzero(places != fold))))
        unseen = (
            (
                examples[row],
                sources[row],
                b"" if table.meanings is None else table.meanings[row].tobytes(),
            )
            for row in np.flatnonzero(places == fold).tolist()
        )
        try_on(maps[-1], unseen, calibration)
    on_progress(FOLDS + 1)
    learned = LearnedMap(
        turns=len(examples),
        tool_turns=calibration.tool_turns,
        misses_together=calibration.misses_together,
        curve=calibration.curve(lesson.targets),
        weights=weights_from(table),
        fitted_to=fingerprint_of({example.key for example in examples if example.key}),
    )
    folds = Folds(maps=maps)
    for example, fold in zip(examples, places.tolist(), strict=True):
        folds.of_words[words := words_key(example.situation)] = fold
        if example.key:
            folds.of_conversation[example.conversation] = fold
            folds.words_of.setdefault(example.conversation, []).append(words)
    return learned, folds


def _deal(table: Table) -> NDArray[np.intp]:
    """Each example's fold. Sources are dealt in the order of their rarest tool, to spread it."""
    needed = table.needed.tocoo()
    ranks = np.argsort(np.argsort(np.bincount(needed.col), kind="stable"))
    rarest = np.full(table.sources.max() + 1, len(ranks))
    np.minimum.at(rarest, table.sources[needed.row], ranks[needed.col])
    order = np.lexsort((np.random.default_rng(0).random(len(rarest)), rarest))
    return np.argsort(order)[table.sources] % FOLDS

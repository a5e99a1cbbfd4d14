"""Weighs a turn with a learned map. Only tenants that have one pay for importing NumPy."""

import math
from base64 import b64decode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from levers.core.caching import cached_within
from levers.core.learned.features import KINDS, EarlierTurn, Features, Kind, Vocabulary
from levers.core.learned.schema import PLACES, TELLING_WEIGHT, Leanings, Weights, weights_in
from levers.core.learned.striking import Strikes, Struck
from levers.core.learned.words import for_reading
from levers.core.matching import Text

Vector = NDArray[np.float32]
_MOST_TERMS = 4
_KEEPS = 1000  # More than any weight, so that a term that keeps a tool by itself is named first.
_CONTEXT: dict[Kind, str] = {
    "message": "{}",
    "earlier": "{} (said earlier)",
    "reply": "{} (in the reply)",
    "called": "the call of {}",
    "last_called": "the call of {}",
}


def _entries(leanings: Leanings, struck: Struck) -> Iterator[tuple[Kind, str, float]]:
    for place in PLACES:
        pairs = weights_in(getattr(leanings, place))
        yield from ((place, term, weight) for term, weight in pairs if term not in struck)
    yield from (("called", *pair) for pair in leanings.called.items())
    yield from (("last_called", *pair) for pair in leanings.last_called.items())


def _keepers(leanings: Leanings, struck: Struck) -> Iterator[tuple[Kind, str, float]]:
    for place in PLACES:
        words = leanings.keywords + leanings.sure if place == "message" else leanings.keywords
        yield from ((place, word, math.inf) for word in words if word not in struck)


class Scorer:
    """A map as one table: a row for each term, and a column for each tool and for "no tool"."""

    def __init__(self, weights: Weights, strikes: Strikes) -> None:
        self.tools = sorted(weights.tools)
        self.columns = {tool: column for column, tool in enumerate(self.tools)}
        outcomes = [*map(weights.tools.__getitem__, self.tools), weights.no_tool]
        struck = strikes.for_each([*self.tools, None])
        entries = [list(_entries(*pair)) for pair in zip(outcomes, struck, strict=True)]
        keepers = [list(_keepers(*pair)) for pair in zip(outcomes[:-1], struck, strict=False)]
        terms: dict[Kind, set[str]] = {kind: set() for kind in KINDS}
        for kind, term, _ in chain(*entries, *keepers):
            terms[kind].add(term)
        self.vocabulary = Vocabulary(terms)
        rows = self.vocabulary.rows
        weighted = [[rows[kind][term] for kind, term, _ in found] for found in entries]
        # Terms that only keep a tool share the first row of the table, which stays empty.
        distinct = np.unique(np.fromiter(chain(*weighted), np.intp))
        self._places = np.zeros(len(self.vocabulary.entries), np.intp)
        self._places[distinct] = np.arange(len(distinct)) + 1
        self._tenths = np.zeros((len(distinct) + 1, len(outcomes)), np.int16)
        for column, found in enumerate(entries):
            tenths = [round(weight * 10) for _, _, weight in found]
            self._tenths[self._places[weighted[column]], column] = tenths
        self.kept_by: dict[int, list[int]] = {}
        for column, found in enumerate(keepers):
            for kind, term, _ in found:
                self.kept_by.setdefault(rows[kind][term], []).append(column)
        self.company = np.array([one.company for one in outcomes[:-1]], np.float32)
        self._base = np.array([one.base for one in outcomes], np.float32)
        self._log_tokens = np.log([one.tokens for one in outcomes[:-1]], dtype=np.float32)
        self._meanings: Vector | None = None
        if model := weights.embedding_model:
            packed = [np.frombuffer(b64decode(one.meaning), np.int8) for one in outcomes]
            self._meanings = np.array(packed)[:, : model.dimensions] * np.float32(model.step)
        self._base_among = cached_within(4_000_000, self._bytes_held, self._base_without_others)

    def _bytes_held(self, offered: frozenset[str]) -> int:
        return 1000 + self._base.nbytes + 200 * len(offered)

    def _base_without_others(self, offered: frozenset[str]) -> Vector:
        """The chance of a tool that is not on offer goes to those that are."""
        base = self._base.copy()
        base[[column for tool, column in self.columns.items() if tool not in offered]] = -np.inf
        return base

    def weigh(
        self, text: Text, earlier: Sequence[EarlierTurn], offered: frozenset[str], meaning: bytes
    ) -> "Weighing":
        features = self.vocabulary.features(text, earlier)
        table = self._tenths.take(self._places.take(features.rows), axis=0).astype(np.float32)
        odds = np.array(features.strengths, np.float32) @ table
        odds *= 0.1
        odds += self._base_among(offered)
        if self._meanings is not None:
            odds += self._meanings @ np.frombuffer(meaning, np.float16).astype(np.float32)
        odds -= odds.max()
        chances = np.exp(odds)
        total = chances.sum()
        worth = odds[:-1] - self._log_tokens - np.log(total)
        for row in self.kept_by.keys() & features.rows:
            for column in self.kept_by[row]:
                worth[column] = np.inf
        return Weighing(self, features, table, chances / total, worth)


@lru_cache(maxsize=32)  # A base's followers, and versions that only switch a mode, share one.
def scorer_of(weights: Weights, strikes: Strikes) -> Scorer:
    return Scorer(weights, strikes)


@dataclass(slots=True, eq=False)
class Weighing:
    scorer: Scorer
    features: Features
    table: Vector  # The scorer's rows for those features.
    chances: Vector  # Of each of the scorer's tools, and last of "no tool".
    worth: Vector  # The log of each tool's chance per schema token.

    @property
    def chance_of_no_tool(self) -> float:
        return float(self.chances[-1])

    def worth_keeping(self, cutoff: float) -> list[str]:
        return [
            self.scorer.tools[column] for column in (self.worth >= cutoff).nonzero()[0].tolist()
        ]

    def likely(self, chance: float) -> dict[str, float]:
        """By the chance of being among the turn's calls, which several tools can each have."""
        chances = self.chances[:-1] * self.scorer.company
        columns = (chances >= chance).nonzero()[0].tolist()
        return {self.scorer.tools[column]: float(chances[column]) for column in columns}

    def asking_for(self, tool: str) -> tuple[str, ...]:
        """The message's telling terms for a tool, the strongest first."""
        count, entries = self.features.from_message, self.scorer.vocabulary.entries
        rows, tenths = (
            self.features.rows[:count],
            self.table[:count, self.scorer.columns[tool]].tolist(),
        )
        ranked = sorted(zip(tenths, rows, strict=True), reverse=True)
        terms = [entries[row][1] for weight, row in ranked if weight >= TELLING_WEIGHT * 10]
        return tuple(for_reading(terms)[:_MOST_TERMS])

    def speaking_for(self, tool: str) -> list[str]:
        """All that adds most to a tool's chance, from the message or from before it."""
        scorer, column = self.scorer, self.scorer.columns[tool]
        added: dict[str, tuple[float, Kind]] = {}
        amounts = (self.table[:, column] * self.features.strengths).tolist()
        for row, amount in zip(self.features.rows, amounts, strict=True):
            if column in scorer.kept_by.get(row, ()):
                amount = max(amount, 0) + _KEEPS
            kind, term = scorer.vocabulary.entries[row]
            if amount > added.get(term, (0, kind))[0]:
                added[term] = amount, kind
        ranked = for_reading(sorted(added, key=lambda term: -added[term][0]))
        return [_CONTEXT[added[term][1]].format(term) for term in ranked[:_MOST_TERMS]]

"""Weighs a turn with a learned map. Only tenants that have one pay for importing NumPy."""

from base64 import b64decode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from levers.core.learned.features import KINDS, EarlierTurn, Features, Kind, Vocabulary
from levers.core.learned.schema import PLACES, Leanings, Weights, struck_for, weights_in
from levers.core.learned.words import for_reading
from levers.core.matching import Text

Vector = NDArray[np.float32]
_TELLING = 1.0  # The weight from which a term of the message is said to ask for a tool.
_MOST_TERMS = 4
_CONTEXT: dict[Kind, str] = {
    "message": "{}",
    "earlier": "{} (said earlier)",
    "reply": "{} (in the reply)",
    "called": "the call of {}",
    "last_called": "the call of {}",
}


def _entries(leanings: Leanings, struck: set[str]) -> Iterator[tuple[Kind, str, float]]:
    for place in PLACES:
        pairs = weights_in(getattr(leanings, place))
        yield from ((place, term, weight) for term, weight in pairs if term not in struck)
    yield from (("called", *pair) for pair in leanings.called.items())
    yield from (("last_called", *pair) for pair in leanings.last_called.items())


class Scorer:
    """A map as one table: a row for each term, and a column for each tool and for "no tool"."""

    def __init__(self, weights: Weights, struck_out: Mapping[str, Sequence[str]]) -> None:
        self.tools = sorted(weights.tools)
        self.columns = {tool: column for column, tool in enumerate(self.tools)}
        outcomes = [*map(weights.tools.__getitem__, self.tools), weights.no_tool]
        struck = [struck_for(tool, struck_out) for tool in (*self.tools, None)]
        entries = [list(_entries(*pair)) for pair in zip(outcomes, struck, strict=True)]
        keywords = [set(one.keywords) - gone for one, gone in zip(outcomes, struck, strict=True)]
        terms = {kind: set().union(*keywords if kind in PLACES else ()) for kind in KINDS}
        for column_entries in entries:
            for kind, term, _ in column_entries:
                terms[kind].add(term)
        self.vocabulary = Vocabulary(terms)
        rows = self.vocabulary.rows
        self.tenths = np.zeros((len(self.vocabulary.entries), len(outcomes)), np.int16)
        for column, found in enumerate(entries):
            places = [rows[kind][term] for kind, term, _ in found]
            self.tenths[places, column] = [round(weight * 10) for _, _, weight in found]
        self.kept_by: dict[int, list[int]] = {}
        for column, words in enumerate(keywords[:-1]):
            for row in (rows[place][word] for place in PLACES for word in words):
                self.kept_by.setdefault(row, []).append(column)
        self._base = np.array([one.base for one in outcomes], np.float32)
        self._log_tokens = np.log([one.tokens for one in outcomes[:-1]], dtype=np.float32)
        self._meanings: Vector | None = None
        if model := weights.embedding_model:
            packed = [np.frombuffer(b64decode(one.meaning), np.int8) for one in outcomes]
            self._meanings = np.array(packed)[:, : model.dimensions] * np.float32(model.step)
        self._base_among = lru_cache(maxsize=64)(self._base_without_others)

    def _base_without_others(self, offered: frozenset[str]) -> Vector:
        """The chance of a tool that is not on offer goes to those that are."""
        base = self._base.copy()
        base[[column for tool, column in self.columns.items() if tool not in offered]] = -np.inf
        return base

    def weigh(
        self, text: Text, earlier: Sequence[EarlierTurn], offered: frozenset[str], meaning: bytes
    ) -> "Weighing":
        features = self.vocabulary.features(text, earlier)
        table = self.tenths.take(features.rows, axis=0).astype(np.float32)
        odds = np.array(features.strengths, np.float32) @ table
        odds *= 0.1
        odds += self._base_among(offered)
        if self._meanings is not None:
            odds += self._meanings @ np.frombuffer(meaning, np.float16).astype(np.float32)
        odds -= odds.max()
        chances = np.exp(odds)
        total = chances.sum()
        worth = odds[:-1] - self._log_tokens - np.log(total)
        for row in self.kept_by.keys() & features.rows if self.kept_by else ():
            worth[self.kept_by[row]] = np.inf
        return Weighing(self, features, table, chances / total, worth)


@lru_cache(maxsize=32)  # A base's followers, and versions that only switch a mode, share one.
def scorer_of(weights: Weights, struck_out: tuple[tuple[str, tuple[str, ...]], ...]) -> Scorer:
    return Scorer(weights, dict(struck_out))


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
        columns = (self.chances[:-1] >= chance).nonzero()[0].tolist()
        return {self.scorer.tools[column]: float(self.chances[column]) for column in columns}

    def asking_for(self, tool: str) -> tuple[str, ...]:
        """The message's telling terms for a tool, the strongest first."""
        count, entries = self.features.from_message, self.scorer.vocabulary.entries
        rows, tenths = (
            self.features.rows[:count],
            self.table[:count, self.scorer.columns[tool]].tolist(),
        )
        ranked = sorted(zip(tenths, rows, strict=True), reverse=True)
        terms = [entries[row][1] for weight, row in ranked if weight >= _TELLING * 10]
        return tuple(for_reading(terms)[:_MOST_TERMS])

    def speaking_for(self, tool: str) -> list[str]:
        """All that adds most to a tool's chance, from the message or from before it."""
        scorer, column = self.scorer, self.scorer.columns[tool]
        added: dict[str, tuple[float, Kind]] = {}
        for row, strength in zip(self.features.rows, self.features.strengths, strict=True):
            is_keyword = column in scorer.kept_by.get(row, ())
            amount = np.inf if is_keyword else strength * int(scorer.tenths[row, column])
            kind, term = scorer.vocabulary.entries[row]
            if amount > added.get(term, (0, kind))[0]:
                added[term] = amount, kind
        ranked = for_reading(sorted(added, key=lambda term: -added[term][0]))
        return [_CONTEXT[added[term][1]].format(term) for term in ranked[:_MOST_TERMS]]

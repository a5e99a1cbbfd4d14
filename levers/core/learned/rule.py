"""A learned map with its cut-off, ready to decide with."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from levers.core.learned.features import EarlierTurn
from levers.core.learned.schema import IN_SCOPE, EmbeddingModel, Weights
from levers.core.learned.striking import Strikes
from levers.core.matching import Text

if TYPE_CHECKING:
    from levers.core.learned.scoring import Scorer, Weighing

_ONLY_SCOPE = frozenset([IN_SCOPE])


@dataclass(frozen=True, eq=False)
class LearnedRule:
    weights: Weights
    cutoff: float
    strikes: Strikes

    @property
    def embedding_model(self) -> EmbeddingModel | None:
        return self.weights.embedding_model

    @property
    def digest(self) -> tuple[object, ...]:
        return self.weights.digest, self.cutoff, self.strikes

    @cached_property
    def scorer(self) -> "Scorer":
        from levers.core.learned.scoring import scorer_of

        return scorer_of(self.weights, self.strikes)

    @cached_property
    def no_meaning(self) -> bytes:
        """An embedding that says nothing, so that the terms alone decide."""
        return bytes(2 * self.embedding_model.dimensions if self.embedding_model else 0)

    def weigh(
        self,
        text: Text | None,
        earlier: Sequence[EarlierTurn],
        tools: frozenset[str],
        meaning: bytes,
    ) -> "Weighing | None":
        """None where the map cannot tell, so that no tool is ruled out."""
        if text is None or len(meaning) != len(self.no_meaning):
            return None
        weighing = self.scorer.weigh(text, earlier, tools, meaning)
        return weighing if weighing.features.is_familiar else None

    def scope_worth(self, text: Text) -> float:
        return float(self.scorer.weigh(text, (), _ONLY_SCOPE, b"").worth[0])

    def is_in_scope(self, text: Text) -> bool:
        return self.scope_worth(text) >= self.cutoff

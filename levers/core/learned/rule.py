"""A learned map with its cut-off, ready to decide with."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from levers.core.learned.features import EarlierTurn
from levers.core.learned.schema import IN_SCOPE, Learned
from levers.core.matching import Text

if TYPE_CHECKING:
    from levers.core.learned.scoring import Scorer, Weighing

_ONLY_SCOPE = frozenset([IN_SCOPE])


class LearnedRule:
    def __init__(self, learned: Learned, cutoff: float) -> None:
        self._learned, self.cutoff = learned, cutoff
        self.embedding_model = learned.map.weights.embedding_model
        self._scorer: Scorer | None = None

    @classmethod
    def of(cls, learned: Learned | None) -> "LearnedRule | None":
        """None also for a map whose history was too short to give it a cut-off."""
        return cls(learned, learned.point.cutoff) if learned and learned.point else None

    @property
    def scorer(self) -> "Scorer":
        if self._scorer is None:
            from levers.core.learned.scoring import scorer_of

            struck = sorted(
                (tool, tuple(terms)) for tool, terms in self._learned.struck_out.items()
            )
            self._scorer = scorer_of(self._learned.map.weights, tuple(struck))
        return self._scorer

    def weigh(
        self,
        text: Text | None,
        earlier: Sequence[EarlierTurn],
        tools: frozenset[str],
        meaning: bytes,
    ) -> "Weighing | None":
        """None where the map cannot tell, so that no tool is ruled out."""
        if text is None or (self.embedding_model and not meaning):
            return None
        weighing = self.scorer.weigh(text, earlier, tools, meaning)
        return weighing if weighing.features.is_familiar else None

    def scope_worth(self, text: Text) -> float:
        return float(self.scorer.weigh(text, (), _ONLY_SCOPE, b"").worth[0])

    def is_in_scope(self, text: Text) -> bool:
        return self.scope_worth(text) >= self.cutoff

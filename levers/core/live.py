"""A tenant as a turn sees it: one version, ready to decide with, and how far it is rolled out."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from levers.core.composition import Composition
from levers.core.delivery import WITH_NO_HISTORY
from levers.core.events import Stamp
from levers.core.profiles import undated
from levers.core.rules import Rules


@dataclass(frozen=True, slots=True)
class LiveTenant:
    id: int
    version: int
    composition: Composition
    rules: Rules
    enforced_share: float = 1.0  # Less during a guarded rollout.
    # For `auto`: by model, the deliveries in the order of the forecast's bills.
    cheapest: Mapping[str, Sequence[str]] = field(default_factory=dict)
    has_ever_withheld: bool = True  # If not, none of its conversations has been rewritten.

    def steered(self, share: float, cheapest: Mapping[str, Sequence[str]]) -> "LiveTenant":
        return replace(self, enforced_share=share, cheapest=cheapest)

    def stamp(self, at: float, conversation_id: str = "", turn_id: str = "") -> Stamp:
        return Stamp(self.id, at, self.composition.slug, self.version, conversation_id, turn_id)

    def holds_out(self, conversation_id: str) -> bool:
        """By the id alone, so every worker agrees, and a rising share never lets one go."""
        if self.enforced_share >= 1:
            return False
        lot = hashlib.blake2b(f"{self.id}:{conversation_id}".encode(), digest_size=4).digest()
        return int.from_bytes(lot) >= self.enforced_share * 2**32

    def withholds_in(self, conversation_id: str) -> bool:
        return self.rules.withholds_tools and not self.holds_out(conversation_id)

    def deliveries_for(self, model: str) -> Sequence[str]:
        setting = self.composition.tool_delivery
        return (
            self.cheapest.get(undated(model), WITH_NO_HISTORY) if setting == "auto" else [setting]
        )

"""A tenant as a turn sees it: one version, ready to decide with."""

from dataclasses import dataclass

from levers.core.composition import Composition
from levers.core.events import Stamp
from levers.core.rules import Rules


@dataclass(frozen=True, slots=True)
class LiveTenant:
    id: int
    version: int
    composition: Composition
    rules: Rules

    def stamp(self, at: float, conversation_id: str = "", turn_id: str = "") -> Stamp:
        return Stamp(self.id, at, self.composition.slug, self.version, conversation_id, turn_id)

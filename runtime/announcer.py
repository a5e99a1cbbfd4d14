"""Tells the catalogue of each list of tools once a day, which keeps "last seen" true cheaply."""

from levers.core.events import ToolsSeenEvent
from levers.core.wire.tool_list import ToolList

_MOST_REMEMBERED = 50_000
_DAY = 86400


class ToolAnnouncer:
    def __init__(self) -> None:
        self._told: set[tuple[int, str, float]] = set()

    def news(self, tenant_id: int, at: float, tools: ToolList) -> list[ToolsSeenEvent]:
        toolset = tools.toolset
        if (tenant_id, toolset.digest, at // _DAY) in self._told:
            return []
        return [ToolsSeenEvent(tenant_id, at, toolset.digest, toolset.tools, tools.definitions)]

    def mark_told(self, tenant_id: int, at: float, tools: ToolList) -> None:
        """Call this only once the news is safely stored."""
        if len(self._told) >= _MOST_REMEMBERED:
            self._told.clear()
        self._told.add((tenant_id, tools.toolset.digest, at // _DAY))

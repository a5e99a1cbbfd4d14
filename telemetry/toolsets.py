"""Stores the lists of tools that turns were offered, of which a client can invent any number."""

from collections import Counter
from datetime import UTC, datetime

import msgspec

from levers.catalogue import MOST_TOOLS, add_tools
from levers.core.events import ToolsSeenEvent
from telemetry.models import StoredToolset, Turn

MOST_TOOLSETS = 10_000
_TURNS_CONSULTED = 200_000


def store_tools(event: ToolsSeenEvent) -> None:
    """A turn whose list is not stored is counted and billed, but cannot be replayed."""
    add_tools(event.tenant_id, event.definitions, datetime.fromtimestamp(event.at, UTC))
    if len(event.tools) > 2 * MOST_TOOLS:  # Deferred tools come on top of the others.
        return
    tools = msgspec.to_builtins(event.tools)
    toolset = StoredToolset(tenant_id=event.tenant_id, digest=event.toolset, tools=tools)
    StoredToolset.objects.bulk_create([toolset], ignore_conflicts=True)
    if StoredToolset.objects.filter(tenant_id=event.tenant_id).count() > MOST_TOOLSETS:
        _forget_least_used(event.tenant_id)


def _forget_least_used(tenant_id: int) -> None:
    """A tenth at once, as finding them is slow. The newer half may have turns still to come."""
    stored = StoredToolset.objects.filter(tenant_id=tenant_id)
    older = stored.order_by("pk").values_list("digest", flat=True)[: MOST_TOOLSETS // 2]
    turns = Turn.objects.filter(tenant_id=tenant_id).order_by("-at")[:_TURNS_CONSULTED]
    uses = Counter(turns.values_list("toolset", flat=True))
    stored.filter(digest__in=sorted(older, key=uses.__getitem__)[: MOST_TOOLSETS // 10]).delete()

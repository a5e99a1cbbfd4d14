"""The database sink. Storing the same events again changes nothing."""

from collections.abc import Sequence

from django.db import transaction

from levers.core.events import CallEvent, Event, RefusalEvent, ToolsSeenEvent
from levers.tenants import lock_tenants
from telemetry.calls import store_calls
from telemetry.refusals import store_refusals
from telemetry.selections import SelectionUpdate, store_selections
from telemetry.tombstones import without_erased
from telemetry.toolsets import store_tools
from telemetry.turns import TurnUpdate, store_turns


@transaction.atomic
def store_events(events: Sequence[Event]) -> int:
    """Returns how many turns were new. Events of a tenant that has been deleted are dropped."""
    tenants = lock_tenants(event.tenant_id for event in events)
    events = without_erased([event for event in events if event.tenant_id in tenants])
    for event in events:
        if isinstance(event, ToolsSeenEvent):
            store_tools(event)
    store_refusals([event for event in events if isinstance(event, RefusalEvent)])
    store_selections([event for event in events if isinstance(event, SelectionUpdate)])
    store_calls([event for event in events if isinstance(event, CallEvent)])
    return store_turns([event for event in events if isinstance(event, TurnUpdate)], tenants)

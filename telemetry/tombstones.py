"""Remembers what was erased, so that events still on their way cannot bring it back."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta

from django.conf import settings
from msgspec.structs import replace

from levers.core.events import (
    CallEvent,
    Event,
    ToolRoutingDecisionEvent,
    ToolsSeenEvent,
    TurnProgressEvent,
    id_prefix,
)
from levers.core.masking import pseudonym
from telemetry.bulk import upsert
from telemetry.models import Tombstone

EVERYTHING = ""
_LONGEST_TURN = timedelta(hours=1)  # The most that `turn_timeout_seconds` allows.


def end_user_digest(tenant_id: int, end_user: str) -> str:
    """As turns hold it."""
    return pseudonym(settings.SECRET_KEY, tenant_id, end_user)


def conversation_digest(tenant_id: int, conversation: str) -> str:
    return pseudonym(settings.SECRET_KEY, tenant_id, f"\0{conversation}")  # No end user's has NUL.


def bury(tenant_id: int, digests: Iterable[str], at: datetime) -> None:
    """The tenant must be locked. A later tombstone stays as it is."""
    digests = set(digests)
    later = Tombstone.objects.filter(tenant=tenant_id, digest__in=digests, at__gte=at)
    rows = [(tenant_id, one, at) for one in digests - set(later.values_list("digest", flat=True))]
    upsert(Tombstone, ["tenant", "digest", "at"], rows, key=["tenant", "digest"])


def erased_among(tenant_id: int, conversations: Collection[str], since: datetime) -> set[str]:
    """Those of them that have been erased since then."""
    stones = Tombstone.objects.filter(tenant=tenant_id, at__gte=since)
    digests = set(stones.values_list("digest", flat=True))
    if EVERYTHING in digests:
        return set(conversations)
    return {one for one in conversations if conversation_digest(tenant_id, one) in digests}


def without_erased(events: Sequence[Event]) -> Sequence[Event]:
    """For the sink, with the tenants locked. A call is still billed, but belongs to nobody."""
    if not events:
        return events
    since = datetime.fromtimestamp(min(event.at for event in events), UTC) - _LONGEST_TURN
    tenants = {event.tenant_id for event in events}
    recent = Tombstone.objects.filter(tenant__in=tenants, at__gte=since)
    if not recent.exists():
        return events
    wanted = {digest for event in events for digest in _digests_of(event)}
    stones = {(one.tenant_id, one.digest): one.at for one in recent.filter(digest__in=wanted)}
    kept: list[Event] = []
    for event in events:
        times = (stones.get((event.tenant_id, digest)) for digest in _digests_of(event))
        erased_at = max(filter(None, times), default=None)
        if erased_at is None or not _began_before(event, erased_at.timestamp()):
            kept.append(event)
        elif isinstance(event, CallEvent):
            kept.append(replace(event, conversation_id="", turn_id="", layout=None, fault=""))
        elif isinstance(event, ToolRoutingDecisionEvent):
            # Only this event names the end user, so the rest are known by their conversation.
            digest = conversation_digest(event.tenant_id, event.conversation_id)
            bury(event.tenant_id, [digest], erased_at)
            stones[event.tenant_id, digest] = erased_at
    return kept


def _digests_of(event: Event) -> list[str]:
    # Tools are nobody's, and progress is stored only with its turn.
    if isinstance(event, ToolsSeenEvent | TurnProgressEvent):
        return []
    digests = [EVERYTHING, conversation_digest(event.tenant_id, event.conversation_id)]
    if isinstance(event, ToolRoutingDecisionEvent) and event.end_user:
        digests.append(event.end_user)
    return digests


def _began_before(event: Event, moment: float) -> bool:
    """A turn that was under way goes whole. Its id tells when it began, unless it is imported."""
    if isinstance(event, ToolRoutingDecisionEvent | ToolsSeenEvent) or not event.turn_id:
        return event.at <= moment
    return event.at <= moment or event.turn_id < id_prefix(moment)

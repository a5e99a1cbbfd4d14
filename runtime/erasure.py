"""Erases one conversation, one end user, all of a tenant's data, or the tenant itself."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from levers.actors import Actor, Right
from levers.core.changes import ConflictError
from levers.core.conversation import storable_id
from levers.core.events import id_prefix
from levers.core.validation import CompositionError
from levers.models import Tenant, Via
from levers.tenants import check_unfollowed, delete_tenant, drop_keys, lock_tenant, lock_tenants
from runtime.models import Memory
from runtime.stored.conversations import REMOVED_AT_ONCE, remove_conversations
from telemetry import tombstones
from telemetry.learning.forgetting import forget_erased, versions_with_maps
from telemetry.models import Call, Erasure, Refusal, Selection, Standing, StoredForecast, Turn
from telemetry.removal import BATCH, empty_write_ahead_log, remove_rollups, remove_rows

Kind = Erasure.Kind
LONGEST_ID = 2000
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_DETAILS: dict[str, str] = {
    Kind.CONVERSATION: "The conversation with the reference {}.",
    Kind.END_USER: "The end user with the reference {}.",
    Kind.ALL: "All turns, calls, events, conversations, memories and unpublished learned maps.",
}


def subject_of(tenant: Tenant, kind: str, given: str) -> str:
    """The id as it is stored. An imported conversation is also found by the id in its file."""
    if kind not in (Kind.CONVERSATION, Kind.END_USER):
        return ""
    if not 0 < len(given) <= LONGEST_ID or _UNSTORABLE.search(given):
        raise CompositionError(
            f"Give an id of 1 to {LONGEST_ID:,} characters, as text with no NUL."
        )
    if kind == Kind.END_USER:
        return given
    if any(preview(tenant, kind, storable_id(given)).values()):
        return storable_id(given)
    alike = tenant.turns.filter(conversation__startswith=f"{given} (")
    names = sorted(
        name
        for name in alike.values_list("conversation", flat=True).distinct()
        if re.fullmatch(rf"{re.escape(given)} \([0-9a-f]{{16}}\)", name)
    )
    if len(names) > 1:
        raise ConflictError(f"Several imports have that id. Give one of: {', '.join(names[:10])}")
    return names[0] if names else storable_id(given)


def preview(tenant: Tenant, kind: str, subject: str) -> dict[str, int]:
    """The main things that would go."""
    turns, conversations, memories = tenant.turns, tenant.conversations, tenant.memories
    found: list[QuerySet[Any]] = [turns.all(), conversations.all(), memories.all()]
    if kind == Kind.CONVERSATION:
        found = [
            turns.filter(conversation=subject),
            conversations.filter(key=subject),
            _episodes(tenant, [subject]),
        ]
    elif kind == Kind.END_USER:
        found = [
            turns.filter(conversation__in=_turns_of(tenant, subject).values("conversation")),
            conversations.filter(end_user=subject),
            memories.filter(end_user=subject),
        ]
    names = "turns", "runtime_conversations", "memories"
    return {name: rows.count() for name, rows in zip(names, found, strict=True)}


def _turns_of(tenant: Tenant, end_user: str) -> QuerySet[Turn]:
    digest = tombstones.end_user_digest(tenant.pk, end_user)
    return tenant.turns.filter(end_user=digest)


def _episodes(tenant: Tenant, keys: Collection[str]) -> QuerySet[Memory]:
    return tenant.memories.filter(conversation__in=keys)


@transaction.atomic
def begin(tenant: Tenant, kind: str, given: str, actor: Actor) -> Erasure:
    """Once this returns, the erasure will be finished whatever happens to the process."""
    actor.require(tenant, Right.OWN)
    subject, digest = subject_of(tenant, kind, given), tombstones.EVERYTHING
    lock_tenant(tenant)
    if kind == Kind.END_USER:
        digest = tombstones.end_user_digest(tenant.pk, subject)
    elif kind == Kind.CONVERSATION:
        digest = tombstones.conversation_digest(tenant.pk, subject)
    erasure = tenant.erasures.create(
        kind=kind, subject=subject, reference=digest[:12], actor=actor.name, via=actor.via
    )
    tombstones.bury(tenant.pk, [digest], erasure.at)
    if kind == Kind.TENANT:
        check_unfollowed(tenant)
        drop_keys(tenant)
    else:
        actor.did("data erased", tenant, _DETAILS[kind].format(erasure.reference))
    return erasure


def carry_on(erasure: Erasure) -> Iterator[int]:
    """In batches, yielding the size of each."""
    return iter(lambda: _step(erasure.tenant_id, erasure.pk), 0)


@transaction.atomic
def _step(tenant_id: int, erasure_id: int) -> int:
    tenant = lock_tenants([tenant_id]).get(tenant_id)
    erasure = Erasure.objects.filter(pk=erasure_id, finished_at=None).first()
    if tenant is None or erasure is None:
        return 0
    if erasure.kind in (Kind.CONVERSATION, Kind.END_USER):
        gone = _remove_some_of_one(tenant, erasure)
    else:
        gone = _remove_some_of_all(tenant, erasure.at)
    erasure.erased = dict(gone + Counter(erasure.erased))
    erasure.save()
    return gone.total() or _finish(tenant, erasure)


def _remove_some_of_all(tenant: Tenant, at: datetime) -> Counter[str]:
    """Only what was there at the time, as traffic may go on."""
    next_id = id_prefix(at.timestamp() + 0.001)
    # One that has gone on since, or has had its episode written, still holds what came before.
    stored = tenant.conversations.filter(created_at__lte=at)
    if keys := list(stored.values_list("key", flat=True)[:REMOVED_AT_ONCE]):
        count = remove_conversations(tenant.conversations.filter(key__in=keys))
        return +Counter(runtime_conversations=count, memories=_episodes(tenant, keys).delete()[0])
    for name, rows in {
        "uploads": tenant.uploads.filter(created_at__lte=at),
        "memories": tenant.memories.filter(updated_at__lte=at),
        "turns": tenant.turns.filter(at__lte=at).order_by("at"),
        "calls": tenant.calls.filter(pk__lt=next_id).order_by("pk"),
        "refusals": tenant.refusals.filter(pk__lt=next_id),
        "selections": tenant.selections.filter(pk__lt=next_id),
    }.items():
        if count := remove_rows(rows):
            return Counter({name: count})
    return Counter()


def _remove_some_of_one(tenant: Tenant, erasure: Erasure) -> Counter[str]:
    if erasure.kind == Kind.CONVERSATION:
        return _remove_conversations(tenant, {erasure.subject}, Q())
    own, stored = _turns_of(tenant, erasure.subject), tenant.conversations
    # A whole conversation goes, since each of its turns holds the text of those before it.
    keys = {*own.values_list("conversation", flat=True)[:BATCH]} or {
        *stored.filter(end_user=erasure.subject).values_list("key", flat=True)[:BATCH]
    }
    if not keys:
        return +Counter(memories=remove_rows(tenant.memories.filter(end_user=erasure.subject)))
    digests = (tombstones.conversation_digest(tenant.pk, key) for key in keys)
    tombstones.bury(tenant.pk, digests, erasure.at)
    digest = tombstones.end_user_digest(tenant.pk, erasure.subject)
    return _remove_conversations(tenant, keys, ~Q(end_user=digest))


def _remove_conversations(tenant: Tenant, keys: set[str], first: Q) -> Counter[str]:
    """What leads to a row goes after it: of the turns, those that are not `first` go last."""
    calls = tenant.calls.filter(conversation__in=keys)
    if found := dict(calls.values_list("pk", "turn")[:BATCH]):
        # A turn that could not be decided has a call and a fault, and no row of its own.
        events = _remove_events(set(found.values()))
        return events + Counter(calls=remove_rows(Call.objects.filter(pk__in=found)))
    turns = tenant.turns.filter(conversation__in=keys)
    if not (ids := list(turns.filter(first).values_list("pk", flat=True)[:BATCH])):
        if stored := remove_conversations(tenant.conversations.filter(key__in=keys)):
            return Counter(runtime_conversations=stored)
        if count := remove_rows(_episodes(tenant, keys)):
            return Counter(memories=count)
        ids = list(turns.values_list("pk", flat=True)[:BATCH])
    events = _remove_events(set(ids))
    return events + Counter(turns=remove_rows(Turn.objects.filter(pk__in=ids)))


def _remove_events(turn_ids: set[str]) -> Counter[str]:
    """By the turns' ids alone: naming the tenant too would have SQLite read all its events."""
    turn_ids = turn_ids - {""}
    return Counter(
        refusals=Refusal.objects.filter(turn__in=turn_ids).delete()[0],
        selections=Selection.objects.filter(pk__in=turn_ids).delete()[0],
    )


def _finish(tenant: Tenant, erasure: Erasure) -> int:
    """What was worked out from the rows goes last, so that nothing works it out again."""
    if erasure.kind == Kind.TENANT and not tenant.followers.exists():
        if count := remove_rollups(tenant) or remove_rows(tenant.tombstones.all()):
            return count
        delete_tenant(tenant, Actor(erasure.actor, Via(erasure.via)))
        transaction.on_commit(empty_write_ahead_log, robust=True)
        return 0
    if erasure.kind == Kind.TENANT:  # It has become a base meanwhile, and must stay.
        erasure.kind = Kind.ALL
        Actor(erasure.actor, Via(erasure.via)).did("data erased", tenant, _DETAILS[Kind.ALL])
    learned = forget_erased(tenant, erasure)
    if erasure.erased or learned or erasure.kind == Kind.ALL:
        tenant.previews.all().delete()
        StoredForecast.objects.filter(tenant=tenant).delete()
        Standing.objects.filter(tenant=tenant).delete()
        erasure.versions_with_maps = versions_with_maps(tenant)
    erasure.erased |= learned
    erasure.subject, erasure.finished_at = "", timezone.now()
    erasure.save()
    transaction.on_commit(empty_write_ahead_log, robust=True)
    return 0

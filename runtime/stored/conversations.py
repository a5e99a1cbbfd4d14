"""Conversations in the database, each held by one turn at a time."""

import asyncio
import json
import logging
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

import msgspec
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from levers.core.live import LiveTenant
from levers.models import Tenant
from runtime import models
from runtime.agent.config import RunScope
from runtime.agent.conversation import Conversation, Head, TurnRecord, busy, no_result, not_theirs
from runtime.agent.errors import TurnError
from runtime.providers.messages import AIMessage, Message
from runtime.stored.database import off_the_loop
from telemetry.retention import TEXT, expire, oldest_kept

logger = logging.getLogger(__name__)

EPISODE_DELAY = timedelta(minutes=30)  # A conversation this quiet is taken to be over.
REMOVED_AT_ONCE = 200


def _dump(value: object) -> str:
    # A tool can put anything in the state, and a model half a surrogate pair in its arguments.
    return json.dumps(msgspec.to_builtins(value, enc_hook=str), separators=(",", ":"))


def _dump_head(head: Head) -> str:
    """A state value that cannot be stored is left out, and so blocks whatever depends on it."""
    state: dict[str, Any] = {}
    for key, value in head.state.items():
        try:
            state |= json.loads(_dump({key: value}))
        except (TypeError, ValueError, RecursionError) as error:
            logger.warning("The state value %r cannot be stored as JSON: %s", key, error)
    return _dump(msgspec.structs.replace(head, state=state))


def history_of(row: models.Conversation) -> list[Message]:
    history: list[Message] = []
    for stored in row.turns.values_list("messages", flat=True):
        messages = msgspec.convert(json.loads(stored), list[Message])
        history += messages
        if messages and isinstance(last := messages[-1], AIMessage):
            history += map(no_result, last.tool_calls)  # The process died while they ran.
    return history


def traces_of(row: models.Conversation) -> list[list[dict[str, Any]]]:
    return [json.loads(trace) for trace in row.turns.values_list("trace", flat=True)]


class StoredConversations:
    keeps_traces = True

    def __init__(self, tenant: LiveTenant) -> None:
        self._tenant = tenant
        self._rows = models.Conversation.objects.filter(tenant_id=tenant.id)

    async def open(self, scope: RunScope, turn_id: str, seconds: float) -> Conversation:
        if self._tenant.composition.text_retention_days:
            opening = asyncio.ensure_future(off_the_loop(self._open)(scope, turn_id, seconds))
            try:
                return await asyncio.shield(opening)
            except asyncio.CancelledError:
                # Its thread cannot be stopped, and no turn will follow to let go.
                await asyncio.gather(opening, return_exceptions=True)
                held = self._rows.filter(key=scope.conversation_id or turn_id, held_by=turn_id)
                await off_the_loop(held.update)(held_by="")
                raise
        if scope.conversation_id:
            raise TurnError(
                "This tenant stores no text (`text_retention_days` is 0), so each turn stands "
                "alone. Give no conversation id."
            )
        return Conversation(turn_id, scope.end_user, Head(), [])

    async def save(self, conversation: Conversation, turn: TurnRecord, *, is_over: bool) -> None:
        if self._tenant.composition.text_retention_days:
            values = {"messages": _dump(turn.messages), "trace": _dump(turn.trace)}
            await off_the_loop(self._save)(conversation, turn.id, values, is_over)

    @transaction.atomic
    def _open(self, scope: RunScope, turn_id: str, seconds: float) -> Conversation:
        key, now = scope.conversation_id or turn_id, timezone.now()
        hold = {"held_by": turn_id, "held_until": now + timedelta(seconds=seconds)}
        row, is_new = self._rows.select_for_update().get_or_create(
            hold | {"end_user": scope.end_user}, tenant_id=self._tenant.id, key=key
        )
        if is_new:
            return Conversation(key, scope.end_user, Head(), [])
        if row.end_user != scope.end_user:
            raise not_theirs(key)
        if row.held_by and row.held_until > now:
            raise busy(key)
        self._rows.filter(pk=row.pk).update(updated_at=now, **hold)
        head = msgspec.convert(json.loads(row.head), Head)
        return Conversation(key, row.end_user, head, history_of(row))

    @transaction.atomic
    def _save(
        self, conversation: Conversation, turn_id: str, values: dict[str, str], is_over: bool
    ) -> None:
        row = self._rows.select_for_update().filter(key=conversation.id, held_by=turn_id).first()
        if row is None:
            return  # It has been deleted, and must stay so.
        row.head, row.updated_at = _dump_head(conversation.head), timezone.now()
        row.held_by = "" if is_over else turn_id
        # With no end user, an episode could only be shared with everyone.
        if self._tenant.composition.write_episodes and row.end_user:
            row.episode_due_at = row.updated_at + EPISODE_DELAY
        row.save()
        if not row.turns.filter(turn=turn_id).update(**values):
            row.turns.create(turn=turn_id, **values)


def expire_conversations(tenant: Tenant, now: datetime) -> Iterator[int]:
    expired = tenant.conversations.filter(updated_at__lt=oldest_kept(tenant, TEXT, now))
    return expire(tenant, TEXT, now, expired, remove_conversations)


def remove_conversations(rows: QuerySet[models.Conversation]) -> int:
    """A batch of them. They are locked first, so that no turn or episode is added meanwhile."""
    ids = list(rows.select_for_update().values_list("pk", flat=True)[:REMOVED_AT_ONCE])
    models.Conversation.objects.filter(pk__in=ids).only("pk").delete()
    return len(ids)

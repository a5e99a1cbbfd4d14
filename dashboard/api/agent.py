"""Turns of the runtime, their conversations, and the routing table."""

import json
import logging
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any

from asgiref.sync import async_to_sync
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from dashboard.access import EDIT, OWN, READ_TEXT, actor_of, tenant_for
from dashboard.api.inputs import Body
from levers.core.fields import Identifier
from levers.core.wire import MalformedError
from runtime import erasure
from runtime.agent.agent import MAX_MESSAGE_CHARS, Agent
from runtime.agent.config import RunScope
from runtime.agent.errors import Failure, TurnError
from runtime.agent.events import TurnEndedEvent, as_document
from runtime.agent.routing_table import RoleRow
from runtime.agent.run import Run
from runtime.agent.turn import TurnResult
from runtime.models import Conversation
from runtime.stored.catalogue import list_served_tools
from runtime.stored.conversations import traces_of
from runtime.stored.host import StoredHost
from runtime.tasks import erase_now_or_soon

logger = logging.getLogger(__name__)
router = Router()

STATUSES: dict[Failure, int] = {
    "not_found": 404,
    "busy": 409,
    "hard_stop": 422,
    "step_limit": 422,
    "misconfigured": 422,
    "provider_error": 502,
    "tools_unavailable": 503,
    "timeout": 504,
}


class TurnIn(Body):
    message: str = Field(max_length=MAX_MESSAGE_CHARS)
    conversation_id: Identifier = Field("", description="Empty starts a new conversation.")
    end_user: Identifier = ""
    state: dict[str, Any] = {}
    stream: bool = Field(False, description="Answer with server-sent events.")


class ConversationSummary(Schema):
    id: str = Field(validation_alias="key")
    end_user: str
    updated_at: datetime


class ConversationOut(ConversationSummary):
    turns: list[list[dict[str, Any]]] = Field(description="The events of each turn.")

    @staticmethod
    def resolve_turns(row: Conversation) -> list[list[dict[str, Any]]]:
        return traces_of(row)


def failure_of(error: TurnError) -> dict[str, str]:
    ids = {"conversation_id": error.conversation_id, "turn_id": error.turn_id}
    return {"detail": str(error), "cause": error.cause} | ids


@router.post("/tenants/{slug}/turns", response=TurnResult)
def run_turn(request: HttpRequest, slug: str, body: TurnIn) -> TurnResult | StreamingHttpResponse:
    """Runs one turn. A stream ends with a `turn_ended` event, whose `outcome` says how it went."""
    agent = Agent(StoredHost(tenant_for(request, slug, EDIT, READ_TEXT).slug))
    scope = RunScope(end_user=body.end_user, conversation_id=body.conversation_id)
    try:
        run = agent.run(body.message, scope=scope, state=body.state)
    except ValueError as error:
        raise MalformedError(error) from None
    if not body.stream:
        return async_to_sync(_result)(run)
    unbuffered = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(_events(run), content_type="text/event-stream", headers=unbuffered)


async def _result(run: Run) -> TurnResult:
    return await run


async def _events(run: Run) -> AsyncIterator[str]:
    has_ended, outcome = False, {"outcome": "failed", "text": "The turn could not be run."}
    try:
        async for event in run:
            has_ended = isinstance(event, TurnEndedEvent)
            yield _frame(as_document(event))
    except TurnError as error:
        outcome = {"outcome": error.cause, "text": str(error)}
    except Exception:
        logger.exception("A turn failed")
    if not has_ended:
        yield _frame({"event": "turn_ended"} | outcome)


def _frame(document: dict[str, Any]) -> str:
    return f"event: {document['event']}\ndata: {json.dumps(document)}\n\n"


@router.get("/tenants/{slug}/conversations", response=list[ConversationSummary])
@paginate
def list_conversations(
    request: HttpRequest, slug: str, end_user: Identifier | None = None
) -> QuerySet[Conversation]:
    rows = tenant_for(request, slug, READ_TEXT).conversations.defer("head").order_by("-updated_at")
    return rows if end_user is None else rows.filter(end_user=end_user)


@router.get("/tenants/{slug}/conversations/{path:key}", response=ConversationOut)
def get_conversation(request: HttpRequest, slug: str, key: Identifier) -> Conversation:
    return get_object_or_404(tenant_for(request, slug, READ_TEXT).conversations, key=key)


@router.delete("/tenants/{slug}/conversations/{path:key}", response={204: None})
def delete_conversation(request: HttpRequest, slug: str, key: Identifier) -> Status[None]:
    """Starts an erasure of a conversation, whether of the runtime, the gateway or an import."""
    tenant, kind = tenant_for(request, slug, OWN), erasure.Kind.CONVERSATION
    if not any(erasure.preview(tenant, kind, erasure.subject_of(tenant, kind, key)).values()):
        raise Http404
    erase_now_or_soon(tenant, kind, key, actor_of(request))
    return Status(204, None)


@router.get("/tenants/{slug}/roles", response=list[RoleRow])
def get_routing_table(request: HttpRequest, slug: str) -> list[RoleRow]:
    return Agent(StoredHost(tenant_for(request, slug).slug)).routing_table()


@router.post("/tenants/{slug}/catalogue/refresh", response=list[str])
def refresh_catalogue(request: HttpRequest, slug: str) -> list[str]:
    """Adds the tools of the tenant's MCP servers to its catalogue, and returns their names."""
    return [tool.name for tool in list_served_tools(tenant_for(request, slug, EDIT))]

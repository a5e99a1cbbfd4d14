"""A conversation as the runtime keeps it. It is only ever added to, as signed thinking requires."""

import threading
from collections import OrderedDict
from typing import Any, Protocol

from msgspec import Struct

from levers.core import conversation as core
from levers.core.delivery import Rewrite
from levers.core.events import ToolRoutingDecisionEvent, TurnEvent
from levers.core.tools import ToolDefinition
from runtime.agent.config import RunScope
from runtime.agent.errors import TurnError
from runtime.agent.events import TextEvent, ToolResultEvent, as_document
from runtime.providers.messages import HumanMessage, Message, ToolCall, ToolMessage

_MOST_LOCAL = 10_000
_TRACED_RESULT_CHARS = 2000
_INTERRUPTED = "The turn was interrupted. Whether this tool ran is not known."


def no_result(call: ToolCall, why: str = _INTERRUPTED) -> ToolMessage:
    """Providers refuse a history in which a call has no result."""
    return ToolMessage(why, tool_call_id=call.id, name=call.name, is_error=True)


class TurnRecord(Struct):
    id: str
    messages: list[Message] = []  # Empty unless the model answered, so a bad message cannot stick.
    trace: list[dict[str, Any]] = []  # Its events, for people to read.

    def on_event(self, event: TurnEvent) -> None:
        document, last = as_document(event), self.trace[-1] if self.trace else {}
        if isinstance(event, TextEvent) and last.get("event") == document["event"]:
            last["text"] += event.text
        elif isinstance(event, ToolResultEvent):
            self.trace.append(document | {"content": event.content[:_TRACED_RESULT_CHARS]})
        elif not isinstance(event, ToolRoutingDecisionEvent):
            self.trace.append(document)


class Head(Struct):
    """All of a conversation but its turns."""

    system: str = ""
    state: dict[str, Any] = {}
    # Fixed once a model has signed its thinking over them.
    bound_tools: tuple[ToolDefinition, ...] | None = None
    rewrites: dict[str, Rewrite] = {}  # By format, as each provider sees a history of its own.


class Conversation(Struct):
    id: str
    end_user: str
    head: Head
    history: list[Message]


def as_core(message: Message) -> core.Message:
    """A message as the levers read it."""
    if isinstance(message, HumanMessage):
        return core.Message("user", message.content)
    if isinstance(message, ToolMessage):
        return core.Message("tool")
    calls = tuple(core.ToolCall(call.id, call.name) for call in message.tool_calls)
    return core.Message("assistant", message.content, calls)


def succeeded_in(messages: list[Message]) -> set[str]:
    """A check that returns False has run well enough, but has not been passed."""
    results = (message for message in messages if isinstance(message, ToolMessage))
    return {result.name for result in results if not result.is_error and result.content != "false"}


class ConversationStore(Protocol):
    keeps_traces: bool

    async def open(self, scope: RunScope, turn_id: str, seconds: float) -> Conversation:
        """Hold the conversation for one turn, at most that long. Raises TurnError."""

    async def save(
        self, conversation: Conversation, turn: TurnRecord, *, is_over: bool
    ) -> None: ...


def busy(conversation_id: str) -> TurnError:
    return TurnError(f"Conversation {conversation_id!r} is in the middle of another turn.", "busy")


def not_theirs(conversation_id: str) -> TurnError:
    return TurnError(f"This end user has no conversation {conversation_id!r}.", "not_found")


class LocalConversations:
    """For an agent with no stored tenant. The least recently used are forgotten first."""

    keeps_traces = False

    def __init__(self) -> None:
        self._conversations: OrderedDict[str, Conversation] = OrderedDict()
        self._busy: set[str] = set()
        self._lock = threading.Lock()

    async def open(self, scope: RunScope, turn_id: str, seconds: float) -> Conversation:
        key = scope.conversation_id or turn_id
        with self._lock:
            conversation = self._conversations.setdefault(
                key, Conversation(key, scope.end_user, Head(), [])
            )
            if conversation.end_user != scope.end_user:
                raise not_theirs(key)
            if key in self._busy:
                raise busy(key)
            self._busy.add(key)
            self._conversations.move_to_end(key)
            if len(self._conversations) > _MOST_LOCAL:
                self._conversations.popitem(last=False)
        return conversation

    async def save(self, conversation: Conversation, turn: TurnRecord, *, is_over: bool) -> None:
        if is_over:
            conversation.history += turn.messages
            self._busy.discard(conversation.id)

"""Ledger keys: what lets a later request be traced to the reply that it follows."""

from collections.abc import Sequence

from levers.core.conversation import Message
from levers.core.wire import Reply, Request
from runtime.ledger import key_of

# The providers' ids are longer than this. Some compatible servers just count: call_0, call_1.
_UNIQUE_ID_CHARS = 20


def stored_key(request: Request) -> bytes | None:
    """The key of a history that the provider holds. It names no tenant, so theft can be seen."""
    if request.previous_response_id:
        return key_of("response", request.previous_response_id)
    if request.stored_conversation_id:
        return key_of("conversation", request.stored_conversation_id)
    return None


def last_reply_key(request: Request, caller: object) -> bytes | None:
    messages = request.messages
    for position in reversed(range(len(messages))):
        if messages[position].role == "assistant":
            return _message_keys(messages[:position], messages[position], caller)[0]
    return None


def reply_keys(request: Request, reply: Reply, caller: object) -> list[bytes]:
    keys = _message_keys(request.messages, reply.message(), caller)
    if request.format.name == "responses" and reply.id:
        keys.append(key_of("response", reply.id))
    if request.stored_conversation_id:
        keys.append(key_of("conversation", request.stored_conversation_id))
    return keys


def retry_key(request: Request, caller: object) -> bytes:
    return key_of("retry", caller, request.body)


def _message_keys(before: Sequence[Message], reply: Message, caller: object) -> list[bytes]:
    """The surest key first. Clients may strip thinking, so a signature is never the only one."""
    if reply.calls and len(reply.calls[0].id) >= _UNIQUE_ID_CHARS:
        return [key_of(caller, reply.calls[0].id)]
    by_history = key_of(caller, _last_two_turns([*before, reply]))
    return [key_of(caller, reply.signature), by_history] if reply.signature else [by_history]


def _last_two_turns(messages: Sequence[Message]) -> list[object]:
    """No more, because clients trim old turns; no spacing, because they re-join text blocks."""
    parts: list[object] = []
    users = 0
    for message in reversed(messages):
        parts.append((message.role, "".join(message.text.split()), message.calls))
        users += message.role == "user"
        if users == 2:
            break
    return parts

"""Ledger keys: what lets a later request be traced to the reply that it follows."""

from collections.abc import Iterator, Sequence

from levers.core.conversation import Message
from levers.core.wire import Reply, Request
from runtime.gateway.call import Caller
from runtime.ledger import key_of

# The providers' ids are longer than this. Some compatible servers just count: call_0, call_1.
_UNIQUE_ID_CHARS = 20
# So that the work stays linear in a history of any length.
_MOST_REPLIES, _MOST_MESSAGES = 200, 1000


def stored_key(request: Request, tenant_id: int) -> bytes | None:
    """The key of a history that the provider holds."""
    return _id_key(request.stored_id, tenant_id) if request.stored_id else None


def _id_key(stored_id: str, tenant_id: int) -> bytes:
    # A unique id names no tenant, so that its use by another one can be seen.
    return key_of("stored", stored_id, len(stored_id) < _UNIQUE_ID_CHARS and tenant_id)


def keys_of_past_replies(request: Request, caller: Caller) -> Iterator[tuple[bytes, int]]:
    """The key and place of the last reply, and then of those that are signed, newest first."""
    messages = request.messages
    replies = [n for n, message in enumerate(messages) if message.role == "assistant"]
    signed = [place for place, n in enumerate(replies) if messages[n].signature]
    for place in dict.fromkeys([len(replies) - 1, *signed[:-_MOST_REPLIES:-1]] if replies else ()):
        position = replies[place]
        before = messages[max(0, position - _MOST_MESSAGES) : position]
        yield _message_keys(before, messages[position], caller)[0], place


def reply_keys(request: Request, reply: Reply, caller: Caller) -> list[bytes]:
    stored_ids = (reply.id, request.stored_conversation_id) if request.may_be_continued else ()
    keys = [_id_key(stored_id, caller.tenant.id) for stored_id in stored_ids if stored_id]
    return keys + _message_keys(request.messages[-_MOST_MESSAGES:], reply.message(), caller)


def call_key(call_id: str, caller: Caller) -> bytes | None:
    return key_of(caller.tenant.id, call_id) if len(call_id) >= _UNIQUE_ID_CHARS else None


def retry_key(request: Request, caller: Caller) -> bytes:
    return key_of("retry", caller.scope, request.body)


def _message_keys(before: Sequence[Message], reply: Message, caller: Caller) -> list[bytes]:
    """The surest key first. Clients may strip thinking, so a signature is never the only one."""
    by_id = [key for call in reply.calls if (key := call_key(call.id, caller))]
    by_signature = [key_of(caller.tenant.id, reply.signature)] if reply.signature else []
    if by_id:
        return by_id + by_signature
    words = _last_two_turns([*before, reply])
    # Two conversations can end alike, but must not swap the rewrites that they were signed with.
    last_signature = next((m.signature for m in reversed(before) if m.signature), "")
    under_signature = [key_of(caller.scope, words, last_signature)] if last_signature else []
    return [*(by_signature or under_signature), key_of(caller.scope, words)]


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

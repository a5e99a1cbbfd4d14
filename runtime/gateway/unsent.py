"""Keeps a Responses conversation whole around a turn that the provider never saw.

A client may go on from our reply by its id alone. The provider does not know that id, nor the input
that came with it, which can hold instructions and tool outputs. So that input waits in the ledger,
encrypted with the id, which only the client has.
"""

import base64
import hashlib
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from levers.core.composition import Scope
from levers.core.live import LiveTenant
from levers.core.wire import RESPONSES, Request
from levers.core.wire.decoding import RAW_FIELDS, decode
from levers.core.wire.own_replies import OWN_ITEM, OWN_RESPONSE
from runtime.gateway.call import Caller, OpenCall
from runtime.ledger import Entry, Ledger, key_of

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


class _Body(Struct):
    input: str | list[dict[str, Any]] | None = None
    previous_response_id: str | None = None
    store: Any = None

    @property
    def items(self) -> list[dict[str, Any]]:
        if isinstance(self.input, str):
            return [{"role": "user", "content": self.input}]
        return self.input or []


_BODY = msgspec.json.Decoder(_Body)


def can_go_unsent(request: Request, tenant: LiveTenant) -> bool:
    """Not if the provider's copy would lose something that we cannot keep for it."""
    if request.format is not RESPONSES:
        return not request.in_thread
    body = decode(_BODY, request.body)
    can_keep = body.store is False or tenant.composition.text_retention_days > 0
    if can_keep and not request.stored_conversation_id:
        return True
    return all(item.get("role") == "user" for item in body.items)


async def keep(ledger: Ledger, call: OpenCall, answer: str) -> None:
    request, tenant, reply_id = call.request, call.caller.tenant, call.reply.id
    if request.format is not RESPONSES or request.stored_conversation_id:
        return
    body = decode(_BODY, request.body)
    if body.store is not False:
        items = [*body.items, _said(answer)] if tenant.composition.text_retention_days else []
        sealed = _cipher(reply_id).encrypt(
            msgspec.json.encode(_Body(items, body.previous_response_id))
        )
        holder = Entry(tenant.id, "", "", sealed=sealed)
        await ledger.remember([key_of("unsent", tenant.id, reply_id)], holder, call.started_at)


async def without_own_ids(ledger: Ledger, request: Request, caller: Caller) -> Request:
    """The request as the provider can take it. It is the same one unless it names our replies."""
    stored_id, holder = request.previous_response_id, None
    if stored_id.startswith(OWN_RESPONSE):
        holder = await ledger.find(key_of("unsent", caller.tenant.id, stored_id))
    if request.format is not RESPONSES or not (holder or f'"{OWN_ITEM}'.encode() in request.body):
        return request
    fields: dict[str, Any] = dict(decode(RAW_FIELDS, request.body))
    scope = caller.tenant.composition.scope or Scope()
    items = [_without_own_id(item, scope) for item in decode(_BODY, request.body).items]
    if holder:
        unsent = _BODY.decode(_cipher(stored_id).decrypt(holder.sealed))
        items = unsent.items + items
        del fields["previous_response_id"]
        if unsent.previous_response_id:
            fields["previous_response_id"] = unsent.previous_response_id
    return RESPONSES.read_request(msgspec.json.encode(fields | {"input": items}))


def _without_own_id(item: dict[str, Any], scope: Scope) -> dict[str, Any]:
    if not str(item.get("id")).startswith(OWN_ITEM):
        return item
    match item.get("content"):
        case str(text) | [{"text": str(text)}]:
            return _said(text)
    return _said(scope.refusal_message)  # An `item_reference`.


def _said(text: str) -> dict[str, Any]:
    return {"role": "assistant", "content": text}


def _cipher(reply_id: str) -> "Fernet":
    from cryptography.fernet import Fernet  # Most gateways never need it.

    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(reply_id.encode()).digest()))

"""Writes a form onto a request. Every value that it does not change keeps the caller's bytes."""

from collections.abc import Set
from typing import Any

import msgspec
from msgspec import Struct

from levers.core.delivery import WHOLE, Form, Obstacle
from levers.core.wire.base import Request
from levers.core.wire.decoding import RAW_FIELDS, decode
from levers.core.wire.deferral import TOOL_CHANGES_BETA, defer_on_messages, defer_on_responses

# Providers refuse these in a request that has no tools.
_NEED_TOOLS = ("tools", "tool_choice", "parallel_tool_calls")


class Delivery(Struct, frozen=True):
    body: bytes
    tools_sent: int  # Those in the prompt.
    name: str = ""  # Empty if the conversation has no delivery.
    beta: str = ""
    forced: str = ""
    withheld: Set[str] = frozenset()  # What the model is not meant to call.
    withheld_tokens: int = 0
    obstacle: Obstacle | None = None


def whole(request: Request, obstacle: Obstacle | None = None, force: str = "") -> Delivery:
    """The request with every tool: the caller's own bytes, unless a tool is forced."""
    return write(request, Form(obstacle=obstacle) if obstacle else WHOLE, force)


def write(request: Request, form: Form, force: str = "") -> Delivery:
    tools, toolset = request.tools, request.tools.toolset
    allowed = None if _choice_is_taken(request, form) else form.allowed
    if form.listed is None and allowed is None and not (form.deferred or force):
        return Delivery(request.body, len(toolset.tools), form.delivery, obstacle=form.obstacle)
    if form.listed and form.listed <= tools.deferred:
        return whole(request, Obstacle.ONLY_DEFERRED)
    leaves_none = form.listed is not None and not (form.listed and allowed is None)
    if leaves_none and (request.chosen or request.has_inline_tools):
        # Removing or overriding `tool_choice` would take away those other tools as well.
        return whole(request, Obstacle.OTHER_TOOLS)
    fields: dict[str, Any] = decode(RAW_FIELDS, request.body)
    needs_beta = _write_tools(fields, request, form)
    if force:
        fields["tool_choice"] = request.format.choose_tool(request, force)
    elif allowed is not None:
        fields["tool_choice"] = request.format.choose_among(request, toolset.in_order(allowed))
    in_prompt = form.in_prompt(toolset)
    return Delivery(
        msgspec.json.encode(fields),
        len(toolset.in_order(in_prompt)),
        form.delivery,
        TOOL_CHANGES_BETA if needs_beta else "",
        force,
        toolset.names - (in_prompt if allowed is None else allowed),
        toolset.tokens_outside(in_prompt),
        form.obstacle,
    )


def _choice_is_taken(request: Request, form: Form) -> bool:
    """Whether `tool_choice` is the caller's to set, or also covers tools that we do not route."""
    if form.listed is not None or form.allowed is None:
        return False
    is_own = request.caller_chose and not (request.must_call and form.allowed)
    return is_own or request.has_inline_tools


def _write_tools(fields: dict[str, Any], request: Request, form: Form) -> bool:
    if form.deferred and request.format.name == "messages":
        return defer_on_messages(fields, request, form)
    if form.deferred:
        defer_on_responses(fields, request, form)
    elif form.listed:
        fields["tools"] = request.tools.subset(form.listed)
    elif form.listed is not None:
        for name in _NEED_TOOLS:
            fields.pop(name, None)
    return False

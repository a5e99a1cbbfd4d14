"""Puts a turn's subset on the wire, unless that could get the conversation rejected."""

from collections.abc import Iterable, Mapping, Sequence, Set
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from levers.core.profiles import ModelProfile, profile_for
from levers.core.wire import Request


class Obstacle(StrEnum):
    """Why a call must carry every tool, whatever the decision."""

    BOUND_THINKING = "bound_thinking"
    UNKNOWN_MODEL = "unknown_model"
    THREAD = "thread"
    TOOLS_CHANGED = "tools_changed"
    ONLY_DEFERRED = "only_deferred"
    OTHER_TOOLS = "other_tools"
    FAULT = "fault"


class Delivery(Struct, frozen=True):
    body: bytes
    tools_sent: int
    withheld: frozenset[str] = frozenset()
    withheld_tokens: int = 0
    obstacle: Obstacle | None = None


class Listing(NamedTuple):
    """The tools to list in a request, and whether the model is to call none of them."""

    names: set[str]
    forbid_calls: bool


def listing_for(
    callable_tools: Set[str], called: Set[str], names: Set[str], vendor: str
) -> Listing:
    """`called` is what the history has called, and `names` all that there is to list."""
    listed = set(callable_tools)
    # Anthropic does not promise to accept a past call to an unlisted tool, and some servers
    # refuse past calls when no tool is listed at all.
    if vendor == "anthropic" or not listed:
        listed |= called & names
    if not listed and called:
        listed = set(names)
    return Listing(listed, bool(listed) and not callable_tools)


def whole(request: Request, obstacle: Obstacle | None = None, force: str = "") -> Delivery:
    """The request with every tool: the caller's own bytes, unless a tool is forced."""
    choice = request.format.choose_tool(request, force) if force else None
    body = request.rewritten(None, choice) if force else request.body
    return Delivery(body, len(request.tools.toolset.tools), obstacle=obstacle)


def obstacle_to_filtering(request: Request, added: Mapping[str, ModelProfile]) -> Obstacle | None:
    """Depends on the model and never on the turn, so that it holds for a whole conversation."""
    if request.in_thread:
        return Obstacle.THREAD
    models = (request.model, *request.fallback_models)
    return obstacle_in_models(models, request.format.vendor, added)


def obstacle_in_models(
    models: Sequence[str], vendor: str, added: Mapping[str, ModelProfile]
) -> Obstacle | None:
    profiles = [profile_for(model, added) for model in models]
    if any(profile and profile.binds_tools for profile in profiles):
        return Obstacle.BOUND_THINKING
    # OpenAI's formats have no signed thinking, unless a proxy serves Claude through them.
    may_bind = vendor == "anthropic" or "claude" in models[0].lower()
    return Obstacle.UNKNOWN_MODEL if may_bind and None in profiles else None


def filtered(request: Request, kept: Iterable[str], force: str = "") -> Delivery:
    """The request with only the kept tools, and those it cannot do without."""
    toolset, wire = request.tools.toolset, request.format
    callable_tools = {*kept, *request.chosen, *request.referenced, *request.called_this_turn}
    callable_tools &= toolset.names
    if not callable_tools and (request.chosen or request.has_inline_tools):
        # Removing or overriding `tool_choice` would take away those other tools as well.
        return whole(request, Obstacle.OTHER_TOOLS)
    sent, forbid_calls = listing_for(callable_tools, request.called, toolset.names, wire.vendor)
    if request.must_call:
        sent, forbid_calls = sent or set(toolset.names), False
    if sent and sent <= request.tools.deferred:
        return whole(request, Obstacle.ONLY_DEFERRED)
    if sent == toolset.names and not forbid_calls:
        return whole(request, force=force)
    choice = wire.choose_tool(request, force) if force else None
    return Delivery(
        request.rewritten(sent, wire.choose_no_tool if forbid_calls else choice),
        sum(tool.name in sent for tool in toolset.tools),
        toolset.names - (callable_tools if forbid_calls else sent),
        toolset.tokens_outside(sent),
    )

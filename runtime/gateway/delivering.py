"""Works out what the provider is sent for a call, and what it is sent if it rejects that."""

from collections.abc import Iterator, Mapping, Sequence, Set

from levers.core.delivery import (
    HELD,
    UNTOUCHED,
    Abilities,
    Obstacle,
    Occasion,
    Rewrite,
    abilities_of,
    advance,
    begin,
    retreats,
)
from levers.core.profiles import ModelProfile
from levers.core.providers import ProviderConfig
from levers.core.wire import Request
from levers.core.wire.writing import Delivery, whole, write
from runtime.gateway.call import OpenCall
from runtime.gateway.turns import Previous, widened

Profiles = Mapping[str, ModelProfile]


def rewrite_so_far(request: Request, previous: Previous | None) -> Rewrite:
    if previous is None:
        return UNTOUCHED
    rewrite = previous.entry.rewrite
    if request.stored_id:
        return rewrite.gathered_at(HELD)
    if previous.place == previous.entry.place and not rewrite.held:
        return rewrite
    # The history has been cut. A signature that is left may cover the additions before it.
    replies = (message for message in request.messages if message.role == "assistant")
    signed = (place for place, reply in enumerate(replies) if reply.signature)
    return rewrite.gathered_at(max(signed, default=-1) + 1)


def occasion_of(
    request: Request, provider: ProviderConfig, profiles: Profiles, *, was_bound: bool
) -> Occasion:
    models = (request.model, *request.fallback_models)
    abilities = abilities_of(models, request.format.name, provider.kind, profiles)
    if request.in_thread:
        abilities = Abilities(Obstacle.THREAD)
    elif was_bound and not abilities.obstacle:
        abilities = abilities._replace(obstacle=Obstacle.BOUND_THINKING)
    if not abilities.is_messages and len(request.tools.forceable) < len(request.tools.entries):
        # How `allowed_tools` names a built-in or namespaced tool is not known for all of them.
        abilities = abilities._replace(restricts=False)
    is_prefill = bool(request.messages) and request.messages[-1].role == "assistant"
    place = None if is_prefill else request.place
    return Occasion(abilities, request.tools.toolset, request.called, place, request.must_call)


def needed_by(request: Request) -> set[str]:
    """The tools that a call cannot do without, whatever its turn's subset."""
    return {*request.chosen, *request.referenced, *request.called_this_turn}


def deliver(call: OpenCall, occasion: Occasion, choices: Sequence[str], force: str) -> None:
    """`choices` are the deliveries that the conversation may begin with, the best first."""
    request, tenant, entry = call.request, call.caller.tenant, call.entry
    assert entry is not None
    if not request.tools.entries and not request.in_thread:
        call.delivery = whole(request)
        return
    is_enforced, rewrite, obstacle = tenant.withholds_in(entry.conversation_id), call.rewrite, None
    if not call.is_traced:
        is_enforced, obstacle = False, Obstacle.FAULT
    elif not rewrite.delivery:
        # Worked out in every mode, so that observe can say which calls enforce would leave whole.
        opening = _opening(request, occasion) if is_enforced else occasion
        begun, obstacle = begin(choices, opening, tenant.rules.deferrable)
        rewrite = begun if is_enforced else rewrite
        if obstacle and len(choices) < len(tenant.deliveries_for(request.model)):
            obstacle = Obstacle.REJECTED
    wanted: Set[str] | None = None
    if is_enforced and entry.kept is not None and entry.toolset != request.tools.toolset.digest:
        obstacle, force = obstacle or Obstacle.TOOLS_CHANGED, ""
    elif is_enforced and entry.kept is not None:
        wanted = widened(entry.kept, request, tenant) | needed_by(request)
    _send_as(call, occasion, rewrite, wanted, force, obstacle)


def deliver_everything(call: OpenCall, occasion: Occasion, obstacle: Obstacle | None) -> None:
    """Every tool, in the only form that the conversation's past allows."""
    _send_as(call, occasion, call.rewrite, None, "", obstacle)


def _send_as(
    call: OpenCall,
    occasion: Occasion,
    rewrite: Rewrite,
    wanted: Set[str] | None,
    force: str,
    obstacle: Obstacle | None,
) -> None:
    request = call.request
    if rewrite.delivery == "defer" and request.referenced:
        # The caller adds and removes those itself.
        theirs = set(request.referenced).intersection(rewrite.tools)
        wanted = (occasion.toolset.names if wanted is None else wanted) - theirs
    after, form = advance(rewrite, wanted, occasion)
    form = form if obstacle is None else form.because(obstacle)
    call.delivery = write(request, form, force)
    before, call.rewrite = call.rewrite, after
    force, is_signed = call.delivery.forced, call.needs_ledger and request.is_signed
    is_hard = call.caller.tenant.composition.procedural_force_tool_choice == "hard"

    # It must not refer to `call`: a cycle would keep every body until the next collection.
    def fallbacks(force_was_named: bool) -> Iterator[tuple[Rewrite, Delivery]]:
        if force_was_named and not is_hard:  # Then the delivery is not at fault.
            yield after, write(request, form)
        kept_force = force if is_hard else ""
        for earlier, retreat in retreats(before, occasion, kept_force, is_signed=is_signed):
            yield earlier, write(request, retreat, kept_force)

    call.fallbacks = fallbacks


def _opening(request: Request, occasion: Occasion) -> Occasion:
    """Deferring changes the prompt from its start, so it cannot begin under a signature."""
    is_signed = occasion.abilities.obstacle is not None and request.is_signed
    if is_signed or request.stored_id or request.has_inline_tools or request.has_system_messages:
        return occasion._replace(abilities=occasion.abilities._replace(defers=False))
    return occasion

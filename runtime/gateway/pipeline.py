"""Takes a call from its arrival to the form in which it is sent."""

import os
import time
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from levers.core.delivery import UNTOUCHED, Abilities, Obstacle, Occasion
from levers.core.enforcement import Plan, plan_turn, stop_message
from levers.core.events import Outcome, ProcedureSelectionEvent
from levers.core.masking import pseudonym
from levers.core.procedures import blocked_tools
from levers.core.profiles import Unforceable, why_unforceable
from levers.core.providers import ProviderConfig
from levers.core.wire import Request
from levers.core.wire.own_replies import own_reply
from levers.core.wire.writing import Delivery, whole
from runtime.gateway import marks, unsent
from runtime.gateway.call import Caller, Ending, OpenCall
from runtime.gateway.delivering import (
    Profiles,
    deliver,
    deliver_everything,
    occasion_of,
    rewrite_so_far,
)
from runtime.gateway.errors import HARD_STOP, GatewayError
from runtime.gateway.finishing import Finisher
from runtime.gateway.guard import Guard
from runtime.gateway.recorder import Recorder
from runtime.gateway.turns import (
    find_previous,
    fresh_entry,
    start_turn,
    succeeded_so_far,
    turn_continued,
)
from runtime.ledger import Entry, Ledger, LedgerError
from runtime.rejections import Rejections

_UNTRACED = "The gateway cannot look up the conversation that this continues. Try again."


class Pipeline:
    def __init__(
        self,
        ledger: Ledger,
        recorder: Recorder,
        secret: str,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._ledger, self._clock, self._secret = ledger, clock, secret
        self._rejections = Rejections()
        self._finisher = Finisher(ledger, recorder, self._rejections)

    def begin_plain(self, caller: Caller, request: Request, provider: ProviderConfig) -> OpenCall:
        """A call that is costed, but that no lever applies to."""
        return OpenCall(caller, request, provider, self._clock(), whole(request))

    async def begin(
        self, caller: Caller, request: Request, provider: ProviderConfig, profiles: Profiles
    ) -> OpenCall:
        """A call that comes back with an `answer` or an `error` is finished, and is not sent."""
        call, previous = self.begin_plain(caller, request, provider), None
        try:
            previous = await self._trace(call, profiles)
            await self._apply_levers(call, previous, profiles)
        except GatewayError:
            raise
        except Exception as error:
            call.entry = call.entry or fresh_entry(caller, previous, call.started_at)
            self._survive(call, error, profiles)
        if call.answer or call.error:
            call.is_sent = False
            await self.finish(call, 200, "completed" if call.answer else "failed")
        return call

    async def as_last_sent(
        self, caller: Caller, request: Request, provider: ProviderConfig, profiles: Profiles
    ) -> Delivery:
        """For counting tokens, where the provider checks signatures too. Nothing is recorded."""
        call = self.begin_plain(caller, request, provider)
        occasion = occasion_of(request, provider, profiles, was_bound=False)
        try:
            await self._trace(call, profiles)
        except LedgerError as error:
            raise GatewayError(503, _UNTRACED, retryable=True) from error
        # A tool that the caller chooses may have yet to be added.
        deliver_everything(
            call, occasion if request.chosen else occasion._replace(place=None), None
        )
        return call.delivery

    async def finish(self, call: OpenCall, status: int, outcome: Outcome) -> None:
        """Record the call, once. The client must not have the end of its reply before this.

        Nor must it have that end if this leaves the call with an `error`.
        """
        if not call.finished:
            call.finished = True
            await self._finisher.finish(call, Ending.of(call.reply, status, outcome, self._clock()))

    async def _trace(self, call: OpenCall, profiles: Profiles) -> Entry | None:
        """A call that can do without the ledger goes on untraced. It is forced, never narrowed."""
        try:
            call.request = await unsent.without_own_ids(self._ledger, call.request, call.caller)
            previous = await find_previous(self._ledger, call.request, call.caller)
        except LedgerError as error:
            occasion = occasion_of(call.request, call.provider, profiles, was_bound=False)
            if _may_depend_on_ledger(call, occasion.abilities):
                raise
            call.note_fault("ledger_failed", "The ledger failed, so every tool is sent", error)
            return None
        call.rewrite, call.is_traced = rewrite_so_far(call.request, previous), True
        return previous.entry if previous else None

    async def _apply_levers(
        self, call: OpenCall, previous: Entry | None, profiles: Profiles
    ) -> None:
        caller, request = call.caller, call.request
        composition = caller.tenant.composition
        if composition.procedures or request.may_be_continued:
            call.succeeded = await succeeded_so_far(self._ledger, call, previous)
        # An SDK's own retry of a failed call is not another turn.
        is_retry = caller.is_retry and call.is_traced
        entry = await self._ledger.find(marks.retry_key(request, caller)) if is_retry else None
        call.entry = entry = entry or turn_continued(request, previous)
        if entry is None and not (call.is_traced or request.opens_turn):
            call.entry = fresh_entry(caller, None, call.started_at)  # Its turn is recorded already.
        elif entry is None:
            plan = self._start_turn(call, previous, profiles)
            if plan.stop:
                call.error = GatewayError(HARD_STOP, stop_message(plan.stop))
            elif plan.answer:
                await self._answer(call, plan.answer)
        if call.answer or call.error:
            return
        assert call.entry is not None
        force = call.entry.force if request.opens_turn else None
        await self._deliver(call, force.pre_tool if force else "", profiles)
        mode = composition.procedural_force_tool_choice
        if mode != "off":
            blocked = blocked_tools(composition.procedures, call.succeeded, caller.state)
            if force or blocked:
                call.guard = Guard(call.stamp, request.model, mode == "hard", force, blocked)

    async def _deliver(self, call: OpenCall, force: str, profiles: Profiles) -> None:
        model, before = call.request.model, call.rewrite
        wished = call.caller.tenant.deliveries_for(model)
        choices = self._rejections.usable(call.stamp, call.provider.name, model, wished)
        deliver(call, _note_occasion(call, profiles), choices, force)
        if not call.needs_ledger:
            return
        # Found out later, this would cost a reply, and a stream could no longer be given a 503.
        try:
            await self._ledger.store.probe()
        except LedgerError:
            call.rewrite = before if call.request.is_signed else UNTOUCHED
            raise

    def _start_turn(self, call: OpenCall, previous: Entry | None, profiles: Profiles) -> Plan:
        request, tenant = call.request, call.caller.tenant
        call.entry = fresh_entry(call.caller, previous, call.started_at)
        end_user = pseudonym(self._secret, tenant.id, request.end_user)
        entry, decision, event = start_turn(call, call.entry, previous, end_user)
        plan = Plan()
        if request.opens_turn:
            plan = plan_turn(
                tenant.composition,
                decision,
                call.stamp,
                request.model,
                lambda tool: _why_unforceable(request, tool, profiles),
                can_answer=decision.in_scope or unsent.can_go_unsent(request, tenant),
            )
        call.entry = replace(entry, force=plan.force) if plan.force else entry
        call.events += [replace(event, is_sent=plan.calls_model), *plan.events]
        call.events += call.caller.meaning.faults(call.stamp)
        return plan

    async def _answer(self, call: OpenCall, text: str) -> None:
        request, now = call.request, call.started_at
        reply = own_reply(request, text, os.urandom(20).hex(), now)
        request.format.read_reply(msgspec.json.encode(reply.document), call.reply)
        await unsent.keep(self._ledger, call, text)
        call.answer = reply.body(request)

    def _survive(self, call: OpenCall, error: Exception, profiles: Profiles) -> None:
        """Send every tool, unless that could break the conversation or get around a rule."""
        occasion, is_ledger = _note_occasion(call, profiles), isinstance(error, LedgerError)
        deliver_everything(call, occasion, Obstacle.FAULT)
        call.events = [e for e in call.events if not isinstance(e, ProcedureSelectionEvent)]
        cause = "ledger_failed" if is_ledger else "decision_failed"
        if not call.is_traced and _may_depend_on_ledger(call, occasion.abilities):
            message = _UNTRACED
        elif is_ledger and call.needs_ledger:
            message = "The gateway cannot note how this conversation goes on. Try again."
        elif call.caller.tenant.composition.procedural_force_tool_choice == "hard":
            message = "The gateway cannot apply this tenant's hard procedures. Try again."
        else:
            return call.note_fault(cause, "Deciding failed, so every tool is sent", error)
        call.error = GatewayError(503, message, retryable=True)
        return call.note_fault(cause, "Deciding failed, so the call is refused", error)


def _note_occasion(call: OpenCall, profiles: Profiles) -> Occasion:
    """A conversation stays bound once it has been on a model that binds its thinking."""
    entry = call.entry
    assert entry is not None
    occasion = occasion_of(call.request, call.provider, profiles, was_bound=entry.bound)
    if occasion.abilities.obstacle is Obstacle.BOUND_THINKING and not entry.bound:
        call.entry = replace(entry, bound=True)
    return occasion


def _may_depend_on_ledger(call: OpenCall, abilities: Abilities) -> bool:
    """A stored id always does, as only the ledger knows whether it is another tenant's."""
    may_be_rewritten = call.request.is_signed and call.caller.tenant.has_ever_withheld
    may_be_deferred = may_be_rewritten and abilities.obstacle and abilities.defers is not False
    return bool(call.request.stored_id or may_be_deferred)


def _why_unforceable(request: Request, tool: str, profiles: Profiles) -> Unforceable | None:
    if tool not in request.tools.forceable or tool in request.referenced:
        return Unforceable("provider", f"The request does not let the model call {tool} directly.")
    obstacles = (
        why_unforceable(model, profiles, thinking_enabled=request.thinking_enabled)
        for model in (request.model, *request.fallback_models)
    )
    return next(filter(None, obstacles), None)

"""What happens to a call before it is sent, and after its reply has been read."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from levers.core.delivery import Obstacle
from levers.core.enforcement import Plan, plan_turn, stop_message
from levers.core.events import Outcome, ProcedureSelectionEvent, RefusalEvent, refusal
from levers.core.masking import mask, pseudonym
from levers.core.procedures import blocked_tools
from levers.core.profiles import Unforceable, why_unforceable
from levers.core.providers import ProviderConfig
from levers.core.refusals import Kind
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
from runtime.gateway.guard import Guard
from runtime.gateway.recorder import Recorder
from runtime.gateway.turns import (
    find_previous,
    fresh_entry,
    start_turn,
    succeeded_so_far,
    turn_continued,
)
from runtime.ledger import Entry, Ledger
from runtime.rejections import Rejections

logger = logging.getLogger(__name__)


class Pipeline:
    def __init__(
        self,
        ledger: Ledger,
        recorder: Recorder,
        secret: str,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._ledger, self._recorder, self._clock, self._secret = ledger, recorder, clock, secret
        self._rejections = Rejections()

    def begin_plain(self, caller: Caller, request: Request, provider: ProviderConfig) -> OpenCall:
        """A call that is costed, but that no lever applies to."""
        return OpenCall(caller, request, provider, self._clock(), whole(request))

    def begin(
        self, caller: Caller, request: Request, provider: ProviderConfig, profiles: Profiles
    ) -> OpenCall:
        """A call that comes back with an `answer` or an `error` is finished, and is not sent."""
        call, previous, is_ledger_read = self.begin_plain(caller, request, provider), None, False
        try:
            previous, is_ledger_read = self._trace(call), True
            self._apply_levers(call, previous, profiles)
        except GatewayError:
            raise
        except Exception as error:
            call.entry = call.entry or fresh_entry(caller, previous, call.started_at)
            self._survive(call, error, profiles, is_ledger_read=is_ledger_read)
        if call.answer or call.error:
            call.is_sent = False
            self.finish(call, 200, "completed" if call.answer else "failed")
        return call

    def as_last_sent(
        self, caller: Caller, request: Request, provider: ProviderConfig, profiles: Profiles
    ) -> Delivery:
        """For counting tokens, where the provider checks signatures too. Nothing is recorded."""
        call = self.begin_plain(caller, request, provider)
        with suppress(sqlite3.Error):
            self._trace(call)
        occasion = occasion_of(request, provider, profiles, was_bound=False)
        deliver_everything(call, occasion._replace(place=None), None)
        return call.delivery

    def finish(self, call: OpenCall, status: int, outcome: Outcome) -> None:
        """Record the call, once. The client must not have the end of its reply before this.

        Nor must it have that end if this leaves the call with an `error`.
        """
        if call.finished:
            return
        call.finished = True
        ending = Ending.of(call.reply, status, outcome, self._clock())
        if call.guard:
            call.events += call.guard.findings(call.reply)
        if call.rejected and status < 300:
            call.events.append(self._blame(call, call.rejected))
        try:
            self._remember(call, ending)
        except Exception as error:
            _note_fault(call, "ledger_failed", "The ledger could not be written", error)
            if call.needs_ledger and call.reply.signature:
                message = (
                    "The gateway could not note this reply, so it cannot be continued. Try again."
                )
                call.error = GatewayError(503, message, retryable=True)
        try:
            self._recorder.record(call, ending)
        except Exception as error:
            logger.warning(
                "A call of tenant %s could not be recorded: %r", call.stamp.tenant, error
            )

    def _trace(self, call: OpenCall) -> Entry | None:
        call.request = unsent.without_own_ids(self._ledger, call.request, call.caller)
        previous = find_previous(self._ledger, call.request, call.caller)
        call.rewrite = rewrite_so_far(call.request, previous)
        return previous.entry if previous else None

    def _blame(self, call: OpenCall, rejected: Delivery) -> RefusalEvent:
        """The provider took the call once we had left something out. Say what."""
        model, tool = call.request.model, rejected.forced
        if tool and not call.delivery.forced and (call.force_was_named or not rejected.name):
            reason = f"Provider {call.provider.name!r} rejected a forced tool_choice for {model}."
            return refusal(
                call.stamp, Kind.FORCING_REFUSAL, "provider", reason, tool=tool, model=model
            )
        return self._rejections.note(call.stamp, call.provider.name, model, rejected.name)

    def _apply_levers(self, call: OpenCall, previous: Entry | None, profiles: Profiles) -> None:
        caller, request = call.caller, call.request
        composition = caller.tenant.composition
        if composition.procedures or request.may_be_continued:
            call.succeeded = succeeded_so_far(self._ledger, call, previous)
        # An SDK's own retry of a failed call is not another turn.
        entry = self._ledger.find(marks.retry_key(request, caller)) if caller.is_retry else None
        call.entry = entry = entry or turn_continued(request, previous)
        if entry is None:
            plan = self._start_turn(call, previous, profiles)
            if plan.stop:
                call.error = GatewayError(HARD_STOP, stop_message(plan.stop))
            elif plan.answer:
                self._answer(call, plan.answer)
        if call.answer or call.error:
            return
        assert call.entry is not None
        force = call.entry.force if request.opens_turn else None
        self._deliver(call, call.entry, force.pre_tool if force else "", profiles)
        mode = composition.procedural_force_tool_choice
        if mode != "off":
            blocked = blocked_tools(composition.procedures, call.succeeded, caller.state)
            if force or blocked:
                call.guard = Guard(call.stamp, request.model, mode == "hard", force, blocked)

    def _deliver(self, call: OpenCall, entry: Entry, force: str, profiles: Profiles) -> None:
        request, provider = call.request, call.provider
        occasion = occasion_of(request, provider, profiles, was_bound=entry.bound)
        if occasion.abilities.obstacle is Obstacle.BOUND_THINKING and not entry.bound:
            call.entry = entry = replace(entry, bound=True)
        wished = call.caller.tenant.deliveries_for(request.model)
        choices = self._rejections.usable(call.stamp, provider.name, request.model, wished)
        before = call.rewrite
        deliver(call, occasion, choices, force)
        if call.needs_ledger and not before.delivery:
            # No conversation may come to depend on a ledger that cannot be written.
            after, call.rewrite = call.rewrite, before
            self._ledger.remember([marks.retry_key(request, call.caller)], entry, call.started_at)
            call.rewrite = after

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
        return plan

    def _answer(self, call: OpenCall, text: str) -> None:
        request, now = call.request, call.started_at
        reply = own_reply(request, text, os.urandom(20).hex(), now)
        request.format.read_reply(msgspec.json.encode(reply.document), call.reply)
        unsent.keep(self._ledger, call, text)
        call.answer = reply.body(request)

    def _survive(
        self, call: OpenCall, error: Exception, profiles: Profiles, *, is_ledger_read: bool
    ) -> None:
        """Send every tool, unless that could break the conversation or get around a rule."""
        request = call.request
        occasion = occasion_of(request, call.provider, profiles, was_bound=False)
        deliver_everything(call, occasion, Obstacle.FAULT)
        call.events = [e for e in call.events if not isinstance(e, ProcedureSelectionEvent)]
        cause = "ledger_failed" if isinstance(error, sqlite3.Error) else "decision_failed"
        abilities = occasion.abilities
        may_be_rewritten = (
            request.is_signed and abilities.obstacle and abilities.defers is not False
        )
        if not is_ledger_read and (request.stored_id or may_be_rewritten):
            message = "The gateway cannot look up the conversation that this continues. Try again."
        elif call.caller.tenant.composition.procedural_force_tool_choice == "hard":
            message = "The gateway cannot apply this tenant's hard procedures. Try again."
        else:
            return _note_fault(call, cause, "Deciding failed, so every tool is sent", error)
        call.error = GatewayError(503, message, retryable=True)
        return _note_fault(call, cause, "Deciding failed, so the call is refused", error)

    def _remember(self, call: OpenCall, ending: Ending) -> None:
        entry, caller, request, reply = call.entry, call.caller, call.request, call.reply
        if entry is None or call.error:
            return
        completed = ending.outcome == "completed"
        # A turn that could not be decided is decided afresh when it is tried again.
        keys = [] if completed or call.fault else [marks.retry_key(request, caller)]
        if completed or reply.id:
            keys += marks.reply_keys(request, reply, caller)
            entry = replace(entry, place=request.place, rewrite=call.rewrite)
            if request.may_be_continued:
                awaited, succeeded = tuple(reply.calls.values()), tuple(call.succeeded)
                entry = replace(entry, awaited=awaited, succeeded=succeeded)
            if entry.cues:
                matchers = caller.tenant.rules.unscoped_matchers
                cue = entry.cues[0].answered(ending.text, ending.called, matchers)
                entry = replace(entry, cues=(cue, *entry.cues[1:]))
        self._ledger.remember(keys, entry, ending.at)


def _why_unforceable(request: Request, tool: str, profiles: Profiles) -> Unforceable | None:
    if tool not in request.tools.forceable or tool in request.referenced:
        return Unforceable("provider", f"The request does not let the model call {tool} directly.")
    obstacles = (
        why_unforceable(model, profiles, thinking_enabled=request.thinking_enabled)
        for model in (request.model, *request.fallback_models)
    )
    return next(filter(None, obstacles), None)


def _note_fault(call: OpenCall, cause: str, what: str, error: Exception) -> None:
    call.fault = mask(f"{what}: {type(error).__name__}: {error}")[:500]
    model = call.request.model
    call.events.append(refusal(call.stamp, Kind.LEVER_FAULT, cause, call.fault, model=model))

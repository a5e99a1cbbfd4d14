"""What happens to a call before it is sent, and after its reply has been read."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable, Mapping

import msgspec
from msgspec.structs import replace

from levers.core.delivery import Obstacle, filtered, obstacle_to_filtering, whole
from levers.core.enforcement import Plan, plan_turn, stop_message
from levers.core.events import Outcome, ProcedureSelectionEvent, refusal
from levers.core.forcing import Selection
from levers.core.masking import mask, pseudonym
from levers.core.procedures import blocked_tools
from levers.core.profiles import ModelProfile, Unforceable, why_unforceable
from levers.core.providers import ProviderConfig
from levers.core.refusals import Kind
from levers.core.wire import Request
from levers.core.wire.own_replies import own_reply
from runtime.gateway import marks, unsent
from runtime.gateway.call import Caller, Ending, OpenCall
from runtime.gateway.errors import HARD_STOP, GatewayError
from runtime.gateway.guard import Guard
from runtime.gateway.recorder import Recorder
from runtime.gateway.turns import (
    find_previous,
    fresh_entry,
    start_turn,
    succeeded_so_far,
    turn_continued,
    widened,
)
from runtime.ledger import Entry, Ledger

logger = logging.getLogger(__name__)

Profiles = Mapping[str, ModelProfile]


class Pipeline:
    def __init__(
        self,
        ledger: Ledger,
        recorder: Recorder,
        secret: str,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._ledger, self._recorder, self._clock, self._secret = ledger, recorder, clock, secret

    def begin_plain(self, caller: Caller, request: Request, provider: ProviderConfig) -> OpenCall:
        """A call that is costed, but that no lever applies to."""
        return OpenCall(caller, request, provider, self._clock(), whole(request))

    def begin(
        self, caller: Caller, request: Request, provider: ProviderConfig, profiles: Profiles
    ) -> OpenCall:
        """A call that comes back with an `answer` or an `error` is finished, and is not sent."""
        call, previous = self.begin_plain(caller, request, provider), None
        try:
            call.request = unsent.without_own_ids(self._ledger, request, caller)
            previous = find_previous(self._ledger, call.request, caller)
            self._apply_levers(call, previous, profiles)
        except GatewayError:
            raise
        except Exception as error:
            call.entry = call.entry or fresh_entry(caller, previous, call.started_at)
            self._survive(call, error)
        if not call.is_sent:
            self.finish(call, 200, "completed" if call.answer else "failed")
        return call

    def finish(self, call: OpenCall, status: int, outcome: Outcome) -> None:
        """Record the call, once. The client must not have the end of its reply before this."""
        if call.finished:
            return
        call.finished = True
        ending = Ending.of(call.reply, status, outcome, self._clock())
        if call.guard:
            call.events += call.guard.findings(call.reply)
        try:
            self._remember(call, ending)
        except Exception as error:
            _note_fault(call, "ledger_failed", "The ledger could not be written", error)
        try:
            self._recorder.record(call, ending)
        except Exception as error:
            logger.warning(
                "A call of tenant %s could not be recorded: %r", call.stamp.tenant, error
            )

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
        if not call.is_sent:
            return
        assert call.entry is not None
        force = call.entry.force if request.opens_turn else None
        _deliver(call, call.entry, force, profiles)
        mode = composition.procedural_force_tool_choice
        if mode != "off":
            blocked = blocked_tools(composition.procedures, call.succeeded, caller.state)
            if force or blocked:
                call.guard = Guard(call.stamp, request.model, mode == "hard", force, blocked)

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

    def _survive(self, call: OpenCall, error: Exception) -> None:
        """Send the call whole, unless that could get around a hard rule or another tenant's id."""
        # Tools are only ever filtered where a change is harmless, so the original is safe.
        call.delivery = whole(call.request, Obstacle.FAULT)
        call.events = [e for e in call.events if not isinstance(e, ProcedureSelectionEvent)]
        is_ledger = isinstance(error, sqlite3.Error)
        cause = "ledger_failed" if is_ledger else "decision_failed"
        if is_ledger and call.request.stored_id:
            message = "The gateway cannot check whose response this continues. Try again."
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


def _deliver(call: OpenCall, entry: Entry, force: Selection | None, profiles: Profiles) -> None:
    request, tenant = call.request, call.caller.tenant
    obstacle = obstacle_to_filtering(request, profiles)
    if entry.bound:
        obstacle = obstacle or Obstacle.BOUND_THINKING
    elif obstacle is Obstacle.BOUND_THINKING:
        call.entry = replace(entry, bound=True)
    forced = force.pre_tool if force else ""
    if not request.tools.entries and not request.in_thread:
        call.delivery = whole(request)
    elif obstacle or not tenant.rules.withholds_tools or entry.kept is None:
        # Noted in every mode, so that observe can say which calls enforce would leave whole.
        call.delivery = whole(request, obstacle, forced)
    elif entry.toolset != request.tools.toolset.digest:
        call.delivery = whole(request, Obstacle.TOOLS_CHANGED)
    else:
        call.delivery = filtered(request, widened(entry.kept, request, tenant), forced)


def _note_fault(call: OpenCall, cause: str, what: str, error: Exception) -> None:
    call.fault = mask(f"{what}: {type(error).__name__}: {error}")[:500]
    model = call.request.model
    call.events.append(refusal(call.stamp, Kind.LEVER_FAULT, cause, call.fault, model=model))

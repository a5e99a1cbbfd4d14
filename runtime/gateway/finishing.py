"""What is noted of a call once its reply has been read: in the ledger, and as events."""

import logging

from msgspec.structs import replace

from levers.core.events import RefusalEvent, refusal
from levers.core.refusals import Kind
from runtime.gateway import marks
from runtime.gateway.call import Ending, OpenCall
from runtime.gateway.errors import GatewayError
from runtime.gateway.recorder import Recorder
from runtime.ledger import Ledger
from runtime.rejections import Rejections
from telemetry import shortfall

logger = logging.getLogger(__name__)


class Finisher:
    def __init__(self, ledger: Ledger, recorder: Recorder, rejections: Rejections) -> None:
        self._ledger, self._recorder, self._rejections = ledger, recorder, rejections

    async def finish(self, call: OpenCall, ending: Ending) -> None:
        if call.guard:
            call.events += call.guard.findings(call.reply)
        if call.rejected and (blame := self._blame(call, is_accepted=ending.status < 300)):
            call.events.append(blame)
        try:
            await self._remember(call, ending)
        except Exception as error:
            call.note_fault("ledger_failed", "The ledger could not be written", error)
            if call.needs_ledger and call.reply.signature:
                message = (
                    "The gateway could not note this reply, so it cannot be continued. Try again."
                )
                call.error = GatewayError(503, message, retryable=True)
        finally:
            self._record(call, ending)  # Also if the client hangs up during the wait above.

    def _record(self, call: OpenCall, ending: Ending) -> None:
        try:
            self._recorder.record(call, ending)
        except Exception as error:
            shortfall.add(1)
            logger.warning(
                "A call of tenant %s could not be recorded: %r", call.stamp.tenant, error
            )

    def _blame(self, call: OpenCall, *, is_accepted: bool) -> RefusalEvent | None:
        """What of ours the provider rejected. Nothing, if it rejected the call without it too."""
        model, first, is_forced = call.request.model, call.rejected[0], bool(call.delivery.forced)
        if is_accepted:
            is_force = first.forced and not is_forced and (call.force_was_named or not first.name)
        else:
            is_force = is_forced and call.force_was_named  # A hard force is never left out.
        if is_force:
            reason = f"Provider {call.provider.name!r} rejected a forced tool_choice for {model}."
            return refusal(
                call.stamp, Kind.FORCING_REFUSAL, "provider", reason, tool=first.forced, model=model
            )
        if is_accepted:
            return self._rejections.note(call.stamp, call.provider.name, model, first.name)
        return None

    async def _remember(self, call: OpenCall, ending: Ending) -> None:
        entry, caller, request, reply = call.entry, call.caller, call.request, call.reply
        if entry is None or call.error:
            return
        if not call.is_traced:
            return  # This entry would hide the rewrite that an earlier one may hold.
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
        await self._ledger.remember(keys, entry, ending.at)

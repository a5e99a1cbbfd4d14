"""What happens to a call before it is sent, and after its reply has been read."""

import hmac
import logging
import sqlite3
import time
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from levers.core.delivery import Obstacle, filtered, obstacle_to_filtering, untouched
from levers.core.events import Outcome
from levers.core.masking import mask
from levers.core.profiles import ModelProfile
from levers.core.providers import ProviderConfig
from levers.core.wire import Request
from runtime.gateway import marks
from runtime.gateway.call import Caller, Ending, OpenCall
from runtime.gateway.errors import GatewayError
from runtime.gateway.recorder import Recorder
from runtime.gateway.turns import find_previous, fresh_entry, place, widened
from runtime.ledger import Entry, Ledger

logger = logging.getLogger(__name__)


class Pipeline:
    def __init__(
        self,
        ledger: Ledger,
        recorder: Recorder,
        secret: str,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._ledger, self._recorder, self._clock = ledger, recorder, clock
        self._secret = secret.encode()

    def begin_plain(self, caller: Caller, request: Request, provider: ProviderConfig) -> OpenCall:
        """A call that is costed, but that no lever applies to."""
        return OpenCall(caller, request, provider, self._clock(), untouched(request))

    def begin(
        self,
        caller: Caller,
        request: Request,
        provider: ProviderConfig,
        profiles: Mapping[str, ModelProfile],
    ) -> OpenCall:
        call, previous = self.begin_plain(caller, request, provider), None
        try:
            previous = self._find_previous(call)
            entry = self._place(call, previous)
            self._deliver(call, entry, profiles)
        except GatewayError:
            raise
        except Exception as error:
            # Tools are only ever filtered where a change is harmless, so the original is safe.
            call.delivery = untouched(request, Obstacle.FAULT)
            call.entry = call.entry or fresh_entry(caller, previous, call.started_at)
            self._warn(call, "Deciding failed, so every tool is sent", error)
        return call

    def finish(self, call: OpenCall, status: int, outcome: Outcome) -> None:
        """Record the call, once. The client must not have the end of its reply before this."""
        if call.finished:
            return
        call.finished = True
        ending = Ending.of(call.reply, status, outcome, self._clock())
        try:
            self._remember(call, ending)
        except Exception as error:
            self._warn(call, "The ledger could not be written", error)
        try:
            self._recorder.record(call, ending)
        except Exception as error:
            self._warn(call, "The call could not be recorded", error)

    def _find_previous(self, call: OpenCall) -> Entry | None:
        try:
            return find_previous(self._ledger, call.request, call.caller)
        except sqlite3.Error as error:
            if not call.request.stored_id:
                raise
            self._warn(call, "The ledger could not be read", error)
            message = "The gateway cannot check whose response this continues. Try again."
            raise GatewayError(503, message, retryable=True) from error

    def _place(self, call: OpenCall, previous: Entry | None) -> Entry:
        caller, request = call.caller, call.request
        # An SDK's own retry of a failed call is not another turn.
        entry = self._ledger.find(marks.retry_key(request, caller)) if caller.is_retry else None
        if entry is None:
            end_user = self._pseudonym(caller, request.end_user)
            entry, call.decided = place(request, caller, previous, end_user, call.started_at)
        call.entry = entry
        return entry

    def _deliver(self, call: OpenCall, entry: Entry, profiles: Mapping[str, ModelProfile]) -> None:
        request = call.request
        obstacle = obstacle_to_filtering(request, profiles)
        if entry.bound:
            obstacle = obstacle or Obstacle.BOUND_THINKING
        elif obstacle is Obstacle.BOUND_THINKING:
            call.entry = replace(entry, bound=True)
        if not request.tools.entries and not request.in_thread:
            return
        is_enforced = call.caller.tenant.composition.tool_routing_mode == "enforce"
        if obstacle or not is_enforced or entry.kept is None:
            # Noted in every mode, so that observe can say which calls enforce would leave whole.
            call.delivery = untouched(request, obstacle)
        elif entry.toolset != request.tools.toolset.digest:
            call.delivery = untouched(request, Obstacle.TOOLS_CHANGED)
        else:
            call.delivery = filtered(request, widened(entry.kept, request, call.caller.tenant))

    def _remember(self, call: OpenCall, ending: Ending) -> None:
        entry, caller, reply = call.entry, call.caller, call.reply
        if entry is None:
            return
        completed = ending.outcome == "completed"
        keys = [] if completed else [marks.retry_key(call.request, caller)]
        if completed or reply.id:
            keys += marks.reply_keys(call.request, reply, caller)
            if entry.cues:
                cue = entry.cues[0].answered(
                    ending.text, ending.called, caller.tenant.rules.matcher
                )
                entry = replace(entry, cues=(cue, *entry.cues[1:]))
        self._ledger.remember(keys, entry, ending.at)

    def _pseudonym(self, caller: Caller, end_user: str) -> str:
        if not end_user:
            return ""
        message = f"{caller.tenant.id}:{end_user}".encode()
        return hmac.digest(self._secret, message, "sha256").hex()[:32]

    def _warn(self, call: OpenCall, what: str, error: Exception) -> None:
        call.fault = mask(f"{what}: {type(error).__name__}: {error}")[:500]
        logger.warning("%s (tenant %s)", call.fault, call.caller.tenant.composition.slug)

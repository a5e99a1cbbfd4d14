"""Plays sample conversations through the gateway's pipeline, with the simulator as provider."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

import msgspec
from django.conf import settings

from levers.core.events import Event
from levers.core.live import LiveTenant
from levers.core.providers import ProviderConfig
from runtime.demo.clients import Client, client_for
from runtime.demo.samples import Sample, SampleTurn
from runtime.gateway.call import Caller, OpenCall
from runtime.gateway.offline import OfflinePipeline
from runtime.gateway.recorder import Recorder
from runtime.ledger.file_store import FileStore
from runtime.simulator import Call, Say, Simulator

_PROVIDER = ProviderConfig(name="simulator", kind="simulator")
_HEADERS = {"anthropic-version": "2023-06-01"}
_NO_TOOL = "I am sorry, I have no way to do that here."


class Player:
    def __init__(
        self,
        ledger: FileStore,
        append: Callable[[Sequence[Event]], object],
        clock: Callable[[], float],
    ) -> None:
        recorder = Recorder(append, log=lambda refusal: None)  # They would bury the password.
        self._pipeline = OfflinePipeline(ledger, recorder, settings.SECRET_KEY, clock)
        self._simulator = Simulator(clock=clock)

    def play(self, sample: Sample, tenant: LiveTenant, turns: list[SampleTurn]) -> Iterator[None]:
        """Yields after each turn, so that the caller can let time pass."""
        client = client_for(sample)
        for turn in turns:
            client.say(turn.user)
            self._answer(client, tenant, turn)
            yield

    def _answer(self, client: Client, tenant: LiveTenant, turn: SampleTurn) -> None:
        """The model makes the sample's calls, as far as the levers let it, and then replies."""
        wanted = deque(turn.calls)
        while True:
            request = client.wire.read_request(msgspec.json.encode(client.request()))
            call = self._pipeline.begin(Caller(tenant), request, _PROVIDER, {})
            if call.answer:
                client.take(msgspec.json.decode(call.answer))
            if not call.is_sent:
                return
            step = _next_step(call, wanted, turn.reply)
            if not self._send(client, call, step) or isinstance(step, Say):
                return

    def _send(self, client: Client, call: OpenCall, step: Say | Call) -> bool:
        """Returns whether the reply reached the client."""
        self._simulator.script(step)
        headers = _HEADERS | {"anthropic-beta": call.delivery.beta}
        answer = self._simulator.respond("POST", client.path, headers, call.delivery.body)
        body = b"".join(answer.chunks)
        if answer.status != 200:
            raise RuntimeError(f"The simulator refused a sample conversation: {body.decode()}")
        objection = call.read_whole_reply(body)
        self._pipeline.finish(call, answer.status, "completed")
        if not objection:
            client.take(msgspec.json.decode(body))
        return not objection


def _next_step(call: OpenCall, wanted: deque[str], reply: str) -> Say | Call:
    if call.guard and call.guard.force:
        forced = call.guard.force.pre_tool
        if forced in wanted:
            wanted.remove(forced)
        return Call(forced)
    if not wanted:
        return Say(reply)
    tool = wanted.popleft()
    return Say(_NO_TOOL) if tool in call.delivery.withheld else Call(tool)

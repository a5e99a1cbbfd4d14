"""Plays sample conversations through the gateway's pipeline, with the simulator as provider."""

from collections.abc import Callable, Iterator, Sequence

import msgspec
from django.conf import settings

from levers.core.events import Event
from levers.core.providers import ProviderConfig
from levers.snapshot import LiveTenant
from runtime.demo.clients import Client, client_for
from runtime.demo.samples import Sample, SampleTurn
from runtime.gateway.call import Caller
from runtime.gateway.pipeline import Pipeline
from runtime.gateway.recorder import Recorder
from runtime.ledger import Ledger
from runtime.simulator import Call, Say, Simulator

_PROVIDER = ProviderConfig(name="simulator", kind="simulator")
_HEADERS = {"anthropic-version": "2023-06-01"}
_NO_TOOL = "I am sorry, I have no way to do that here."


class Player:
    def __init__(
        self,
        ledger: Ledger,
        append: Callable[[Sequence[Event]], object],
        clock: Callable[[], float],
    ) -> None:
        self._pipeline = Pipeline(ledger, Recorder(append), settings.SECRET_KEY, clock)
        self._simulator = Simulator(clock=clock)

    def play(self, sample: Sample, tenant: LiveTenant, turns: list[SampleTurn]) -> Iterator[None]:
        """Yields after each turn, so that the caller can let time pass."""
        client = client_for(sample)
        for turn in turns:
            client.say(turn.user)
            if all(self._call(client, tenant, tool, _NO_TOOL) for tool in turn.calls):
                self._call(client, tenant, None, turn.reply)
            yield

    def _call(self, client: Client, tenant: LiveTenant, tool: str | None, text: str) -> bool:
        """The model calls `tool` if it was offered, and otherwise says `text`."""
        request = client.wire.read_request(msgspec.json.encode(client.request()))
        call = self._pipeline.begin(Caller(tenant), request, _PROVIDER, {})
        offered = tool is not None and tool not in call.delivery.withheld
        self._simulator.script(Call(tool) if tool and offered else Say(text))
        answer = self._simulator.respond("POST", client.path, _HEADERS, call.delivery.body)
        body = b"".join(answer.chunks)
        if answer.status != 200:
            raise RuntimeError(f"The simulator refused a sample conversation: {body.decode()}")
        client.wire.read_reply(body, call.reply)
        self._pipeline.finish(call, answer.status, "completed")
        client.take(msgspec.json.decode(body))
        return offered

"""Plays conversations through the gateway's pipeline to the simulator, once for each delivery."""

import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from levers.actors import Actor
from levers.core.composition import Composition
from levers.core.events import CallEvent, Event
from levers.core.providers import ProviderConfig
from levers.models import Tenant
from levers.publishing import create_tenant
from runtime.demo.clients import client_for
from runtime.demo.samples import Sample
from runtime.gateway.call import Caller
from runtime.gateway.offline import OfflinePipeline
from runtime.gateway.recorder import Recorder
from runtime.ledger.file_store import FileStore
from runtime.simulator import Call, Say, Simulator
from telemetry.costs import usage_rollups, usage_totals
from telemetry.forecast.stored import remake_forecast
from telemetry.sink import store_events

Json = dict[str, Any]
SYSTEM = ("Answer the customer briefly, and follow the policy to the letter. " * 200)[:12_000]
_PROVIDER = ProviderConfig(name="simulator", kind="simulator")


@dataclass(frozen=True)
class Story:
    conversations: list[list[Json]]  # Messages, as on Chat.
    tools: list[Json]
    model: str
    wire: str
    is_cached: bool
    is_stored: bool = False  # It goes on by `previous_response_id`.


@dataclass(frozen=True)
class Bills:
    observed: float
    forecast: dict[str, float]
    charged: dict[str, float]
    chosen: str
    cheapest: float  # Of the deliveries that can hold the model to a subset.
    tenant: Tenant

    def error(self, setting: str) -> float:
        return self.forecast[setting] / self.charged[setting] - 1


def bills_for(story: Story, settings: Json) -> Bills:
    def tenant_for(slug: str, **modes: str) -> Tenant:
        return create_tenant(
            Composition.parse(settings | modes | {"slug": slug}), Actor("benchmark")
        )

    observer = tenant_for("observed", tool_routing_mode="observe")
    store_events(_play(story, observer))
    forecast, charged = remake_forecast(observer), {}
    [own] = forecast.models
    for name in [*own.enforced, "auto"]:
        tenant = tenant_for(name, tool_routing_mode="enforce", tool_delivery=name)
        tenant.cheapest = forecast.cheapest
        store_events([event for event in _play(story, tenant) if isinstance(event, CallEvent)])
        charged[name] = usage_totals(usage_rollups(tenant)).cost_usd or 0
    predicted = {name: forecast.bill(name) for name in charged}
    chosen, cheapest = own.delivery_for("auto") or "", min(charged[name] for name in own.ranking)
    return Bills(forecast.paid, predicted, charged, chosen, cheapest, observer)


def _play(story: Story, tenant: Tenant) -> list[Event]:
    """Conversations overlap, with the same seeded pauses in every run."""
    events: list[Event] = []
    now, chance, caller = time.time() - 29 * 86400, random.Random(1), Caller(tenant.as_live)
    # OpenAI's cache cannot be switched off, so there a clock that jumps makes it lose everything.
    jumps = count(step=86400)
    simulator = Simulator(clock=lambda: now if story.is_cached else next(jumps))
    waiting: list[tuple[float, int, Iterator[float]]] = []

    def converse(pipeline: OfflinePipeline, messages: list[Json]) -> Iterator[float]:
        sample = Sample({}, story.wire, story.model, 0, SYSTEM, [], [])
        client = client_for(
            sample, [(t["name"], t["description"], t["parameters"]) for t in story.tools]
        )
        held: Json = {}
        for position, message in enumerate(messages):
            if message["role"] == "user":
                client.say(message["content"])
                yield chance.lognormvariate(3.2, 1.1)  # About 25 seconds, and now and then minutes.
            elif message["role"] == "assistant":
                request = client.wire.read_request(_body(client.request() | held, story.is_cached))
                call = pipeline.begin(caller, request, _PROVIDER, {})
                names = [made["function"]["name"] for made in message.get("tool_calls") or ()]
                simulator.script(Call(*names) if names else Say(message["content"] or "Yes."))
                headers = {"anthropic-version": "2023-06-01", "anthropic-beta": call.delivery.beta}
                answer = simulator.respond("POST", client.path, headers, call.delivery.body)
                if answer.status != 200:
                    raise RuntimeError(answer.chunks[0].decode())
                call.read_whole_reply(answer.chunks[0])
                pipeline.finish(call, 200, "completed")
                results = (m["content"] for m in messages[position + 1 :] if m["role"] == "tool")
                reply = msgspec.json.decode(answer.chunks[0])
                client.take(reply, next(results, "") or "ok")
                if story.is_stored:
                    held = {"previous_response_id": reply["id"]}
                    client.history = client.history[-len(names) :] if names else []
                yield 2.0

    with tempfile.TemporaryDirectory() as folder, closing(FileStore(Path(folder, "l"))) as ledger:
        pipeline = OfflinePipeline(
            ledger, Recorder(events.extend, lambda refusal: None), "", lambda: now
        )
        start = now
        for number, messages in enumerate(story.conversations):
            start += chance.expovariate(1 / 90)
            heappush(waiting, (start, number, converse(pipeline, messages)))
        while waiting:
            now, number, conversation = heappop(waiting)
            if (pause := next(conversation, None)) is not None:
                heappush(waiting, (now + pause, number, conversation))
    return events


def _body(request: Json, is_cached: bool) -> bytes:
    if not is_cached and "cache_control" in request:
        request = {name: value for name, value in request.items() if name != "cache_control"}
        request["system"] = SYSTEM
    return msgspec.json.encode(request)

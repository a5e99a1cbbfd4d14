"""Gives the sample tenants thirty days of history, or fills the gap since the demo last ran."""

import random
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime

from django.db import transaction

from levers.actors import Actor
from levers.core.events import Event
from levers.core.live import LiveTenant
from levers.models import McpServer, Tenant, Version
from levers.publishing import create_tenant, publish
from levers.references import read_composition
from runtime.demo.player import Player
from runtime.demo.samples import Sample, load_samples
from runtime.demo.tool_server import server_config
from runtime.ledger.file_store import FileStore
from telemetry.models import Call
from telemetry.sink import store_events

DAYS, DAYS_ENFORCED = 30, 8
_DAY = 86400
_AUTHOR = Actor("demo")


def fill_history() -> Iterator[tuple[int, int]]:
    """Yields how many conversations are done, and how many there are."""
    now, samples, chance = time.time(), load_samples(), random.Random(1)
    with transaction.atomic(), closing(FileStore()) as ledger:
        last_call = Call.objects.order_by("-id").first()
        since = max(now - DAYS * _DAY, last_call.at.timestamp() if last_call else 0)
        versions = {sample.slug: _versions(sample, now) for sample in samples}
        starts = [(at, s) for s in samples for at in _start_times(s, since, now, chance)]
        events: list[Event] = []
        clock = [since]
        player = Player(ledger, events.extend, lambda: clock[0])
        for done, (at, sample) in enumerate(sorted(starts, key=lambda start: start[0]), 1):
            clock[0] = at
            history = versions[sample.slug]
            tenant = next((live for published, live in history if published <= at), history[-1][1])
            for _ in player.play(sample, tenant, sample.draw_conversation(chance)):
                clock[0] += chance.uniform(10, 60)
            yield done, len(starts)
        store_events(events)


def _versions(sample: Sample, now: float) -> list[tuple[float, LiveTenant]]:
    """The tenant's versions with the time each went live, newest first."""
    # Each time, because it names the Python that is running now.
    server = {"document": server_config(sample.slug).document()}
    if "extends" not in sample.composition:
        McpServer.objects.update_or_create(server, name=sample.slug)
    tenant = Tenant.objects.filter(slug=sample.slug).first() or _create(sample, now)
    return [(v.published_at.timestamp(), v.as_live) for v in tenant.versions.all()]


def _create(sample: Sample, now: float) -> Tenant:
    runtime = {"model": {"model_name": sample.model}, "system_prompt": sample.system}
    wiring = {"default_provider": "simulator", "mcp_servers": [sample.slug]}
    written = (
        sample.composition
        if "extends" in sample.composition
        else runtime | sample.composition | wiring
    )
    final = read_composition(written, _AUTHOR, None)
    # A tenant that enforces has observed first, or it would have no evidence to show.
    is_enforced = final.tool_routing_mode == "enforce"
    first = final.changed(tool_routing_mode="observe") if is_enforced else final
    tenant = create_tenant(first, _AUTHOR)
    for memory in sample.memories:
        tenant.memories.create(**memory)
    _backdate(tenant.live, now - DAYS * _DAY)
    if is_enforced:
        _backdate(publish(tenant, final, _AUTHOR, base=None), now - DAYS_ENFORCED * _DAY)
    return tenant


def _backdate(version: Version, at: float) -> None:
    Version.objects.filter(pk=version.pk).update(published_at=datetime.fromtimestamp(at, UTC))


def _start_times(
    sample: Sample, since: float, now: float, chance: random.Random
) -> Iterator[float]:
    """Random arrivals, thinner at night and at weekends."""
    at = since
    while (at := at + chance.expovariate(2 * sample.conversations_per_day / _DAY)) < now - 300:
        moment = datetime.fromtimestamp(at, UTC)
        busyness = (1.0 if 8 <= moment.hour < 20 else 0.25) * (
            1.0 if moment.weekday() < 5 else 0.55
        )
        if chance.random() < busyness:
            yield at

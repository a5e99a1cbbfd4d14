"""An instance's counters for Prometheus.

They are counted from the outbox and kept in it. So every worker reports the same, a restart
resets nothing, a call is counted once, and the request path pays nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import accumulate

import msgspec

from levers.core.events import (
    CallEvent,
    Event,
    ProcedureSelectionEvent,
    RefusalEvent,
    ToolRoutingDecisionEvent,
)
from levers.core.usage import TOKEN_KINDS
from telemetry.outbox import Outbox, decode_events

Series = tuple[str, ...]  # A name, then the values of its labels.

_COUNTERS = {
    "calls": ("Calls to providers.", "tenant", "provider", "outcome"),
    "tokens": ("Tokens used, by kind.", "tenant", "provider", "kind"),
    "withheld_tokens": ("Tokens of tool schemas that were not sent.", "tenant"),
    "turns": ("Turns, by the classifier's verdict.", "tenant", "label", "enforced"),
    "refusals": ("Refusals and lever faults.", "tenant", "kind", "cause"),
    "selections": ("Turns in which a tool was forced.", "tenant", "procedure"),
}
_BUCKETS = ("0.1", "0.25", "0.5", "1.0", "2.5", "5.0", "10.0", "30.0", "60.0", "300.0", "+Inf")
_POSITION = "position"  # The last row that has been counted.
_BATCH_ROWS = 2000
_ADD = "INSERT INTO metrics VALUES (?, ?) ON CONFLICT (series) DO UPDATE SET value = value + ?2"


def count_new(outbox: Outbox) -> None:
    last = outbox.last_id()
    while (position := _position(outbox)) < last and (rows := outbox.oldest(_BATCH_ROWS, position)):
        sums = Counter[Series]()
        for _, row in rows:
            with suppress(msgspec.DecodeError):  # The writer sets it aside.
                for event in decode_events(row):
                    for series, amount in _measure(event):
                        sums[series] += amount
        additions = [(msgspec.json.encode(series), float(n)) for series, n in sums.items()]
        with outbox.db:
            outbox.db.execute("BEGIN IMMEDIATE")
            if _position(outbox) == position:  # Or else another process was quicker.
                outbox.db.executemany(_ADD, [*additions, (_POSITION, rows[-1][0] - position)])


def _position(outbox: Outbox) -> int:
    row = outbox.db.execute("SELECT value FROM metrics WHERE series = ?", [_POSITION]).fetchone()
    return int(row[0]) if row else 0


def _measure(event: Event) -> Iterator[tuple[Series, int]]:
    """No label is a caller's own word, such as a model's name, so the series stay few."""
    match event:
        case CallEvent(tenant=tenant, provider=provider):
            yield ("calls", tenant, provider, event.outcome), 1
            yield ("withheld_tokens", tenant), event.withheld_tokens
            for kind in TOKEN_KINDS:
                yield ("tokens", tenant, provider, kind), getattr(event.usage, kind)
            bound = next(bound for bound in _BUCKETS if event.duration_ms <= float(bound) * 1000)
            yield ("duration", provider, bound), 1
            yield ("milliseconds", provider), event.duration_ms
        case ToolRoutingDecisionEvent():
            yield ("turns", event.tenant, event.intent_label, str(event.is_enforced).lower()), 1
        case RefusalEvent():
            yield ("refusals", event.tenant, event.kind.value, event.cause), 1
        case ProcedureSelectionEvent():
            yield ("selections", event.tenant, event.procedure_id), 1


def exposition(outbox: Outbox, gauges: Mapping[str, tuple[str, float]]) -> bytes:
    """In Prometheus's text format. `gauges` have a description and a value."""
    from prometheus_client import CollectorRegistry, core, generate_latest

    values: dict[str, dict[Series, float]] = defaultdict(dict)
    for series, value in outbox.db.execute("SELECT * FROM metrics WHERE series != ?", [_POSITION]):
        name, *labels = msgspec.json.decode(series)
        values[name][tuple(labels)] = value

    class Collector:
        def collect(self) -> Iterator[core.Metric]:
            for name, (meaning, reading) in gauges.items():
                yield core.GaugeMetricFamily(f"levers_{name}", meaning, reading)
            for name, (meaning, *names) in _COUNTERS.items():
                counter = core.CounterMetricFamily(f"levers_{name}", meaning, labels=names)
                for labels, value in values[name].items():
                    counter.add_metric(labels, value)
                yield counter
            durations = core.HistogramMetricFamily(
                "levers_call_duration_seconds", "To the end of the reply.", labels=["provider"]
            )
            for (provider,), total in values["milliseconds"].items():
                counts = accumulate(values["duration"].get((provider, b), 0) for b in _BUCKETS)
                buckets = list(zip(_BUCKETS, counts, strict=True))
                durations.add_metric([provider], buckets, total / 1000)
            yield durations

    registry = CollectorRegistry()
    registry.register(Collector())
    return generate_latest(registry)

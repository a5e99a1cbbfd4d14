"""The rows of benchmarks.retention, and its timings. Run it inside `manage.py shell`."""

import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from benchmarks.tables import print_table
from levers.actors import Actor
from levers.core.composition import Composition
from levers.core.events import new_id
from levers.models import Tenant
from levers.publishing import create_tenant
from runtime.erasure import begin, carry_on
from telemetry import rollups
from telemetry.bulk import save_all
from telemetry.models import Call, Refusal, Selection, Turn
from telemetry.pacing import paced
from telemetry.retention import expire_records
from telemetry.tombstones import end_user_digest

TURNS, DAYS, USERS = 90_000, 29, 450
_ACTOR = Actor("benchmark")
_SAID = {"message": "Where is my parcel? " * 5, "history": [["Hello there. " * 8, "Hi. " * 50]] * 2}
_CALL: dict[str, Any] = dict.fromkeys(("status", "duration_ms", "tools_offered", "tools_sent"), 200)
_CALL |= {"simulated": True, "usage_is_estimate": False, "priced": True, "layout": [1] * 8}


def _rows(tenant: Tenant, number: int, turns: int) -> Iterator[Any]:
    """A turn with its call. One in nine has a refusal and a selection event too."""
    at, chat = timezone.now() - timedelta(days=DAYS * (1 - number / turns)), number // 5
    turn, user = new_id(at.timestamp()), end_user_digest(tenant.pk, f"user-{chat % USERS}")
    common = {"tenant_id": tenant.pk, "at": at, "id": turn}
    known = {"conversation": f"chat-{chat}", **common}
    yield Turn(**known, version=1, end_user=user, situation=_SAID, reply="Soon. " * 40)
    yield Call(**known, turn=turn, **_CALL)
    if number % 9 == 0:
        yield Refusal(**common, turn=turn, version=1, kind="scope_refusal", cause="off_topic")
        yield Selection(**common, version=1, candidate_count=1)


def filled(slug: str, turns: int = TURNS) -> Tenant:
    tenant = create_tenant(Composition(slug=slug), _ACTOR)
    for start in range(0, turns, 5000):
        rows = [row for n in range(start, start + 5000) for row in _rows(tenant, n, turns)]
        tallies: dict[Any, rollups.Tally[Any]] = {
            Turn: rollups.routing_tally(),
            Call: rollups.usage_tally(),
            Refusal: rollups.refusal_tally(),
            Selection: rollups.selection_tally(),
        }
        for row in rows:
            tallies[type(row)].add(row)
        with transaction.atomic():
            for model, tally in tallies.items():
                save_all(model, (row for row in rows if type(row) is model))
                tally.save()
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")  # As autovacuum would have by now.
    return tenant


def timed(name: str, batches: Iterator[int]) -> list[str]:
    started, rows, longest = time.perf_counter(), 0, 0.0
    for _ in paced(iter(int, 1)):
        batch_started, size = time.perf_counter(), next(batches, None)
        longest = max(longest, time.perf_counter() - batch_started)
        if size is None:
            break
        rows += size
    return [name, f"{rows:,}", f"{time.perf_counter() - started:.2f}", f"{longest * 1000:,.0f}"]


def erasing(tenant: Tenant, kind: str, subject: str = "") -> Iterator[int]:
    yield from carry_on(begin(tenant, kind, subject, _ACTOR))


def measure() -> None:
    first, second, third = map(filled, "abc")
    now = timezone.now()
    jobs = {
        "Expiry, with nothing due": expire_records(first, now),
        "Erase a conversation": erasing(first, "conversation", "chat-9000"),
        "Erase an end user": erasing(first, "end_user", "user-7"),
        "Expire all text": expire_records(first, now + timedelta(days=31)),
        "Expire all rows and events": expire_records(first, now + timedelta(days=401)),
        "Erase all data": erasing(second, "all"),
        "Delete the tenant": erasing(third, "tenant"),
    }
    heading = ["Job", "Rows", "Seconds", "Longest batch, ms"]
    print_table(heading, (timed(name, batches) for name, batches in jobs.items()))

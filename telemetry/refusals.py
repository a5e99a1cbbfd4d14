"""Stores refusals, and reads them back by time, kind and cause."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.db.models import Max, QuerySet, Sum

from levers.core.events import RefusalEvent
from levers.core.refusals import CAUSES
from telemetry.bulk import save_all
from telemetry.models import Refusal, RefusalRollup
from telemetry.rollups import refusal_tally
from telemetry.spans import Span


def store_refusals(events: Sequence[RefusalEvent]) -> None:
    if not events:
        return
    known = Refusal.objects.filter(pk__in=[event.refusal_id for event in events])
    stored, tally = set(known.values_list("pk", flat=True)), refusal_tally()
    new = {event.refusal_id: _row(event) for event in events if event.refusal_id not in stored}
    for row in new.values():
        tally.add(row)
    save_all(Refusal, new.values())
    tally.save()


def _row(event: RefusalEvent) -> Refusal:
    return Refusal(
        id=event.refusal_id,
        tenant_id=event.tenant_id,
        turn=event.turn_id,
        at=datetime.fromtimestamp(event.at, UTC),
        version=event.version,
        kind=event.kind.value,
        cause=event.cause,
        procedure=event.procedure_id,
        tool=event.tool,
        model=event.model,
        reason=event.reason,
    )


@dataclass(frozen=True)
class CauseTotal:
    kind: str
    cause: str
    summary: str
    remedy: str
    refusals: int
    last_seen: datetime  # The start of its hour or day.


@dataclass(frozen=True)
class RefusalQuery:
    span: Span
    kind: str = ""
    cause: str = ""

    def _filters(self) -> dict[str, Any]:
        given = {"kind": self.kind, "cause": self.cause}
        return {name: value for name, value in given.items() if value}

    def rows(self) -> QuerySet[Refusal]:
        return self.span.records(Refusal).filter(**self._filters()).select_related("tenant")

    def by_step(self) -> Counter[tuple[int, str]]:
        """By step and kind."""
        rollups = self.span.for_steps(RefusalRollup).filter(**self._filters())
        counts = Counter[tuple[int, str]]()
        for start, kind, count in rollups.values_list("start", "kind").annotate(Sum("refusals")):
            counts[self.span.step_of(start), kind] += int(count)
        return counts

    def by_cause(self) -> list[CauseTotal]:
        rollups = self.span.for_totals(RefusalRollup).filter(**self._filters())
        groups = rollups.values_list("kind", "cause").annotate(Sum("refusals"), Max("start"))
        totals = [
            CauseTotal(kind, cause, *CAUSES[cause], int(count), last)
            for kind, cause, count, last in groups
        ]
        return sorted(totals, key=lambda total: -total.refusals)

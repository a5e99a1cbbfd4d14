"""Stores the turns in which L1 forced a tool, and reads back how often the model complied."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from django.db.models import QuerySet, Sum

from levers.core.events import ForceCheckedEvent, ProcedureSelectionEvent
from telemetry.bulk import save_all
from telemetry.models import Selection, SelectionRollup
from telemetry.rollups import SELECTION_COUNTERS, selection_tally
from telemetry.spans import Span

SelectionUpdate = ProcedureSelectionEvent | ForceCheckedEvent
_SUMS = [Sum(name) for name in SELECTION_COUNTERS]


def store_selections(events: Sequence[SelectionUpdate]) -> None:
    if not events:
        return
    rows, tally = Selection.objects.in_bulk({event.turn_id for event in events}), selection_tally()
    for row in rows.values():
        tally.remove(row)
    for event in events:
        if isinstance(event, ProcedureSelectionEvent):
            rows.setdefault(event.turn_id, _row(event))
        elif event.turn_id in rows:
            rows[event.turn_id].honoured = event.honoured
    for row in rows.values():
        tally.add(row)
    save_all(Selection, rows.values())
    tally.save()


def _row(event: ProcedureSelectionEvent) -> Selection:
    return Selection(
        id=event.turn_id,
        tenant_id=event.tenant_id,
        at=datetime.fromtimestamp(event.at, UTC),
        version=event.version,
        procedure=event.procedure_id,
        action_tool=event.action_tool,
        pre_tool=event.pre_tool,
        force_mode=event.force_mode,
        candidate_count=event.candidate_count,
        model=event.model,
    )


@dataclass(frozen=True)
class SelectionTotals:
    selections: int = 0
    honoured: int = 0
    ignored: int = 0

    @property
    def unanswered(self) -> int:
        """The forced call failed or was cut short, so there was no reply to check."""
        return self.selections - self.honoured - self.ignored

    @property
    def compliance(self) -> float | None:
        checked = self.honoured + self.ignored
        return self.honoured / checked if checked else None


@dataclass(frozen=True)
class SelectionQuery:
    span: Span

    def rows(self) -> QuerySet[Selection]:
        return self.span.records(Selection).select_related("tenant")

    def by_step(self) -> list[SelectionTotals]:
        rollups = self.span.for_steps(SelectionRollup)
        steps = self.span.sums_by_step(rollups, list(SELECTION_COUNTERS))
        return [SelectionTotals(*sums) for sums in steps]

    def by_procedure(self) -> dict[tuple[str, str], SelectionTotals]:
        """By tenant's slug and procedure, the busiest first."""
        rollups = self.span.by_tenant(SelectionRollup)
        groups = rollups.values_list("tenant__slug", "procedure").annotate(*_SUMS)
        totals = {(slug, name): SelectionTotals(*map(int, sums)) for slug, name, *sums in groups}
        return dict(sorted(totals.items(), key=lambda entry: -entry[1].selections))

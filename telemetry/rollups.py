"""Hourly and daily sums, changed in the same transaction as the rows that they sum."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Generic, Self, TypeVar

from django.db.models import Model, QuerySet

from levers.core.usage import TOKEN_KINDS
from levers.models import Tenant
from telemetry.bulk import upsert
from telemetry.models import (
    COST_FIELDS,
    TOTALS,
    USAGE_DIMENSIONS,
    Call,
    Grain,
    Refusal,
    RefusalRollup,
    RefusalTotal,
    Rollup,
    RoutingRollup,
    Selection,
    SelectionRollup,
    Turn,
    UsageRollup,
    UsageTotal,
)

Row = TypeVar("Row", Call, Turn, Refusal, Selection)
Bucket = TypeVar("Bucket", bound=Rollup)
GONE = "~"


def _field(name: str) -> Callable[[Any], int]:
    return lambda row: vars(row)[name]


USAGE_COUNTERS: Mapping[str, Callable[[Call], int]] = {
    "calls": lambda call: 1,
    "failed_calls": lambda call: call.outcome == "failed",
    "estimated_calls": lambda call: call.usage_is_estimate,
    "unpriced_calls": lambda call: not call.priced,
    "narrowed_calls": lambda call: call.tools_sent < call.tools_offered,
    **{name: _field(name) for name in (*TOKEN_KINDS, "withheld_tokens", *COST_FIELDS)},
    "saved_cost": lambda call: 0,
}
REFUSAL_COUNTERS: Mapping[str, Callable[[Refusal], int]] = {
    "refusals": lambda refusal: 1,
    "saved_cost": lambda refusal: 0,
}
ROUTING_COUNTERS: Mapping[str, Callable[[Turn], int]] = {
    "turns": lambda turn: 1,
    "action_turns": lambda turn: turn.judged_label == "action",
    "knowledge_turns": lambda turn: turn.judged_label == "knowledge",
    "ambiguous_turns": lambda turn: turn.judged_label == "ambiguous",
    "unreplayable_turns": lambda turn: not turn.judged_label,
    "enforced_turns": lambda turn: turn.is_enforced,
    "tool_turns": lambda turn: turn.counts_for_recall,
    "missed_turns": lambda turn: bool(turn.missed),
    "prompted_turns": lambda turn: bool(turn.fixed_by) and turn.counts_for_recall,
    "opening_turns": lambda turn: turn.is_opening and bool(turn.judged_label),
    "off_topic_turns": lambda turn: turn.off_topic,
    "taught_scope_turns": lambda turn: turn.taught_scope,
    "right_refusals": lambda turn: turn.off_topic and turn.refusal_is_right is True,
    "wrong_refusals": lambda turn: turn.off_topic and turn.refusal_is_right is False,
    "copied_marks": lambda turn: turn.off_topic and turn.mark_is_copied,
    # The model went on to use a tool, so it was most likely the tenant's business.
    "presumed_wrong_refusals": lambda turn: (
        turn.off_topic and turn.refusal_is_right is None and bool(turn.called)
    ),
    "schema_tokens": lambda turn: turn.schema_tokens,
    "saved_tokens": lambda turn: turn.saved_tokens,
}
SELECTION_COUNTERS: Mapping[str, Callable[[Selection], int]] = {
    "selections": lambda selection: 1,
    "honoured": lambda selection: selection.honoured is True,
    "ignored": lambda selection: selection.honoured is False,
}


def gone(digest: str) -> str:
    """Stands for those rules in the rollups of turns that have expired or been erased."""
    return GONE + digest[:15]


def start_of(moment: datetime, grain: str) -> datetime:
    hour = moment.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
    return hour if grain == Grain.HOUR else hour.replace(hour=0)


def buckets(
    model: type[Bucket], tenant: Tenant | None, since: datetime | None, grain: str
) -> QuerySet[Bucket]:
    rows = model._default_manager.filter(grain=grain)
    if tenant is not None:
        rows = rows.filter(tenant=tenant)
    return rows if since is None else rows.filter(start__gte=start_of(since, grain))


class Tally(Generic[Row]):
    """Collects changes to a rollup. To change a row: `remove` it, alter it, and `add` it."""

    def __init__(
        self,
        model: type[Rollup],
        dimensions: Mapping[str, str],
        counters: Mapping[str, Callable[[Row], int]],
    ) -> None:
        self.model, self._dimensions = model, dimensions
        self.counters: Mapping[str, Callable[[Row], int]] = counters
        self._changes: dict[tuple[Any, ...], list[list[int]]] = defaultdict(list)

    def add(self, row: Row, sign: int = 1) -> None:
        values: dict[str, Any] = vars(row)
        hour = row.at.timestamp() // 3600
        bucket = (hour, row.tenant_id, *[values[name] for name in self._dimensions.values()])
        self._changes[bucket].append([sign * count(row) for count in self.counters.values()])

    def remove(self, row: Row) -> None:
        self.add(row, -1)

    def adjust(self, rollup: Rollup, amounts: Mapping[str, int]) -> None:
        """Add to some counters of an hourly rollup, and so to its day and its total."""
        place: list[Any] = [vars(rollup)[name] for name in ("tenant_id", *self._dimensions)]
        bucket: tuple[Any, ...] = (rollup.start.timestamp() // 3600, *place)
        self._changes[bucket].append([amounts.get(name, 0) for name in self.counters])

    def take_out(self, hours: Iterable[Rollup]) -> Self:
        for hour in hours:
            self.adjust(hour, {name: -vars(hour)[name] for name in self.counters})
        return self

    def save(self, grains: Sequence[str] = tuple(Grain.values)) -> None:
        rows: list[list[Any]] = []
        totals: dict[tuple[Any, ...], list[list[int]]] = defaultdict(list)
        for (hour, tenant, *place), changes in self._changes.items():
            sums: list[int] = _summed(changes)
            moment = datetime.fromtimestamp(hour * 3600, UTC)
            rows += [[grain, start_of(moment, grain), tenant, *place, *sums] for grain in grains]
            totals[moment, *place].append(sums)
        key: list[str] = ["grain", "start", "tenant", *self._dimensions]
        upsert(self.model, [*key, *self.counters], rows, key=key, add=True)
        if total := TOTALS.get(self.model):
            _add_to_total(total, ["start", *self._dimensions], list(self.counters), totals)


def _add_to_total(
    total: type[Model],
    key: list[str],
    counters: list[str],
    changes: dict[tuple[Any, ...], list[list[int]]],
) -> None:
    # All tenants share these rows, so every transaction takes them in the same order.
    rows = [[*bucket, *_summed(changes[bucket])] for bucket in sorted(changes)]
    upsert(total, [*key, *counters], rows, key=key, add=True)


def _summed(rows: list[list[int]]) -> list[int]:
    return [sum(column) for column in zip(*rows, strict=True)]


def usage_tally() -> Tally[Call]:
    return Tally(UsageRollup, {name: name for name in USAGE_DIMENSIONS}, USAGE_COUNTERS)


def routing_tally() -> Tally[Turn]:
    return Tally(RoutingRollup, {"rules": "judged_rules"}, ROUTING_COUNTERS)


def refusal_tally() -> Tally[Refusal]:
    return Tally(RefusalRollup, {"kind": "kind", "cause": "cause"}, REFUSAL_COUNTERS)


def selection_tally() -> Tally[Selection]:
    return Tally(SelectionRollup, {"procedure": "procedure"}, SELECTION_COUNTERS)


def _share(tally: Tally[Row], tenant: Tenant) -> Tally[Row]:
    return tally.take_out(buckets(tally.model, tenant, None, Grain.HOUR).iterator())


def note_share_of_totals(instance: Tenant, **signal: object) -> None:
    """Before a tenant is deleted. The totals are everyone's, so they are locked only afterwards."""
    vars(instance)["shares"] = _share(refusal_tally(), instance), _share(usage_tally(), instance)


def take_share_out_of_totals(instance: Tenant, **signal: object) -> None:
    for tally in vars(instance)["shares"]:
        tally.save(grains=())
    UsageTotal.objects.filter(calls=0).delete()
    RefusalTotal.objects.filter(refusals=0).delete()

"""Replays a draft or a past version against stored turns, beside the live one."""

from collections import Counter
from collections.abc import Callable, Iterator

import msgspec
from django.db.models import Q
from django.utils import timezone
from msgspec import Struct

from levers.core.composition import Composition
from levers.core.rules import Rules
from levers.models import Tenant
from telemetry.bounds import Sample
from telemetry.evidence import RoutingTotals, lone_fixes, routing_totals
from telemetry.forecast.bills import forecast_for
from telemetry.forecast.stored import FRESH_FOR, remake_forecast, settings_digest
from telemetry.judging import apply_ruling, decide_again, load_toolsets, rule_on
from telemetry.models import Preview, Turn
from telemetry.readiness import Readiness, routing_verdict, scope_readiness
from telemetry.rollups import ROUTING_COUNTERS

BATCH = 1000
AT_ONCE = 1000  # Turns. More than this go to the worker.
MOST_EXAMPLES = 20


class Side(Struct):
    totals: RoutingTotals
    readiness: Readiness
    scope: Readiness


class Comparison(Struct):
    before: Side
    after: Side
    changed_turns: int  # Those that would keep other tools than they do now.
    newly_missed: int
    newly_fixed: int
    newly_missed_examples: list[str]  # The ids of turns.
    newly_fixed_examples: list[str]


class _Count:
    def __init__(self) -> None:
        self._sums, self._sizes = Counter[str](), Counter[str]()
        self._fixes: list[tuple[str, str]] = []

    def add(self, turn: Turn) -> None:
        for name, count in ROUTING_COUNTERS.items():
            self._sums[name] += count(turn)
        if turn.counts_for_recall and turn.fixed_by:
            self._fixes.append((turn.fixed_by, turn.conversation))
        elif turn.counts_for_recall:
            self._sizes[turn.conversation] += 1

    def result(self) -> tuple[RoutingTotals, Sample]:
        totals, sizes = RoutingTotals(**self._sums), self._sizes.values()
        counts = len(sizes), sum(sizes), sum(size * size for size in sizes)
        return totals, Sample.clustered(totals.fair_recall, *counts, lone_fixes(self._fixes))


def compare(
    tenant: Tenant, candidate: Composition, on_progress: Callable[[int], object] = lambda done: None
) -> Comparison:
    live, rules, done, changed = tenant.live.rules, Rules(candidate), 0, 0
    before, after = _Count(), _Count()
    flipped: dict[bool, list[str]] = {True: [], False: []}  # By whether each is now a miss.
    for turns in _batches(tenant):
        toolsets = load_toolsets(turns)
        for turn in turns:
            toolset = toolsets.get(turn.toolset)
            old = rule_on(turn, live, toolset)
            apply_ruling(turn, live, toolset, old)
            before.add(turn)
            was_missed = bool(turn.missed)
            # Decided afresh even under its own rules, so that the live version checks its record.
            new = (toolset and decide_again(turn, rules, toolset)) or rule_on(turn, rules, toolset)
            apply_ruling(turn, rules, toolset, new)
            after.add(turn)
            changed += bool(old and new and set(old.kept) != set(new.kept))
            if new and bool(turn.missed) != was_missed:
                flipped[not was_missed].append(turn.id)
        done += len(turns)
        on_progress(done)
    # Both afresh, so that they cover the same calls.
    own, is_alike = remake_forecast(tenant), settings_digest(rules) == settings_digest(live)
    forecasts = own, own if is_alike else forecast_for(tenant, rules, timezone.now())
    sides = [
        Side(
            totals,
            routing_verdict(composition, totals, sample, forecast),
            scope_readiness(composition, totals, forecast),
        )
        for composition, (totals, sample), forecast in zip(
            (live.composition, candidate), (before.result(), after.result()), forecasts, strict=True
        )
    ]
    missed, fixed = flipped[True], flipped[False]
    examples = missed[-MOST_EXAMPLES:], fixed[-MOST_EXAMPLES:]
    return Comparison(sides[0], sides[1], changed, len(missed), len(fixed), *examples)


def _batches(tenant: Tenant) -> Iterator[list[Turn]]:
    ids = list(tenant.turns.order_by("at").values_list("pk", flat=True))
    for start in range(0, len(ids), BATCH):
        yield list(Turn.objects.filter(pk__in=ids[start : start + BATCH]).order_by("at"))


def replay_key(composition: Composition) -> str:
    """Equal for compositions whose replays are."""
    return settings_digest(Rules(composition), composition.tool_delivery, composition.recall_target)


def find_or_start(tenant: Tenant, candidate: Composition) -> tuple[Preview, bool]:
    """A recent preview of the same edit, or a new one. Returns whether it is new."""
    totals = routing_totals([tenant])[tenant.pk]
    total = totals.turns + totals.stale_turns
    key = replay_key(candidate)[:16] + replay_key(tenant.live.composition)[:16]
    is_recent = Q(total__range=(0.95 * total, total), created_at__gt=timezone.now() - FRESH_FOR)
    is_current = Q(total=total) | Q(result__isnull=True) | is_recent
    if found := tenant.previews.filter(is_current, settings=key).last():
        return found, False
    return tenant.previews.create(settings=key, document=candidate.document(), total=total), True


def run_preview(preview_id: int) -> None:
    if not (preview := Preview.claim(preview_id)):
        return
    candidate = Composition.parse(preview.document)
    with preview.attended():
        comparison = compare(preview.tenant, candidate, lambda done: preview.note(done=done))
    # A tool's first keywords are tuned on these, before any version has missed them.
    shown = preview.tenant.turns.filter(pk__in=comparison.newly_missed_examples)
    mapped = preview.tenant.live.rules.mapped
    tuned_on = [turn.pk for turn in shown if not mapped.issuperset(turn.called)]
    shown.filter(pk__in=tuned_on).update(shown_as_miss=True)
    preview.note(result=msgspec.to_builtins(comparison))


def comparison_of(preview: Preview) -> Comparison | None:
    return msgspec.convert(preview.result, Comparison) if preview.result else None

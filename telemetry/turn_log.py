"""Finds turns, and gathers what is known of each."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.fields.json import KT

from levers.core.tools import Toolset
from telemetry.costs import known_cost
from telemetry.judging import load_toolsets
from telemetry.models import COST_FIELDS, Call, Refusal, Selection, Turn
from telemetry.spans import Span


def _with_a_call(**filters: str) -> Q:
    return Q(Exists(Call.objects.filter(turn=OuterRef("pk"), **filters)))


TurnKind = Literal[
    "missed", "narrowed", "forced", "refused", "failed", "off_topic", "holdout", "imported"
]
_KINDS: Mapping[str, Q] = {
    "missed": Q(missed__isnull=False),
    "narrowed": Q(is_enforced=True, kept__isnull=False),
    "forced": Q(Exists(Selection.objects.filter(pk=OuterRef("pk")))),
    "refused": Q(Exists(Refusal.objects.filter(turn=OuterRef("pk")))),
    "failed": _with_a_call(outcome="failed"),
    "off_topic": Q(off_topic=True),
    "holdout": Q(is_holdout=True),
    "imported": Q(mode="import"),
}


@dataclass(frozen=True)
class TurnQuery:
    span: Span
    search: str = ""
    readable_tenants: Collection[int] | None = ()  # Whose text is searched. None is everyone's.
    kind: str = ""
    label: str = ""
    tool: str = ""
    call_filters: Mapping[str, str] = field(default_factory=dict)

    def rows(self, before: str = "") -> QuerySet[Turn]:
        """Newest first. `before` is the id of the last one that was shown."""
        turns = self.span.own(Turn).filter(at__gte=self.span.since, at__lt=self.span.until)
        if before and (last := self.span.own(Turn).filter(pk=before).only("at").first()):
            turns = turns.filter(at__lte=last.at).exclude(at=last.at, pk__gte=before)
        if self.kind:
            turns = turns.filter(_KINDS[self.kind])
        if self.label:
            turns = turns.filter(label=self.label)
        if self.tool:
            turns = turns.filter(called__icontains=_as_stored(self.tool))
        if self.call_filters:
            turns = turns.filter(_with_a_call(**self.call_filters))
        return (self._searched(turns) if self.search else turns).order_by("-at", "-pk")

    def _searched(self, turns: QuerySet[Turn]) -> QuerySet[Turn]:
        has_words = Q()
        for word in self.search.split():
            # SQLite's LIKE ignores the case of ASCII letters only.
            is_plain = word.isascii() or word.lower() == word.upper()
            lookup, value = ("icontains", word) if is_plain else ("iregex", re.escape(word))
            has_words &= Q(**{f"said__{lookup}": value}) | Q(**{f"reply__{lookup}": value})
        if self.readable_tenants is not None:
            has_words &= Q(tenant__in=self.readable_tenants)
        is_named = Q(pk=self.search) | Q(conversation=self.search)
        is_named |= Q(mode="import", conversation__startswith=f"{self.search} (")
        return turns.alias(said=KT("situation__message")).filter(is_named | has_words)


def _as_stored(name: str) -> str:
    return msgspec.json.encode(name).decode()


@dataclass(frozen=True)
class Entry:
    turn: Turn
    toolset: Toolset | None
    calls: list[Call]
    refusals: list[Refusal]
    selection: Selection | None

    @property
    def tools_offered(self) -> int:
        return len(self.toolset.tools) if self.toolset else 0

    @property
    def tools_kept(self) -> int:
        return self.tools_offered if self.turn.kept is None else len(self.turn.kept)

    @property
    def saved_tokens(self) -> int:
        kept = self.turn.kept
        return self.toolset.tokens_outside(kept) if self.toolset and kept is not None else 0

    @property
    def tokens(self) -> int:
        return self._sum("uncached", "cache_read", "cache_write", "output")

    @property
    def duration_ms(self) -> int:
        return self._sum("duration_ms")

    @property
    def unpriced_calls(self) -> int:
        return len(self.calls) - self._sum("priced")

    @property
    def estimated_calls(self) -> int:
        return self._sum("usage_is_estimate")

    @property
    def cost_usd(self) -> float | None:
        return known_cost(self._sum(*COST_FIELDS), self.unpriced_calls)

    @property
    def has_failed(self) -> bool:
        return any(call.outcome == "failed" for call in self.calls)

    def _sum(self, *names: str) -> int:
        return sum(getattr(call, name) for call in self.calls for name in names)


def entries_for(turns: Sequence[Turn]) -> list[Entry]:
    ids, toolsets = [turn.pk for turn in turns], load_toolsets(turns)
    calls = _by_turn(Call.objects.filter(turn__in=ids).defer("layout"))
    refusals = _by_turn(Refusal.objects.filter(turn__in=ids))
    selections = Selection.objects.in_bulk(ids)
    return [
        Entry(t, toolsets.get(t.toolset), calls[t.pk], refusals[t.pk], selections.get(t.pk))
        for t in turns
    ]


def _by_turn(rows: QuerySet[Any]) -> dict[str, list[Any]]:
    grouped = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.pk):
        grouped[row.turn].append(row)
    return grouped

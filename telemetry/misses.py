"""The turns in which the model called a tool that the live rules would have withheld."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet
from django.db.models.fields.json import KT

from levers.models import Tenant
from telemetry.judging import load_toolsets, rule_on, situation_of
from telemetry.models import Turn

RECENT_MISSES = 2000
_MOST_CHARS = 4000


@dataclass(frozen=True)
class Miss:
    turn_id: str
    at: datetime
    mode: str
    message: str | None  # None when no text is stored.
    previous_reply: str
    label: str
    missed: list[str]
    kept: list[str]


def missed_turns(tenant: Tenant) -> QuerySet[Turn]:
    return tenant.turns.filter(missed__isnull=False).order_by("-at")


def misses_by_tool(tenant: Tenant) -> Counter[str]:
    """Counted over the latest `RECENT_MISSES` missed turns."""
    recent = missed_turns(tenant).values_list("missed", flat=True)[:RECENT_MISSES]
    return Counter(tool for missed in recent for tool in missed or ())


def latest_misses(tenant: Tenant, each: int = 10) -> dict[str, list[tuple[str, str]]]:
    """By tool, the id and message of the last few turns that missed it."""
    found: dict[str, list[tuple[str, str]]] = defaultdict(list)
    recent = missed_turns(tenant).values_list("pk", KT("situation__message"), "missed")
    for pk, message, missed in recent[:RECENT_MISSES]:
        for tool in missed or ():
            if message and len(found[tool]) < each:
                found[tool].append((pk, str(message)[:_MOST_CHARS]))
    return found


def explain(tenant: Tenant, turns: Sequence[Turn]) -> list[Miss]:
    toolsets, misses = load_toolsets(turns), []
    for turn in turns:
        situation = situation_of(turn)
        ruling = rule_on(turn, tenant.live.rules, toolsets.get(turn.toolset))
        misses.append(
            Miss(
                turn_id=turn.id,
                at=turn.at,
                mode=turn.mode,
                message=situation.message if situation else None,
                previous_reply=situation.history[-1].reply
                if situation and situation.history
                else "",
                label=turn.judged_label,
                missed=turn.missed or [],
                kept=list(ruling.kept) if ruling else [],
            )
        )
    return misses

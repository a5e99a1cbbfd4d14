"""The turns that a map is fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
from django.db.models import QuerySet

from levers.core.conversation import Exchange
from levers.core.decision import Situation
from levers.core.tools import Toolset
from telemetry.held_out import fitted_key
from telemetry.judging import load_toolsets, situation_of
from telemetry.models import Turn

MOST_TURNS = 100_000
_BATCH = 2000
_FIELDS = ("tenant", "conversation", "end_user", "toolset", "called", "situation", "reply", "mode")


@dataclass(slots=True)
class Example:
    situation: Situation
    needed: frozenset[str]
    toolset: Toolset
    conversation: str
    end_user: str = ""
    key: bytes = b""  # For the map's fingerprint.
    was_edited_for: bool = False  # An operator's keyword was written to fix it.


def examples_from(turns: QuerySet[Turn]) -> Iterator[tuple[Turn, Example]]:
    """The latest `MOST_TURNS` of those that still have their text, the oldest first."""
    with_text = turns.filter(situation__isnull=False)
    ids = list(with_text.order_by("-at").values_list("pk", flat=True)[:MOST_TURNS])[::-1]
    toolsets: dict[str, Toolset] = {}
    exchanges: dict[Exchange, Exchange] = {}  # Each is in the history of six turns.
    for start in range(0, len(ids), _BATCH):
        rows = Turn.objects.filter(pk__in=ids[start : start + _BATCH])
        batch = list(rows.only(*_FIELDS, "fixed_by", "refusal_is_right").order_by("at"))
        toolsets |= load_toolsets(turn for turn in batch if turn.toolset not in toolsets)
        for turn in batch:
            situation, toolset = situation_of(turn), toolsets.get(turn.toolset)
            if situation and toolset:
                history = tuple(exchanges.setdefault(one, one) for one in situation.history)
                yield (
                    turn,
                    Example(
                        msgspec.structs.replace(situation, history=history),
                        toolset.names.intersection(turn.called),
                        toolset,
                        turn.conversation,
                        turn.end_user,
                        fitted_key(turn, situation),
                        bool(turn.fixed_by),
                    ),
                )

"""The turns that a map is fitted to, and who each of them came from."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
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
_FEWEST_SOURCES = 20
_IDENTIFIER = re.compile(r"\b(?=\w*?\d)(?=\w*?[A-Za-z])\w{6,60}\b", re.ASCII)
_FIELDS = ("tenant", "conversation", "end_user", "toolset", "called", "situation", "mode")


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


def sources_of(examples: Sequence[Example]) -> list[int]:
    """A number for each example, shared by all that seem to come from one person.

    One person's conversations are alike, so they must not vouch for one another, neither for a
    map's recall nor for a word being common.
    """
    named: dict[str, set[str]] = {}
    for example in examples:
        found = _IDENTIFIER.findall(example.situation.message or "")
        named.setdefault(example.conversation, set()).update(found)
    mentions = Counter(name for names in named.values() for name in names)
    # One that many conversations name is a product's, and not a customer's.
    most = max(8, len(named) // 100)
    people = {
        conversation: max(rare, key=lambda name: (len(name), name), default=conversation)
        for conversation, names in named.items()
        for rare in [[name for name in names if mentions[name] <= most]]
    }
    people |= {example.conversation: example.end_user for example in examples if example.end_user}
    # Some clients send one end user for everyone.
    if len(set(people.values())) < _FEWEST_SOURCES:
        people = {conversation: conversation for conversation in named}
    numbers: dict[str, int] = {}
    return [numbers.setdefault(people[one.conversation], len(numbers)) for one in examples]

"""What a learned map makes of a turn, beside the operator's own keywords."""

from collections.abc import Set
from typing import TYPE_CHECKING

from msgspec.structs import replace

from levers.core.classifier import UNSURE, IntentVerdict, Label

if TYPE_CHECKING:
    from levers.core.learned.scoring import Weighing

# A tool is kept on a slight chance, but L1 and the memory filter act only on a likely one.
_LIKELY_IF_NAMED, _LIKELY = 0.4, 0.5


def learned_verdict(
    own: IntentVerdict, keyworded: Set[str], weighing: "Weighing | None", cutoff: float
) -> IntentVerdict:
    """`own` is the verdict by the operator's keywords alone, whose tools are `keyworded`."""
    if weighing is None:
        label: Label = "action" if own.label == "action" else "ambiguous"
        return replace(own, label=label, confidence=min(own.confidence, UNSURE))
    matches, topic = dict(own.matched_tool_keywords), set(own.inherited_tools & keyworded)
    likely, no_tool = weighing.likely(_LIKELY_IF_NAMED), weighing.chance_of_no_tool
    for tool, chance in likely.items() if no_tool < _LIKELY else ():
        if terms := weighing.asking_for(tool):
            matches.setdefault(tool, terms)
        elif chance >= _LIKELY and len(weighing.features.rows) > weighing.features.from_message:
            topic.add(tool)
    possible = frozenset((*weighing.worth_keeping(cutoff), *likely))
    if matches or topic or no_tool < _LIKELY:
        label, confidence = "action", max(1 - no_tool, _LIKELY)
    else:
        label, confidence = ("ambiguous", UNSURE) if possible else ("knowledge", no_tool)
    return IntentVerdict(label, round(confidence, 2), matches, frozenset(topic), possible)

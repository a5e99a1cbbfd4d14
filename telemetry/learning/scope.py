"""Learns which messages are a tenant's business."""

from collections.abc import Iterable, Sequence

from django.db.models import Q

from levers.core.composition import Composition
from levers.core.decision import Situation
from levers.core.learned.rule import LearnedRule
from levers.core.learned.schema import IN_SCOPE, SCOPE_RECALL, LearnedMap, Weights
from levers.core.learned.striking import Strikes
from levers.core.matching import Text
from levers.core.tools import ToolDefinition, Toolset
from levers.core.validation import CompositionError
from levers.models import Tenant
from telemetry.held_out import Folds
from telemetry.learning.calibration import Calibration
from telemetry.learning.examples import Example, examples_from
from telemetry.learning.folds import Lesson, Progress, cross_fit
from telemetry.scope_file import ScopeLine

_TOOLS = [ToolDefinition(IN_SCOPE, 1)]
_TOOLSET = Toolset.of(_TOOLS)


def learn_scope(
    tenant: Tenant, composition: Composition, lines: Sequence[ScopeLine], on_progress: Progress
) -> tuple[LearnedMap, Folds]:
    """From the lines, the operator's marks, and opening messages that led to a tool call."""
    is_marked = Q(refusal_is_right__isnull=False, mark_is_copied=False)
    is_served = Q(refusal_is_right=None, is_opening=True) & ~Q(called=[])
    examples = [_example(line.text, line.in_scope, f"line {n}") for n, line in enumerate(lines)]
    for turn, stored in examples_from(tenant.turns.filter(is_marked | is_served)):
        if message := stored.situation.message:
            example = _example(message, not turn.refusal_is_right, turn.conversation)
            example.end_user, example.key = stored.end_user, stored.key
            examples.append(example)
    if examples and all(example.needed for example in examples):
        raise CompositionError("No example is off topic. Mark some refusals right, or give a file.")
    strikes = composition.strikes_in(composition.learned_scope)
    lesson = Lesson(examples, _TOOLS, [SCOPE_RECALL], strikes, pairs=True)
    return cross_fit(lesson, _try_on, on_progress)


def _example(text: str, in_scope: bool, conversation: str) -> Example:
    return Example(
        Situation(text), _TOOLSET.names if in_scope else frozenset(), _TOOLSET, conversation
    )


def _try_on(
    weights: Weights, unseen: Iterable[tuple[Example, int, bytes]], calibration: Calibration
) -> None:
    rule = LearnedRule(weights, 0, Strikes())
    for example, source, _ in unseen:
        worth = rule.scope_worth(Text.of(example.situation.message or ""))
        if example.needed:
            calibration.note_need(worth, source)
        else:
            calibration.note_costs([worth], [1], 1)

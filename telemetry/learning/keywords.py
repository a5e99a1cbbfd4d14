"""Learns which tools a turn needs."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial

import numpy as np

from levers.core.composition import Composition
from levers.core.decision import decide
from levers.core.learned.schema import (
    ENOUGH_CALLS,
    ENOUGH_OFFERS,
    MOST_TOOLS,
    Learned,
    LearnedMap,
    Point,
    Weights,
)
from levers.core.routing import prerequisites_of
from levers.core.rules import Rules
from levers.core.tools import ToolDefinition, Toolset
from levers.core.validation import CompositionError
from levers.embeddings import embedder
from levers.models import Tenant
from telemetry.held_out import Folds
from telemetry.learning.calibration import Calibration
from telemetry.learning.examples import Example, examples_from
from telemetry.learning.folds import Lesson, Progress, cross_fit
from telemetry.learning.keepers import FEWEST_CALLS

CHARTED = (0.8, 0.85, 0.9, 0.93, 0.95, 0.96, 0.97, 0.98, 0.985, 0.99, 0.995, 0.998, 0.999)
_NOT_WORTH_A_RISK = 0.01  # Seldom-called tools that come to this share of the tokens are all kept.
# Above any worth, so that a decision shows what is kept at every cut-off.
_KEEPS_NOTHING = Point(target=0.5, cutoff=1, recall=0, saved=1)


def learn_keywords(
    tenant: Tenant, composition: Composition, recall: float, semantic: bool, on_progress: Progress
) -> tuple[LearnedMap, Folds]:
    """Under the pins and keywords of `composition`. Raises CompositionError."""
    if not tenant.live.composition.text_retention_days:
        raise CompositionError("This tenant stores no text, so there is nothing to learn from.")
    evidence = tenant.turns.filter(is_enforced=False, is_sent=True)
    examples = [example for _, example in examples_from(evidence)]
    tools = [tool.definition for tool in tenant.catalogue.all()]
    return learn_from(examples, tools, composition, recall, semantic, on_progress)


def learn_from(
    examples: Sequence[Example],
    catalogue: Iterable[ToolDefinition],
    composition: Composition,
    recall: float,
    semantic: bool,
    on_progress: Progress = lambda done: None,
) -> tuple[LearnedMap, Folds]:
    tools = _tools_to_judge(examples, catalogue)
    strikes = composition.strikes_in(composition.learned_keywords)
    lesson = Lesson(examples, tools, (*CHARTED, recall), strikes, embedder() if semantic else None)
    return cross_fit(lesson, partial(_try_on, composition), on_progress)


def _tools_to_judge(
    examples: Sequence[Example], catalogue: Iterable[ToolDefinition]
) -> list[ToolDefinition]:
    calls = Counter(tool for example in examples for tool in example.needed)
    offers, sizes = Counter[str](), {}
    for toolset, turns in Counter(one.toolset for one in examples if one.needed).items():
        for tool in toolset.tools:
            if tool.routable:
                offers[tool.name] += turns
                sizes[tool.name] = tool.tokens
    names = [
        name for name in offers if calls[name] >= ENOUGH_CALLS or offers[name] >= ENOUGH_OFFERS
    ]
    names.sort(key=lambda name: (-offers[name], -calls[name], name))
    seldom = {name for name in names if calls[name] < FEWEST_CALLS}
    if sum(map(sizes.__getitem__, seldom)) < _NOT_WORTH_A_RISK * sum(sizes.values()):
        names = [name for name in names if name not in seldom]
    known = {tool.name: tool for tool in catalogue}
    return [
        known.get(name) or ToolDefinition(name, sizes[name]) for name in sorted(names[:MOST_TOOLS])
    ]


def _try_on(
    composition: Composition,
    weights: Weights,
    unseen: Iterable[tuple[Example, int, bytes]],
    calibration: Calibration,
) -> None:
    """With `decide` itself, so that the figures are those of the map as it will run."""
    learned = Learned(recall=0.5, map=LearnedMap(weights=weights, curve=[_KEEPS_NOTHING]))
    only_routing: dict[str, object] = {"capabilities": {}, "scope": None, "learned_scope": None}
    rules = Rules(composition.model_copy(update=only_routing | {"learned_keywords": learned}))
    assert rules.learned
    columns = rules.learned.scorer.columns
    chains = [
        (columns[action], columns[tool])
        for action in rules.prerequisites.keys() & columns.keys()
        for tool in prerequisites_of([action], columns.keys(), rules.prerequisites)
    ]

    @lru_cache(maxsize=64)
    def sizes_in(toolset: Toolset) -> np.ndarray:
        tokens = {tool.name: tool.tokens for tool in toolset.tools}
        return np.array([tokens.get(tool, 0) for tool in columns], float)

    for example, source, meaning in unseen:
        decision = decide(rules, example.situation, example.toolset, meaning=meaning)
        worth = decision.weighing.worth if decision.weighing else np.zeros(len(columns))
        for action, prerequisite in chains:
            worth[prerequisite] = max(worth[prerequisite], worth[action])
        needed = [columns[tool] for tool in example.needed if tool in columns]
        unaided = min(worth[needed], default=math.inf)
        worth[[columns[tool] for tool in decision.kept if tool in columns]] = math.inf
        if example.needed:
            # A keyword that was written for this very turn says nothing about later ones.
            least = unaided if example.was_edited_for else min(worth[needed], default=math.inf)
            calibration.note_need(float(least), source)
        calibration.note_costs(worth, sizes_in(example.toolset), example.toolset.tokens)

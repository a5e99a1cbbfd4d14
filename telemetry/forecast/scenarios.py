"""Plays past calls again, as some delivery would have sent them, and prices their prompts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import lru_cache
from statistics import median
from typing import NamedTuple

from levers.core.delivery import UNTOUCHED, WHOLE, Form, Occasion, Rewrite, advance, begin
from levers.core.layout import Layout
from levers.core.profiles import ModelProfile
from levers.core.tools import Toolset
from levers.core.usage import Usage
from telemetry.forecast.cache import CacheModel, Split, Stretch, Thread

_TOKENS_TO_ADD_A_TOOL = 20  # The block that names it, on Messages.
_OLD_OPENAI_STEP = 128
_SHARED_TOOLS_STEP = 256  # How finely a shared start of two lists of tools is told.


class Prices(NamedTuple):
    """US dollars per token, in the order of `Split`, and then for output."""

    uncached: float
    read: float
    written: float
    written_1h: float
    output: float

    def of(self, split: Split) -> float:
        return sum(map(float.__mul__, self, split))


@dataclass(slots=True)
class PastCall:
    at: float
    conversation: str
    turn: str
    route: tuple[str, str]  # Provider and model. Each has a cache of its own.
    profile: ModelProfile
    occasion: Occasion
    layout: Layout
    usage: Usage  # As reported, for the prompt that was sent.
    withheld_tokens: int  # From that prompt.
    prices: Prices
    paid: float | None  # None without a price, or for an import.
    kept: Set[str] | None  # By the rules that are being judged. None is every tool.
    sent_with: str = ""  # The delivery and the subset that it really had.
    sent_kept: Set[str] | None = None
    forced_tool: str = ""
    is_priced: bool = True
    usage_is_estimate: bool = False

    @property
    def model(self) -> str:
        return self.route[1]


Choice = tuple[str, Set[str] | None]


class Scenario(NamedTuple):
    """For each call: the delivery that its conversation begins with, and the tools it wants."""

    choose: Callable[[PastCall], Choice]
    forces: bool = True


AS_SENT = Scenario(lambda call: (call.sent_with, call.sent_kept))
OBSERVED = Scenario(lambda call: ("", None))
LEVERS_OFF = OBSERVED._replace(forces=False)


def enforced(delivery: str) -> Scenario:
    return Scenario(lambda call: (delivery, call.kept))


@dataclass
class Outcome:
    # By conversation, of prompts alone. Output is taken to stay as it was.
    costs: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    read: float = 0.0
    delivered_calls: int = 0  # Those whose conversation could have the delivery.
    narrowed_calls: int = 0

    @property
    def cost(self) -> float:
        return sum(self.costs.values())


@dataclass
class Calibration:
    tokens_per_estimate: dict[str, float] = field(default_factory=dict)
    uncached_models: set[str] = field(default_factory=set)


def calibrate(calls: Sequence[PastCall], deferrable: Set[str]) -> Calibration:
    """Fit our estimate of four bytes to a token, and whether anything is cached, to the usage."""
    ratios: dict[str, dict[bool, list[float]]] = defaultdict(lambda: defaultdict(list))
    reads: dict[str, int] = defaultdict(int)
    for call in calls:
        tools = call.occasion.toolset.tokens - call.withheld_tokens
        if not call.usage_is_estimate:
            reads[call.model] += call.usage.cache_read
        if call.layout.tokens and not call.usage_is_estimate:
            reported = call.usage.prompt - (call.profile.tool_prompt_tokens if tools else 0)
            ratios[call.model][call.layout.place == 0].append(
                reported / (tools + call.layout.tokens)
            )
    # A first call is mostly tools and system prompt, which is what the ratio is used on.
    fitted = Calibration(
        {model: median(found[True] or found[False]) for model, found in ratios.items()}
    )
    expected = play(calls, AS_SENT, deferrable, fitted)
    fitted.uncached_models = {
        m for m, read in reads.items() if not read and expected[m].read > 50_000
    }
    return fitted


def play(
    calls: Iterable[PastCall], scenario: Scenario, deferrable: Set[str], calibration: Calibration
) -> dict[str, Outcome]:
    """By model. `calls` are in order of time."""
    cache, outcomes = CacheModel(), defaultdict[str, Outcome](Outcome)
    rewrites: dict[tuple[str, bool], Rewrite] = {}
    for call in calls:
        (delivery, wanted), occasion = scenario.choose(call), call.occasion
        form, key = WHOLE, (call.conversation, occasion.abilities.is_messages)
        rewrite = rewrites.get(key, UNTOUCHED)
        if delivery and not rewrite.delivery:
            rewrite = begin([delivery], occasion, deferrable)[0]
        if rewrite.delivery:
            rewrites[key], form = advance(rewrite, wanted, occasion)
        split = _bill(call, form, call.forced_tool * scenario.forces, cache, calibration)
        outcome = outcomes[call.model]
        outcome.costs[call.conversation] += call.prices.of(split)
        outcome.read += split.read
        outcome.delivered_calls += bool(form.delivery)
        is_narrowed = len(form.in_prompt(occasion.toolset)) < len(occasion.toolset.names)
        outcome.narrowed_calls += is_narrowed or form.allowed is not None
    return outcomes


def _bill(call: PastCall, form: Form, forced: str, cache: CacheModel, fit: Calibration) -> Split:
    toolset, layout, profile = call.occasion.toolset, call.layout, call.profile
    scale, is_messages = (
        fit.tokens_per_estimate.get(call.model, 1.0),
        call.occasion.abilities.is_messages,
    )

    def with_hidden(estimate: float) -> float:
        return scale * estimate + (profile.tool_prompt_tokens if estimate else 0)

    upfront = toolset.names - form.deferred if form.listed is None else frozenset(form.listed)
    cuts = _cuts(toolset, frozenset(upfront))
    tools = with_hidden(cuts[-1][1] if cuts else 0)
    system = tools + scale * layout.system_tokens
    rest = call.usage.prompt - with_hidden(toolset.tokens - call.withheld_tokens)
    total = max(system, tools + rest + scale * _added_tokens(toolset, form, is_messages))
    if call.model in fit.uncached_models:
        return (
            Split(0.0, 0.0, total, 0.0) if call.usage.cache_write else Split(total, 0.0, 0.0, 0.0)
        )
    head = call.route, cuts[-1][0] if cuts else 0
    if is_messages:
        on_tools, on_system, on_history = layout.lifetimes
        stretches = [Stretch(head, tools, on_tools if cuts else 0)]
        choice = forced, form.allowed is None  # Another `tool_choice` loses the messages alone.
        blocks = 2 * layout.place + sum(len(addition.tools) for addition in form.additions)
    else:
        on_system = on_history = profile.cache_minutes * 60
        stretches = [Stretch((call.route, key), scale * size, on_system) for key, size in cuts]
        choice, blocks = ("", True), 0
    stretches.append(Stretch((head, layout.system_key), system, on_system))
    start = head, layout.system_key, layout.history_key, choice
    if layout.place == 0:  # Conversations that open with the same words share their first call.
        stretches.append(Stretch((start, form.additions, layout.tokens), total, on_history))
    thread = Thread((start, call.conversation), total, on_history, layout.place, blocks)
    split = cache.use(call.at, stretches, thread, profile.cache_minimum)
    # OpenAI's models with a short-lived cache read it in whole steps.
    lost = split.read % _OLD_OPENAI_STEP if profile.cache_minutes < 30 and not is_messages else 0.0
    return split._replace(read=split.read - lost, written=split.written + lost)


def _added_tokens(toolset: Toolset, form: Form, is_messages: bool) -> int:
    added = {name for addition in form.additions for name in addition.tools}
    if not added:
        return 0
    framing = _TOKENS_TO_ADD_A_TOOL * (len(added) if is_messages else len(form.additions))
    return toolset.tokens - toolset.tokens_outside(added) + framing


@lru_cache(maxsize=4096)
def _cuts(toolset: Toolset, listed: frozenset[str]) -> tuple[tuple[int, int], ...]:
    """Some starts of a list of tools, the whole of it last: a key for each, and its tokens."""

    def starts() -> Iterator[tuple[int, int]]:
        key = tokens = 0
        for tool in toolset.tools:
            if tool.name in listed:
                is_past_a_step = (
                    tokens + tool.tokens
                ) // _SHARED_TOOLS_STEP > tokens // _SHARED_TOOLS_STEP
                key, tokens = hash((key, tool)), tokens + tool.tokens
                if is_past_a_step:
                    yield key, tokens
        if tokens:
            yield key, tokens

    return tuple(dict.fromkeys(starts()))

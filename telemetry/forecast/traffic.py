"""Reads the calls that a forecast is made from: recent traffic, or failing that, imports."""

from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import msgspec

from levers.core.delivery import HELD, Abilities, Obstacle, Occasion, abilities_of
from levers.core.events import id_prefix
from levers.core.layout import FIVE_MINUTES, Layout
from levers.core.profiles import ModelProfile, profile_for, undated
from levers.core.rules import Rules
from levers.core.tools import NO_TOOLS, Toolset, estimate_tokens
from levers.core.usage import Usage
from levers.models import ModelProfile as ProfileRow
from levers.models import Provider, Tenant
from telemetry.costs import usage_rollups, usage_totals
from telemetry.forecast.scenarios import PastCall, Prices
from telemetry.judging import load_toolsets, rule_on
from telemetry.models import Call, Grain, Turn
from telemetry.prices import entered_rates, list_rates
from telemetry.spans import HOUR

MOST_CALLS, MOST_DAYS = 20_000, 30
ENOUGH_LIVE_CALLS = 100  # To outweigh imports.
# Assumed for imports, which have no times.
SECONDS_BETWEEN_CONVERSATIONS, SECONDS_BETWEEN_TURNS, SECONDS_BETWEEN_CALLS = 60, 30, 2
_USUAL_RATIOS = Prices(1.0, 0.1, 1.25, 2.0, 5.0)  # Enough to rank deliveries with no price.


@dataclass
class Traffic:
    calls: list[PastCall] = field(default_factory=list)  # In order of time.
    turns: dict[str, Turn] = field(default_factory=dict)
    off_topic: set[str] = field(default_factory=set)  # The ids of turns, by the rules being judged.
    since: datetime | None = None  # None for imports, as is `days`.
    days: float | None = None
    cache_misses: list[str] = field(default_factory=list)


def read_traffic(tenant: Tenant, rules: Rules, now: datetime) -> Traffic:
    oldest = id_prefix((now - timedelta(days=MOST_DAYS)).timestamp())
    recent = tenant.calls.filter(id__gte=oldest, layout__isnull=False).order_by("-id")
    latest = list(recent[:MOST_CALLS])
    calls = [c for c in latest if c.uncached or c.cache_read or c.cache_write][::-1]
    reader = _Reader(rules)
    imported = tenant.turns.filter(steps__isnull=False).order_by("-at")[: MOST_CALLS // 2]
    model = rules.composition.model
    if len(calls) < ENOUGH_LIVE_CALLS and model and len(imported) > len(calls):
        reader.take_turns(list(imported)[::-1])
        reader.take_imports(model.model_name)
    elif calls:
        reader.take_turns(tenant.turns.in_bulk({call.turn for call in calls}).values())
        reader.take_calls(calls)
        reader.traffic.days = _days_of(tenant, calls[0], now, is_cut=len(latest) == MOST_CALLS)
    return reader.traffic


def _days_of(tenant: Tenant, first: Call, now: datetime, *, is_cut: bool) -> float:
    """How many days' traffic the calls amount to. Under a day's is taken to be a whole day's."""
    if not is_cut:
        return _days_since(first.at, now)
    # The last few hours may be the busiest or the quietest, so they count by their share of calls.
    days = usage_rollups(tenant, now - timedelta(days=MOST_DAYS))
    first_day = days.earliest("start").start
    began = tenant.calls.filter(id__gte=id_prefix(first_day.timestamp())).earliest("id").at
    # The rollups also count calls that have expired or been erased.
    first_hour = usage_rollups(tenant, first_day, Grain.HOUR).earliest("start").start
    share = tenant.calls.filter(id__gte=first.id).count() / usage_totals(days).calls
    return share * _days_since(min(began, first_hour + HOUR), now)


def _days_since(moment: datetime, now: datetime) -> float:
    return max(1.0, (now - moment) / timedelta(days=1))


class _Reader:
    def __init__(self, rules: Rules) -> None:
        self._rules, self.traffic = rules, Traffic()
        self._profiles, self._entered = ProfileRow.added(), entered_rates()
        self._providers = {row.name: row.config for row in Provider.objects.all()}
        self._toolsets: dict[str, Toolset] = {}
        self._kept: dict[str, frozenset[str] | None] = {}
        self._called: dict[str, frozenset[str]] = defaultdict(frozenset)
        self._prices: dict[tuple[str, str, int], Prices | None] = {}

    def take_turns(self, turns: Iterable[Turn]) -> None:
        self.traffic.turns = {turn.id: turn for turn in turns}
        self._toolsets = load_toolsets(self.traffic.turns.values())
        for turn in self.traffic.turns.values():
            ruling = rule_on(turn, self._rules, self._toolsets.get(turn.toolset))
            self._kept[turn.id] = frozenset(ruling.kept) if ruling else None
            if ruling and not ruling.in_scope:
                self.traffic.off_topic.add(turn.id)

    def take_calls(self, calls: list[Call]) -> None:
        self.traffic.since, begun = calls[0].at, set()
        history_keys: dict[str, int] = {}
        self.traffic.cache_misses = [call.cache_miss for call in calls if call.cache_miss]
        for call in calls:
            if turn := self.traffic.turns.get(call.turn):
                usage = Usage(call.uncached, call.cache_read, call.cache_write, call.output)
                layout = msgspec.convert(call.layout, Layout)
                if layout.place == HELD:  # It goes on from a history that only the provider has.
                    key = history_keys.get(call.conversation, 0)
                    layout = msgspec.structs.replace(layout, history_key=key)
                history_keys[call.conversation] = layout.history_key
                past = self._past(
                    turn,
                    call.at.timestamp(),
                    (call.provider, undated(call.model), call.format),
                    layout,
                    usage,
                    is_first=turn.id not in begun,
                )
                begun.add(turn.id)
                if call.obstacle == Obstacle.THREAD or not call.tools_offered:
                    past.occasion = Occasion(
                        Abilities(Obstacle.THREAD, is_messages=call.format == "messages"),
                        NO_TOOLS,
                        frozenset(),
                        None,
                    )
                was_narrowed = turn.is_enforced and turn.kept is not None and not call.obstacle
                past.sent_with, past.sent_kept = (
                    call.delivery,
                    set(turn.kept or ()) if was_narrowed else None,
                )
                past.paid, past.withheld_tokens = call.cost_usd, call.withheld_tokens
                past.forced_tool, past.usage_is_estimate = call.forced_tool, call.usage_is_estimate

    def take_imports(self, model: str) -> None:
        composition, is_claude = self._rules.composition, model.startswith("claude")
        provider = composition.provider_for(model, "anthropic" if is_claude else "openai")
        route = provider, undated(model), "messages" if is_claude else "responses"
        own_system, clocks = estimate_tokens(len(composition.system_prompt)), dict[str, float]()
        hidden = self._profile(model).tool_prompt_tokens
        for turn in self.traffic.turns.values():
            clock = clocks.get(turn.conversation, len(clocks) * SECONDS_BETWEEN_CONVERSATIONS)
            tools = self._toolsets.get(turn.toolset, NO_TOOLS).tokens
            for number, (place, prompt, system, output) in enumerate(turn.steps or ()):
                missing = 0 if system else own_system
                layout = Layout(
                    place,
                    0,
                    system + missing,
                    0,
                    hash(turn.conversation),
                    (0, FIVE_MINUTES, FIVE_MINUTES),
                )
                usage = Usage(tools + (hidden if tools else 0) + prompt + missing, output=output)
                clock += SECONDS_BETWEEN_CALLS
                past = self._past(turn, clock, route, layout, usage, is_first=not number)
                past.usage_is_estimate = True
            clocks[turn.conversation] = clock + SECONDS_BETWEEN_TURNS
        self.traffic.calls.sort(key=lambda call: call.at)

    def _past(
        self,
        turn: Turn,
        at: float,
        route: tuple[str, str, str],
        layout: Layout,
        usage: Usage,
        *,
        is_first: bool,
    ) -> PastCall:
        provider, model, format_name = route
        config, kept = self._providers.get(provider), self._kept[turn.id]
        abilities = abilities_of(
            [model], format_name, config.kind if config else "", self._profiles
        )
        called: Set[str] = self._called[turn.conversation]
        if not is_first:
            called = self._called[turn.conversation] = self._called[turn.conversation].union(
                turn.called
            )
            kept = kept if kept is None else kept.union(turn.called)
        occasion = Occasion(
            abilities, self._toolsets.get(turn.toolset, NO_TOOLS), called, layout.place
        )
        prices = self._prices_for(provider, model, usage)
        known = (
            self._profile(model),
            occasion,
            layout,
            usage,
            0,
            prices or _USUAL_RATIOS,
            None,
            kept,
        )
        past = PastCall(
            at, turn.conversation, turn.id, (provider, model), *known, is_priced=bool(prices)
        )
        self.traffic.calls.append(past)
        return past

    def _profile(self, model: str) -> ModelProfile:
        return profile_for(model, self._profiles) or ModelProfile(cache_minimum=1024)

    def _prices_for(self, provider: str, model: str, usage: Usage) -> Prices | None:
        key, config = (provider, model, usage.prompt // 4000), self._providers.get(provider)
        if key not in self._prices:  # By size, because some rates step up with it.
            rates = self._entered.get(model) or (
                config and list_rates(config.kind, config.base_url, model, usage, datetime.now(UTC))
            )
            each = (rates.uncached, *rates.filled, rates.output) if rates else ()
            self._prices[key] = Prices(*(float(rate) / 1e6 for rate in each)) if each else None
        return self._prices[key]

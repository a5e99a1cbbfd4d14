"""Adds a forecast up: what was paid, and what each delivery and lever would have made of it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from statistics import fmean

from msgspec import Struct

from levers.core.delivery import DELIVERIES, WITH_NO_HISTORY
from levers.core.rules import Rules
from levers.models import Tenant
from telemetry.forecast import scenarios
from telemetry.forecast.scenarios import PastCall
from telemetry.forecast.traffic import ENOUGH_LIVE_CALLS, Traffic, read_traffic

_DAYS_IN_A_MONTH = 30
_ENOUGH_TO_CHOOSE = 20  # Calls. With fewer, the first cache writes would decide for `auto`.
# `restrict` saves nothing, so it wins only by a margin.
_TIE = 0.005


class ModelBills(Struct):
    """In US dollars. A delivery that no conversation could have is left out."""

    model: str
    calls: int
    is_priced: bool
    is_messages: bool
    tokens_per_estimate: float
    paid: float
    levers_off: float
    observed: float  # With every tool sent, and all else as it was.
    enforced: dict[str, float]
    narrowed_calls: dict[str, int]
    withheld_tokens: int
    forced_turn_calls: int

    @property
    def ranking(self) -> list[str]:
        def bill(delivery: str) -> tuple[float, str]:
            return self.enforced[delivery] * (1 + _TIE * (delivery == "restrict")), delivery

        # On Messages, `restrict` cannot hold a model to a subset, which is what Enforce promises.
        return sorted(
            self.enforced.keys() - ({"restrict"} if self.is_messages else set()), key=bill
        )

    def delivery_for(self, setting: str) -> str | None:
        """None if every tool is sent."""
        is_known = self.calls >= _ENOUGH_TO_CHOOSE
        choices = [setting] if setting != "auto" else self.ranking if is_known else WITH_NO_HISTORY
        return next((delivery for delivery in choices if delivery in self.enforced), None)

    def bill_for(self, setting: str) -> float:
        return self.enforced.get(self.delivery_for(setting) or "", self.observed)


class Forecast(Struct):
    models: list[ModelBills] = []
    days: float | None = None  # How many days' traffic the calls amount to. None for imports.
    conversations: int = 0
    since: datetime | None = None  # When the first of the calls was made.
    # What each of L3's switches saved where it was enforced, and would have saved elsewhere.
    scope_saved: float = 0.0
    scope_would_save: float = 0.0
    refusal_saves: float = 0.0
    memory_saved: float = 0.0
    memory_would_save: float = 0.0
    memory_turns: int = 0  # Action turns of the runtime that the filter observed.
    skippable_memories: dict[int, int] = {}  # By id, the turns that would have lacked each.
    cache_misses: dict[str, int] = {}

    @property
    def priced(self) -> list[ModelBills]:
        return [bills for bills in self.models if bills.is_priced]

    @property
    def calls(self) -> int:
        return sum(bills.calls for bills in self.models)

    @property
    def paid(self) -> float:
        return sum(bills.paid for bills in self.priced)

    @property
    def levers_off(self) -> float:
        return sum(bills.levers_off for bills in self.priced) + self.scope_saved + self.memory_saved

    @property
    def possible_deliveries(self) -> list[str]:
        return [name for name in DELIVERIES if any(name in b.enforced for b in self.models)]

    @property
    def cheapest(self) -> dict[str, list[str]]:
        return {
            b.model: b.ranking for b in self.models if b.calls >= _ENOUGH_TO_CHOOSE and b.ranking
        }

    def bill(self, setting: str) -> float:
        return sum(bills.bill_for(setting) for bills in self.priced)

    def net_saving(self, setting: str) -> float | None:
        """Of enforcing L2 and L4 on these calls. None if no price is known."""
        return sum(b.observed - b.bill_for(setting) for b in self.priced) if self.priced else None

    def narrowed_calls(self, setting: str) -> int:
        return sum(b.narrowed_calls.get(b.delivery_for(setting) or "", 0) for b in self.models)

    def never_narrows(self, setting: str) -> bool:
        """A few calls that needed every tool do not show that."""
        if self.calls >= ENOUGH_LIVE_CALLS:
            return not self.narrowed_calls(setting)
        return bool(self.models) and not any(b.delivery_for(setting) for b in self.models)

    def monthly(self, amount: float | None) -> float | None:
        return None if amount is None or not self.days else amount * _DAYS_IN_A_MONTH / self.days


def forecast_for(tenant: Tenant, rules: Rules, now: datetime) -> Forecast:
    traffic = read_traffic(tenant, rules, now)
    forecast = Forecast(
        model_bills(traffic.calls, rules),
        traffic.days,
        len({call.conversation for call in traffic.calls}),
        traffic.since,
        cache_misses=dict(Counter(traffic.cache_misses).most_common()),
    )
    by_turn: dict[str, list[PastCall]] = defaultdict(list)
    for call in traffic.calls:
        if call.paid is not None:
            by_turn[call.turn].append(call)
    _count_scope(forecast, tenant, traffic, by_turn)
    _count_memory(forecast, traffic, by_turn)
    return forecast


def model_bills(calls: Sequence[PastCall], rules: Rules) -> list[ModelBills]:
    """Each bill is what was paid plus a modelled difference, in which most errors cancel."""
    fit = scenarios.calibrate(calls, rules.deferrable)
    named = {"sent": scenarios.AS_SENT, "off": scenarios.LEVERS_OFF, "observed": scenarios.OBSERVED}
    named |= {delivery: scenarios.enforced(delivery) for delivery in DELIVERIES}
    played = {
        name: scenarios.play(calls, one, rules.deferrable, fit) for name, one in named.items()
    }
    by_model: dict[str, list[PastCall]] = defaultdict(list)
    for call in calls:
        by_model[call.model].append(call)
    models, forced_turns = [], {call.turn for call in calls if call.forced_tool}
    for model, own in by_model.items():
        outcomes = {name: outcome[model] for name, outcome in played.items()}
        sent, is_billed = outcomes["sent"].cost, all(call.paid is not None for call in own)
        modelled = sent + sum(call.usage.output * call.prices.output for call in own)
        paid = sum(call.paid or 0 for call in own) if is_billed else modelled
        bills = {name: max(0.0, paid + outcome.cost - sent) for name, outcome in outcomes.items()}
        possible = [name for name in DELIVERIES if outcomes[name].delivered_calls]
        models.append(
            ModelBills(
                model,
                len(own),
                own[-1].is_priced,
                own[-1].occasion.abilities.is_messages,
                fit.tokens_per_estimate.get(model, 1.0),
                paid,
                bills["off"],
                bills["observed"],
                {name: bills[name] for name in possible},
                {name: outcomes[name].narrowed_calls for name in possible},
                sum(call.withheld_tokens for call in own),
                sum(call.turn in forced_turns for call in own),
            )
        )
    return sorted(models, key=lambda bills: -bills.calls)


def _count_scope(
    forecast: Forecast, tenant: Tenant, traffic: Traffic, by_turn: dict[str, list[PastCall]]
) -> None:
    """A refused turn has no cost of its own, so it is valued as a turn of one call."""
    costs = {turn: [call.paid or 0 for call in calls] for turn, calls in by_turn.items()}
    forecast.scope_would_save = sum(sum(costs.get(turn, ())) for turn in traffic.off_topic)
    single = [paid[0] for paid in costs.values() if len(paid) == 1]
    if single and traffic.since:
        refused = tenant.turns.filter(at__gte=traffic.since, off_topic=True, is_sent=False)
        forecast.refusal_saves = fmean(single)
        forecast.scope_saved = refused.count() * forecast.refusal_saves


def _count_memory(forecast: Forecast, traffic: Traffic, by_turn: dict[str, list[PastCall]]) -> None:
    """An enforced turn never reads what it skips, so it is valued as the observed ones are."""
    skipped, enforced_turns = Counter[int](), 0
    for turn in traffic.turns.values():
        notes = {note["type"]: note for note in turn.notes or ()}
        if note := notes.get("memory_skippable"):
            skipped.update(note["memory_ids"])
            forecast.memory_turns += 1
            for number, call in enumerate(by_turn.get(turn.id, ())):
                price = call.prices.read if number else call.prices.written
                forecast.memory_would_save += note["tokens"] * price
        enforced_turns += "memory_skipped" in notes
    forecast.skippable_memories = dict(skipped.most_common(50))
    if forecast.memory_turns:
        forecast.memory_saved = enforced_turns * forecast.memory_would_save / forecast.memory_turns

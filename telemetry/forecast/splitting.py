"""What a rollout's split costs. Its arms share no cached prefix, so the smaller one runs cold."""

from django.utils import timezone

from levers.models import Tenant
from telemetry.forecast import scenarios
from telemetry.forecast.traffic import read_traffic


def costs_of_splitting(tenant: Tenant) -> dict[str, float]:
    """By conversation: how much less it would have cost, had all the others been in its arm."""
    live = tenant.as_live
    calls, deferrable = (
        read_traffic(tenant, live.rules, timezone.now()).calls,
        live.rules.deferrable,
    )
    usual = {call.model: call.sent_with for call in calls if call.sent_with}

    def all_enforced(call: scenarios.PastCall) -> scenarios.Choice:
        if live.holds_out(call.conversation):
            return usual.get(call.model, ""), call.kept
        return scenarios.AS_SENT.choose(call)

    fit = scenarios.calibrate(calls, deferrable)
    sent, enforced, held_out = (
        scenarios.play(calls, scenario, deferrable, fit)
        for scenario in (scenarios.AS_SENT, scenarios.Scenario(all_enforced), scenarios.OBSERVED)
    )
    extra: dict[str, float] = {}
    for model, outcome in sent.items():
        for name, cost in outcome.costs.items():
            alone = (held_out if live.holds_out(name) else enforced)[model].costs[name]
            extra[name] = extra.get(name, 0) + cost - alone
    return extra

"""Each lever's readiness in a sentence, with the next step, for pages and commands alike."""

from typing import NamedTuple

from dashboard.formats import count, dollars, percent
from dashboard.wording import LEVERS
from levers.core.composition import Composition
from levers.models import Tenant
from telemetry.previews import comparison_of, replay_key
from telemetry.readiness import AGAINST, ROUNDING_USD, Readiness, readiness_by_lever
from telemetry.tasks import forecast_now_or_soon, preview_now_or_soon

ROUTING = "tool_routing_mode"


class Said(NamedTuple):
    sentence: str
    next_step: str


def say(setting: str, readiness: Readiness) -> Said:
    tell = {
        ROUTING: _routing,
        "scope_filter_mode": _scope,
        "intent_filter_mode": _memory,
        "procedural_force_tool_choice": _forcing,
    }
    return tell[setting](readiness)


def verdict_line(readiness: Readiness, setting: str = ROUTING) -> str:
    return f"{LEVERS[setting].label}: {readiness.verdict}. {say(setting, readiness).sentence}"


def _saving(readiness: Readiness) -> str:
    is_monthly = readiness.monthly_saving is not None
    amount = readiness.monthly_saving if is_monthly else readiness.net_saving
    span = "a month" if is_monthly else "on the imported conversations"
    return f"about {dollars(abs(amount or 0))} {span}"


def _routing(readiness: Readiness) -> Said:
    sample, target = readiness.sample, percent(readiness.target)
    proven = f"Recall is at least {percent(sample.lower)}, which meets the target of {target}"
    match readiness.verdict:
        case "no_effect":
            return Said(
                "Enforce would withhold nothing.",
                "Give the largest tools keywords. If they have some, see under Savings whether "
                "the delivery can carry a subset to this model.",
            )
        case "unsafe":
            return Said(
                f"Enforce is unsafe: recall is at most {percent(sample.upper)}, under the target "
                f"of {target}.",
                "Open the missed turns, and give their tools keywords.",
            )
        case "costs_more":
            return Said(
                f"{proven}, but Enforce would raise the bill by {_saving(readiness)}.",
                "Try another delivery under Savings, or enforce it for compliance alone.",
            )
        case "ready" if readiness.net_saving is None:
            sentence = f"{proven}. No price is known, so this judges recall alone."
            return Said(sentence, "Start a guarded rollout.")
        case "ready":
            saves = abs(readiness.net_saving or 0) >= ROUNDING_USD
            money = f"save {_saving(readiness)}" if saves else "leave the bill as it is"
            sentence = f"{proven}, and Enforce would {money}."
            return Said(sentence, "Start a guarded rollout.")
    if readiness.is_pending:
        return Said("Past turns are still being replayed.", "Look again in a moment.")
    known = f"Recall is between {percent(sample.lower)} and {percent(sample.upper)}"
    opening = known if sample.turns else "No turn has shown recall yet"
    if (needed := readiness.turns_needed) is None:
        return Said(f"{opening}, too near the target of {target} to tell.", "Improve the map.")
    return Said(
        f"{opening}. About {count(needed)} more tool-using turns would tell whether it meets "
        f"{target}.",
        "Keep observing, or import past conversations.",
    )


def _scope(readiness: Readiness) -> Said:
    wrong, review = count(readiness.problems), "Mark the would-be refusals right or wrong."
    match readiness.verdict:
        case "no_effect":
            return Said("No turn would be refused.", "Give the scope keywords, if it has none.")
        case "unsafe":
            sentence = f"It would refuse {wrong} turns wrongly, more than 1% of those in scope."
            return Said(sentence, "Add their words to the scope.")
        case "ready":
            saving = "" if readiness.net_saving is None else f", and saves {_saving(readiness)}"
            return Said(f"It refuses under 1% of in-scope turns{saving}.", "Enforce it.")
    sentence = f"{wrong} would-be refusals are wrong, and {count(readiness.unmarked)} are unmarked."
    return Said(sentence, review if readiness.unmarked else "Keep observing.")


def _memory(readiness: Readiness) -> Said:
    turns = count(readiness.sample.turns)
    if readiness.verdict == "not_enough_data":
        sentence = "No action turn of the runtime has been observed lately."
        return Said(sentence, "It affects the runtime only. Set it to Observe there.")
    if readiness.verdict == "no_effect":
        return Said(f"None of {turns} action turns had a memory to skip.", "")
    saving = "" if readiness.net_saving is None else f", saving {_saving(readiness)}"
    return Said(
        f"It would skip {count(readiness.problems)} memories over {turns} action turns{saving}. "
        "Whether they were needed cannot be measured.",
        "Read them, and pin any that an action needs.",
    )


def _forcing(readiness: Readiness) -> Said:
    match readiness.verdict:
        case "no_effect":
            return Said("No procedure is defined.", "")
        case "unsafe":
            sentence = f"Hard stops, or would stop, {count(readiness.problems)} calls in 30 days."
            return Said(sentence, "See their causes under Refusals.")
        case "ready":
            sentence = f"All {count(readiness.sample.turns)} forced turns of 30 days complied."
            return Said(sentence, "Hard would have stopped none.")
    return Said("No turn has been forced lately.", "Set it to Soft first.")


def objections(tenant: Tenant, edited: Composition) -> list[str]:
    """What speaks against each lever that an edit would start to enforce."""
    live = tenant.live.composition
    starting = [
        setting
        for setting in LEVERS
        if getattr(edited, setting) in ("enforce", "hard")
        and getattr(edited, setting) != getattr(live, setting)
    ]
    if ROUTING not in starting and _enforced_capabilities(edited) - _enforced_capabilities(live):
        starting.append(ROUTING)
    return verdicts_against(tenant, edited, starting)


def verdicts_against(tenant: Tenant, edited: Composition, settings: list[str]) -> list[str]:
    if not settings:
        return []
    forecast = forecast_now_or_soon(tenant)
    found = readiness_by_lever(tenant, forecast)
    if replay_key(edited) != replay_key(tenant.live.composition):
        comparison = comparison_of(preview_now_or_soon(tenant, edited))
        pending = Readiness("not_enough_data", is_pending=True)
        found[ROUTING] = comparison.after.readiness if comparison else pending
    return [say(name, found[name]).sentence for name in settings if found[name].verdict in AGAINST]


def _enforced_capabilities(composition: Composition) -> set[str]:
    return {
        name for name, group in composition.active_capabilities.items() if group.mode == "enforce"
    }

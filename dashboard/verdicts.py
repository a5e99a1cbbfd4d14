"""Each lever's readiness in a sentence, with the next step, for pages and commands alike."""

from typing import NamedTuple

from dashboard.formats import count, dollars, percent
from dashboard.wording import LEVERS
from levers.core.composition import Composition
from levers.core.fields import ENFORCING_MODES
from levers.core.rules import Rules
from levers.models import Tenant
from levers.publishing import rollback_undone_by
from telemetry.previews import comparison_of, replay_key
from telemetry.readiness import (
    AGAINST,
    ROUNDING_USD,
    Readiness,
    readiness_by_lever,
    routing_readiness,
)
from telemetry.tasks import forecast_now_or_soon, preview_now_or_soon

ROUTING, SCOPE, FORCING = "tool_routing_mode", "scope_filter_mode", "procedural_force_tool_choice"


class Said(NamedTuple):
    sentence: str
    next_step: str


def say(setting: str, readiness: Readiness) -> Said:
    if readiness.is_pending and readiness.verdict == "not_enough_data":
        return Said("Past turns are still being replayed.", "Look again in a moment.")
    tell = {
        ROUTING: _routing,
        SCOPE: _scope,
        "intent_filter_mode": _memory,
        FORCING: _forcing,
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
                "Learn a map from traffic, or give the largest tools keywords. If they have some, "
                "see under Savings whether the delivery can carry a subset to this model.",
            )
        case "unsafe":
            return Said(
                f"Enforce is unsafe: recall is at most {percent(sample.upper)}, under the target "
                f"of {target}.",
                "Learn a map from traffic, or give the missed turns' tools keywords.",
            )
        case "costs_more":
            return Said(
                f"{proven}, but Enforce would raise the bill by {_saving(readiness)}.",
                "See under Savings whether another delivery is cheaper. If none is, enforce only "
                "for compliance.",
            )
        case "ready" if readiness.net_saving is None:
            sentence = f"{proven}. No price is known, so this judges recall alone."
            return Said(sentence, "Start a guarded rollout.")
        case "ready":
            saves = abs(readiness.net_saving or 0) >= ROUNDING_USD
            money = f"save {_saving(readiness)}" if saves else "leave the bill as it is"
            sentence = f"{proven}, and Enforce would {money}."
            return Said(sentence, "Start a guarded rollout.")
    known = f"Recall is between {percent(sample.lower)} and {percent(sample.upper)}"
    opening = known if sample.turns else "No turn has shown recall yet"
    if (needed := readiness.turns_needed) is None:
        return Said(f"{opening}, too near the target of {target} to tell.", "Improve the map.")
    is_dearer = (readiness.net_saving or 0) < -ROUNDING_USD
    cost = f" Enforce would also raise the bill by {_saving(readiness)}." if is_dearer else ""
    return Said(
        f"{opening}. About {count(needed)} more tool-using turns would tell whether it meets "
        f"{target}.{cost}",
        "Keep observing, or import past conversations.",
    )


def _scope(readiness: Readiness) -> Said:
    wrong, review = count(readiness.problems), "Mark the would-be refusals right or wrong."
    match readiness.verdict:
        case "no_effect":
            return Said("No turn would be refused.", "Give the scope keywords, if it has none.")
        case "unsafe":
            sentence = f"It would refuse {wrong} turns wrongly, more than 1% of those in scope."
            return Said(sentence, "Add their words to the scope, or learn it.")
        case "ready":
            saving = "" if readiness.net_saving is None else f", and saves {_saving(readiness)}"
            return Said(f"It refuses under 1% of in-scope turns{saving}.", "Enforce it.")
    sentence = f"Would-be refusals: {wrong} wrong, {count(readiness.unmarked)} unmarked."
    return Said(sentence, review if readiness.unmarked else "Keep observing.")


def _memory(readiness: Readiness) -> Said:
    turns = count(readiness.sample.turns)
    if readiness.verdict == "not_enough_data":
        sentence = "No action turn of the runtime has been observed lately."
        return Said(
            sentence, "It affects the runtime only, and learns from its turns under Observe."
        )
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


def objections(tenant: Tenant, edited: Composition, *, may_replay: bool = True) -> list[str]:
    """What speaks against the levers that an edit would start to enforce, or enforce worse."""
    live = tenant.live.composition
    enforced = [name for name in LEVERS if getattr(edited, name) in ENFORCING_MODES]
    starting = {name for name in enforced if getattr(edited, name) != getattr(live, name)}
    if edited.enforced_capabilities.keys() - live.enforced_capabilities:
        starting.add(ROUTING)
    if edited.withholds_tools and ROUTING not in enforced:
        enforced.append(ROUTING)
    is_replayed = replay_key(edited) != replay_key(live)
    if not starting and not (enforced and is_replayed):
        return []
    if is_replayed and not may_replay:
        return ["It changes what is enforced, and was not replayed."]
    before = readiness_by_lever(tenant, forecast_now_or_soon(tenant))
    after = before | (_replayed_verdicts(tenant, edited) if is_replayed else {})
    if edited.procedures != live.procedures and FORCING in starting:
        after[FORCING] = Readiness("not_enough_data" if edited.procedures else "no_effect")
    untried = _untried(edited, after[ROUTING]) if ROUTING in starting else ""
    return list(filter(None, [rollback_undone_by(tenant, edited), untried])) + [
        say(name, after[name]).sentence
        for name in enforced
        if _gravity(after[name])
        > _gravity(Readiness("ready") if name in starting else before[name])
    ]


def _untried(edited: Composition, readiness: Readiness) -> str:
    """A few greetings give `no_effect`, and say nothing of the turns that the map will narrow."""
    is_proven = (readiness.sample.lower or 0) >= readiness.target
    if readiness.verdict != "no_effect" or is_proven or not Rules(edited).deferrable:
        return ""
    return "No stored turn would lose a tool, but they are too few to vouch for later ones."


def objections_to_routing(tenant: Tenant) -> list[str]:
    readiness = routing_readiness(tenant, forecast_now_or_soon(tenant))
    return [say(ROUTING, readiness).sentence] if readiness.verdict in AGAINST else []


def _replayed_verdicts(tenant: Tenant, edited: Composition) -> dict[str, Readiness]:
    if comparison := comparison_of(preview_now_or_soon(tenant, edited)):
        return {ROUTING: comparison.after.readiness, SCOPE: comparison.after.scope}
    return dict.fromkeys((ROUTING, SCOPE), Readiness("not_enough_data", is_pending=True))


def _gravity(readiness: Readiness) -> tuple[int, int]:
    rank = AGAINST.index(readiness.verdict) + 1 if readiness.verdict in AGAINST else 0
    return rank, readiness.problems if readiness.verdict == "unsafe" else 0

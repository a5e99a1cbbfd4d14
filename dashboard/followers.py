"""What an edit of a base would do to the tenants that follow it."""

from dashboard.verdicts import objections
from levers.actors import Actor, Right
from levers.core.composition import MODE_SETTINGS, Composition
from levers.core.fields import ENFORCING_MODES
from levers.core.validation import CompositionError
from levers.following import followers_after
from levers.models import Tenant

MOST_REPLAYED = 10


def effect_on_followers(
    base: Tenant, edited: Composition, actor: Actor
) -> tuple[list[str], list[str]]:
    """Remarks, and objections. The turns of a tenant that the actor cannot see are not read."""
    try:
        changed = list(followers_after(base, edited, actor))
    except CompositionError as error:
        return list(error.problems), []
    visible = [pair for pair in changed if actor.may(Right.VIEW, pair[0])]
    enforcing = [pair for pair in visible if _enforces(pair[1])]
    doubts = [
        f"For {follower}: {objection}"
        for follower, composition in enforcing[:MOST_REPLAYED]
        for objection in objections(
            follower, composition, may_replay=actor.may(Right.READ_TEXT, follower)
        )
    ]
    if rest := len(enforcing[MOST_REPLAYED:]):
        doubts.append(f"{rest:,} more of its followers enforce a lever, and were not replayed.")
    if len(visible) < len(changed):
        doubts.append("It also goes live for tenants that you cannot see, which were not replayed.")
    names = ", ".join(str(follower) for follower, _ in visible[:5])
    more = f" and {len(visible) - 5:,} more" if len(visible) > 5 else ""
    return [f"It also goes live for {names}{more}."] if visible else [], doubts


def _enforces(composition: Composition) -> bool:
    modes = {getattr(composition, name) for name in MODE_SETTINGS}
    return composition.withholds_tools or not modes.isdisjoint(ENFORCING_MODES)

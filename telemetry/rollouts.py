"""Starts a guarded rollout, widens it on evidence, and rolls it back when a detector fires."""

import msgspec
from django.db import transaction
from django.utils import timezone

from levers.actors import Actor
from levers.core.changes import ConflictError
from levers.models import Rollout, Tenant
from levers.publishing import end_rollout, publish
from levers.tenants import lock_family, lock_tenants
from telemetry.forecast.stored import current_forecast
from telemetry.health import Health, look_at
from telemetry.readiness import Verdict, routing_readiness

GUARD = Actor("guarded rollout")
CONVERSATIONS_PER_STAGE = 100  # In each arm.


@transaction.atomic
def start(
    tenant: Tenant, actor: Actor, reason: str = "", *, needs_approval: bool = False
) -> Rollout:
    accepts_cost = bool(reason) and _verdict(tenant) == "costs_more"
    live = lock_family(tenant).live
    if Rollout.running(tenant=tenant).exists():
        raise ConflictError("A guarded rollout is already running.")
    # Before the switch and in its transaction, so that no gateway sees Enforce without the share.
    rollout = tenant.rollouts.create(needs_approval=needs_approval, guards_cost=not accepts_cost)
    publish(tenant, live.composition.changed(tool_routing_mode="enforce"), actor, live, reason)
    actor.did("rollout started", tenant, f"Enforcing {rollout.share:.0%}.", reason)
    return rollout


@transaction.atomic
def advance(tenant: Tenant, actor: Actor, from_share: float, reason: str = "") -> Rollout:
    """`from_share` is the stage that was judged, so that two clicks do not make two steps."""
    lock_tenants([tenant.pk])
    rollout = Rollout.running(tenant=tenant, share=from_share).first()
    if rollout is None or rollout.next_share is None:
        raise ConflictError(f"No rollout is at {from_share:.0%} with a further stage to go to.")
    rollout.share, rollout.stage_started_at = rollout.next_share, timezone.now()
    rollout.awaits_approval, rollout.last_look = False, {}
    rollout.save()
    actor.did("rollout advanced", tenant, f"Enforcing {rollout.share:.0%}.", reason)
    return rollout


@transaction.atomic
def roll_back(tenant: Tenant, actor: Actor, why: str, *, is_alarm: bool = False) -> None:
    live = lock_family(tenant).live
    if not Rollout.running(tenant=tenant).exists():
        raise ConflictError("No guarded rollout is running.")
    # An alarm may be about a capability, which would now be enforced in the holdout too.
    groups = live.composition.document().get("capabilities", {})
    suspects = sorted(live.rules.enforced_capabilities) if is_alarm else []
    groups |= {name: groups[name] | {"mode": "observe"} for name in suspects}
    also = f" So are the capabilities {', '.join(suspects)}." if suspects else ""
    end_rollout(tenant, actor, f"{why} Tool routing is back on observe.{also}", is_rollback=True)
    observing = live.composition.changed(tool_routing_mode="observe", capabilities=groups)
    publish(tenant, observing, actor, live, why)


def check(rollout: Rollout) -> None:
    """One look. Raises ConflictError if an operator has acted in the meantime."""
    tenant, health = rollout.tenant, look_at(rollout)
    if health.alarm:
        return roll_back(tenant, GUARD, health.alarm, is_alarm=True)
    health.waits_for = _waits_for(rollout, health)
    this_stage = Rollout.running(pk=rollout.pk, share=rollout.share)
    this_stage.update(last_look=msgspec.to_builtins(health))
    if rollout.next_share is None or rollout.awaits_approval or health.waits_for:
        return None
    if not rollout.needs_approval:
        advance(tenant, GUARD, rollout.share)
    elif this_stage.update(awaits_approval=True):
        detail = f"The evidence allows {rollout.next_share:.0%}."
        GUARD.did("rollout awaits approval", tenant, detail, alert=True)
    return None


def last_look(rollout: Rollout) -> Health:
    health = msgspec.convert(rollout.last_look, Health)
    health.waits_for = health.waits_for if health.at else _waits_for(rollout, health)
    return health


def _waits_for(rollout: Rollout, health: Health) -> str:
    """What the next stage still lacks."""
    if rollout.next_share is None:
        return ""
    if min(health.enforced.conversations, health.holdout.conversations) < CONVERSATIONS_PER_STAGE:
        return f"{CONVERSATIONS_PER_STAGE} conversations in each arm"
    verdict = _verdict(rollout.tenant)
    if verdict != "ready" and (verdict != "costs_more" or rollout.guards_cost):
        return "the verdict to be ready"
    return "recent misses in the holdout to die down" if health.has_recent_misses else ""


def _verdict(tenant: Tenant) -> Verdict:
    return routing_readiness(tenant, current_forecast(tenant)).verdict

"""Starts a guarded rollout, widens it on evidence, and rolls it back when a detector fires."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from django.db import transaction
from django.db.models import Count, F, Q, Sum
from django.utils import timezone

from levers.core.changes import ConflictError
from levers.core.events import id_prefix
from levers.models import AuditEntry, Rollout, Tenant
from levers.publishing import end_rollout, publish, switch
from levers.tenants import lock_tenants
from telemetry import detectors
from telemetry.forecast.stored import current_forecast
from telemetry.models import COST_FIELDS, NANOS_PER_USD
from telemetry.readiness import routing_readiness

ACTOR = "guarded rollout"
CONVERSATIONS_PER_STAGE = 100  # In each arm.
_RECENT_TURNS = _RECENT_CALLS = 30_000


@dataclass(frozen=True)
class Arm:
    """For each of its conversations in this stage: the cost, and whether a call failed."""

    costs: list[float]
    failures: list[bool]

    @property
    def conversations(self) -> int:
        return len(self.failures)

    @property
    def mean_cost(self) -> float | None:
        return fmean(self.costs) if self.costs else None

    @property
    def failure_share(self) -> float | None:
        return fmean(self.failures) if self.failures else None


@dataclass(frozen=True)
class Health:
    enforced: Arm
    holdout: Arm
    miss_shares: list[float]  # Of each tool-using holdout conversation, oldest first.
    miss_evidence: float
    alarm: str

    @property
    def holdout_recall(self) -> float | None:
        return 1 - fmean(self.miss_shares) if self.miss_shares else None


@transaction.atomic
def start(tenant: Tenant, actor: str, reason: str = "", *, needs_approval: bool = False) -> Rollout:
    forecast = current_forecast(tenant)
    saving = forecast and forecast.net_saving(tenant.live.composition.tool_delivery)
    live = lock_tenants([tenant.pk])[tenant.pk].live
    if Rollout.running(tenant=tenant).exists():
        raise ConflictError("A guarded rollout is already running.")
    is_dearer = (saving or 0) < 0  # With a reason given, that has been accepted.
    # Before the switch and in its transaction, so that no gateway sees Enforce without the share.
    rollout = tenant.rollouts.create(
        needs_approval=needs_approval, guards_cost=not (is_dearer and reason)
    )
    publish(tenant, live.composition.changed(tool_routing_mode="enforce"), actor, live, reason)
    AuditEntry.add(tenant, actor, "rollout started", f"Enforcing {rollout.share:.0%}.", reason)
    return rollout


@transaction.atomic
def advance(tenant: Tenant, actor: str, from_share: float, reason: str = "") -> Rollout:
    """`from_share` is the stage that was judged, so that two clicks do not make two steps."""
    lock_tenants([tenant.pk])
    rollout = Rollout.running(tenant=tenant, share=from_share).first()
    if rollout is None or rollout.next_share is None:
        raise ConflictError(f"No rollout is at {from_share:.0%} with a further stage to go to.")
    rollout.share, rollout.stage_started_at = rollout.next_share, timezone.now()
    rollout.awaits_approval = False
    rollout.save()
    AuditEntry.add(tenant, actor, "rollout advanced", f"Enforcing {rollout.share:.0%}.", reason)
    return rollout


@transaction.atomic
def roll_back(tenant: Tenant, actor: str, why: str) -> None:
    lock_tenants([tenant.pk])
    if not Rollout.running(tenant=tenant).exists():
        raise ConflictError("No guarded rollout is running.")
    end_rollout(tenant, actor, f"{why} Tool routing is back on observe.", is_rollback=True)
    switch(tenant, actor, why, tool_routing_mode="observe")


def check(rollout: Rollout) -> None:
    """One look. Raises ConflictError if an operator has acted in the meantime."""
    tenant, state = rollout.tenant, health(rollout)
    if state.alarm:
        return roll_back(tenant, ACTOR, state.alarm)
    if rollout.next_share is None or rollout.awaits_approval or waits_for(rollout, state):
        return None
    if not rollout.needs_approval:
        advance(tenant, ACTOR, rollout.share)
    elif Rollout.running(pk=rollout.pk, share=rollout.share).update(awaits_approval=True):
        detail = f"The evidence allows {rollout.next_share:.0%}."
        AuditEntry.add(tenant, ACTOR, "rollout awaits approval", detail, alert=True)
    return None


def waits_for(rollout: Rollout, state: Health) -> str:
    """What the next stage still lacks."""
    if min(state.enforced.conversations, state.holdout.conversations) < CONVERSATIONS_PER_STAGE:
        return f"{CONVERSATIONS_PER_STAGE} conversations in each arm"
    verdict = routing_readiness(rollout.tenant, current_forecast(rollout.tenant)).verdict
    if verdict != "ready" and (verdict != "costs_more" or rollout.guards_cost):
        return "the verdict to be ready"
    target = rollout.tenant.live.composition.recall_target
    if detectors.miss_evidence(state.miss_shares[-200:], target) > detectors.ALARM / 2:
        return "recent misses in the holdout to die down"
    return ""


def health(rollout: Rollout) -> Health:
    shares, (enforced, holdout) = _miss_shares(rollout), _arms(rollout)
    evidence = detectors.miss_evidence(shares, rollout.tenant.live.composition.recall_target)
    alarm = ""
    if evidence >= detectors.ALARM:
        recent = shares[-100:]
        alarm = (
            f"Holdout recall fell: {1 - fmean(recent):.1%} in its last {len(recent)} conversations."
        )
    elif detectors.fails_more(enforced.failures, holdout.failures):
        shown = f"{enforced.failure_share:.1%} against {holdout.failure_share:.1%}"
        alarm = f"Enforced conversations failed more often than the holdout: {shown}."
    elif rollout.guards_cost and detectors.costs_more(enforced.costs, holdout.costs):
        shown = f"${enforced.mean_cost:.4f} against ${holdout.mean_cost:.4f}"
        alarm = f"Enforced conversations cost more than the holdout: {shown} each."
    return Health(enforced, holdout, shares, evidence, alarm)


def _miss_shares(rollout: Rollout) -> list[float]:
    turns = rollout.tenant.turns.filter(
        at__gte=rollout.started_at, is_holdout=True, counts_for_recall=True
    )
    newest = turns.order_by("-at").values_list("conversation", "missed")
    by_conversation: dict[str, list[bool]] = defaultdict(list)
    for conversation, missed in newest[:_RECENT_TURNS]:
        by_conversation[conversation].append(bool(missed))
    return [fmean(misses) for misses in reversed(by_conversation.values())]


def _arms(rollout: Rollout) -> tuple[Arm, Arm]:
    """Only this stage counts: the arms' sizes change between stages, and so may the traffic."""
    calls = rollout.tenant.calls.filter(id__gte=id_prefix(rollout.stage_started_at.timestamp()))
    if oldest := calls.order_by("-id").values_list("id", flat=True)[
        _RECENT_CALLS : _RECENT_CALLS + 1
    ]:
        calls = calls.filter(id__gt=oldest[0])
    groups = (
        calls.exclude(conversation="")
        .values_list("conversation")
        .annotate(
            cost=Sum(sum(map(F, COST_FIELDS[1:]), F(COST_FIELDS[0]))),
            failed=Count("pk", filter=Q(outcome="failed")),
        )
    )
    arms, tenant = (Arm([], []), Arm([], [])), rollout.tenant.as_live
    for conversation, cost, failed in groups:
        arm = arms[tenant.holds_out(conversation)]
        arm.failures.append(failed > 0)
        if cost:
            arm.costs.append(int(cost) / NANOS_PER_USD)
    return arms

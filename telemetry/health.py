"""One look at a guarded rollout: its two arms, and whether a detector fires."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from statistics import fmean

from django.db.models import Count, Q, Sum
from django.utils import timezone
from msgspec import Struct

from levers.core.events import id_prefix
from levers.models import Rollout
from telemetry import detectors
from telemetry.costs import COST
from telemetry.forecast.splitting import costs_of_splitting
from telemetry.forecast.traffic import MOST_CALLS
from telemetry.models import NANOS_PER_USD

_RECENT_TURNS = 30_000


class Arm(Struct, frozen=True):
    """In this stage."""

    conversations: int = 0
    mean_cost: float | None = None
    failure_share: float | None = None


class Health(Struct):
    at: datetime | None = None  # None before a stage's first look.
    enforced: Arm = Arm()
    holdout: Arm = Arm()
    holdout_recall: float | None = None  # Since the rollout began.
    has_recent_misses: bool = False
    alarm: str = ""
    waits_for: str = ""


@dataclass
class _Conversations:
    costs: dict[str, float] = field(default_factory=dict)
    failures: list[bool] = field(default_factory=list)

    def summary(self) -> Arm:
        mean_cost = fmean(self.costs.values()) if self.costs else None
        return Arm(len(self.failures), mean_cost, fmean(self.failures) if self.failures else None)


def look_at(rollout: Rollout) -> Health:
    shares, arms = _miss_shares(rollout), _arms(rollout)
    enforced, holdout = (arm.summary() for arm in arms)
    target, alarm = rollout.tenant.live.composition.recall_target, ""
    if detectors.miss_evidence(shares, target) >= detectors.ALARM:
        last = shares[-100:]
        alarm = f"Holdout recall fell: {1 - fmean(last):.1%} in its last {len(last)} conversations."
    elif detectors.fails_more(*(arm.failures for arm in arms)):
        shown = f"{enforced.failure_share:.1%} against {holdout.failure_share:.1%}"
        alarm = f"Enforced conversations failed more often than the holdout: {shown}."
    elif rollout.guards_cost and _costs_more(rollout, arms):
        shown = f"${enforced.mean_cost:.4f} against ${holdout.mean_cost:.4f}"
        alarm = f"Enforced conversations cost more than the holdout: {shown} each."
    recall = 1 - fmean(shares) if shares else None
    is_uneasy = detectors.miss_evidence(shares[-200:], target) > detectors.ALARM / 2
    return Health(timezone.now(), enforced, holdout, recall, is_uneasy, alarm)


def _costs_more(rollout: Rollout, arms: tuple[_Conversations, ...]) -> bool:
    """Both as paid, and without what the split itself costs, which is slow to work out."""
    if not detectors.costs_more(*(list(arm.costs.values()) for arm in arms)):
        return False
    extra = costs_of_splitting(rollout.tenant)
    fair = ([cost - extra.get(name, 0) for name, cost in arm.costs.items()] for arm in arms)
    return detectors.costs_more(*fair)


def _miss_shares(rollout: Rollout) -> list[float]:
    """Of each tool-using holdout conversation, oldest first."""
    turns = rollout.tenant.turns.filter(
        at__gte=rollout.started_at, is_holdout=True, counts_for_recall=True
    )
    newest = turns.order_by("-at").values_list("conversation", "missed")
    by_conversation: dict[str, list[bool]] = defaultdict(list)
    for conversation, missed in newest[:_RECENT_TURNS]:
        by_conversation[conversation].append(bool(missed))
    return [fmean(misses) for misses in reversed(by_conversation.values())]


def _arms(rollout: Rollout) -> tuple[_Conversations, ...]:
    """Only this stage counts: the arms' sizes change between stages, and so may the traffic."""
    calls = rollout.tenant.calls.filter(id__gte=id_prefix(rollout.stage_started_at.timestamp()))
    if too_old := calls.order_by("-id").values_list("id", flat=True)[MOST_CALLS : MOST_CALLS + 1]:
        calls = calls.filter(id__gt=too_old[0])
    groups = (
        calls.exclude(conversation="")
        .values_list("conversation")
        .annotate(
            cost=Sum(COST),
            failed=Count("pk", filter=Q(outcome="failed")),
        )
    )
    arms, tenant = (_Conversations(), _Conversations()), rollout.tenant.as_live
    for conversation, cost, failed in groups:
        arm = arms[tenant.holds_out(conversation)]
        arm.failures.append(failed > 0)
        if cost:
            arm.costs[conversation] = int(cost) / NANOS_PER_USD
    return arms

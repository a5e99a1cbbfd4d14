"""Readiness, savings, replays, guarded rollouts and the audit log."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

import msgspec
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from dashboard.access import EDIT, READ_TEXT, VIEW, require
from dashboard.api.inputs import Body
from dashboard.verdicts import say
from levers.core.composition import Composition
from levers.core.fields import Identifier
from levers.core.validation import CompositionError
from levers.models import AuditEntry, Rollout
from levers.tenants import get_tenant
from telemetry import rollouts
from telemetry.marking import mark_refusal, off_topic_turns
from telemetry.models import Preview, Turn
from telemetry.readiness import readiness_by_lever
from telemetry.tasks import forecast_now_or_soon, preview_now_or_soon, refresh_evidence

router = Router()


class ReplayIn(Body):
    """One of the two."""

    version: int | None = Field(None, ge=1, le=2**31)
    composition: Composition | None = None


class ReplayOut(Schema):
    id: int
    done: int
    total: int
    result: dict[str, Any] | None = Field(description="Null while the replay is running.")


class RolloutIn(Body):
    needs_approval: bool = False
    reason: Identifier = ""


class AdvanceIn(Body):
    from_share: float


class RolloutOut(Schema):
    share: float
    needs_approval: bool
    awaits_approval: bool
    started_at: datetime
    ended_at: datetime | None
    outcome: str
    last_look: dict[str, Any] = Field(description="What the guard last saw of the two arms.")


class MarkIn(Body):
    is_right: bool | None


class OffTopicOut(Schema):
    turn_id: str = Field(validation_alias="id")
    at: datetime
    message: str | None = Field(None, validation_alias="situation.message")
    called: list[str]
    is_right: bool | None = Field(validation_alias="refusal_is_right")


class AuditOut(Schema):
    at: datetime
    actor: str
    action: str
    detail: str
    reason: str


@router.get("/tenants/{slug}/readiness")
def get_readiness(request: HttpRequest, slug: str) -> dict[str, Any]:
    """For each lever's setting: the verdict, its sentence, and the figures behind it."""
    require(request, VIEW)
    refresh_evidence(tenant := get_tenant(slug))
    found = readiness_by_lever(tenant, forecast_now_or_soon(tenant))
    return {
        setting: asdict(one)
        | say(setting, one)._asdict()
        | {"lower": one.sample.lower, "upper": one.sample.upper}
        for setting, one in found.items()
    }


@router.get("/tenants/{slug}/savings")
def get_savings(request: HttpRequest, slug: str) -> Any:
    """The forecast, in US dollars. Null while it is being made."""
    require(request, VIEW)
    return msgspec.to_builtins(forecast_now_or_soon(get_tenant(slug)), str_keys=True)


@router.post("/tenants/{slug}/replays", response=ReplayOut)
def start_replay(request: HttpRequest, slug: str, body: ReplayIn) -> Preview:
    """Replays a past version or any composition beside the live one, and publishes nothing."""
    # Keywords of one's own choosing would tell what the stored text holds.
    require(request, EDIT if body.composition else VIEW)
    tenant = get_tenant(slug)
    if (body.version is None) == (body.composition is None):
        raise CompositionError("Give either a `version` or a `composition`.")
    given = body.composition or get_object_or_404(tenant.versions, number=body.version).composition
    return preview_now_or_soon(tenant, given)


@router.get("/tenants/{slug}/replays/{replay_id}", response=ReplayOut)
def get_replay(request: HttpRequest, slug: str, replay_id: int) -> Preview:
    require(request, VIEW)
    return get_object_or_404(get_tenant(slug).previews, pk=replay_id)


@router.get("/tenants/{slug}/rollout", response=RolloutOut)
def get_rollout(request: HttpRequest, slug: str) -> Rollout:
    """The latest one, running or not."""
    require(request, VIEW)
    return get_object_or_404(get_tenant(slug).rollouts.order_by("-pk")[:1])


@router.post("/tenants/{slug}/rollout", response={201: RolloutOut})
def start_rollout(request: HttpRequest, slug: str, body: RolloutIn) -> Status[Rollout]:
    actor, approves = require(request, EDIT).username, body.needs_approval
    return Status(
        201, rollouts.start(get_tenant(slug), actor, body.reason, needs_approval=approves)
    )


@router.post("/tenants/{slug}/rollout/advance", response=RolloutOut)
def advance_rollout(request: HttpRequest, slug: str, body: AdvanceIn) -> Rollout:
    actor = require(request, EDIT).username
    return rollouts.advance(get_tenant(slug), actor, body.from_share)


@router.delete("/tenants/{slug}/rollout", response={204: None})
def roll_back(request: HttpRequest, slug: str) -> Status[None]:
    """Returns tool routing to observe."""
    actor = require(request, EDIT).username
    rollouts.roll_back(get_tenant(slug), actor, f"{actor} rolled it back.")
    return Status(204, None)


@router.get("/tenants/{slug}/off-topic-turns", response=list[OffTopicOut])
@paginate
def list_off_topic_turns(request: HttpRequest, slug: str) -> QuerySet[Turn]:
    require(request, READ_TEXT)
    refresh_evidence(tenant := get_tenant(slug))
    return off_topic_turns(tenant)


@router.put("/tenants/{slug}/off-topic-turns/{turn_id}", response=OffTopicOut)
def mark_off_topic_turn(request: HttpRequest, slug: str, turn_id: Identifier, body: MarkIn) -> Turn:
    require(request, EDIT)
    require(request, READ_TEXT)
    tenant = get_tenant(slug)
    return mark_refusal(tenant, get_object_or_404(tenant.turns, pk=turn_id).pk, body.is_right)


@router.get("/tenants/{slug}/audit", response=list[AuditOut])
@paginate
def list_audit_entries(request: HttpRequest, slug: str) -> QuerySet[AuditEntry]:
    require(request, "levers.view_auditentry")
    return get_tenant(slug).audit.all()

"""Readiness, savings, replays and guarded rollouts."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

import msgspec
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from dashboard.access import EDIT, READ_TEXT, actor_of, tenant_for
from dashboard.api.inputs import Body
from dashboard.verdicts import say
from levers.core.fields import Identifier
from levers.core.validation import CompositionError
from levers.models import Rollout
from levers.references import read_composition
from telemetry import rollouts
from telemetry.marking import mark_refusal, off_topic_turns
from telemetry.models import Preview, Turn
from telemetry.readiness import readiness_by_lever
from telemetry.tasks import forecast_now_or_soon, preview_now_or_soon, refresh_evidence

router = Router()


class ReplayIn(Body):
    """One of the two."""

    version: int | None = Field(None, ge=1, le=2**31)
    composition: dict[str, Any] | None = None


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


@router.get("/tenants/{slug}/readiness")
def get_readiness(request: HttpRequest, slug: str) -> dict[str, Any]:
    """For each lever's setting: the verdict, its sentence, and the figures behind it."""
    refresh_evidence(tenant := tenant_for(request, slug))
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
    return msgspec.to_builtins(forecast_now_or_soon(tenant_for(request, slug)), str_keys=True)


@router.post("/tenants/{slug}/replays", response=ReplayOut)
def start_replay(request: HttpRequest, slug: str, body: ReplayIn) -> Preview:
    """Replays a past version or any composition beside the live one, and publishes nothing."""
    # Keywords of one's own choosing would tell what the stored text holds.
    tenant = tenant_for(request, slug, *([] if body.composition is None else [EDIT, READ_TEXT]))
    if (body.version is None) == (body.composition is None):
        raise CompositionError("Give either a `version` or a `composition`.")
    if body.composition is None:
        given = get_object_or_404(tenant.versions, number=body.version).composition
    else:
        given = read_composition(body.composition, actor_of(request), tenant)
    return preview_now_or_soon(tenant, given)


@router.get("/tenants/{slug}/replays/{replay_id}", response=ReplayOut)
def get_replay(request: HttpRequest, slug: str, replay_id: int) -> Preview:
    return get_object_or_404(tenant_for(request, slug).previews, pk=replay_id)


@router.get("/tenants/{slug}/rollout", response=RolloutOut)
def get_rollout(request: HttpRequest, slug: str) -> Rollout:
    """The latest one, running or not."""
    return get_object_or_404(tenant_for(request, slug).rollouts.order_by("-pk")[:1])


@router.post("/tenants/{slug}/rollout", response={201: RolloutOut})
def start_rollout(request: HttpRequest, slug: str, body: RolloutIn) -> Status[Rollout]:
    tenant, actor = tenant_for(request, slug, EDIT), actor_of(request)
    rollout = rollouts.start(tenant, actor, body.reason, needs_approval=body.needs_approval)
    return Status(201, rollout)


@router.post("/tenants/{slug}/rollout/advance", response=RolloutOut)
def advance_rollout(request: HttpRequest, slug: str, body: AdvanceIn) -> Rollout:
    return rollouts.advance(tenant_for(request, slug, EDIT), actor_of(request), body.from_share)


@router.delete("/tenants/{slug}/rollout", response={204: None})
def roll_back(request: HttpRequest, slug: str) -> Status[None]:
    """Returns tool routing to observe."""
    tenant, actor = tenant_for(request, slug, EDIT), actor_of(request)
    rollouts.roll_back(tenant, actor, f"{actor.name} rolled it back.")
    return Status(204, None)


@router.get("/tenants/{slug}/off-topic-turns", response=list[OffTopicOut])
@paginate
def list_off_topic_turns(request: HttpRequest, slug: str) -> QuerySet[Turn]:
    refresh_evidence(tenant := tenant_for(request, slug, READ_TEXT))
    return off_topic_turns(tenant)


@router.put("/tenants/{slug}/off-topic-turns/{turn_id}", response=OffTopicOut)
def mark_off_topic_turn(request: HttpRequest, slug: str, turn_id: Identifier, body: MarkIn) -> Turn:
    tenant = tenant_for(request, slug, EDIT, READ_TEXT)
    return mark_refusal(tenant, get_object_or_404(tenant.turns, pk=turn_id).pk, body.is_right)

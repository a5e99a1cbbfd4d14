"""Learning keyword maps and scopes, and suggesting keywords."""

from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, File, Router, Schema, Status, UploadedFile
from ninja.pagination import paginate

from dashboard.access import EDIT, READ_TEXT, actor_of, signed_in, tenant_for
from dashboard.api.compositions import DraftOut
from dashboard.api.inputs import Body, check
from dashboard.forms import ScopeFileForm
from levers.catalogue import suggestions_for
from levers.core.learned.schema import DEFAULT_RECALL
from levers.models import Draft
from telemetry.learning import runs
from telemetry.models import Learning
from telemetry.tasks import learn_soon

router = Router()


class LearnIn(Body):
    recall: float = DEFAULT_RECALL
    semantic: bool = False


class LearningOut(Schema):
    id: int
    setting: Learning.Setting
    created_at: datetime
    done: int
    total: int
    result: dict[str, Any] | None = Field(
        description="Null while it runs. Then `problem`, or the out-of-sample `recall` and "
        "`saved_share`. With too little history, `recall` is null and `turns_lacking` is set."
    )


@router.post("/tenants/{slug}/learn", response={202: LearningOut})
def learn_keywords(request: HttpRequest, slug: str, body: LearnIn) -> Status[Learning]:
    """When it ends, the map is in your draft as `learned_keywords`."""
    tenant, owner = tenant_for(request, slug, EDIT, READ_TEXT), signed_in(request)
    start = partial(runs.start_keywords, tenant, owner, body.recall, semantic=body.semantic)
    return Status(202, learn_soon(tenant, actor_of(request), start))


@router.post("/tenants/{slug}/learn-scope", response={202: LearningOut})
def learn_scope(
    request: HttpRequest, slug: str, examples: File[UploadedFile | None] = None
) -> Status[Learning]:
    """From marked refusals, and JSON Lines of `text` and `in_scope`. It goes into your draft."""
    tenant, form = tenant_for(request, slug, EDIT, READ_TEXT), ScopeFileForm({}, request.FILES)
    check(form)
    start = partial(runs.start_scope, tenant, signed_in(request), form.cleaned_data["examples"])
    return Status(202, learn_soon(tenant, actor_of(request), start))


@router.get("/tenants/{slug}/learnings", response=list[LearningOut])
@paginate
def list_learnings(request: HttpRequest, slug: str) -> QuerySet[Learning]:
    """The latest few, with those that a command or the schedule started."""
    return runs.summaries(tenant_for(request, slug)).order_by("-pk")


@router.get("/tenants/{slug}/learnings/{learning_id}", response=LearningOut)
def get_learning(request: HttpRequest, slug: str, learning_id: int) -> Learning:
    return get_object_or_404(runs.summaries(tenant_for(request, slug)), pk=learning_id)


@router.post("/tenants/{slug}/learnings/{learning_id}/draft", response=DraftOut)
def take_into_draft(request: HttpRequest, slug: str, learning_id: int) -> Draft:
    learning = get_object_or_404(runs.with_maps(tenant_for(request, slug, EDIT)), pk=learning_id)
    return runs.add_to_draft(learning, signed_in(request), actor_of(request))


@router.get("/tenants/{slug}/keywords/suggestions", response=dict[str, list[str]])
def suggest_keywords(request: HttpRequest, slug: str) -> dict[str, list[str]]:
    """From names and descriptions, for the tools that have no keywords and are not pinned."""
    tenant = tenant_for(request, slug)
    return suggestions_for(tenant, tenant.live.composition)

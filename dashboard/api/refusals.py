"""What the levers refused, stopped or forced."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Query, Router, Schema
from ninja.pagination import paginate

from dashboard.api.inputs import Period
from levers.core.fields import Identifier
from levers.core.refusals import Kind
from telemetry.models import Refusal, Selection
from telemetry.refusals import CauseTotal, RefusalQuery
from telemetry.selections import SelectionQuery

router = Router()


class RefusalFilter(Period):
    kind: Kind | None = None
    cause: Identifier = ""

    def query(self, request: HttpRequest) -> RefusalQuery:
        return RefusalQuery(self.span(request), self.kind or "", self.cause)


class _Recorded(Schema):
    tenant: str = Field(validation_alias="tenant.slug")
    at: datetime
    version: int
    procedure_id: str = Field(validation_alias="procedure")
    model: str


class RefusalOut(_Recorded):
    turn_id: str = Field(validation_alias="turn")
    kind: Kind
    cause: str
    tool: str
    reason: str


class SelectionOut(_Recorded):
    turn_id: str = Field(validation_alias="id")
    action_tool: str
    pre_tool: str
    force_mode: str
    candidate_count: int
    honoured: bool | None


class ProcedureOut(Schema):
    tenant: str
    procedure_id: str
    selections: int
    honoured: int
    ignored: int


@router.get("/refusals", response=list[RefusalOut])
@paginate
def list_refusals(request: HttpRequest, filters: Query[RefusalFilter]) -> QuerySet[Refusal]:
    return filters.query(request).rows()


@router.get("/refusals/causes", response=list[CauseTotal])
def list_causes(request: HttpRequest, filters: Query[RefusalFilter]) -> list[CauseTotal]:
    return filters.query(request).by_cause()


@router.get("/selections", response=list[SelectionOut])
@paginate
def list_selections(request: HttpRequest, period: Query[Period]) -> QuerySet[Selection]:
    return SelectionQuery(period.span(request)).rows()


@router.get("/selections/procedures", response=list[ProcedureOut])
def list_procedures(request: HttpRequest, period: Query[Period]) -> list[dict[str, Any]]:
    totals = SelectionQuery(period.span(request)).by_procedure()
    return [{"tenant": t, "procedure_id": p} | vars(sums) for (t, p), sums in totals.items()]

"""What the levers refused, stopped or forced. A span is whole UTC days, today included."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from ninja import Field, Query, Router, Schema
from ninja.pagination import paginate

from dashboard.access import VIEW, require
from levers.core.fields import Identifier
from levers.core.refusals import Kind
from levers.models import Tenant
from levers.tenants import get_tenant
from telemetry.models import Grain, Refusal, Selection
from telemetry.refusals import CauseTotal, RefusalQuery
from telemetry.selections import SelectionQuery

router = Router()


class Span(Schema):
    tenant: Identifier | None = None
    days: int = Field(30, ge=1, le=3650)

    def bounds(self) -> tuple[Tenant | None, datetime, str]:
        since = timezone.now() - timedelta(days=self.days - 1)
        return get_tenant(self.tenant) if self.tenant else None, since, Grain.DAY


class RefusalFilter(Span):
    kind: Kind | None = None
    cause: Identifier = ""

    def query(self) -> RefusalQuery:
        return RefusalQuery(*self.bounds(), self.kind or "", self.cause)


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
    require(request, VIEW)
    return filters.query().rows()


@router.get("/refusals/causes", response=list[CauseTotal])
def list_causes(request: HttpRequest, filters: Query[RefusalFilter]) -> list[CauseTotal]:
    require(request, VIEW)
    return filters.query().by_cause()


@router.get("/selections", response=list[SelectionOut])
@paginate
def list_selections(request: HttpRequest, span: Query[Span]) -> QuerySet[Selection]:
    require(request, VIEW)
    return SelectionQuery(*span.bounds()).rows()


@router.get("/selections/procedures", response=list[ProcedureOut])
def list_procedures(request: HttpRequest, span: Query[Span]) -> list[dict[str, Any]]:
    require(request, VIEW)
    totals = SelectionQuery(*span.bounds()).by_procedure()
    return [{"tenant": t, "procedure_id": p} | vars(sums) for (t, p), sums in totals.items()]

"""What every endpoint asks of its input."""

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from ninja import Field, Schema
from ninja.pagination import LimitOffsetPagination

from dashboard.access import tenant_for, tenant_ids
from levers.core.fields import Identifier
from telemetry.spans import Span


class Body(Schema):
    """A misspelt field is refused, as ignoring it would do something else than was asked."""

    model_config = {"extra": "forbid"}


class Paging(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(100, ge=1, le=10_000)
        offset: int = Field(0, ge=0, le=2**31)


class Period(Schema):
    """Whole UTC days, today included, of one tenant or of all that the caller may see."""

    tenant: Identifier | None = None
    days: int = Field(30, ge=1, le=3650)

    def span(self, request: HttpRequest) -> Span:
        tenant = tenant_for(request, self.tenant) if self.tenant else None
        return Span.last_days(self.days, tenant_ids(request, tenant))


def check(form: forms.Form) -> None:
    if not form.is_valid():
        raise ValidationError(form.errors.as_data())

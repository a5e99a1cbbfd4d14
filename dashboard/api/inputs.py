"""What every endpoint asks of its input."""

from typing import Annotated, Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from ninja import Field, Schema
from ninja.pagination import LimitOffsetPagination
from pydantic import BeforeValidator, model_validator

from dashboard.access import tenant_for, tenant_ids
from levers.core.fields import Identifier
from levers.core.json_size import MOST_LEVELS, TOO_DEEP, levels_of
from telemetry.spans import Span

MOST_VALUES = 1_000_000


def _check_size(body: Any) -> Any:
    count = 0
    for level, values in enumerate(levels_of(body)):
        if level > MOST_LEVELS:
            raise ValueError(f"The JSON is {TOO_DEEP}")
        if (count := count + len(values)) > MOST_VALUES:
            raise ValueError(f"The JSON is past the limit of {MOST_VALUES:,} values")
    return body


Document = Annotated[dict[str, Any], BeforeValidator(_check_size)]


class Body(Schema):
    """A misspelt field is refused, as ignoring it would do something else than was asked."""

    model_config = {"extra": "forbid"}

    @model_validator(mode="before")
    @classmethod
    def _is_within_limits(cls, body: Any) -> Any:
        return _check_size(body)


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

"""What every endpoint asks of its input."""

from ninja import Field, Schema
from ninja.pagination import LimitOffsetPagination


class Body(Schema):
    """A misspelt field is refused, as ignoring it would do something else than was asked."""

    model_config = {"extra": "forbid"}


class Paging(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(100, ge=1, le=10_000)
        offset: int = Field(0, ge=0, le=2**31)

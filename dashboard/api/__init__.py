"""The JSON API at /api/v1/."""

from functools import cached_property

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.openapi.schema import OpenAPISchema
from ninja.security import HttpBearer, SessionAuth

from dashboard.api import (
    access,
    agent,
    compositions,
    erasures,
    evidence,
    files,
    installation,
    learning,
    memories,
    refusals,
    rollouts,
    traffic,
)
from dashboard.models import ApiToken
from levers.core.changes import ConflictError
from levers.core.validation import CompositionError
from levers.core.wire import MalformedError
from levers.tenants import UnknownTenantError
from levers.tokens import digest_of
from runtime.agent.errors import TurnError
from runtime.tools.errors import McpServerError


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> ApiToken | None:
        usable = ApiToken.objects.filter(revoked_at=None, owner__is_active=True)
        found = usable.select_related("owner").filter(digest=digest_of(token)).first()
        if found:
            request.user = found.owner
        return found


class _Api(NinjaAPI):
    @cached_property
    def _schema(self) -> OpenAPISchema:
        return super().get_openapi_schema()

    def get_openapi_schema(self, **options: object) -> OpenAPISchema:
        """Made once, as that takes half a second."""
        return self._schema


api = _Api(
    title="symfonic-levers",
    version="1",
    description="This is the demo: its data is simulated." if settings.LEVERS_DEMO else "",
    urls_namespace="api",
    auth=[TokenAuth(), SessionAuth()],
    docs_decorator=login_required,
)
api.add_router("", compositions.router, tags=["Compositions"])
api.add_router("", evidence.router, tags=["Evidence"])
api.add_router("", learning.router, tags=["Learning"])
api.add_router("", files.router, tags=["Files"])
api.add_router("", traffic.router, tags=["Traffic"])
api.add_router("", rollouts.router, tags=["Rollouts"])
api.add_router("", refusals.router, tags=["Refusals"])
api.add_router("", agent.router, tags=["Agent"])
api.add_router("", memories.router, tags=["Memory"])
api.add_router("", erasures.router, tags=["Erasure"])
api.add_router("", access.router, tags=["Access"])
api.add_router("", installation.router, tags=["Installation"])

_STATUSES: dict[type[Exception], int] = {
    PermissionDenied: 403,
    UnknownTenantError: 404,
    ConflictError: 409,
    CompositionError: 422,
    MalformedError: 422,
    McpServerError: 502,
    ValidationError: 422,
}


def _refuse(request: HttpRequest, error: Exception | type[Exception]) -> HttpResponse:
    status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
    detail = error.message_dict if isinstance(error, ValidationError) else str(error)
    return api.create_response(request, {"detail": detail}, status=status)


for _kind in _STATUSES:
    api.add_exception_handler(_kind, _refuse)


@api.exception_handler(TurnError)
def _turn_failed(request: HttpRequest, error: TurnError) -> HttpResponse:
    return api.create_response(request, agent.failure_of(error), status=agent.STATUSES[error.cause])

"""What is shared by all tenants: providers, MCP servers, keys, prices and model profiles."""

from datetime import datetime
from decimal import Decimal
from typing import Any, TypeVar

from django.db import models, transaction
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from dashboard.access import require, require_superuser
from dashboard.api.inputs import Body
from levers.core import profiles
from levers.core.changes import ConflictError
from levers.core.mcp_servers import McpServerConfig
from levers.core.providers import ProviderConfig
from levers.models import GatewayKey, McpServer, ModelProfile, Provider
from levers.publishing import reasons_to_keep
from levers.tenants import get_tenant, issue_key
from telemetry.models import Price
from telemetry.tasks import price_calls

router = Router()
Row = TypeVar("Row", bound=models.Model)


class KeyIn(Body):
    tenants: list[str] = Field(min_length=1)
    label: str = Field("", max_length=200, pattern=r"^[^\x00]*$")


class KeyOut(Schema):
    id: int
    hint: str
    label: str
    tenants: list[str]
    created_at: datetime
    revoked_at: datetime | None

    @staticmethod
    def resolve_tenants(key: GatewayKey) -> list[str]:
        return [tenant.slug for tenant in key.tenants.all()]


class NewKeyOut(Schema):
    id: int
    key: str


class PriceBody(Body):
    """US dollars per million tokens."""

    model: str
    uncached: Decimal
    output: Decimal
    cache_read: Decimal | None = None
    cache_write: Decimal | None = None
    cache_write_1h: Decimal | None = None


class ProfileBody(Body):
    model: str
    binds_tools: bool = True
    forcing: profiles.Forcing = "never"
    thinks_by_default: bool = True
    tool_changes: bool = False
    cache_minimum: int = 4096
    cache_minutes: int = 5
    tool_prompt_tokens: int = 0


@transaction.atomic
def _save(model: type[Row], key: str, values: dict[str, Any]) -> Row:
    existing = model._default_manager.filter(**{key: values[key]}).first()
    row = existing or model()
    for name, value in values.items():
        setattr(row, name, value)
    row.full_clean()
    row.save()
    return row


@router.get("/providers", response=list[ProviderConfig])
def list_providers(request: HttpRequest) -> list[ProviderConfig]:
    require(request, "levers.view_provider")
    return [provider.config for provider in Provider.objects.all()]


@router.put("/providers", response=ProviderConfig)
def save_provider(request: HttpRequest, body: ProviderConfig) -> ProviderConfig:
    """Adds a provider, or replaces the one of that name."""
    require_superuser(request)
    return _save(Provider, "name", body.document()).config


@router.delete("/providers/{name}", response={204: None})
def delete_provider(request: HttpRequest, name: str) -> Status[None]:
    return _delete_unused(request, Provider, name)


@router.get("/mcp-servers", response=list[McpServerConfig])
def list_mcp_servers(request: HttpRequest) -> list[McpServerConfig]:
    require_superuser(request)  # A command line may hold what others should not read.
    return [server.config for server in McpServer.objects.all()]


@router.put("/mcp-servers", response=McpServerConfig)
def save_mcp_server(request: HttpRequest, body: McpServerConfig) -> McpServerConfig:
    """Adds an MCP server, or replaces the one of that name."""
    require_superuser(request)
    return _save(McpServer, "name", {"name": body.name, "document": body.document()}).config


@router.delete("/mcp-servers/{name}", response={204: None})
def delete_mcp_server(request: HttpRequest, name: str) -> Status[None]:
    return _delete_unused(request, McpServer, name)


def _delete_unused(
    request: HttpRequest, model: type[Provider | McpServer], name: str
) -> Status[None]:
    require_superuser(request)
    row: Any = get_object_or_404(model, name=name)
    if reasons := reasons_to_keep(row):
        raise ConflictError(*reasons)
    row.delete()
    return Status(204, None)


@router.get("/keys", response=list[KeyOut])
@paginate
def list_keys(request: HttpRequest) -> models.QuerySet[GatewayKey]:
    require(request, "levers.view_gatewaykey")
    return GatewayKey.objects.prefetch_related("tenants")


@router.post("/keys", response={201: NewKeyOut})
def create_key(request: HttpRequest, body: KeyIn) -> Status[NewKeyOut]:
    """The key is in this reply, and cannot be read again."""
    require(request, "levers.add_gatewaykey")
    key, secret = issue_key([get_tenant(slug) for slug in body.tenants], body.label)
    return Status(201, NewKeyOut(id=key.pk, key=secret))


@router.delete("/keys/{key_id}", response={204: None})
def revoke_key(request: HttpRequest, key_id: int) -> Status[None]:
    require(request, "levers.change_gatewaykey")
    get_object_or_404(GatewayKey, pk=key_id).revoke()
    return Status(204, None)


@router.get("/prices", response=list[PriceBody])
def list_prices(request: HttpRequest) -> models.QuerySet[Price]:
    require(request, "telemetry.view_price")
    return Price.objects.all()


@router.put("/prices", response=PriceBody)
def save_price(request: HttpRequest, body: PriceBody) -> Price:
    """Applies to later calls, and to past ones that had no price."""
    require(request, "telemetry.change_price")
    price = _save(Price, "model", body.dict())
    transaction.on_commit(price_calls.delay, robust=True)
    return price


@router.delete("/prices/{path:model}", response={204: None})
def delete_price(request: HttpRequest, model: str) -> Status[None]:
    require(request, "telemetry.delete_price")
    get_object_or_404(Price, model=model).delete()
    return Status(204, None)


@router.get("/model-profiles", response=list[ProfileBody])
def list_model_profiles(request: HttpRequest) -> models.QuerySet[ModelProfile]:
    """The profiles that were added to the built-in table."""
    require(request, "levers.view_modelprofile")
    return ModelProfile.objects.all()


@router.put("/model-profiles", response=ProfileBody)
def save_model_profile(request: HttpRequest, body: ProfileBody) -> ModelProfile:
    require(request, "levers.change_modelprofile")
    return _save(ModelProfile, "model", body.dict())


@router.delete("/model-profiles/{path:model}", response={204: None})
def delete_model_profile(request: HttpRequest, model: str) -> Status[None]:
    require(request, "levers.delete_modelprofile")
    get_object_or_404(ModelProfile, model=model).delete()
    return Status(204, None)

"""What is shared by all tenants: providers, MCP servers, prices and model profiles."""

from decimal import Decimal
from typing import Any, TypeVar

from asgiref.sync import async_to_sync
from django.db import models, transaction
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status

from dashboard.access import administrator
from dashboard.api.inputs import Body
from levers.core import profiles
from levers.core.changes import ConflictError
from levers.core.fields import Identifier
from levers.core.mcp_servers import McpServerConfig
from levers.core.providers import ProviderConfig
from levers.models import McpServer, ModelProfile, Provider
from levers.references import reasons_to_keep
from runtime.probe import probe
from telemetry.models import Price
from telemetry.tasks import price_calls

router = Router()
Row = TypeVar("Row", bound=models.Model)


class ProviderKeyIn(Body):
    api_key: str = Field(max_length=4000, pattern=r"^[!-~]*$")


class ProbeOut(Schema):
    works: bool
    detail: str


class PriceBody(Body):
    """US dollars per million tokens."""

    model: Identifier
    uncached: Decimal
    output: Decimal
    cache_read: Decimal | None = None
    cache_write: Decimal | None = None
    cache_write_1h: Decimal | None = None


class ProfileBody(Body):
    model: Identifier
    binds_tools: bool = True
    forcing: profiles.Forcing = "never"
    thinks_by_default: bool = True
    tool_changes: bool = False
    cache_minimum: int = 4096
    cache_minutes: int = 5
    tool_prompt_tokens: int = 0


@transaction.atomic
def _save(request: HttpRequest, model: type[Row], key: str, values: dict[str, Any]) -> Row:
    actor = administrator(request)
    existing = model._default_manager.filter(**{key: values[key]}).first()
    row = existing or model()
    for name, value in values.items():
        setattr(row, name, value)
    row.full_clean()
    row.save()
    actor.changed_shared(row)
    return row


@transaction.atomic
def _delete(request: HttpRequest, kind: type[Row], **key: str) -> Status[None]:
    actor, row = administrator(request), get_object_or_404(kind, **key)
    if isinstance(row, Provider | McpServer) and (reasons := reasons_to_keep(row)):
        raise ConflictError(*reasons)
    actor.changed_shared(row, "deleted")
    row.delete()
    return Status(204, None)


@router.get("/providers", response=list[ProviderConfig])
def list_providers(request: HttpRequest) -> list[ProviderConfig]:
    administrator(request)
    return [provider.config for provider in Provider.objects.all()]


@router.put("/providers", response=ProviderConfig)
def save_provider(request: HttpRequest, body: ProviderConfig) -> ProviderConfig:
    """Adds a provider, or replaces the one of that name."""
    return _save(request, Provider, "name", body.document()).config


@router.put("/providers/{name}/key", response={204: None})
def store_provider_key(request: HttpRequest, name: Identifier, body: ProviderKeyIn) -> Status[None]:
    """It is stored encrypted, and cannot be read again. An empty one forgets it."""
    actor, provider = administrator(request), get_object_or_404(Provider, name=name)
    provider.store_key(body.api_key)
    provider.save()
    actor.changed_shared(provider)
    return Status(204, None)


@router.post("/providers/{name}/test", response=ProbeOut)
def try_provider(request: HttpRequest, name: Identifier) -> ProbeOut:
    administrator(request)
    works, detail = async_to_sync(probe)(get_object_or_404(Provider, name=name).config)
    return ProbeOut(works=works, detail=detail)


@router.delete("/providers/{name}", response={204: None})
def delete_provider(request: HttpRequest, name: Identifier) -> Status[None]:
    return _delete(request, Provider, name=name)


@router.get("/mcp-servers", response=list[McpServerConfig])
def list_mcp_servers(request: HttpRequest) -> list[McpServerConfig]:
    administrator(request)
    return [server.config for server in McpServer.objects.all()]


@router.put("/mcp-servers", response=McpServerConfig)
def save_mcp_server(request: HttpRequest, body: McpServerConfig) -> McpServerConfig:
    """Adds an MCP server, or replaces the one of that name."""
    return _save(
        request, McpServer, "name", {"name": body.name, "document": body.document()}
    ).config


@router.delete("/mcp-servers/{name}", response={204: None})
def delete_mcp_server(request: HttpRequest, name: Identifier) -> Status[None]:
    return _delete(request, McpServer, name=name)


@router.get("/prices", response=list[PriceBody])
def list_prices(request: HttpRequest) -> models.QuerySet[Price]:
    administrator(request)
    return Price.objects.all()


@router.put("/prices", response=PriceBody)
def save_price(request: HttpRequest, body: PriceBody) -> Price:
    """Applies to later calls, and to past ones that had no price."""
    price = _save(request, Price, "model", body.dict())
    transaction.on_commit(price_calls.delay, robust=True)
    return price


@router.delete("/prices/{path:model}", response={204: None})
def delete_price(request: HttpRequest, model: Identifier) -> Status[None]:
    return _delete(request, Price, model=model)


@router.get("/model-profiles", response=list[ProfileBody])
def list_model_profiles(request: HttpRequest) -> models.QuerySet[ModelProfile]:
    """The profiles that were added to the built-in table."""
    administrator(request)
    return ModelProfile.objects.all()


@router.put("/model-profiles", response=ProfileBody)
def save_model_profile(request: HttpRequest, body: ProfileBody) -> ModelProfile:
    return _save(request, ModelProfile, "model", body.dict())


@router.delete("/model-profiles/{path:model}", response={204: None})
def delete_model_profile(request: HttpRequest, model: Identifier) -> Status[None]:
    return _delete(request, ModelProfile, model=model)

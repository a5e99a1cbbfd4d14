"""The providers, MCP servers and base that a composition names, and who may name them."""

from collections.abc import Collection

from django.core.exceptions import PermissionDenied
from django.db import transaction

from levers.actors import Actor
from levers.core import inheritance
from levers.core.changes import Document
from levers.core.composition import Composition
from levers.core.validation import CompositionError, unknown
from levers.models import BUILT_IN_PROVIDERS, McpServer, Provider, Tenant
from levers.tenants import UnknownTenantError, get_tenant, with_live_versions


def providers_named_by(composition: Composition) -> dict[str, str]:
    """Each provider name in a composition, by the field that holds it."""
    named = {f"routes.{prefix}": name for prefix, name in composition.routes.items()}
    if composition.default_provider:
        named["default_provider"] = composition.default_provider
    return named


def wiring_of(document: Document) -> list[object]:
    return [document.get(name) or None for name in ("default_provider", "routes", "mcp_servers")]


def note_grants(tenant: Tenant) -> None:
    """What the live version names for itself, and no more, is now the tenant's to use."""
    own = tenant.live.as_written
    names = [own.get("default_provider"), *(own.get("routes") or {}).values()]
    tenant.providers.set(Provider.objects.filter(name__in=names))
    tenant.mcp_servers.set(McpServer.objects.filter(name__in=own.get("mcp_servers") or ()))


def unused_grants(tenant: Tenant) -> list[str]:
    live = tenant.live.composition
    providers = tenant.providers.exclude(
        name__in=[*providers_named_by(live).values(), *BUILT_IN_PROVIDERS]
    )
    servers = tenant.mcp_servers.exclude(name__in=live.mcp_servers)
    return [*map(str, providers), *map(str, servers)]


@transaction.atomic
def take_back_grants(tenant: Tenant, actor: Actor) -> None:
    if unused := unused_grants(tenant):
        note_grants(tenant)
        actor.did("access removed", tenant, f"It may no longer use {', '.join(unused)}.")


def providers_open_to(actor: Actor, tenant: Tenant | None) -> list[str]:
    """Any other may be another tenant's, with its key."""
    if actor.is_administrator or tenant is None:
        return list(Provider.objects.values_list("name", flat=True))
    used = (name for one in _with_base(tenant) for name in providers_named_by(one).values())
    return sorted({*BUILT_IN_PROVIDERS, *tenant.providers.values_list("name", flat=True), *used})


def servers_open_to(actor: Actor, tenant: Tenant | None) -> list[str]:
    if actor.is_administrator or tenant is None:
        return list(McpServer.objects.values_list("name", flat=True))
    used = (name for one in _with_base(tenant) for name in one.mcp_servers)
    return sorted({*tenant.mcp_servers.values_list("name", flat=True), *used})


def _with_base(tenant: Tenant) -> list[Composition]:
    return [one.live.composition for one in (tenant, tenant.extends) if one]


def check_references(composition: Composition, actor: Actor, tenant: Tenant | None) -> None:
    providers, servers = providers_open_to(actor, tenant), servers_open_to(actor, tenant)
    problems = [
        f"{field}: {unknown('provider', name, providers)}"
        for field, name in providers_named_by(composition).items()
        if name not in providers
    ] + [
        f"mcp_servers: {unknown('MCP server', name, servers)}"
        for name in composition.mcp_servers
        if name not in servers
    ]
    if problems and not actor.is_administrator:
        problems.append("Only an administrator can give a tenant a new provider or MCP server.")
    if problems:
        raise CompositionError(*problems)


def base_named(slug: object, actor: Actor, tenant: Tenant | None) -> Tenant:
    """Following a tenant shows all its settings, so only an administrator may begin to."""
    if not actor.is_administrator and not (tenant and tenant.live.composition.extends == slug):
        raise PermissionDenied("extends: only an administrator can have a tenant follow another.")
    try:
        return get_tenant(str(Composition.parse({"slug": "any", "extends": slug}).extends))
    except UnknownTenantError as error:
        raise CompositionError(f"extends: {error}") from None


def read_composition(written: Document, actor: Actor, tenant: Tenant | None) -> Composition:
    """A composition as a file or the API gives it, made whole with what it inherits."""
    if slug := written.get("extends"):
        base, known = (
            base_named(slug, actor, tenant).live.document,
            tenant and tenant.live.overrides,
        )
        if problems := list(inheritance.misspelt(base, written, known or {})):
            raise CompositionError(*problems)
        written = inheritance.resolve(base, written)
    return Composition.parse(written)


def reasons_to_keep(row: Provider | McpServer) -> list[str]:
    """Why a provider or an MCP server cannot be deleted, if it cannot."""
    if isinstance(row, Provider) and row.name in BUILT_IN_PROVIDERS:
        return [f"{row} is built in"]

    def names_in(composition: Composition) -> Collection[str]:
        is_server = isinstance(row, McpServer)
        return composition.mcp_servers if is_server else providers_named_by(composition).values()

    users = (t for t in with_live_versions() if row.name in names_in(t.live.composition))
    return [f"tenant {tenant.slug} sends calls to it" for tenant in users]

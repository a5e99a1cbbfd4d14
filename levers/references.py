"""The providers, MCP servers and base that a composition names, and who may name them."""

from collections.abc import Collection

from django.core.exceptions import PermissionDenied

from levers.actors import Actor
from levers.core import inheritance
from levers.core.changes import Document
from levers.core.composition import Composition
from levers.core.validation import CompositionError, unknown
from levers.models import BUILT_IN_PROVIDERS, McpServer, Provider, Tenant, Version
from levers.tenants import UnknownTenantError, get_tenant, with_live_versions


def providers_named_by(composition: Composition) -> dict[str, str]:
    """Each provider name in a composition, by the field that holds it."""
    named = {f"routes.{prefix}": name for prefix, name in composition.routes.items()}
    if composition.default_provider:
        named["default_provider"] = composition.default_provider
    return named


def wiring_of(document: Document) -> list[object]:
    return [document.get(name) for name in ("default_provider", "routes", "mcp_servers")]


def note_grants(tenant: Tenant, previous: Version | None) -> None:
    """What an administrator's version names is given to the tenant, and what it drops is taken."""
    now, before = tenant.live.composition, (previous or tenant.live).composition
    tenant.providers.remove(*Provider.objects.filter(name__in=providers_named_by(before).values()))
    tenant.providers.add(*Provider.objects.filter(name__in=providers_named_by(now).values()))
    tenant.mcp_servers.remove(*McpServer.objects.filter(name__in=before.mcp_servers))
    tenant.mcp_servers.add(*McpServer.objects.filter(name__in=now.mcp_servers))


def providers_open_to(actor: Actor, tenant: Tenant | None) -> list[str]:
    """Any other may be another tenant's, with its key."""
    if actor.is_administrator or tenant is None:
        return list(Provider.objects.values_list("name", flat=True))
    inherited = providers_named_by(tenant.extends.live.composition) if tenant.extends else {}
    given = tenant.providers.values_list("name", flat=True)
    return sorted({*BUILT_IN_PROVIDERS, *given, *inherited.values()})


def servers_open_to(actor: Actor, tenant: Tenant | None) -> list[str]:
    if actor.is_administrator or tenant is None:
        return list(McpServer.objects.values_list("name", flat=True))
    inherited = tenant.extends.live.composition.mcp_servers if tenant.extends else []
    return sorted({*tenant.mcp_servers.values_list("name", flat=True), *inherited})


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

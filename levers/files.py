"""Applies and exports composition files."""

from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from levers.core.changes import ConflictError, describe_changes
from levers.core.composition_file import CompositionFile, TenantEntry, dump_file
from levers.core.mcp_servers import McpServerConfig
from levers.core.providers import ProviderConfig
from levers.core.validation import CompositionError, Schema
from levers.models import McpServer, Provider, Tenant, Version
from levers.publishing import create_tenant, providers_named_by, publish, rollback_undone_by
from levers.tenants import lock_tenants


@dataclass
class Applied:
    shared_changes: dict[str, list[str]] = field(default_factory=dict)
    published: list[Version] = field(default_factory=list)
    unchanged: list[Version] = field(default_factory=list)


@transaction.atomic
def apply_file(file: CompositionFile, author: str) -> Applied:
    """Apply all of the file, or none of it."""
    applied = Applied()
    for config in file.providers:
        if changes := _save(Provider, config, config.document()):
            applied.shared_changes[f"provider {config.name}"] = changes
    for server in file.mcp_servers:
        if changes := _save(McpServer, server, {"document": server.document()}):
            applied.shared_changes[f"MCP server {server.name}"] = changes
    for entry in file.tenants:
        try:
            _apply_entry(entry, author, applied)
        except CompositionError as error:
            problems = (f"tenant {entry.slug}: {problem}" for problem in error.problems)
            raise type(error)(*problems) from None
    return applied


def _save(
    model: type[Provider | McpServer], config: ProviderConfig | McpServerConfig, row: dict[str, Any]
) -> list[str]:
    def shown(config: Schema) -> dict[str, Any]:
        return config.model_dump(mode="json", exclude_defaults=True)

    existing = model.objects.filter(name=config.name).first()
    changes = list(describe_changes(shown(existing.config) if existing else {}, shown(config)))
    if changes:
        model.objects.update_or_create(row, name=config.name)
    return changes


def _apply_entry(entry: TenantEntry, author: str, applied: Applied) -> None:
    composition = entry.composition
    ids = Tenant.objects.filter(slug=entry.slug).values_list("pk", flat=True)
    tenant = next(iter(lock_tenants(ids).values()), None)
    if tenant is None:
        applied.published.append(create_tenant(composition, author).live)
    elif composition == tenant.live.composition:
        applied.unchanged.append(tenant.live)
    elif entry.version not in (None, tenant.live.number):
        raise ConflictError(
            f"version: the file was exported from version {entry.version}, but version "
            f"{tenant.live.number} by {tenant.live.author} is live. Export again, or delete the "
            "`version` line to replace it."
        )
    elif entry.version is None and (warning := rollback_undone_by(tenant, composition)):
        raise ConflictError(
            f"tool_routing_mode: {warning} Set it to observe, or add `version: "
            f"{tenant.live.number}` if you mean this."
        )
    else:
        applied.published.append(publish(tenant, composition, author, base=None))


def export_tenant(tenant: Tenant) -> str:
    composition = tenant.live.composition
    providers = Provider.objects.filter(name__in=providers_named_by(composition).values())
    servers = McpServer.objects.filter(name__in=composition.mcp_servers)
    configs = [row.config for row in providers], [row.config for row in servers]
    return dump_file(composition, tenant.live.number, *configs)

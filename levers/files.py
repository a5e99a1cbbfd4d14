"""Applies and exports composition files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any

from django.db import transaction

from levers.actors import Actor
from levers.core.changes import ConflictError, describe_changes
from levers.core.composition_file import CompositionFile, TenantEntry, dump_file
from levers.core.inheritance import without_orphans
from levers.core.mcp_servers import McpServerConfig
from levers.core.providers import ProviderConfig
from levers.core.validation import CompositionError, Schema
from levers.models import McpServer, Provider, Tenant, Version
from levers.publishing import create_tenant, publish, rollback_undone_by
from levers.references import providers_named_by, read_composition
from levers.tenants import lock_family


@dataclass
class Applied:
    shared_changes: dict[str, list[str]] = field(default_factory=dict)
    published: list[Version] = field(default_factory=list)
    unchanged: list[Version] = field(default_factory=list)


@transaction.atomic
def apply_file(file: CompositionFile, actor: Actor) -> Applied:
    """Apply all of the file, or none of it."""
    applied, listed = Applied(), {entry.slug for entry in file.tenants}
    for config in file.providers:
        if changes := _save(Provider, config, config.document(), actor):
            applied.shared_changes[f"provider {config.name}"] = changes
    for server in file.mcp_servers:
        if changes := _save(McpServer, server, {"document": server.document()}, actor):
            applied.shared_changes[f"MCP server {server.name}"] = changes
    for entry in _bases_first(file.tenants):
        try:
            _apply_entry(entry, actor, applied, listed)
        except CompositionError as error:
            problems = (f"tenant {entry.slug}: {problem}" for problem in error.problems)
            raise type(error)(*problems) from None
    return applied


def _save(
    model: type[Provider | McpServer],
    config: ProviderConfig | McpServerConfig,
    row: dict[str, Any],
    actor: Actor,
) -> list[str]:
    def shown(config: Schema) -> dict[str, Any]:
        return config.model_dump(mode="json", exclude_defaults=True)

    existing = model.objects.filter(name=config.name).first()
    changes = list(describe_changes(shown(existing.config) if existing else {}, shown(config)))
    if changes:
        saved, _ = model.objects.update_or_create(row, name=config.name)
        actor.changed_shared(saved)
    return changes


def _bases_first(entries: Sequence[TenantEntry]) -> list[TenantEntry]:
    if not any(entry.extends for entry in entries):
        return list(entries)
    by_slug = {entry.slug: entry for entry in entries}
    stored = dict(Tenant.objects.values_list("slug", "extends__slug"))
    bases = stored | {entry.slug: entry.extends for entry in entries}
    graph = {slug: [base] if base else [] for slug, base in bases.items()}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        circle = " → ".join(reversed(error.args[1]))
        raise CompositionError(f"extends: these follow one another in a circle: {circle}") from None
    return [by_slug[slug] for slug in order if slug in by_slug]


def _apply_entry(entry: TenantEntry, actor: Actor, applied: Applied, listed: set[str]) -> None:
    found = Tenant.objects.filter(slug=entry.slug).first()
    tenant = lock_family(found, entry.extends) if found else None
    composition = read_composition(entry.settings, actor, tenant)
    if tenant is None:
        applied.published.append(create_tenant(composition, actor, entry.settings).live)
        return
    live = tenant.live
    if composition != live.composition:
        _check_not_overtaken(entry, tenant)
        if entry.version is None and (warning := rollback_undone_by(tenant, composition)):
            raise ConflictError(
                f"tool_routing_mode: {warning} Set it to observe, or add `version: "
                f"{live.number}` if you mean this."
            )
    # A follower that the file lists gets its own entry's word, not an interim version.
    version = publish(
        tenant, composition, actor, None, stated=entry.settings, skipped_followers=listed
    )
    (applied.unchanged if version == live else applied.published).append(version)


def _check_not_overtaken(entry: TenantEntry, tenant: Tenant) -> None:
    """A version that was only inherited overtakes nothing that the entry says."""
    if entry.version is None:
        return
    exported, live = tenant.versions.filter(number=entry.version).first(), tenant.live
    if exported != live and not (
        live.overrides and exported and exported.overrides == live.overrides
    ):
        raise ConflictError(
            f"version: the file was exported from version {entry.version}, but version "
            f"{live.number} by {live.author} is live. Export again, or delete the "
            "`version` line to replace it."
        )


def export_tenant(tenant: Tenant) -> str:
    """For an administrator: it holds the definitions of providers and MCP servers."""
    live = tenant.live
    providers = Provider.objects.filter(name__in=providers_named_by(live.composition).values())
    servers = McpServer.objects.filter(name__in=live.composition.mcp_servers)
    configs = [row.config for row in providers], [row.config for row in servers]
    own = without_orphans(tenant.extends.live.document, live.as_written) if tenant.extends else None
    return dump_file(live.composition, live.number, *configs, own)

"""The only way in which a tenant's composition changes."""

from collections.abc import Collection

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from levers.core.changes import ConflictError, describe_changes, merge
from levers.core.composition import Composition
from levers.core.validation import CompositionError, unknown
from levers.models import (
    BUILT_IN_PROVIDERS,
    AuditEntry,
    Draft,
    McpServer,
    Provider,
    Rollout,
    Tenant,
    Version,
)
from levers.tenants import lock_tenants, with_live_versions


@transaction.atomic
def create_tenant(composition: Composition, author: str) -> Tenant:
    tenant, created = Tenant.objects.get_or_create(slug=composition.slug)
    if not created:
        raise ConflictError(f"slug: a tenant {composition.slug!r} already exists")
    _add_version(tenant, composition, author)
    return tenant


@transaction.atomic
def publish(
    tenant: Tenant, edited: Composition, author: str, base: Version | None, reason: str = ""
) -> Version:
    """Publish an edit of `base`, keeping what others have published since.

    With no `base`, it replaces whatever is live. An edit that changes nothing adds no version.
    """
    _check_slug(tenant, edited)
    current = lock_tenants([tenant.pk])[tenant.pk]
    if base is not None:
        edited, clashes = rebase(edited, base, current.live)
        if clashes:
            raise ConflictError(*clashes)
    if edited != current.live.composition:
        _add_version(current, edited, author, reason)
    tenant.name, tenant.live_version = current.name, current.live
    return current.live


def rebase(edited: Composition, base: Version, live: Version) -> tuple[Composition, list[str]]:
    """An edit of `base` as an edit of `live`, and the settings that both have changed."""
    return combine(base.composition, edited, live.composition)


def combine(
    base: Composition, mine: Composition, theirs: Composition
) -> tuple[Composition, list[str]]:
    merged, clashes = merge(base.document(), mine.document(), theirs.document())
    return Composition.parse(merged), clashes


@transaction.atomic
def switch(tenant: Tenant, author: str, reason: str = "", **modes: str) -> Version:
    """Setting tool routing by hand, to Enforce too, ends a guarded rollout."""
    live = lock_tenants([tenant.pk])[tenant.pk].live
    if mode := modes.get("tool_routing_mode"):
        end_rollout(
            tenant, author, f"Tool routing was set to {mode} for every conversation.", reason
        )
    return publish(tenant, live.composition.changed(**modes), author, live, reason)


def end_rollout(
    tenant: Tenant, actor: str, outcome: str, reason: str = "", *, is_rollback: bool = False
) -> None:
    for rollout in Rollout.running(tenant=tenant):
        rollout.ended_at, rollout.outcome = timezone.now(), outcome
        rollout.rollback_stands = is_rollback
        rollout.save()
        action = "rollout rolled back" if is_rollback else "rollout ended"
        AuditEntry.add(tenant, actor, action, outcome, reason, alert=is_rollback)


def rollback_undone_by(tenant: Tenant, edited: Composition) -> str:
    """A rollout's version says plain Enforce, so publishing it again would cover everyone."""
    standing = tenant.rollouts.filter(rollback_stands=True)
    if edited.tool_routing_mode != "enforce" or not (rollout := standing.first()):
        return ""
    return f"This enforces every conversation, after a rollout was rolled back: {rollout.outcome}"


def save_draft(tenant: Tenant, owner: User, edited: Composition, base: Version) -> Draft:
    _check_slug(tenant, edited)
    check_references(edited)
    values = {"base": base, "document": edited.document()}
    return Draft.objects.update_or_create(values, tenant=tenant, owner=owner)[0]


@transaction.atomic
def publish_draft(draft: Draft, reason: str = "") -> Version:
    version = publish(draft.tenant, draft.composition, draft.owner.username, draft.base, reason)
    draft.delete()
    return version


def providers_named_by(composition: Composition) -> dict[str, str]:
    """Each provider name in a composition, by the field that holds it."""
    named = {f"routes.{prefix}": name for prefix, name in composition.routes.items()}
    if composition.default_provider:
        named["default_provider"] = composition.default_provider
    return named


def reasons_to_keep(row: Provider | McpServer) -> list[str]:
    """Why a provider or an MCP server cannot be deleted, if it cannot."""
    if isinstance(row, Provider) and row.name in BUILT_IN_PROVIDERS:
        return [f"{row} is built in"]

    def names_in(composition: Composition) -> Collection[str]:
        is_server = isinstance(row, McpServer)
        return composition.mcp_servers if is_server else providers_named_by(composition).values()

    users = (t for t in with_live_versions() if row.name in names_in(t.live.composition))
    return [f"tenant {tenant.slug} sends calls to it" for tenant in users]


def check_references(composition: Composition) -> None:
    providers = list(Provider.objects.values_list("name", flat=True))
    servers = list(McpServer.objects.values_list("name", flat=True))
    problems = [
        f"{field}: {unknown('provider', name, providers)}"
        for field, name in providers_named_by(composition).items()
        if name not in providers
    ] + [
        f"mcp_servers: {unknown('MCP server', name, servers)}"
        for name in composition.mcp_servers
        if name not in servers
    ]
    if problems:
        raise CompositionError(*problems)


def _check_slug(tenant: Tenant, edited: Composition) -> None:
    if edited.slug != tenant.slug:
        raise CompositionError(f"slug: must stay {tenant.slug!r}")


def _add_version(tenant: Tenant, composition: Composition, author: str, reason: str = "") -> None:
    check_references(composition)
    previous = tenant.live_version
    before = previous.composition if previous else Composition(slug=tenant.slug)
    tenant.live_version = Version.objects.create(
        tenant=tenant,
        number=previous.number + 1 if previous else 1,
        document=composition.document(),
        changes=list(describe_changes(before.document(), composition.document())),
        author=author,
    )
    tenant.name = composition.name or composition.slug
    tenant.save()
    changes = "; ".join(tenant.live.changes)[:2000]
    AuditEntry.add(tenant, author, "published", f"Version {tenant.live.number}. {changes}", reason)
    if composition.tool_routing_mode != "enforce":
        end_rollout(tenant, author, f"Version {tenant.live.number} does not enforce tool routing.")
    else:
        tenant.rollouts.filter(rollback_stands=True).update(rollback_stands=False)

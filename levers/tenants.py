"""Finds, locks and deletes tenants."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery

from levers.actors import Actor
from levers.core.changes import ConflictError
from levers.core.validation import unknown
from levers.models import GatewayKey, Rollout, Tenant


class UnknownTenantError(LookupError):
    pass


def with_live_versions() -> QuerySet[Tenant]:
    return Tenant.objects.select_related("live_version")


def steering(**filters: object) -> dict[int, tuple[float, dict[str, list[str]]]]:
    """By live version: its enforced share, and what `auto` goes by.

    One query, or a rollback between two could show Enforce with no rollout to limit it.
    """
    share = Subquery(Rollout.running(tenant=OuterRef("pk")).values("share"))
    rows = Tenant.objects.filter(**filters).values_list("live_version", share, "cheapest")
    return {version: (share or 1.0, cheapest) for version, share, cheapest in rows if version}


def get_tenant(slug: str, actor: Actor | None = None) -> Tenant:
    """To an actor, a tenant that they are no member of is like one that does not exist."""
    visible = actor.tenants() if actor else Tenant.objects.all()
    # A database may fail on being asked for a NUL or half a surrogate pair.
    named = visible.filter(slug=slug) if slug.isprintable() else visible.none()
    tenant = named.select_related("live_version").first()
    if tenant is None:
        slugs = list(visible.values_list("slug", flat=True))
        raise UnknownTenantError(unknown("tenant", slug, slugs))
    return tenant


def lock_tenants(ids: Iterable[int]) -> dict[int, Tenant]:
    """Hold the tenants until the transaction ends, and return them as they now are."""
    # Locked first and joined after: PostgreSQL does not redo a join for a row it waited for.
    locked = Tenant.objects.filter(pk__in=set(ids)).order_by("pk").select_for_update(no_key=True)
    return with_live_versions().in_bulk(list(locked.values_list("pk", flat=True)))


def lock_tenant(tenant: Tenant, *other_ids: int) -> Tenant:
    locked = lock_tenants([tenant.pk, *other_ids])
    if tenant.pk not in locked:
        raise UnknownTenantError(unknown("tenant", tenant.slug, ()))
    return locked[tenant.pk]


def lock_family(tenant: Tenant, *more: str | None) -> Tenant:
    """Hold it with its base and its followers, and `more` by their slugs, and return it.

    All at once, because a publisher that took them one by one could deadlock with another.
    """
    named = Tenant.objects.filter(Q(slug__in=more) | Q(followers=tenant))
    return lock_tenant(tenant, *named.values_list("pk", flat=True), *descendant_ids(tenant))


def descendant_ids(tenant: Tenant) -> list[int]:
    """Of the tenants that follow it, directly or through another."""
    found: list[int] = []
    latest = [tenant.pk]
    while latest := list(Tenant.objects.filter(extends__in=latest).values_list("pk", flat=True)):
        found += latest
    return found


def check_unfollowed(tenant: Tenant) -> None:
    if tenant.followers.exists():
        raise ConflictError("Other tenants follow this one. Have them stop, under Settings, first.")


def drop_keys(tenant: Tenant) -> None:
    """A key that serves others too goes on serving them."""
    ids = list(tenant.keys.values_list("pk", flat=True))
    tenant.keys.clear()
    GatewayKey.objects.filter(pk__in=ids, tenants=None).delete()


@transaction.atomic
def delete_tenant(tenant: Tenant, actor: Actor) -> None:
    """The last step, in one transaction. `runtime.erasure` first takes its rows away in batches."""
    lock_tenants([tenant.pk])
    check_unfollowed(tenant)
    drop_keys(tenant)
    detail = f"The tenant {tenant.slug}, with its versions, tools, turns, calls and memories."
    actor.did("data erased", tenant, detail)
    tenant.delete()

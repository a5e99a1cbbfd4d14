"""Finds and locks tenants, and gives them keys."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery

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


def get_tenant(slug: str) -> Tenant:
    tenant = with_live_versions().filter(slug=slug).first()
    if tenant is None:
        slugs = list(Tenant.objects.values_list("slug", flat=True))
        raise UnknownTenantError(unknown("tenant", slug, slugs))
    return tenant


def lock_tenants(ids: Iterable[int]) -> dict[int, Tenant]:
    """Hold the tenants until the transaction ends, and return them as they now are."""
    # Locked first and joined after: PostgreSQL does not redo a join for a row it waited for.
    locked = Tenant.objects.filter(pk__in=set(ids)).order_by("pk").select_for_update(no_key=True)
    return with_live_versions().in_bulk(list(locked.values_list("pk", flat=True)))


@transaction.atomic
def issue_key(tenants: Iterable[Tenant], label: str = "") -> tuple[GatewayKey, str]:
    key = GatewayKey(label=label)
    secret = key.issue()
    key.tenants.set(tenants)
    return key, secret

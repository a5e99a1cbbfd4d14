"""Makes and revokes gateway keys."""

from collections.abc import Sequence

from django.db import transaction

from levers.actors import Actor, Right
from levers.core.validation import CompositionError
from levers.models import GatewayKey, Tenant


@transaction.atomic
def issue_key(
    tenants: Sequence[Tenant],
    actor: Actor,
    label: str = "",
    requests_per_minute: int = GatewayKey.USUAL_RATE,
) -> tuple[GatewayKey, str]:
    if not 1 <= requests_per_minute <= GatewayKey.HIGHEST_RATE:
        raise CompositionError(f"A key's rate must be 1 to {GatewayKey.HIGHEST_RATE:,} a minute.")
    key = GatewayKey(label=label, requests_per_minute=requests_per_minute)
    secret = key.issue()
    key.tenants.set(tenants)
    for tenant in key.tenants.all():
        actor.did("key made", tenant, f"Gateway key {key}")
    return key, secret


@transaction.atomic
def revoke_key(key: GatewayKey, actor: Actor) -> None:
    """An owner of only some of its tenants takes it off those, and it goes on serving the rest."""
    if key.revoked_at:
        return
    served = list(key.tenants.all())
    owned = [tenant for tenant in served if actor.may(Right.OWN, tenant)]
    if owned == served:
        key.revoke()
    else:
        key.tenants.remove(*owned)
    for tenant in owned:
        actor.did("key revoked", tenant, f"Gateway key {key}")


def as_seen_by(key: GatewayKey, actor: Actor) -> tuple[str, list[Tenant]]:
    """Its label and tenants. The label of a shared key may well name the others."""
    served = list(key.tenants.all())
    visible = [tenant for tenant in served if actor.may(Right.VIEW, tenant)]
    return key.label if visible == served else "", visible

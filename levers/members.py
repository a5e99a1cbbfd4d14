"""Gives people a role in a tenant, and takes it away."""

from django.contrib.auth.models import User
from django.db import transaction

from levers.actors import Actor
from levers.models import Membership, Role, Tenant


@transaction.atomic
def grant(tenant: Tenant, user: User, role: Role, actor: Actor, *, reads_text: bool) -> Membership:
    values = {"role": role, "reads_text": reads_text}
    if member := tenant.members.filter(user=user, **values).first():
        return member
    member, _ = tenant.members.update_or_create(defaults=values, user=user)
    actor.did("access granted", tenant, f"{member}.")
    return member


@transaction.atomic
def remove_member(member: Membership, actor: Actor) -> None:
    member.delete()
    actor.did("access removed", member.tenant, f"{member.user} is no longer a member.")

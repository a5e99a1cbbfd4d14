"""Who is acting, what they may do, and the record of what they did."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.utils.text import capfirst

from levers.models import AuditEntry, Role, Tenant, Via


class Right(StrEnum):
    VIEW = "view"
    EDIT = "edit"
    OWN = "own"
    READ_TEXT = "read_text"


_BY_ROLE: dict[str, set[Right]] = {
    Role.VIEWER: {Right.VIEW},
    Role.EDITOR: {Right.VIEW, Right.EDIT},
    Role.OWNER: {Right.VIEW, Right.EDIT, Right.OWN},
}
_NEEDS = {
    Right.VIEW: "membership",
    Right.EDIT: "the editor or owner role",
    Right.OWN: "the owner role",
    Right.READ_TEXT: "the right to read conversation text",
}


@dataclass(frozen=True)
class Actor:
    name: str
    via: Via = Via.AUTOMATION
    # By tenant. Administrators, commands and the product's own jobs have every right.
    rights: Mapping[int, set[Right]] | None = None

    @classmethod
    def of(cls, user: User, via: Via) -> "Actor":
        if user.is_superuser:
            return cls(user.username, via)
        rows = user.memberships.order_by().values_list("tenant", "role", "reads_text")
        rights = {
            tenant: _BY_ROLE[role] | ({Right.READ_TEXT} if reads_text else set())
            for tenant, role, reads_text in rows
        }
        return cls(user.username, via, rights)

    @property
    def is_administrator(self) -> bool:
        return self.rights is None

    def rights_in(self, tenant_id: int) -> set[Right]:
        return set(Right) if self.rights is None else self.rights.get(tenant_id, set())

    def may(self, right: Right, tenant: Tenant) -> bool:
        return right in self.rights_in(tenant.pk)

    def tenant_ids(self, right: Right = Right.VIEW) -> list[int] | None:
        """None means all of them."""
        if self.rights is None:
            return None
        return [tenant for tenant, rights in self.rights.items() if right in rights]

    def tenants(self, right: Right = Right.VIEW) -> QuerySet[Tenant]:
        ids = self.tenant_ids(right)
        return Tenant.objects.all() if ids is None else Tenant.objects.filter(pk__in=ids)

    def audit_log(self, tenant: Tenant | None = None) -> QuerySet[AuditEntry]:
        """Of one tenant, or else all that they may read of it."""
        ids, entries = [tenant.pk] if tenant else self.tenant_ids(), AuditEntry.objects.all()
        return entries if ids is None else entries.filter(tenant__in=ids)

    def require(self, tenant: Tenant, *rights: Right) -> None:
        for right in rights:
            if not self.may(right, tenant):
                raise PermissionDenied(f"This needs {_NEEDS[right]} in {tenant.slug}.")

    def require_administrator(self) -> None:
        if not self.is_administrator:
            raise PermissionDenied("Only an administrator may do this.")

    def did(
        self,
        action: str,
        tenant: Tenant | None,
        detail: str,
        reason: str = "",
        *,
        alert: bool = False,
    ) -> None:
        """Add to the audit log. With no tenant, only administrators can read the entry."""
        AuditEntry.objects.create(
            tenant=tenant,
            slug=tenant.slug if tenant else "",
            actor=self.name,
            via=self.via,
            action=action,
            detail=detail,
            reason=reason,
            alert_is_due=alert,
        )

    def changed_shared(self, row: Model, verb: str = "saved") -> None:
        """Only its name is logged, as its values may be secret."""
        self.did("installation changed", None, f"{capfirst(row._meta.verbose_name)} {row} {verb}.")

"""Who may call a tenant's gateway, and who may see and change it."""

from django.conf import settings
from django.db import models

from levers.models.tenants import Tenant
from levers.tokens import HashedToken


class GatewayKey(HashedToken):
    PREFIX = "slg_"
    USUAL_RATE, HIGHEST_RATE = 60_000, 10_000_000

    requests_per_minute = models.PositiveIntegerField(default=USUAL_RATE)
    tenants = models.ManyToManyField(Tenant, related_name="keys")


class Role(models.TextChoices):
    VIEWER = "viewer"
    EDITOR = "editor"
    OWNER = "owner"


class Membership(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="members", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)
    reads_text = models.BooleanField(default=False)

    class Meta:
        ordering = ["user__username"]
        constraints = [models.UniqueConstraint(fields=["tenant", "user"], name="member_once")]

    def __str__(self) -> str:
        text = "may" if self.reads_text else "may not"
        return f"{self.user} is {self.role} of {self.tenant.slug}, and {text} read its text"

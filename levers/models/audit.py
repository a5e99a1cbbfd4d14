from typing import Any, NoReturn

from django.db import models
from django.utils import timezone

from levers.models.tenants import Tenant

_APPEND_ONLY = "The audit log is append-only."


class Via(models.TextChoices):
    PAGE = "page"
    API = "api", "API"
    COMMAND = "command"
    AUTOMATION = "automation"


class _AppendOnly(models.QuerySet["AuditEntry"]):
    def update(self, **values: Any) -> int:
        if values.keys() - {"alert_is_due"}:
            raise ValueError(_APPEND_ONLY)
        return super().update(**values)

    def delete(self) -> NoReturn:
        raise ValueError(_APPEND_ONLY)


class AuditEntry(models.Model):
    """Who did what, by which way, and why. It outlives its tenant."""

    tenant = models.ForeignKey(Tenant, models.SET_NULL, null=True, related_name="audit")
    slug = models.SlugField(blank=True, db_index=False)  # Empty for what all tenants share.
    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=200)
    via = models.CharField(max_length=10, choices=Via)
    action = models.CharField(max_length=30)
    detail = models.TextField()
    reason = models.TextField(blank=True)
    alert_is_due = models.BooleanField(default=False)

    objects = _AppendOnly.as_manager()

    class Meta:
        verbose_name_plural = "audit entries"
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["id"], name="alert_due", condition=models.Q(alert_is_due=True))
        ]

    def __str__(self) -> str:
        return f"{self.slug}: {self.action}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise ValueError(_APPEND_ONLY)
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError(_APPEND_ONLY)

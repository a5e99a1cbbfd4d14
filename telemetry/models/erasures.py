"""Requests to erase data, and what is remembered of them."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from levers.models import Tenant, Via


class Erasure(models.Model):
    """What is left to do is in the data, so anyone can carry on with an unfinished one."""

    class Kind(models.TextChoices):
        CONVERSATION = "conversation", "One conversation"
        END_USER = "end_user", "One end user"
        ALL = "all", "All data"
        TENANT = "tenant", "The tenant itself"

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="erasures")
    kind = models.CharField(max_length=12, choices=Kind)
    subject = models.TextField(blank=True)  # The raw id, only until it has finished.
    reference = models.CharField(max_length=12, blank=True)  # Stands for the id from then on.
    actor = models.CharField(max_length=200)
    via = models.CharField(max_length=10, choices=Via)
    at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    erased = models.JSONField(default=dict)  # How many of each thing so far.
    versions_with_maps = models.JSONField(default=list)  # Published, so they keep them.

    class Meta:
        indexes = [models.Index(fields=["id"], name="erasure_due", condition=Q(finished_at=None))]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.reference}".strip()


class Tombstone(models.Model):
    """Keeps out the events of an erased conversation, end user or tenant that arrive late."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="tombstones", db_index=False)
    digest = models.CharField(max_length=32)  # A keyed hash. Empty stands for all of the tenant.
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "digest"], name="tombstone_once")]
        indexes = [models.Index(fields=["tenant", "at"], name="tombstone_by_time")]

    def __str__(self) -> str:
        return self.digest

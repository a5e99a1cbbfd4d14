"""What the worker works out, and how far it has got."""

from django.db import models
from django.utils import timezone

from levers.models import Tenant


class StoredForecast(models.Model):
    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="+")
    settings = models.CharField(max_length=32)  # A digest of those that it was made with.
    activity = models.BigIntegerField()  # Calls and turns so far, to tell when there are more.
    made_at = models.DateTimeField()
    result = models.JSONField()

    def __str__(self) -> str:
        return self.settings


class Preview(models.Model):
    """A replay of a composition that is not live, against the one that is."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="previews")
    settings = models.CharField(max_length=32)
    document = models.JSONField()
    total = models.PositiveIntegerField()
    done = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    touched_at = models.DateTimeField(null=True)  # By the job that has it.
    result = models.JSONField(null=True)

    def __str__(self) -> str:
        return f"{self.done} of {self.total}"


class Standing(models.Model):
    """A tenant's last verdict on routing, so that all tenants can be sorted by theirs."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="standing")
    settings = models.CharField(max_length=32)  # A digest of those that it is for.
    turns = models.BigIntegerField()
    verdict = models.CharField(max_length=20)
    monthly_saving = models.FloatField(null=True)
    checked_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.verdict


class Upload(models.Model):
    """A file of past conversations. The file itself is kept only until it has been imported."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="uploads")
    name = models.CharField(max_length=200)
    stored_as = models.CharField(max_length=32)
    tools = models.TextField()  # JSON as text, because PostgreSQL's own type refuses NUL.
    total = models.PositiveIntegerField(default=0)
    done = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    touched_at = models.DateTimeField(null=True)  # By the job that has it.
    result = models.JSONField(null=True)

    def __str__(self) -> str:
        return self.name

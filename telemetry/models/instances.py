"""What it takes for several instances to share a database."""

from django.db import models

from levers.models import Tenant


class Heartbeat(models.Model):
    """The last word from an instance, or from the background jobs."""

    name = models.CharField(primary_key=True, max_length=32)
    at = models.DateTimeField()
    host = models.CharField(max_length=255, blank=True)
    key_fingerprint = models.CharField(max_length=16, blank=True)
    uses_redis = models.BooleanField(default=False)
    status = models.JSONField(default=dict)
    lost_at = models.DateTimeField(null=True)  # When it last failed to record something.

    def __str__(self) -> str:
        return self.name


class Receipt(models.Model):
    """The last row of an instance's outbox that was stored. It commits with that row's events."""

    instance = models.CharField(primary_key=True, max_length=32)
    row = models.CharField(max_length=32)  # A digest, as a restored outbox may use an id again.

    def __str__(self) -> str:
        return self.instance


class EarlyCalls(models.Model):
    """Tools called in a turn whose start is still in another instance's outbox."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    turn = models.CharField(max_length=32, db_index=True)
    at = models.DateTimeField(db_index=True)
    called = models.JSONField()

    def __str__(self) -> str:
        return self.turn

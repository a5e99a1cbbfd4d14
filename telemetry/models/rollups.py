"""Sums by hour and by UTC day, which is all that charts read."""

from django.db import models

from levers.models import Tenant
from telemetry.models.records import Metered


class Grain(models.TextChoices):
    HOUR = "hour"
    DAY = "day"


class Sums(models.Model):
    start = models.DateTimeField()

    class Meta:
        abstract = True


class Rollup(Sums):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    grain = models.CharField(max_length=4, choices=Grain)

    class Meta:
        abstract = True


USAGE_DIMENSIONS = ("provider", "simulated", "model", "role", "procedure", "obstacle")


class UsageDimensions(models.Model):
    provider = models.CharField(max_length=50)
    simulated = models.BooleanField()
    model = models.CharField(max_length=200)
    role = models.CharField(max_length=20, blank=True)
    procedure = models.CharField(max_length=200, blank=True)
    obstacle = models.CharField(max_length=20, blank=True)

    class Meta:
        abstract = True


class UsageSums(UsageDimensions, Metered):
    calls = models.BigIntegerField()
    failed_calls = models.BigIntegerField()
    estimated_calls = models.BigIntegerField()
    unpriced_calls = models.BigIntegerField()
    narrowed_calls = models.BigIntegerField()
    saved_cost = models.BigIntegerField()  # No sum of calls: the forecast estimates it.

    class Meta:
        abstract = True


class UsageRollup(Rollup, UsageSums):
    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "grain", "start", *USAGE_DIMENSIONS], name="usage_bucket"
            )
        ]
        indexes = [models.Index(fields=["grain", "start"], name="usage_by_time")]

    def __str__(self) -> str:
        return f"{self.model} at {self.start}"


class UsageTotal(Sums, UsageSums):
    """An hour of all tenants. Days outside UTC are summed from hours, which are many."""

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["start", *USAGE_DIMENSIONS], name="usage_hour")
        ]

    def __str__(self) -> str:
        return f"{self.model} at {self.start}"


class UnpricedRollup(Rollup, UsageDimensions):
    """An hour's tokens of calls that expired or were erased while their model had no price."""

    calls = models.BigIntegerField()
    uncached = models.BigIntegerField()
    cache_read = models.BigIntegerField()
    cache_write = models.BigIntegerField()
    cache_write_1h = models.BigIntegerField()
    output = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "grain", "start", *USAGE_DIMENSIONS], name="unpriced_bucket"
            )
        ]
        indexes = [models.Index(fields=["model"], name="unpriced_by_model")]

    def __str__(self) -> str:
        return f"{self.model} at {self.start}"


class RoutingRollup(Rollup):
    """Turns, under the rules that they were last judged by. Replay moves them to the live rules."""

    rules = models.CharField(max_length=16)
    turns = models.BigIntegerField()
    action_turns = models.BigIntegerField()
    knowledge_turns = models.BigIntegerField()
    ambiguous_turns = models.BigIntegerField()
    unreplayable_turns = models.BigIntegerField()
    enforced_turns = models.BigIntegerField()
    tool_turns = models.BigIntegerField()
    missed_turns = models.BigIntegerField()
    prompted_turns = models.BigIntegerField()
    opening_turns = models.BigIntegerField()
    off_topic_turns = models.BigIntegerField()
    taught_scope_turns = models.BigIntegerField()
    right_refusals = models.BigIntegerField()
    wrong_refusals = models.BigIntegerField()
    copied_marks = models.BigIntegerField()
    presumed_wrong_refusals = models.BigIntegerField()
    schema_tokens = models.BigIntegerField()
    saved_tokens = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "grain", "rules", "start"], name="routing_bucket"
            )
        ]

    def __str__(self) -> str:
        return f"{self.rules} at {self.start}"


class RefusalSums(models.Model):
    kind = models.CharField(max_length=20)
    cause = models.CharField(max_length=20)
    refusals = models.BigIntegerField()
    saved_cost = models.BigIntegerField()  # No sum of refusals: the forecast estimates it.

    class Meta:
        abstract = True


class RefusalTotal(Sums, RefusalSums):
    """An hour of all tenants."""

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["start", "kind", "cause"], name="refusal_hour")
        ]

    def __str__(self) -> str:
        return f"{self.cause} at {self.start}"


class RefusalRollup(Rollup, RefusalSums):
    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "grain", "start", "kind", "cause"], name="refusal_bucket"
            )
        ]
        indexes = [models.Index(fields=["grain", "start"], name="refusal_by_time")]

    def __str__(self) -> str:
        return f"{self.cause} at {self.start}"


class SelectionRollup(Rollup):
    procedure = models.CharField(max_length=200)
    selections = models.BigIntegerField()
    honoured = models.BigIntegerField()
    ignored = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "grain", "start", "procedure"], name="selection_bucket"
            )
        ]
        indexes = [models.Index(fields=["grain", "start"], name="selection_by_time")]

    def __str__(self) -> str:
        return f"{self.procedure} at {self.start}"


TOTALS: dict[type[Rollup], type[Sums]] = {UsageRollup: UsageTotal, RefusalRollup: RefusalTotal}

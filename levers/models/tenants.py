"""A tenant, and what belongs to it alone."""

from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from levers.core.changes import Document
from levers.core.composition import Composition
from levers.core.live import LiveTenant
from levers.core.rules import Rules
from levers.core.tools import ToolDefinition
from levers.models.fields import OrderedJSONField


class Tenant(models.Model):
    slug = models.SlugField(unique=True)
    # Null only inside the transaction that publishes the first version.
    live_version = models.OneToOneField(
        "Version", null=True, on_delete=models.SET_NULL, related_name="+", editable=False
    )
    # These repeat the live version, so that a thousand tenants can be listed without reading any.
    name = models.CharField(max_length=200)
    extends = models.ForeignKey("self", models.PROTECT, null=True, related_name="followers")
    routing_mode = models.CharField(max_length=10, default="off")
    withholds_tools = models.BooleanField(default=False)

    # What an administrator has given it, which its editors may leave and come back to.
    providers = models.ManyToManyField("Provider", related_name="+")
    mcp_servers = models.ManyToManyField("McpServer", related_name="+")
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    # What `auto` goes by: for each model, the deliveries in the order of their forecast bills.
    cheapest = models.JSONField(default=dict, editable=False)

    class Meta:
        ordering = ["name", "slug"]

    def __str__(self) -> str:
        return self.name

    @property
    def live(self) -> "Version":
        assert self.live_version is not None
        return self.live_version

    @property
    def as_live(self) -> LiveTenant:
        share = Rollout.shares(tenant=self).get(self.pk, 1.0)
        return self.live.as_live.steered(share, self.cheapest)


class Version(models.Model):
    """A published composition. It never changes."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    document = OrderedJSONField()  # Whole, with all that it inherits.
    has_ever_withheld = models.BooleanField(default=False)  # It, or any version before it.
    overrides = OrderedJSONField(null=True)  # The part that is its own, if it extends another.
    changes = models.JSONField(default=list)
    author = models.CharField(max_length=200)
    reason = models.TextField(blank=True)
    published_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-published_at", "-number"]
        constraints = [models.UniqueConstraint(fields=["tenant", "number"], name="version_number")]

    def __str__(self) -> str:
        return f"{self.tenant} version {self.number}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise ValueError("A published version cannot be changed; publish a new one.")
        super().save(*args, **kwargs)

    @property
    def as_written(self) -> Document:
        written: Document = self.overrides or self.document
        return written

    @property
    def composition(self) -> Composition:
        return self.rules.composition

    @cached_property
    def rules(self) -> Rules:
        return _rules_of(self, self.published_at)

    @property
    def as_live(self) -> LiveTenant:
        return LiveTenant(
            self.tenant_id,
            self.number,
            self.composition,
            self.rules,
            has_ever_withheld=self.has_ever_withheld,
        )


@lru_cache(maxsize=128)
def _rules_of(version: Version, published_at: datetime) -> Rules:
    """SQLite can give a deleted version's id to a new one, so the time is part of the key."""
    return Rules(Composition.parse(version.document))


class Draft(models.Model):
    """One person's unpublished edit, and the version that it started from."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="drafts")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    base = models.ForeignKey(Version, models.CASCADE, related_name="+")
    document = OrderedJSONField()
    saved_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "owner"], name="draft_per_owner")]

    def __str__(self) -> str:
        return f"Draft of {self.tenant}"

    @property
    def composition(self) -> Composition:
        return Composition.parse(self.document)


class Rollout(models.Model):
    """Enforce for a share of a tenant's conversations, with the rest held out to watch."""

    STAGES = (0.1, 0.5, 0.95)

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="rollouts")
    share = models.FloatField(default=STAGES[0])
    needs_approval = models.BooleanField(default=False)
    guards_cost = models.BooleanField(default=True)  # Off if a higher bill was accepted.
    awaits_approval = models.BooleanField(default=False)
    last_look = models.JSONField(default=dict)  # What the guard last saw in this stage.
    started_at = models.DateTimeField(default=timezone.now)
    stage_started_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    outcome = models.TextField(blank=True)
    rollback_stands = models.BooleanField(default=False)  # Until routing is next enforced.

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant"], condition=models.Q(ended_at=None), name="one_running_rollout"
            )
        ]

    def __str__(self) -> str:
        return f"{self.tenant} at {self.share:.0%}"

    @classmethod
    def running(cls, **filters: object) -> "models.QuerySet[Rollout]":
        return cls.objects.filter(ended_at=None, **filters)

    @classmethod
    def shares(cls, **filters: object) -> dict[int, float]:
        return dict(cls.running(**filters).values_list("tenant", "share"))

    @property
    def next_share(self) -> float | None:
        return next((share for share in self.STAGES if share > self.share), None)


class CatalogueTool(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="catalogue")
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    parameters = OrderedJSONField(null=True, blank=True)
    tokens = models.PositiveIntegerField("schema tokens (estimated)")
    last_seen_at = models.DateTimeField()

    class Meta:
        verbose_name = "tool"
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="tool_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def definition(self) -> ToolDefinition:
        return ToolDefinition(self.name, self.tokens, self.description, self.parameters)

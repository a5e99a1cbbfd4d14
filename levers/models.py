from functools import cached_property
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone

from levers.core import profiles
from levers.core.composition import Composition
from levers.core.live import LiveTenant
from levers.core.mcp_servers import McpServerConfig
from levers.core.providers import PROVIDER_KINDS, ProviderConfig
from levers.core.rules import Rules
from levers.core.tools import ToolDefinition
from levers.core.validation import CompositionError
from levers.tokens import HashedToken

BUILT_IN_PROVIDERS = ("anthropic", "openai", "simulator")


class Tenant(models.Model):
    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=200)
    # Null only inside the transaction that publishes the first version.
    live_version = models.OneToOneField(
        "Version", null=True, on_delete=models.SET_NULL, related_name="+", editable=False
    )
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
    document = models.JSONField()
    changes = models.JSONField(default=list)
    author = models.CharField(max_length=200)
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

    @cached_property
    def composition(self) -> Composition:
        return Composition.parse(self.document)

    @cached_property
    def rules(self) -> Rules:
        return Rules(self.composition)

    @property
    def as_live(self) -> LiveTenant:
        return LiveTenant(self.tenant_id, self.number, self.composition, self.rules)


class Draft(models.Model):
    """One person's unpublished edit, and the version that it started from."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="drafts")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    base = models.ForeignKey(Version, models.CASCADE, related_name="+")
    document = models.JSONField()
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


class AuditEntry(models.Model):
    """Who changed what is enforced, and why. It outlives its tenant."""

    tenant = models.ForeignKey(Tenant, models.SET_NULL, null=True, related_name="audit")
    slug = models.SlugField("tenant's slug", db_index=False)
    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=200)
    action = models.CharField(max_length=30)
    detail = models.TextField()
    reason = models.TextField(blank=True)
    alert_is_due = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "audit entries"
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["id"], name="alert_due", condition=models.Q(alert_is_due=True))
        ]

    def __str__(self) -> str:
        return f"{self.slug}: {self.action}"

    @classmethod
    def add(
        cls,
        tenant: Tenant,
        actor: str,
        action: str,
        detail: str,
        reason: str = "",
        *,
        alert: bool = False,
    ) -> None:
        words = {"actor": actor, "action": action, "detail": detail, "reason": reason}
        cls.objects.create(tenant=tenant, slug=tenant.slug, alert_is_due=alert, **words)


class CatalogueTool(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="catalogue")
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    parameters = models.JSONField(null=True, blank=True)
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


class Provider(models.Model):
    name = models.SlugField(unique=True)
    kind = models.CharField(max_length=20, choices=[(kind, kind) for kind in PROVIDER_KINDS])
    base_url = models.CharField(
        "base URL",
        max_length=500,
        blank=True,
        help_text="What you would give the SDK. Empty means the provider's own address.",
    )
    api_key_env = models.CharField(
        "key variable",
        max_length=100,
        blank=True,
        help_text="The name of the environment variable that holds the key, not the key itself.",
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        try:
            self.base_url = self.config.base_url
        except CompositionError as error:
            raise ValidationError(list(error.problems)) from None

    @property
    def config(self) -> ProviderConfig:
        return ProviderConfig.parse(
            {name: getattr(self, name) for name in ProviderConfig.model_fields}
        )


class McpServer(models.Model):
    name = models.SlugField(unique=True)
    document = models.JSONField()

    class Meta:
        verbose_name = "MCP server"
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def config(self) -> McpServerConfig:
        return McpServerConfig.parse(self.document)


class GatewayKey(HashedToken):
    PREFIX = "slg_"

    tenants = models.ManyToManyField(
        Tenant,
        related_name="keys",
        help_text="A key for several tenants needs the X-Levers-Tenant header on each call.",
    )


class ModelProfile(models.Model):
    """Adds a model to the built-in table, or corrects an entry."""

    model = models.CharField(max_length=200, unique=True, help_text="The whole model id.")
    binds_tools = models.BooleanField(
        default=True,
        help_text="Its thinking blocks are refused once its list of tools changes.",
    )
    forcing = models.CharField(
        max_length=20,
        default="never",
        choices={
            "always": "Can be forced to call a tool",
            "unless_thinking": "Can be forced unless thinking is enabled",
            "never": "Cannot be forced",
        },
    )
    thinks_by_default = models.BooleanField(default=True)
    tool_changes = models.BooleanField("takes tool changes mid-conversation", default=False)
    cache_minimum = models.PositiveIntegerField("shortest cached prompt, in tokens", default=4096)
    cache_minutes = models.PositiveIntegerField("minutes that an automatic cache lasts", default=5)
    tool_prompt_tokens = models.PositiveIntegerField("tokens that any tool adds", default=0)

    class Meta:
        ordering = ["model"]

    def __str__(self) -> str:
        return self.model

    @classmethod
    def added(cls) -> dict[str, profiles.ModelProfile]:
        return {row.model: row.profile for row in cls.objects.all()}

    @property
    def profile(self) -> profiles.ModelProfile:
        names = profiles.ModelProfile.__dataclass_fields__
        return profiles.ModelProfile(**{name: getattr(self, name) for name in names})


class Revision(models.Model):
    """One row that counts changes to anything the gateway reads, so that polling is one query."""

    number = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.number)

    @classmethod
    def current(cls) -> int:
        return cls.objects.get().number

    @classmethod
    def advance(cls, **signal: object) -> None:
        cls.objects.update(number=models.F("number") + 1)

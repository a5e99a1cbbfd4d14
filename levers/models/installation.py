"""What all tenants share."""

from django.core.exceptions import ValidationError
from django.db import models

from levers.core import profiles
from levers.core.mcp_servers import McpServerConfig
from levers.core.providers import PROVIDER_KINDS, ProviderConfig
from levers.core.validation import CompositionError
from levers.sealing import seal, unseal

BUILT_IN_PROVIDERS = ("anthropic", "openai", "simulator")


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
    sealed_key = models.TextField(blank=True, editable=False)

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
        config = ProviderConfig.parse(
            {name: getattr(self, name) for name in ProviderConfig.model_fields}
        )
        return config.with_key(unseal(self.sealed_key, config.api_root))

    def store_key(self, key: str) -> None:
        """It is sealed to the present address, so that changing that cannot send it elsewhere."""
        self.sealed_key = seal(key, self.config.api_root) if key else ""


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


class ModelProfile(models.Model):
    """Adds a model to the built-in table, or corrects an entry."""

    model = models.CharField(max_length=200, unique=True, help_text="The whole model id.")
    binds_tools = models.BooleanField(
        "thinking is tied to the tools",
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

from decimal import Decimal

from django.core.validators import MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone

from levers.models import Tenant

NANOS_PER_USD = 10**9  # Money is whole billionths of a dollar, which every database sums exactly.


class StoredToolset(models.Model):
    """A list of tools as it was offered, shared by all the turns that offered it."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=32)
    tools = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "digest"], name="toolset_digest")]

    def __str__(self) -> str:
        return self.digest


class Turn(models.Model):
    id = models.CharField(primary_key=True, max_length=32)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="turns", db_index=False)
    conversation = models.CharField(max_length=200)
    end_user = models.CharField(max_length=32, blank=True)
    at = models.DateTimeField()
    toolset = models.CharField(max_length=32)
    called = models.JSONField(default=list)

    # Masked text. It expires, and some tenants store none.
    situation = models.JSONField(null=True)
    reply = models.TextField(blank=True)

    # What was decided at the time.
    version = models.PositiveIntegerField()
    rules = models.CharField(max_length=16)
    mode = models.CharField(max_length=10)
    is_enforced = models.BooleanField(default=False)  # By L2 or by L4.
    is_holdout = models.BooleanField(default=False)
    is_opening = models.BooleanField(default=False)
    in_scope = models.BooleanField(default=True)
    is_sent = models.BooleanField(default=True)  # False if it ended before any call.
    label = models.CharField(max_length=10)
    kept = models.JSONField(null=True)  # Null when every tool was kept.
    notes = models.JSONField(null=True)  # The type and payload of each `ExtensionEvent`.
    steps = models.JSONField(null=True)  # For an import: the sizes of the calls that it took.

    # What the live rules make of it. An empty label means that it cannot be replayed.
    judged_rules = models.CharField(max_length=16)
    judged_label = models.CharField(max_length=10, blank=True)
    schema_tokens = models.PositiveIntegerField(default=0)
    saved_tokens = models.PositiveIntegerField(default=0)
    counts_for_recall = models.BooleanField(default=False)
    missed = models.JSONField(null=True)  # Null when nothing was missed.
    off_topic = models.BooleanField(default=False)

    # It was a miss until an edit, so it cannot show that the edited map is good. This is a digest
    # of the keywords that fixed it.
    fixed_by = models.CharField(max_length=8, blank=True)
    fair_under = models.CharField(max_length=16, blank=True)  # The rules before it became a miss.
    shown_as_miss = models.BooleanField(default=False)  # By the replay of a draft.
    refusal_is_right = models.BooleanField(null=True)  # The operator's mark.

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "judged_rules"], name="turn_by_rules"),
            models.Index(fields=["tenant", "at"], name="turn_by_time"),
            models.Index(
                fields=["tenant", "at"], name="turn_with_text", condition=Q(situation__isnull=False)
            ),
            models.Index(
                fields=["tenant", "at"], name="turn_missed", condition=Q(missed__isnull=False)
            ),
            models.Index(
                fields=["tenant", "conversation", "counts_for_recall", "fixed_by"],
                name="turn_for_recall",
                condition=Q(counts_for_recall=True),
            ),
            models.Index(
                fields=["tenant", "fixed_by", "conversation"],
                name="turn_fixed",
                condition=Q(fixed_by__gt=""),
            ),
            models.Index(
                fields=["tenant", "at"], name="turn_off_topic", condition=Q(off_topic=True)
            ),
        ]

    def __str__(self) -> str:
        return self.id


class Metered(models.Model):
    """Tokens and their cost, for one call or summed over many."""

    uncached = models.BigIntegerField(default=0)
    cache_read = models.BigIntegerField(default=0)
    cache_write = models.BigIntegerField(default=0)
    output = models.BigIntegerField(default=0)
    withheld_tokens = models.BigIntegerField(default=0)
    uncached_cost = models.BigIntegerField(default=0)
    cache_read_cost = models.BigIntegerField(default=0)
    cache_write_cost = models.BigIntegerField(default=0)
    output_cost = models.BigIntegerField(default=0)
    fees_cost = models.BigIntegerField(default=0)

    class Meta:
        abstract = True


COST_FIELDS = ("uncached_cost", "cache_read_cost", "cache_write_cost", "output_cost", "fees_cost")


class Call(Metered):
    id = models.CharField(primary_key=True, max_length=32)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="calls", db_index=False)
    turn = models.CharField(max_length=32, blank=True)  # Embeddings belong to no turn.
    at = models.DateTimeField()
    format = models.CharField(max_length=12)
    provider = models.CharField(max_length=50)
    simulated = models.BooleanField()
    model = models.CharField(max_length=200)
    role = models.CharField(max_length=20, blank=True)  # In the runtime.
    status = models.PositiveSmallIntegerField()
    outcome = models.CharField(max_length=12)
    duration_ms = models.PositiveIntegerField()
    cache_write_1h = models.BigIntegerField(default=0)
    usage_is_estimate = models.BooleanField()
    priced = models.BooleanField()
    tools_offered = models.PositiveIntegerField()
    tools_sent = models.PositiveIntegerField()
    conversation = models.CharField(max_length=200, blank=True)
    layout = models.JSONField(null=True)
    delivery = models.CharField(max_length=10, blank=True)
    forced_tool = models.CharField(max_length=200, blank=True)
    needs_gateway = models.BooleanField(default=False)
    cache_miss = models.CharField(
        "the provider's reason for a cache miss", max_length=200, blank=True
    )
    obstacle = models.CharField("why every tool was sent", max_length=20, blank=True)
    violations = models.JSONField("withheld tools that were called", null=True)
    fault = models.TextField(blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "id"], name="call_by_tenant"),
            models.Index(fields=["turn"], name="call_by_turn"),
            models.Index(
                fields=["tenant", "at", "conversation"],
                name="call_needs_gateway",
                condition=Q(needs_gateway=True),
            ),
            models.Index(fields=["model"], name="call_unpriced", condition=Q(priced=False)),
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def cost_usd(self) -> float | None:
        nanos: int = sum(getattr(self, name) for name in COST_FIELDS)
        return nanos / NANOS_PER_USD if self.priced else None


class Refusal(models.Model):
    id = models.CharField(primary_key=True, max_length=32)  # In order of time.
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="refusals", db_index=False)
    turn = models.CharField(max_length=32, blank=True)
    at = models.DateTimeField()
    version = models.PositiveIntegerField()
    kind = models.CharField(max_length=20)
    cause = models.CharField(max_length=20)
    procedure = models.CharField(max_length=200, blank=True)
    tool = models.CharField(max_length=200, blank=True)
    model = models.CharField(max_length=200, blank=True)
    reason = models.TextField()

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "id"], name="refusal_by_tenant"),
            models.Index(fields=["kind", "id"], name="refusal_by_kind"),
            models.Index(fields=["cause", "id"], name="refusal_by_cause"),
            models.Index(fields=["turn"], name="refusal_by_turn"),
        ]

    def __str__(self) -> str:
        return self.id


class Selection(models.Model):
    """A turn in which L1 forced a tool."""

    id = models.CharField("turn", primary_key=True, max_length=32)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="selections", db_index=False)
    at = models.DateTimeField()
    version = models.PositiveIntegerField()
    procedure = models.CharField(max_length=200)
    action_tool = models.CharField(max_length=200)
    pre_tool = models.CharField(max_length=200)
    force_mode = models.CharField(max_length=4)
    candidate_count = models.PositiveIntegerField()
    model = models.CharField(max_length=200)
    honoured = models.BooleanField(null=True)  # Null until a reply has been checked.

    class Meta:
        indexes = [models.Index(fields=["tenant", "id"], name="selection_by_tenant")]

    def __str__(self) -> str:
        return self.id


class Grain(models.TextChoices):
    HOUR = "hour"
    DAY = "day"


class Rollup(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    grain = models.CharField(max_length=4, choices=Grain)
    start = models.DateTimeField()

    class Meta:
        abstract = True


class UsageRollup(Rollup, Metered):
    provider = models.CharField(max_length=50)
    simulated = models.BooleanField()
    model = models.CharField(max_length=200)
    obstacle = models.CharField(max_length=20, blank=True)
    calls = models.BigIntegerField()
    failed_calls = models.BigIntegerField()
    estimated_calls = models.BigIntegerField()
    unpriced_calls = models.BigIntegerField()
    narrowed_calls = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "grain", "start", "provider", "simulated", "model", "obstacle"],
                name="usage_bucket",
            )
        ]
        indexes = [models.Index(fields=["grain", "start"], name="usage_by_time")]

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
    right_refusals = models.BigIntegerField()
    wrong_refusals = models.BigIntegerField()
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


class RefusalRollup(Rollup):
    kind = models.CharField(max_length=20)
    cause = models.CharField(max_length=20)
    refusals = models.BigIntegerField()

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


def _rate(name: str, *, falls_back_to: str = "") -> "models.DecimalField[Decimal, Decimal]":
    return models.DecimalField(
        f"{name}, USD per million tokens",
        max_digits=11,
        decimal_places=6,
        validators=[MinValueValidator(0)],
        null=bool(falls_back_to),
        blank=bool(falls_back_to),
        help_text=f"Empty means the {falls_back_to} rate." if falls_back_to else "",
    )


class Price(models.Model):
    """An operator's price. It wins over the list price, and fills in calls that had none."""

    model = models.CharField(
        max_length=200, unique=True, help_text="The model id, as the costs page shows it."
    )
    uncached = _rate("uncached input")
    output = _rate("output")
    cache_read = _rate("cache read", falls_back_to="uncached")
    cache_write = _rate("cache write", falls_back_to="uncached")
    cache_write_1h = _rate("one-hour cache write", falls_back_to="cache write")

    class Meta:
        ordering = ["model"]

    def __str__(self) -> str:
        return self.model

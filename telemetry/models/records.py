"""What happened: a row for each turn, call, refusal and forced tool."""

from django.db import models
from django.db.models import Q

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
    taught_scope = models.BooleanField(default=False)  # It passes a scope that was fitted to it.

    # It was a miss until an edit, so it cannot show that the edited map is good. This is a digest
    # of the keywords that fixed it.
    fixed_by = models.CharField(max_length=8, blank=True)
    fair_under = models.CharField(max_length=16, blank=True)  # The rules before it became a miss.
    missed_by_capability = models.BooleanField(default=False)  # Under any version.
    shown_as_miss = models.BooleanField(default=False)  # By the replay of a draft.
    refusal_is_right = models.BooleanField(null=True)  # The operator's mark.
    mark_is_copied = models.BooleanField(default=False)  # From a turn with the same words.

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "judged_rules"], name="turn_by_rules"),
            models.Index(fields=["tenant", "at"], name="turn_by_time"),
            models.Index(fields=["at"], name="turn_of_anyone"),
            models.Index(fields=["tenant", "conversation", "at"], name="turn_by_conversation"),
            models.Index(fields=["tenant", "end_user", "conversation"], name="turn_by_end_user"),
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
    procedure = models.CharField(max_length=200, blank=True)  # That forced a tool in its turn.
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
            models.Index(fields=["tenant", "conversation"], name="call_by_conversation"),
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

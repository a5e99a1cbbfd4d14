import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import levers.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("levers", "0002_built_in_rows"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("name", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
                ("host", models.CharField(blank=True, max_length=255)),
                ("key_fingerprint", models.CharField(blank=True, max_length=16)),
                ("uses_redis", models.BooleanField(default=False)),
                ("status", models.JSONField(default=dict)),
                ("lost_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Price",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "model",
                    models.CharField(
                        help_text="The model id, as the costs page shows it.",
                        max_length=200,
                        unique=True,
                    ),
                ),
                (
                    "uncached",
                    models.DecimalField(
                        decimal_places=6,
                        max_digits=11,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="uncached input, USD per million tokens",
                    ),
                ),
                (
                    "output",
                    models.DecimalField(
                        decimal_places=6,
                        max_digits=11,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="output, USD per million tokens",
                    ),
                ),
                (
                    "cache_read",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        help_text="Empty means the uncached rate.",
                        max_digits=11,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="cache read, USD per million tokens",
                    ),
                ),
                (
                    "cache_write",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        help_text="Empty means the uncached rate.",
                        max_digits=11,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="cache write, USD per million tokens",
                    ),
                ),
                (
                    "cache_write_1h",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        help_text="Empty means the cache write rate.",
                        max_digits=11,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="one-hour cache write, USD per million tokens",
                    ),
                ),
            ],
            options={
                "ordering": ["model"],
            },
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("instance", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("row", models.CharField(max_length=32)),
            ],
        ),
        migrations.CreateModel(
            name="Standing",
            fields=[
                (
                    "tenant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="standing",
                        serialize=False,
                        to="levers.tenant",
                    ),
                ),
                ("settings", models.CharField(max_length=32)),
                ("turns", models.BigIntegerField()),
                ("verdict", models.CharField(max_length=20)),
                ("monthly_saving", models.FloatField(null=True)),
                ("checked_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="StoredForecast",
            fields=[
                (
                    "tenant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="levers.tenant",
                    ),
                ),
                ("settings", models.CharField(max_length=32)),
                ("activity", models.BigIntegerField()),
                ("made_at", models.DateTimeField()),
                ("result", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="EarlyCalls",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("turn", models.CharField(db_index=True, max_length=32)),
                ("at", models.DateTimeField(db_index=True)),
                ("called", models.JSONField()),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="levers.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Learning",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("total", models.PositiveIntegerField(default=0)),
                ("done", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("touched_at", models.DateTimeField(null=True)),
                ("result", models.JSONField(null=True)),
                (
                    "setting",
                    models.CharField(
                        choices=[("learned_keywords", "Keywords"), ("learned_scope", "Scope")],
                        max_length=20,
                    ),
                ),
                ("recall", models.FloatField()),
                ("semantic", models.BooleanField(default=False)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("lines", models.TextField(blank=True)),
                ("digest", models.CharField(blank=True, max_length=16)),
                ("map", models.TextField(blank=True)),
                ("folds", models.TextField(blank=True)),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="learnings",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Preview",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("total", models.PositiveIntegerField(default=0)),
                ("done", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("touched_at", models.DateTimeField(null=True)),
                ("result", models.JSONField(null=True)),
                ("settings", models.CharField(max_length=32)),
                ("document", levers.models.fields.OrderedJSONField()),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="previews",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="RefusalTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.DateTimeField()),
                ("kind", models.CharField(max_length=20)),
                ("cause", models.CharField(max_length=20)),
                ("refusals", models.BigIntegerField()),
                ("saved_cost", models.BigIntegerField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("start", "kind", "cause"), name="refusal_hour")
                ],
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("total", models.PositiveIntegerField(default=0)),
                ("done", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("touched_at", models.DateTimeField(null=True)),
                ("result", models.JSONField(null=True)),
                ("name", models.CharField(max_length=200)),
                ("tools", models.TextField()),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="uploads",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="UploadPart",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("content", models.BinaryField()),
                (
                    "upload",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parts",
                        to="telemetry.upload",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UsageTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uncached", models.BigIntegerField(default=0)),
                ("cache_read", models.BigIntegerField(default=0)),
                ("cache_write", models.BigIntegerField(default=0)),
                ("output", models.BigIntegerField(default=0)),
                ("withheld_tokens", models.BigIntegerField(default=0)),
                ("uncached_cost", models.BigIntegerField(default=0)),
                ("cache_read_cost", models.BigIntegerField(default=0)),
                ("cache_write_cost", models.BigIntegerField(default=0)),
                ("output_cost", models.BigIntegerField(default=0)),
                ("fees_cost", models.BigIntegerField(default=0)),
                ("start", models.DateTimeField()),
                ("provider", models.CharField(max_length=50)),
                ("simulated", models.BooleanField()),
                ("model", models.CharField(max_length=200)),
                ("role", models.CharField(blank=True, max_length=20)),
                ("procedure", models.CharField(blank=True, max_length=200)),
                ("obstacle", models.CharField(blank=True, max_length=20)),
                ("calls", models.BigIntegerField()),
                ("failed_calls", models.BigIntegerField()),
                ("estimated_calls", models.BigIntegerField()),
                ("unpriced_calls", models.BigIntegerField()),
                ("narrowed_calls", models.BigIntegerField()),
                ("saved_cost", models.BigIntegerField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=(
                            "start",
                            "provider",
                            "simulated",
                            "model",
                            "role",
                            "procedure",
                            "obstacle",
                        ),
                        name="usage_hour",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Call",
            fields=[
                ("uncached", models.BigIntegerField(default=0)),
                ("cache_read", models.BigIntegerField(default=0)),
                ("cache_write", models.BigIntegerField(default=0)),
                ("output", models.BigIntegerField(default=0)),
                ("withheld_tokens", models.BigIntegerField(default=0)),
                ("uncached_cost", models.BigIntegerField(default=0)),
                ("cache_read_cost", models.BigIntegerField(default=0)),
                ("cache_write_cost", models.BigIntegerField(default=0)),
                ("output_cost", models.BigIntegerField(default=0)),
                ("fees_cost", models.BigIntegerField(default=0)),
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("turn", models.CharField(blank=True, max_length=32)),
                ("at", models.DateTimeField()),
                ("format", models.CharField(max_length=12)),
                ("provider", models.CharField(max_length=50)),
                ("simulated", models.BooleanField()),
                ("model", models.CharField(max_length=200)),
                ("role", models.CharField(blank=True, max_length=20)),
                ("procedure", models.CharField(blank=True, max_length=200)),
                ("status", models.PositiveSmallIntegerField()),
                ("outcome", models.CharField(max_length=12)),
                ("duration_ms", models.PositiveIntegerField()),
                ("cache_write_1h", models.BigIntegerField(default=0)),
                ("usage_is_estimate", models.BooleanField()),
                ("priced", models.BooleanField()),
                ("tools_offered", models.PositiveIntegerField()),
                ("tools_sent", models.PositiveIntegerField()),
                ("conversation", models.CharField(blank=True, max_length=200)),
                ("layout", models.JSONField(null=True)),
                ("delivery", models.CharField(blank=True, max_length=10)),
                ("forced_tool", models.CharField(blank=True, max_length=200)),
                ("needs_gateway", models.BooleanField(default=False)),
                (
                    "cache_miss",
                    models.CharField(
                        blank=True,
                        max_length=200,
                        verbose_name="the provider's reason for a cache miss",
                    ),
                ),
                (
                    "obstacle",
                    models.CharField(
                        blank=True, max_length=20, verbose_name="why every tool was sent"
                    ),
                ),
                (
                    "violations",
                    models.JSONField(null=True, verbose_name="withheld tools that were called"),
                ),
                ("fault", models.TextField(blank=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="calls",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["tenant", "id"], name="call_by_tenant"),
                    models.Index(fields=["turn"], name="call_by_turn"),
                    models.Index(fields=["tenant", "conversation"], name="call_by_conversation"),
                    models.Index(
                        condition=models.Q(("needs_gateway", True)),
                        fields=["tenant", "at", "conversation"],
                        name="call_needs_gateway",
                    ),
                    models.Index(
                        condition=models.Q(("priced", False)),
                        fields=["model"],
                        name="call_unpriced",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("conversation", "One conversation"),
                            ("end_user", "One end user"),
                            ("all", "All data"),
                            ("tenant", "The tenant itself"),
                        ],
                        max_length=12,
                    ),
                ),
                ("subject", models.TextField(blank=True)),
                ("reference", models.CharField(blank=True, max_length=12)),
                ("actor", models.CharField(max_length=200)),
                (
                    "via",
                    models.CharField(
                        choices=[
                            ("page", "Page"),
                            ("api", "API"),
                            ("command", "Command"),
                            ("automation", "Automation"),
                        ],
                        max_length=10,
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                ("erased", models.JSONField(default=dict)),
                ("versions_with_maps", models.JSONField(default=list)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="erasures",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("finished_at", None)), fields=["id"], name="erasure_due"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Refusal",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("turn", models.CharField(blank=True, max_length=32)),
                ("at", models.DateTimeField()),
                ("version", models.PositiveIntegerField()),
                ("kind", models.CharField(max_length=20)),
                ("cause", models.CharField(max_length=20)),
                ("procedure", models.CharField(blank=True, max_length=200)),
                ("tool", models.CharField(blank=True, max_length=200)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("reason", models.TextField()),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="refusals",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["tenant", "id"], name="refusal_by_tenant"),
                    models.Index(fields=["kind", "id"], name="refusal_by_kind"),
                    models.Index(fields=["cause", "id"], name="refusal_by_cause"),
                    models.Index(fields=["turn"], name="refusal_by_turn"),
                ],
            },
        ),
        migrations.CreateModel(
            name="RefusalRollup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.DateTimeField()),
                (
                    "grain",
                    models.CharField(choices=[("hour", "Hour"), ("day", "Day")], max_length=4),
                ),
                ("kind", models.CharField(max_length=20)),
                ("cause", models.CharField(max_length=20)),
                ("refusals", models.BigIntegerField()),
                ("saved_cost", models.BigIntegerField()),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["grain", "start"], name="refusal_by_time")],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("tenant", "grain", "start", "kind", "cause"), name="refusal_bucket"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="RoutingRollup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.DateTimeField()),
                (
                    "grain",
                    models.CharField(choices=[("hour", "Hour"), ("day", "Day")], max_length=4),
                ),
                ("rules", models.CharField(max_length=16)),
                ("turns", models.BigIntegerField()),
                ("action_turns", models.BigIntegerField()),
                ("knowledge_turns", models.BigIntegerField()),
                ("ambiguous_turns", models.BigIntegerField()),
                ("unreplayable_turns", models.BigIntegerField()),
                ("enforced_turns", models.BigIntegerField()),
                ("tool_turns", models.BigIntegerField()),
                ("missed_turns", models.BigIntegerField()),
                ("prompted_turns", models.BigIntegerField()),
                ("opening_turns", models.BigIntegerField()),
                ("off_topic_turns", models.BigIntegerField()),
                ("taught_scope_turns", models.BigIntegerField()),
                ("right_refusals", models.BigIntegerField()),
                ("wrong_refusals", models.BigIntegerField()),
                ("copied_marks", models.BigIntegerField()),
                ("presumed_wrong_refusals", models.BigIntegerField()),
                ("schema_tokens", models.BigIntegerField()),
                ("saved_tokens", models.BigIntegerField()),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("tenant", "grain", "rules", "start"), name="routing_bucket"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Selection",
            fields=[
                (
                    "id",
                    models.CharField(
                        max_length=32, primary_key=True, serialize=False, verbose_name="turn"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("version", models.PositiveIntegerField()),
                ("procedure", models.CharField(max_length=200)),
                ("action_tool", models.CharField(max_length=200)),
                ("pre_tool", models.CharField(max_length=200)),
                ("force_mode", models.CharField(max_length=4)),
                ("candidate_count", models.PositiveIntegerField()),
                ("model", models.CharField(max_length=200)),
                ("honoured", models.BooleanField(null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="selections",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["tenant", "id"], name="selection_by_tenant")],
            },
        ),
        migrations.CreateModel(
            name="SelectionRollup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.DateTimeField()),
                (
                    "grain",
                    models.CharField(choices=[("hour", "Hour"), ("day", "Day")], max_length=4),
                ),
                ("procedure", models.CharField(max_length=200)),
                ("selections", models.BigIntegerField()),
                ("honoured", models.BigIntegerField()),
                ("ignored", models.BigIntegerField()),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["grain", "start"], name="selection_by_time")],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("tenant", "grain", "start", "procedure"), name="selection_bucket"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="StoredToolset",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=32)),
                ("tools", models.JSONField()),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("tenant", "digest"), name="toolset_digest")
                ],
            },
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=32)),
                ("at", models.DateTimeField()),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tombstones",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["tenant", "at"], name="tombstone_by_time")],
                "constraints": [
                    models.UniqueConstraint(fields=("tenant", "digest"), name="tombstone_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("conversation", models.CharField(max_length=200)),
                ("end_user", models.CharField(blank=True, max_length=32)),
                ("at", models.DateTimeField()),
                ("toolset", models.CharField(max_length=32)),
                ("called", models.JSONField(default=list)),
                ("situation", models.JSONField(null=True)),
                ("reply", models.TextField(blank=True)),
                ("version", models.PositiveIntegerField()),
                ("rules", models.CharField(max_length=16)),
                ("mode", models.CharField(max_length=10)),
                ("is_enforced", models.BooleanField(default=False)),
                ("is_holdout", models.BooleanField(default=False)),
                ("is_opening", models.BooleanField(default=False)),
                ("in_scope", models.BooleanField(default=True)),
                ("is_sent", models.BooleanField(default=True)),
                ("label", models.CharField(max_length=10)),
                ("kept", models.JSONField(null=True)),
                ("notes", models.JSONField(null=True)),
                ("steps", models.JSONField(null=True)),
                ("judged_rules", models.CharField(max_length=16)),
                ("judged_label", models.CharField(blank=True, max_length=10)),
                ("schema_tokens", models.PositiveIntegerField(default=0)),
                ("saved_tokens", models.PositiveIntegerField(default=0)),
                ("counts_for_recall", models.BooleanField(default=False)),
                ("missed", models.JSONField(null=True)),
                ("off_topic", models.BooleanField(default=False)),
                ("taught_scope", models.BooleanField(default=False)),
                ("fixed_by", models.CharField(blank=True, max_length=8)),
                ("fair_under", models.CharField(blank=True, max_length=16)),
                ("missed_by_capability", models.BooleanField(default=False)),
                ("shown_as_miss", models.BooleanField(default=False)),
                ("refusal_is_right", models.BooleanField(null=True)),
                ("mark_is_copied", models.BooleanField(default=False)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["tenant", "judged_rules"], name="turn_by_rules"),
                    models.Index(fields=["tenant", "at"], name="turn_by_time"),
                    models.Index(fields=["at"], name="turn_of_anyone"),
                    models.Index(
                        fields=["tenant", "conversation", "at"], name="turn_by_conversation"
                    ),
                    models.Index(
                        fields=["tenant", "end_user", "conversation"], name="turn_by_end_user"
                    ),
                    models.Index(
                        condition=models.Q(("situation__isnull", False)),
                        fields=["tenant", "at"],
                        name="turn_with_text",
                    ),
                    models.Index(
                        condition=models.Q(("missed__isnull", False)),
                        fields=["tenant", "at"],
                        name="turn_missed",
                    ),
                    models.Index(
                        condition=models.Q(("counts_for_recall", True)),
                        fields=["tenant", "conversation", "counts_for_recall", "fixed_by"],
                        name="turn_for_recall",
                    ),
                    models.Index(
                        condition=models.Q(("fixed_by__gt", "")),
                        fields=["tenant", "fixed_by", "conversation"],
                        name="turn_fixed",
                    ),
                    models.Index(
                        condition=models.Q(("off_topic", True)),
                        fields=["tenant", "at"],
                        name="turn_off_topic",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="UnpricedRollup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.DateTimeField()),
                (
                    "grain",
                    models.CharField(choices=[("hour", "Hour"), ("day", "Day")], max_length=4),
                ),
                ("provider", models.CharField(max_length=50)),
                ("simulated", models.BooleanField()),
                ("model", models.CharField(max_length=200)),
                ("role", models.CharField(blank=True, max_length=20)),
                ("procedure", models.CharField(blank=True, max_length=200)),
                ("obstacle", models.CharField(blank=True, max_length=20)),
                ("calls", models.BigIntegerField()),
                ("uncached", models.BigIntegerField()),
                ("cache_read", models.BigIntegerField()),
                ("cache_write", models.BigIntegerField()),
                ("cache_write_1h", models.BigIntegerField()),
                ("output", models.BigIntegerField()),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["model"], name="unpriced_by_model")],
                "constraints": [
                    models.UniqueConstraint(
                        fields=(
                            "tenant",
                            "grain",
                            "start",
                            "provider",
                            "simulated",
                            "model",
                            "role",
                            "procedure",
                            "obstacle",
                        ),
                        name="unpriced_bucket",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="UsageRollup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uncached", models.BigIntegerField(default=0)),
                ("cache_read", models.BigIntegerField(default=0)),
                ("cache_write", models.BigIntegerField(default=0)),
                ("output", models.BigIntegerField(default=0)),
                ("withheld_tokens", models.BigIntegerField(default=0)),
                ("uncached_cost", models.BigIntegerField(default=0)),
                ("cache_read_cost", models.BigIntegerField(default=0)),
                ("cache_write_cost", models.BigIntegerField(default=0)),
                ("output_cost", models.BigIntegerField(default=0)),
                ("fees_cost", models.BigIntegerField(default=0)),
                ("start", models.DateTimeField()),
                (
                    "grain",
                    models.CharField(choices=[("hour", "Hour"), ("day", "Day")], max_length=4),
                ),
                ("provider", models.CharField(max_length=50)),
                ("simulated", models.BooleanField()),
                ("model", models.CharField(max_length=200)),
                ("role", models.CharField(blank=True, max_length=20)),
                ("procedure", models.CharField(blank=True, max_length=200)),
                ("obstacle", models.CharField(blank=True, max_length=20)),
                ("calls", models.BigIntegerField()),
                ("failed_calls", models.BigIntegerField()),
                ("estimated_calls", models.BigIntegerField()),
                ("unpriced_calls", models.BigIntegerField()),
                ("narrowed_calls", models.BigIntegerField()),
                ("saved_cost", models.BigIntegerField()),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["grain", "start"], name="usage_by_time")],
                "constraints": [
                    models.UniqueConstraint(
                        fields=(
                            "tenant",
                            "grain",
                            "start",
                            "provider",
                            "simulated",
                            "model",
                            "role",
                            "procedure",
                            "obstacle",
                        ),
                        name="usage_bucket",
                    )
                ],
            },
        ),
    ]

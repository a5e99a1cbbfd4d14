import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import levers.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="McpServer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(unique=True)),
                ("document", models.JSONField()),
            ],
            options={
                "verbose_name": "MCP server",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="ModelProfile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "model",
                    models.CharField(help_text="The whole model id.", max_length=200, unique=True),
                ),
                (
                    "binds_tools",
                    models.BooleanField(
                        default=True,
                        help_text="Its thinking blocks are refused once its list of tools changes.",
                        verbose_name="thinking is tied to the tools",
                    ),
                ),
                (
                    "forcing",
                    models.CharField(
                        choices=[
                            ("always", "Can be forced to call a tool"),
                            ("unless_thinking", "Can be forced unless thinking is enabled"),
                            ("never", "Cannot be forced"),
                        ],
                        default="never",
                        max_length=20,
                    ),
                ),
                ("thinks_by_default", models.BooleanField(default=True)),
                (
                    "tool_changes",
                    models.BooleanField(
                        default=False, verbose_name="takes tool changes mid-conversation"
                    ),
                ),
                (
                    "cache_minimum",
                    models.PositiveIntegerField(
                        default=4096, verbose_name="shortest cached prompt, in tokens"
                    ),
                ),
                (
                    "cache_minutes",
                    models.PositiveIntegerField(
                        default=5, verbose_name="minutes that an automatic cache lasts"
                    ),
                ),
                (
                    "tool_prompt_tokens",
                    models.PositiveIntegerField(
                        default=0, verbose_name="tokens that any tool adds"
                    ),
                ),
            ],
            options={
                "ordering": ["model"],
            },
        ),
        migrations.CreateModel(
            name="Provider",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("anthropic", "anthropic"),
                            ("openai", "openai"),
                            ("openai-compatible", "openai-compatible"),
                            ("simulator", "simulator"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "base_url",
                    models.CharField(
                        blank=True,
                        help_text="What you would give the SDK. Empty means the provider's own address.",
                        max_length=500,
                        verbose_name="base URL",
                    ),
                ),
                (
                    "api_key_env",
                    models.CharField(
                        blank=True,
                        help_text="The name of the environment variable that holds the key, not the key itself.",
                        max_length=100,
                        verbose_name="key variable",
                    ),
                ),
                ("sealed_key", models.TextField(blank=True, editable=False)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Tenant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(unique=True)),
                ("name", models.CharField(max_length=200)),
                ("routing_mode", models.CharField(default="off", max_length=10)),
                ("withholds_tools", models.BooleanField(default=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                ("cheapest", models.JSONField(default=dict, editable=False)),
                (
                    "extends",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="followers",
                        to="levers.tenant",
                    ),
                ),
                ("mcp_servers", models.ManyToManyField(related_name="+", to="levers.mcpserver")),
                ("providers", models.ManyToManyField(related_name="+", to="levers.provider")),
            ],
            options={
                "ordering": ["name", "slug"],
            },
        ),
        migrations.CreateModel(
            name="GatewayKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "label",
                    models.CharField(blank=True, help_text="What will use it.", max_length=200),
                ),
                (
                    "hint",
                    models.CharField(editable=False, max_length=12, verbose_name="starts with"),
                ),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                ("revoked_at", models.DateTimeField(editable=False, null=True)),
                ("requests_per_minute", models.PositiveIntegerField(default=60000)),
                ("tenants", models.ManyToManyField(related_name="keys", to="levers.tenant")),
            ],
            options={
                "ordering": ["-created_at"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("document", levers.models.fields.OrderedJSONField()),
                ("has_ever_withheld", models.BooleanField(default=False)),
                ("overrides", levers.models.fields.OrderedJSONField(null=True)),
                ("changes", models.JSONField(default=list)),
                ("author", models.CharField(max_length=200)),
                ("reason", models.TextField(blank=True)),
                ("published_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "ordering": ["-published_at", "-number"],
            },
        ),
        migrations.AddField(
            model_name="tenant",
            name="live_version",
            field=models.OneToOneField(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="levers.version",
            ),
        ),
        migrations.CreateModel(
            name="Draft",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("document", levers.models.fields.OrderedJSONField()),
                ("saved_at", models.DateTimeField(auto_now=True)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="drafts",
                        to="levers.tenant",
                    ),
                ),
                (
                    "base",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="levers.version",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rollout",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("share", models.FloatField(default=0.1)),
                ("needs_approval", models.BooleanField(default=False)),
                ("guards_cost", models.BooleanField(default=True)),
                ("awaits_approval", models.BooleanField(default=False)),
                ("last_look", models.JSONField(default=dict)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("stage_started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(null=True)),
                ("outcome", models.TextField(blank=True)),
                ("rollback_stands", models.BooleanField(default=False)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rollouts",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("ended_at", None)),
                        fields=("tenant",),
                        name="one_running_rollout",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("viewer", "Viewer"), ("editor", "Editor"), ("owner", "Owner")],
                        max_length=10,
                    ),
                ),
                ("reads_text", models.BooleanField(default=False)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "ordering": ["user__username"],
                "constraints": [
                    models.UniqueConstraint(fields=("tenant", "user"), name="member_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="CatalogueTool",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("description", models.TextField(blank=True)),
                ("parameters", levers.models.fields.OrderedJSONField(blank=True, null=True)),
                ("tokens", models.PositiveIntegerField(verbose_name="schema tokens (estimated)")),
                ("last_seen_at", models.DateTimeField()),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="catalogue",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name": "tool",
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(fields=("tenant", "name"), name="tool_name")
                ],
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(blank=True, db_index=False)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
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
                ("action", models.CharField(max_length=30)),
                ("detail", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("alert_is_due", models.BooleanField(default=False)),
                (
                    "tenant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="audit",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "audit entries",
                "ordering": ["-id"],
                "indexes": [
                    models.Index(
                        condition=models.Q(("alert_is_due", True)), fields=["id"], name="alert_due"
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("tenant", "number"), name="version_number"),
        ),
        migrations.AddConstraint(
            model_name="draft",
            constraint=models.UniqueConstraint(fields=("tenant", "owner"), name="draft_per_owner"),
        ),
    ]

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("levers", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200, verbose_name="id")),
                ("end_user", models.CharField(blank=True, max_length=200)),
                ("head", models.TextField(default="{}")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("held_by", models.CharField(blank=True, max_length=32)),
                ("held_until", models.DateTimeField(default=django.utils.timezone.now)),
                ("episode_due_at", models.DateTimeField(null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="conversations",
                        to="levers.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ConversationTurn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("turn", models.CharField(max_length=32, unique=True)),
                ("messages", models.TextField()),
                ("trace", models.TextField()),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="runtime.conversation",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Memory",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "end_user",
                    models.CharField(
                        blank=True,
                        help_text="Empty means that all the tenant's users share it.",
                        max_length=200,
                    ),
                ),
                (
                    "layer",
                    models.CharField(
                        choices=[
                            ("semantic", "Semantic note"),
                            ("episodic", "Episode"),
                            ("procedural", "Procedure"),
                        ],
                        default="semantic",
                        max_length=10,
                    ),
                ),
                ("text", models.TextField(max_length=2000)),
                (
                    "pinned",
                    models.BooleanField(default=False, help_text="It is loaded for every turn."),
                ),
                ("conversation", models.CharField(blank=True, editable=False, max_length=200)),
                ("terms", models.TextField(editable=False)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memories",
                        to="levers.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "memories",
            },
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["tenant", "updated_at"], name="conversation_by_time"),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["tenant", "end_user"], name="conversation_by_end_user"),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("episode_due_at__isnull", False)),
                fields=["episode_due_at"],
                name="conversation_episode_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.UniqueConstraint(fields=("tenant", "key"), name="conversation_key"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                fields=["tenant", "end_user", "pinned", "layer"], name="memory_by_owner"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["tenant", "conversation"], name="memory_by_conversation"),
        ),
    ]

from typing import Any

from django.db import models
from django.utils import timezone

from levers.core.terms import terms_of
from levers.models import Tenant


class Conversation(models.Model):
    """A conversation of the runtime. It is kept unmasked, as the model must get it back whole."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="conversations", db_index=False)
    key = models.CharField("id", max_length=200)
    end_user = models.CharField(max_length=200, blank=True)
    # JSON as text, here and in the turns: PostgreSQL's own type reorders keys and refuses NUL.
    head = models.TextField(default="{}")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    # The turn that has it, and when a turn that died lets go.
    held_by = models.CharField(max_length=32, blank=True)
    held_until = models.DateTimeField(default=timezone.now)
    episode_due_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "key"], name="conversation_key")]
        indexes = [
            models.Index(fields=["tenant", "updated_at"], name="conversation_by_time"),
            models.Index(fields=["tenant", "end_user"], name="conversation_by_end_user"),
            models.Index(
                fields=["episode_due_at"],
                name="conversation_episode_due",
                condition=models.Q(episode_due_at__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return self.key


class ConversationTurn(models.Model):
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="turns")
    turn = models.CharField(max_length=32, unique=True)
    messages = models.TextField()
    trace = models.TextField()

    class Meta:
        ordering = ["id"]
        default_permissions = ()

    def __str__(self) -> str:
        return self.turn


class Memory(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="memories", db_index=False)
    end_user = models.CharField(
        max_length=200, blank=True, help_text="Empty means that all the tenant's users share it."
    )
    layer = models.CharField(
        max_length=10,
        default="semantic",
        choices={"semantic": "Semantic note", "episodic": "Episode", "procedural": "Procedure"},
    )
    text = models.TextField(max_length=2000)
    pinned = models.BooleanField(default=False, help_text="It is loaded for every turn.")
    conversation = models.CharField(max_length=200, blank=True, editable=False)  # Of an episode.
    terms = models.TextField(editable=False)  # With a space on both sides of each.
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name_plural = "memories"
        indexes = [
            models.Index(fields=["tenant", "end_user", "pinned", "layer"], name="memory_by_owner"),
            models.Index(fields=["tenant", "conversation"], name="memory_by_conversation"),
        ]

    def __str__(self) -> str:
        return self.text[:60]

    def save(self, *args: Any, update_fields: Any = None, **kwargs: Any) -> None:
        self.terms = f" {' '.join(terms_of(self.text))} "
        super().save(*args, update_fields=update_fields and {*update_fields, "terms"}, **kwargs)

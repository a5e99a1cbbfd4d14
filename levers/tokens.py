"""Credentials that are shown once and stored only as a hash."""

import hashlib
import secrets
from typing import ClassVar

from django.db import models
from django.utils import timezone


def digest_of(secret: str) -> str:
    # 192 random bits cannot be guessed, so a slow hash would only slow every call down.
    return hashlib.sha256(secret.encode()).hexdigest()


class HashedToken(models.Model):
    PREFIX: ClassVar[str]

    label = models.CharField(max_length=200, blank=True, help_text="What will use it.")
    hint = models.CharField("starts with", max_length=12, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    revoked_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        abstract = True
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.hint}…"

    def issue(self) -> str:
        """Save with a new secret, and return it. It cannot be read again."""
        secret = self.PREFIX + secrets.token_hex(24)
        self.hint, self.digest = secret[:10], digest_of(secret)
        self.save()
        return secret

    def revoke(self) -> None:
        self.revoked_at = self.revoked_at or timezone.now()
        self.save(update_fields=["revoked_at"])

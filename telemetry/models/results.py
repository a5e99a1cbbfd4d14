"""What the worker works out, and how far it has got."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Self

from django.conf import settings
from django.db import Error, connection, models
from django.db.models import Q
from django.utils import timezone

from levers.models import Tenant
from levers.models.fields import OrderedJSONField


class StoredForecast(models.Model):
    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="+")
    settings = models.CharField(max_length=32)  # A digest of those that it was made with.
    activity = models.BigIntegerField()  # Calls and turns so far, to tell when there are more.
    made_at = models.DateTimeField()
    result = models.JSONField()

    def __str__(self) -> str:
        return self.settings


class Job(models.Model):
    """Work for the worker. A job that has gone quiet was cut short, and is free to be run again."""

    ABANDONED_AFTER = timedelta(seconds=20)

    total = models.PositiveIntegerField(default=0)
    done = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    touched_at = models.DateTimeField(null=True)  # By the job that has it.
    result = models.JSONField(null=True)

    class Meta:
        abstract = True

    @classmethod
    def waiting(cls) -> models.QuerySet[Self]:
        is_free = Q(touched_at=None) | Q(touched_at__lt=timezone.now() - cls.ABANDONED_AFTER)
        return cls._default_manager.filter(is_free, result__isnull=True)

    @classmethod
    def claim(cls, pk: int) -> Self | None:
        if not cls.waiting().filter(pk=pk).update(touched_at=timezone.now()):
            return None
        return cls._default_manager.select_related("tenant__live_version").get(pk=pk)

    @contextmanager
    def attended(self) -> Iterator[None]:
        """Keeps it from going quiet for as long as this process works on it."""
        ended = threading.Event()

        def touch() -> None:
            while not ended.wait(self.ABANDONED_AFTER.total_seconds() / 4):
                with suppress(Error):
                    self.note()
                connection.close()

        threading.Thread(target=touch, daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def note(self, **fields: object) -> None:
        """Its tenant may have been deleted meanwhile, which `save` would take for an error."""
        vars(self).update(fields)
        type(self)._default_manager.filter(pk=self.pk).update(touched_at=timezone.now(), **fields)


class Preview(Job):
    """A replay of a composition that is not live, against the one that is."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="previews")
    settings = models.CharField(max_length=32)
    document = OrderedJSONField()

    def __str__(self) -> str:
        return f"{self.done} of {self.total}"


class Standing(models.Model):
    """A tenant's last verdict on routing, so that all tenants can be sorted by theirs."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="standing")
    settings = models.CharField(max_length=32)  # A digest of those that it is for.
    turns = models.BigIntegerField()
    verdict = models.CharField(max_length=20)
    monthly_saving = models.FloatField(null=True)
    checked_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.verdict


class Upload(Job):
    """A file of past conversations. The file itself is kept only until it has been imported."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="uploads")
    name = models.CharField(max_length=200)
    tools = models.TextField()  # JSON as text, because PostgreSQL's own type refuses NUL.

    def __str__(self) -> str:
        return self.name


class Learning(Job):
    """One run of learning. Its map is only a proposal until someone publishes it."""

    class Setting(models.TextChoices):
        KEYWORDS = "learned_keywords"
        SCOPE = "learned_scope"

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="learnings")
    setting = models.CharField(max_length=20, choices=Setting)
    recall = models.FloatField()
    semantic = models.BooleanField(default=False)
    attempts = models.PositiveSmallIntegerField(default=0)
    # Whose draft gets the map. Nobody's, when a command or the schedule asked for it.
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    lines = models.TextField(blank=True)  # A file's masked examples, until they have been read.
    digest = models.CharField(max_length=16, blank=True)  # Of the map's weights.
    map = models.TextField(blank=True)  # These two are JSON, and are large.
    folds = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.setting} of {self.created_at:%Y-%m-%d}"


class UploadPart(models.Model):
    """In the database, because the worker may be on another machine."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts")
    content = models.BinaryField()

    def __str__(self) -> str:
        return f"A part of upload {self.upload_id}"

"""What the dashboard and the API say when a part of the installation is failing."""

import logging
from collections.abc import Iterator
from datetime import timedelta

from django.core.cache import cache
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin
from django.utils.timesince import timesince

from runtime.gateway.monitor import OWN_STATUS
from telemetry import heartbeats
from telemetry.heartbeats import Status, status_of
from telemetry.models import Heartbeat

logger = logging.getLogger(__name__)

_SILENT_AFTER = timedelta(seconds=30)
_JOBS_LATE_AFTER = timedelta(minutes=15)  # One long job holds up a lone worker.
_NO_DATABASE = (
    "The database is not answering. The gateway goes on with the last published settings, and "
    "keeps its calls until they can be stored."
)


class OutageMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """Nobody can be signed in without the database, so this says no more than `/healthz`."""
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        status: Status = cache.get(OWN_STATUS, Status())
        logger.error("The database failed a request: %s", error)
        headers = {"Retry-After": "5"}
        if request.path.startswith("/api/"):
            return JsonResponse({"detail": _NO_DATABASE}, status=503, headers=headers)
        page = render_to_string("503.html", {"problem": _NO_DATABASE, "outbox": status.outbox})
        return HttpResponse(page, status=503, headers=headers)


def notices(is_administrator: bool) -> list[str]:
    """For the top of every page. This instance's own status may not have reached the database."""
    own: Status | None = cache.get(OWN_STATUS)
    if own is None:
        return []
    rows, own_name = list(Heartbeat.objects.all()), heartbeats.own_name()
    heard = [row for row in rows if row.at > timezone.now() - _SILENT_AFTER]
    others = [status_of(row) for row in heard if row.name != own_name]
    return [
        *_failures([own, *others]),
        *_losses(rows),
        *_silences(rows if is_administrator else []),
    ]


def _failures(statuses: list[Status]) -> Iterator[str]:
    if not all(status.disk for status in statuses):
        yield "An outbox cannot be written; its disk may be full. Calls go on, held in memory."
    if not all(status.ledger for status in statuses):
        yield (
            "The ledger (Redis, if you use it) is failing. Calls go on with every tool; those "
            "that depend on the ledger are told to retry."
        )
    if late := [status.outbox for status in statuses if status.is_late]:
        waiting, age = sum(o.waiting for o in late), max(o.oldest_seconds for o in late)
        yield f"Figures are {age:,} seconds behind. Calls waiting to be stored: {waiting:,}."


def _losses(rows: list[Heartbeat]) -> Iterator[str]:
    since = timezone.now() - heartbeats.REMEMBERED_FOR
    backlogs = [status_of(row).outbox for row in rows if row.lost_at and row.lost_at > since]
    unrecorded, rejected = (sum(b.unrecorded for b in backlogs), sum(b.rejected for b in backlogs))
    if unrecorded:
        yield f"Calls that could not be recorded, and are missing from costs: {unrecorded:,}."
    if rejected:
        yield f"Events that could not be stored, and are set aside: {rejected:,}. See the log."


def _silences(rows: list[Heartbeat]) -> Iterator[str]:
    for row in rows:
        silence = timezone.now() - row.at
        if row.name == heartbeats.JOBS:
            if silence > _JOBS_LATE_AFTER:
                yield f"No background job has run for {timesince(row.at)}. Is a worker running?"
        elif _SILENT_AFTER < silence < heartbeats.REMEMBERED_FOR:
            yield (
                f"The instance on {row.host} has been silent since {row.at:%H:%M} UTC. Any calls "
                "in its outbox are stored once it runs again."
            )

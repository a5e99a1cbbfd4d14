"""The span of time that a page shows, which lives in its URL."""

from datetime import timedelta

from django.http import HttpRequest
from django.utils import timezone

from dashboard.charts import TimeAxis
from telemetry.models import Grain

_RANGES = {
    "24h": ("24 hours", timedelta(hours=23), Grain.HOUR),
    "7d": ("7 days", timedelta(days=6), Grain.DAY),
    "30d": ("30 days", timedelta(days=29), Grain.DAY),
    "90d": ("90 days", timedelta(days=89), Grain.DAY),
}


def _chosen(request: HttpRequest) -> str:
    key = request.GET.get("range", "")
    return key if key in _RANGES else "30d"


def chosen_axis(request: HttpRequest) -> TimeAxis:
    _, length, grain = _RANGES[_chosen(request)]
    return TimeAxis(timezone.now() - length, grain)


def range_choices(request: HttpRequest) -> list[tuple[str, str, bool]]:
    return [(key, label, key == _chosen(request)) for key, (label, _, _) in _RANGES.items()]

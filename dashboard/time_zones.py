"""Shows times in the viewer's own zone, which their browser leaves in a cookie."""

from datetime import UTC, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from django.http import HttpRequest

_known_zones = cache(available_timezones)


def zone_of(request: HttpRequest) -> tzinfo:
    name = request.COOKIES.get("levers_zone", "")
    return ZoneInfo(name) if name in _known_zones() else UTC

"""The span of time that a page shows, which lives in its URL."""

from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from django.core.exceptions import BadRequest
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode

from dashboard.access import tenant_ids
from dashboard.charts import TimeAxis
from dashboard.pages.shell import asked
from levers.models import Tenant, Version
from telemetry.models import Grain
from telemetry.spans import DAY, HOUR, Span

_RANGES = {"24h": "24 hours", "7d": "7 days", "30d": "30 days", "90d": "90 days"}
MOST_DAYS, MOST_HOURLY_DAYS = 400, 31
_MOST_MARKS = 40


def _preset(request: HttpRequest) -> str:
    return "" if asked(request, "from") else asked(request, "range", _RANGES) or "30d"


def chosen_span(request: HttpRequest, tenant: Tenant | None) -> Span:
    """`from` and `to` are days in the viewer's zone, both included, or else two instants."""
    ids, zone, now = tenant_ids(request, tenant), timezone.get_current_timezone(), timezone.now()
    if preset := _preset(request):
        hours = Span.of_hours(now - 23 * HOUR, now, ids)
        span = hours if preset == "24h" else Span.last_days(int(preset[:-1]), ids, zone)
    else:
        span = _between(asked(request, "from"), asked(request, "to"), ids)
    step, days = asked(request, "step", Grain.values), _days_in(span)
    if days <= MOST_HOURLY_DAYS and (step == Grain.HOUR or (days < 1 and not step)):
        return Span.of_hours(span.since, span.until, ids)
    return span


def _days_in(span: Span) -> float:
    """Less two hours, as a change of the clocks or rounding to whole hours can lengthen it."""
    return (span.until - span.since - 2 * HOUR) / DAY


def _between(first: str, last: str, ids: list[int] | None) -> Span:
    try:
        ends = (datetime.fromisoformat(end or str(timezone.localdate())) for end in (first, last))
        since, until = sorted(ends)
        if since.year < 2000 or until.year > 2200:
            raise ValueError
    except (ValueError, TypeError):
        raise BadRequest("Give the range as two days such as 2027-01-31.") from None
    most = MOST_HOURLY_DAYS if since.tzinfo else MOST_DAYS
    if until - since >= most * DAY:
        raise BadRequest(f"Such a range can cover at most {most} days.")
    if since.tzinfo:
        return Span.of_hours(since, max(until, since + HOUR), ids)
    return Span.of_days(since.date(), until.date(), timezone.get_current_timezone(), ids)


def range_context(request: HttpRequest, span: Span) -> dict[str, Any]:
    return {
        "span": span,
        "ranges": [(key, label, key == _preset(request)) for key, label in _RANGES.items()],
        "first_day": timezone.localdate(span.since),
        "last_day": timezone.localdate(span.until - HOUR),
        "day_starts_late": span.grain == Grain.DAY and timezone.localtime(span.since).minute,
        "may_step_hourly": _days_in(span) <= MOST_HOURLY_DAYS,
    }


def range_query(request: HttpRequest) -> dict[str, str]:
    return {name: value for name in ("range", "from", "to") if (value := asked(request, name))}


def url_of(page: str, tenant: Tenant | None, **query: str) -> str:
    """Of a page that there is both for one tenant and for all."""
    path = reverse(f"tenant-{page}", args=[tenant.slug]) if tenant else reverse(page)
    return f"{path}?{urlencode(query)}" if query else path


def step_bounds(span: Span) -> list[dict[str, str]]:
    """The part of a URL that narrows a page to each step."""
    if span.grain == Grain.DAY:
        ends = [(day := str(timezone.localdate(edge)), day) for edge in span.edges[:-1]]
    else:
        ends = list(pairwise(f"{edge.astimezone(UTC):%Y-%m-%dT%H:%MZ}" for edge in span.edges))
    return [{"from": first, "to": last} for first, last in ends]


def step_links(span: Span, url: str) -> list[str]:
    return [f"{url}{'&' if '?' in url else '?'}{urlencode(one)}" for one in step_bounds(span)]


def axis_for(span: Span, tenant: Tenant | None, url: str) -> TimeAxis:
    """With versions marked on it. Where many fall together, only the last is named."""
    published = span.own(Version).filter(published_at__range=(span.since, span.until), number__gt=1)
    rows = list(published.values_list("published_at", "tenant__slug", "number")[: _MOST_MARKS + 1])
    marks, room, named_at = [], (span.until - span.since) / (14 if tenant else 4), None
    for at, slug, number in rows[:_MOST_MARKS] if tenant or len(rows) <= _MOST_MARKS else ():
        if has_room := named_at is None or named_at - at > room:
            named_at = at
        marks.append((at, (f"v{number}" if tenant else f"{slug} v{number}") * has_room))
    return TimeAxis(span, step_links(span, url), marks)

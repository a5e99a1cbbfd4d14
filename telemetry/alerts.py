"""Tells operators, through Apprise, of the audit entries that cannot wait for them to look."""

import logging
from collections import Counter
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from django.conf import settings
from django.db.models import Sum

from levers.actors import Actor
from levers.core.refusals import Kind
from levers.models import AuditEntry, Tenant
from telemetry.detectors import is_spike
from telemetry.models import Grain, RefusalRollup, RoutingRollup
from telemetry.rollups import start_of

if TYPE_CHECKING:
    from apprise import Apprise

logger = logging.getLogger(__name__)

SPIKE = "refusal spike"
_MOST_AT_ONCE = 10
_GIVE_UP_AFTER = timedelta(days=1)
_QUIET_AFTER_A_SPIKE = timedelta(hours=6)
_USUAL = timedelta(days=7)
# Those that a user or a call feels.
_KINDS = [kind for kind in Kind if kind.log_level >= logging.WARNING or kind is Kind.SCOPE_REFUSAL]


def send_due_alerts(now: datetime) -> int:
    """One that no address took stays due, for up to a day."""
    sent, due = 0, AuditEntry.objects.filter(alert_is_due=True)
    # The newest, so that a backlog for a dead address holds up neither them nor the guard.
    for entry in reversed(list(due.order_by("-id")[:_MOST_AT_ONCE])):
        if not due.filter(pk=entry.pk).update(alert_is_due=False):
            continue
        if _notify(f"symfonic-levers: {entry}", entry.detail):
            sent += 1
        elif entry.at > now - _GIVE_UP_AFTER:
            AuditEntry.objects.filter(pk=entry.pk).update(alert_is_due=True)
    return sent


def unusable_addresses() -> list[int]:
    """By position, as an address is a secret."""
    return [n for n, url in enumerate(settings.LEVERS_ALERT_URLS, 1) if not _target(url)]


def _target(url: str) -> "Apprise":
    from apprise import Apprise  # It loads a hundred plugins, which not everyone should pay for.

    return Apprise(url)


def _notify(title: str, body: str) -> bool:
    """Whether any address took it, or there is none."""
    logger.warning("%s. %s", title, body)
    addresses, failures = settings.LEVERS_ALERT_URLS, 0
    for number, url in enumerate(addresses, 1):
        if not _target(url).notify(body, title, "warning", "text"):
            logger.warning("Address %d of LEVERS_ALERT_URLS did not take that alert.", number)
            failures += 1
    return not addresses or failures < len(addresses)


def note_refusal_spikes(now: datetime) -> None:
    """Compares this hour and the last with the week before, for as many turns."""
    recent = start_of(now - timedelta(hours=1), Grain.HOUR)
    hours = {"grain": Grain.HOUR, "start__gte": recent - _USUAL}
    refusals = RefusalRollup.objects.filter(kind__in=_KINDS, **hours)
    counts = dict(
        refusals.filter(start__gte=recent).values_list("tenant").annotate(Sum("refusals"))
    )
    for tenant in Tenant.objects.filter(
        pk__in=[pk for pk, n in counts.items() if is_spike(int(n), 0)]
    ):
        turns = Counter[bool]()
        for start, count in RoutingRollup.objects.filter(tenant=tenant, **hours).values_list(
            "start", "turns"
        ):
            turns[start >= recent] += count
        before = refusals.filter(tenant=tenant, start__lt=recent).aggregate(n=Sum("refusals"))["n"]
        count, expected = (
            int(counts[tenant.pk]),
            int(before or 0) * turns[True] / max(1, turns[False]),
        )
        is_known = tenant.audit.filter(action=SPIKE, at__gt=now - _QUIET_AFTER_A_SPIKE).exists()
        if is_spike(count, expected) and not is_known:
            detail = f"{count:,} refusals since {recent:%H:%M} UTC; {expected:,.0f} are usual."
            Actor("monitor").did(SPIKE, tenant, detail, alert=True)

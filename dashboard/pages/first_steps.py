"""The usual order in which tool routing and the memory filter are switched on."""

from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone

from dashboard.formats import count, percent
from levers.models import Tenant
from telemetry.costs import usage_rollups, usage_totals
from telemetry.evidence import first_judged, routing_totals

_BURN_IN = timedelta(days=7)


class Step(NamedTuple):
    is_done: bool
    advice: str
    page: str
    link: str


def first_steps(tenant: Tenant) -> list[Step]:
    live = tenant.live.composition
    routing, memory = live.tool_routing_mode, live.intent_filter_mode
    totals, usage = routing_totals([tenant])[tenant.pk], usage_totals(usage_rollups(tenant))
    first = first_judged(tenant)
    observed = timezone.now() - first if first else timedelta()
    so_far = f"So far: {observed.days} days and {count(totals.turns)} turns"
    if totals.schema_tokens:
        saved = totals.saved_tokens / totals.turns
        # Imported turns have no calls, and the calls so far may have had no tools.
        sent = (usage.prompt + usage.withheld_tokens) / max(1, usage.calls)
        prompt = max(sent, totals.schema_tokens / totals.turns)
        so_far += (
            f"; the map saves about {count(round(saved))} of the {count(round(prompt))} tokens in "
            f"a call ({percent(saved / prompt)})"
        )
    return [
        Step(
            "off" not in (routing, memory),
            "Set tool routing and the memory filter to Observe.",
            "tenant-turns",
            "Watch what each turn would keep.",
        ),
        Step(
            bool(live.tool_trigger_keywords or live.learned_keywords),
            "Give the largest tools keywords first, or learn them from traffic.",
            "keywords",
            "Edit the map.",
        ),
        Step(
            routing != "off" and observed >= _BURN_IN,
            f"Observe for a week. {so_far}.",
            "routing",
            "Read the evidence.",
        ),
        Step(
            routing == "enforce",
            "Enforce tool routing, and leave the memory filter on Observe for another week.",
            "tenant-refusals",
            "Look for routing misses.",
        ),
        Step(
            memory == "enforce",
            "Enforce the memory filter.",
            "playground",
            "Check that questions still get their memories.",
        ),
    ]

"""Fills an installation with 1,000 made-up tenants. Run it inside `manage.py shell`."""

import io
import json
import random
from collections import Counter
from datetime import UTC, datetime

from django.contrib.auth.models import User
from django.db import transaction

from levers.actors import Actor
from levers.core.composition import Composition
from levers.core.tools import ToolDefinition
from levers.models import Membership, Tenant
from levers.publishing import create_tenant
from levers.references import read_composition
from telemetry.importing import import_conversations
from telemetry.models import Call, Refusal
from telemetry.rollups import refusal_tally, usage_tally
from telemetry.tasks import judge_tenants

TENANTS, CALLS, DAYS, TURNS = 1000, 10_000_000, 90, 50_000
_ACTOR = Actor("benchmark")
_MODELS = ("claude-sonnet-4-6", "claude-haiku-4-5", "gpt-5.4")


def _keyword_map(tools: int) -> dict[str, list[str]]:
    return {f"tool_{n}": [f"word{n}x{k}" for k in range(10)] for n in range(tools)}


def fill() -> None:
    chance = random.Random(1)
    with transaction.atomic():
        base = {"slug": "base", "tool_trigger_keywords": _keyword_map(30)}
        create_tenant(Composition.parse(base), _ACTOR)
        for number in range(TENANTS - 2):
            written = {"slug": f"t{number}", "extends": "base", "tool_routing_mode": "observe"}
            create_tenant(read_composition(written, _ACTOR, None), _ACTOR)
        wide = {"slug": "wide", "tool_trigger_keywords": _keyword_map(500)}
        _add_turns(create_tenant(Composition.parse(wide), _ACTOR), chance)
    ids = list(Tenant.objects.order_by("-pk").values_list("pk", flat=True))
    judge_tenants(ids)
    _add_rollups(ids, chance)


def add_member(password: str) -> None:
    member = User.objects.create_user("member", password=password)
    for tenant in Tenant.objects.order_by("-pk")[: TENANTS // 2]:
        Membership.objects.create(user=member, tenant=tenant, role="viewer")


def _add_turns(tenant: Tenant, chance: random.Random) -> None:
    lines = []
    for number in range(TURNS):
        tool = chance.randrange(500)
        words = f"Please see to word{tool}x{chance.randrange(11)} for customer {number} today"
        call = {"role": "assistant", "tool_calls": [{"function": {"name": f"tool_{tool}"}}]}
        lines.append(json.dumps({"messages": [{"role": "user", "content": words}, call]}))
    tools = [ToolDefinition(f"tool_{n}", 50 + n, "Does one thing.") for n in range(500)]
    import_conversations(tenant, io.BytesIO("\n".join(lines).encode()), tools)


def _add_rollups(ids: list[int], chance: random.Random) -> None:
    """Only the sums are stored. The nth tenant has 1/n of the first one's calls."""
    now, weights = datetime.now(UTC).timestamp(), [1 / rank for rank in range(1, len(ids) + 1)]
    for day in range(DAYS):
        usage, refusals = usage_tally(), refusal_tally()
        for hour in range(24):
            at = datetime.fromtimestamp(now - (day * 24 + hour) * 3600, UTC)
            for pk, calls in Counter(chance.choices(ids, weights, k=CALLS // DAYS // 24)).items():
                route = {"provider": "simulator", "simulated": True, "model": _MODELS[pk % 3]}
                tokens = {"uncached": 900, "cache_read": 3000, "uncached_cost": 2_700_000}
                facts = {"priced": True, "usage_is_estimate": False, "tools_sent": 4}
                call = Call(tenant_id=pk, at=at, tools_offered=30, **route, **tokens, **facts)
                usage.add(call, calls)
                if calls > 20:
                    why = {"kind": "scope_refusal", "cause": "off_topic"}
                    refusals.add(Refusal(tenant_id=pk, at=at, **why), calls // 20)
        with transaction.atomic():
            usage.save()
            refusals.save()

from datetime import UTC, datetime

import genai_prices
import pytest
from django.db.models import Sum
from msgspec.structs import replace

from levers.core.events import CallEvent
from levers.core.providers import ProviderConfig
from levers.core.usage import Usage
from runtime.simulator import Fail, Say, Tokens
from telemetry.calls import price_unpriced_calls
from telemetry.costs import usage_rollups, usage_totals
from telemetry.models import COST_FIELDS, Call, Grain, Price, Turn
from telemetry.report import build_report
from telemetry.sink import store_events
from tests import shop

MILLION_EACH = Say("ok", usage=Tokens(uncached=1_000_000, output=1_000_000))


def test_cached_openai_tokens_are_not_counted_twice(traffic):
    reply = traffic.send("chat", shop.body("chat", "hi"), Say("ok", usage=Tokens(86, 17_817, 0, 5)))
    assert reply["usage"]["prompt_tokens"] == 17_903
    assert Call.objects.values_list("uncached", "cache_read").get() == (86, 17_817)


@pytest.mark.parametrize("model", ["claude-opus-4-6", "claude-haiku-5-5", "gpt-5.4", "gpt-6-luna"])
@pytest.mark.parametrize("read", [6_000, 300_000])
@pytest.mark.parametrize("context", [{}, {"service_tier": "flex"}, {"speed": "fast"}])
def test_the_four_kinds_add_up_to_the_price_librarys_own_total(traffic, model, read, context):
    traffic.send("chat", shop.body("chat", "hi"))
    [template] = [event for event in traffic.events if isinstance(event, CallEvent)]
    vendor = "anthropic" if "claude" in model else "openai"
    long_writes = 1_000 if vendor == "anthropic" else 0
    usage = Usage(1_000, read, 3_000, 500, cache_write_1h=long_writes, web_searches=2, **context)
    store_events([replace(template, call_id="x", model=model, provider_kind=vendor, usage=usage)])
    expected = genai_prices.calc_price(
        genai_prices.Usage(
            input_tokens=usage.prompt,
            cache_read_tokens=read,
            cache_write_tokens=3_000,
            cache_write_1h_tokens=long_writes,
            output_tokens=500,
            web_searches=2,
        ),
        model,
        provider_id=vendor,
        price_context=context,
    )
    assert Call.objects.get(pk="x").cost_usd == pytest.approx(float(expected.total_price), abs=1e-8)


def test_an_unknown_price_is_unknown_until_one_is_entered(tenant, traffic):
    traffic.provider = ProviderConfig(name="own", kind="openai-compatible", base_url="http://h/v1")
    traffic.send("chat", shop.body("chat", "hi"), MILLION_EACH)
    before = build_report(tenant)
    assert (before.cost_usd, before.unpriced_calls, Call.objects.get().cost_usd) == (None, 1, None)

    Price.objects.create(model="gpt-5.4", uncached=2, output=3)
    assert price_unpriced_calls() == 1
    traffic.send("chat", shop.body("chat", "hi"), MILLION_EACH)

    after = build_report(tenant)
    assert (after.calls, after.cost_usd, after.unpriced_calls) == (2, 10, 0)


def test_an_entered_price_wins_over_the_list_and_may_be_zero(traffic):
    Price.objects.create(model="gpt-5.4", uncached=1, output=0, cache_read=0)
    traffic.send("chat", shop.body("chat", "hi"), Say("ok", usage=Tokens(*[1_000_000] * 4)))
    assert Call.objects.get().cost_usd == 2


def test_a_refused_call_is_free_and_not_unpriced(tenant, traffic):
    traffic.send("chat", shop.body("chat", "hi"), Fail(429))
    traffic.send("chat", shop.body("chat", "hi", model="no-such-model"))
    totals = usage_totals(usage_rollups(tenant))
    assert (totals.calls, totals.failed_calls, totals.unpriced_calls, totals.cost_usd) == (
        2,
        2,
        0,
        0,
    )


def test_storing_events_again_changes_nothing_and_rollups_equal_the_rows(tenant, traffic):
    traffic.now = datetime(2027, 1, 1, 22, 30, tzinfo=UTC).timestamp()
    for wire in shop.FORMATS:
        traffic.send(wire, shop.body(wire, shop.RESTART))
        traffic.now += 3600
    report = build_report(tenant)

    store_events(traffic.events * 2)

    assert build_report(tenant) == report
    assert (report.calls, report.turns, Turn.objects.count()) == (3, 3, 3)
    sums = [Sum(name) for name in ("uncached", "output", *COST_FIELDS)]
    for grain, buckets in ((Grain.HOUR, 3), (Grain.DAY, 2)):
        rollups = usage_rollups(tenant, grain=grain)
        assert rollups.aggregate(*sums) == Call.objects.aggregate(*sums)
        assert rollups.values("start").distinct().count() == buckets


def test_an_advisor_is_priced_as_its_own_model_and_searches_keep_their_fee(traffic):
    Price.objects.create(model="claude-sonnet-4-6", uncached=1, output=1)
    advice = {"type": "advisor_message", "model": "claude-opus-4-6", "input_tokens": 50_000}
    usage = {
        "input_tokens": 1000,
        "iterations": [advice],
        "server_tool_use": {"web_search_requests": 2},
    }
    traffic.send("messages", shop.body("messages", "hi"), answer={"usage": usage})
    costs = {call.model: call.cost_usd for call in Call.objects.all()}
    assert costs == {"claude-sonnet-4-6": 0.021, "claude-opus-4-6": 0.25}

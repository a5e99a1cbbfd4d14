"""The forecast, refereed by the simulator's bills."""

import random
from dataclasses import replace

import pytest
from django.utils import timezone

from benchmarks.bills import Story, bills_for
from levers.core.providers import ProviderConfig
from levers.keys import issue_key
from levers.publishing import publish, switch
from levers.snapshot import Snapshot, refreshed
from levers.tenants import get_tenant
from runtime.simulator import Call, Say, Tokens
from telemetry.forecast import stored
from telemetry.forecast.bills import forecast_for
from telemetry.forecast.stored import current_forecast, remake_forecast
from telemetry.report import build_report
from tests import shop
from tests.people import OPS

TOPICS = [f"topic{number}" for number in range(16)]
TOOLS = [shop.tool("chat", topic, "It does one thing well. " * 30)["function"] for topic in TOPICS]
MAP = {"tool_trigger_keywords": {topic: [topic] for topic in TOPICS[1:]}}


def conversation(chance):
    messages = []
    for topic in chance.choices(TOPICS[:6], k=chance.randint(1, 4)):
        messages += [shop.user(f"Look into {topic}"), *shop.call_and_result("chat", topic)]
        messages[-1]["content"] = "found " * chance.randint(20, 400)
        messages.append(shop.assistant("That is all there is."))
    return messages


def story(model, wire, is_cached):
    chance = random.Random(1)
    return Story([conversation(chance) for _ in range(20)], TOOLS, model, wire, is_cached)


@pytest.mark.parametrize("is_cached", [True, False])
@pytest.mark.parametrize(
    ("model", "wire"),
    [
        ("claude-sonnet-4-6", "messages"),
        ("claude-opus-5-6", "messages"),
        ("gpt-5.4", "chat"),
        ("gpt-6.1-sol", "responses"),
    ],
)
def test_the_bill_forecast_in_observe_is_what_enforce_is_charged(db, model, wire, is_cached):
    bills = bills_for(story(model, wire, is_cached), MAP)
    assert max(abs(bills.error(setting)) for setting in bills.charged) < 0.05
    assert bills.charged["auto"] <= 1.02 * bills.cheapest
    assert is_cached or bills.charged["auto"] < 0.8 * bills.observed


def test_the_forecast_follows_a_history_that_the_provider_holds(db):
    bills = bills_for(replace(story("gpt-6.1-sol", "responses", True), is_stored=True), MAP)
    assert max(abs(bills.error(setting)) for setting in bills.charged) < 0.02


def test_a_delivery_that_raises_the_bill_is_called_dearer_though_it_saves_tokens(db):
    bills = bills_for(story("claude-sonnet-4-6", "messages", is_cached=True), MAP)
    assert bills.charged["filter"] > 1.2 * bills.observed
    tenant = get_tenant("observed")
    settings = {"tool_delivery": "filter", "recall_target": 0.5}
    publish(tenant, tenant.live.composition.changed(**settings), OPS, None)
    report = build_report(tenant, remake_forecast(tenant))
    assert (report.verdict, report.schema_tokens_saved_share > 0.5) == ("costs_more", True)
    assert report.net_saving_usd == pytest.approx(bills.observed - bills.charged["filter"], rel=0.1)


def send_many(traffic, count=20, wire="chat", step=None, **fields):
    for _ in range(count):
        traffic.now += 1
        traffic.send(wire, shop.body(wire, shop.RESTART, **fields), step or Say("Done."))


def test_enforced_traffic_knows_what_it_would_have_cost_with_the_levers_off(traffic, tenant):
    traffic.now -= 100
    send_many(traffic)
    observed = remake_forecast(tenant).paid
    switch(tenant, OPS, tool_routing_mode="enforce")
    send_many(traffic)
    forecast = remake_forecast(tenant)
    assert forecast.paid < 1.6 * observed
    assert forecast.levers_off == pytest.approx(2 * observed, rel=0.05)


def test_estimates_are_scaled_to_the_reported_usage(traffic, tenant):
    send_many(traffic, 1)
    plain, reported = remake_forecast(tenant), tenant.calls.get().uncached
    tenant.calls.all().delete()
    send_many(traffic, 1, step=Say("Done.", usage=Tokens(uncached=2 * reported)))
    assert remake_forecast(tenant).net_saving("filter") == pytest.approx(
        2 * plain.net_saving("filter"), rel=0.01
    )


def test_with_no_price_the_saving_is_unknown_and_auto_still_chooses(traffic, tenant):
    traffic.provider = ProviderConfig(name="own", kind="openai-compatible", base_url="http://h")
    send_many(traffic)
    report = build_report(tenant, remake_forecast(tenant))
    assert (report.net_saving_usd, report.levers_off_usd, report.delivery_costs_usd) == (
        None,
        None,
        {},
    )
    assert get_tenant("shop").cheapest["gpt-5.4"][0] == "filter"


def test_the_gateway_learns_which_delivery_is_cheapest(traffic, tenant):
    publish(tenant, shop.composition(tool_delivery="auto"), OPS, None)
    issue_key([tenant], OPS)
    send_many(traffic, wire="responses")
    before = refreshed(Snapshot())
    remake_forecast(tenant)
    choices = [
        next(iter(snapshot.keys.values())).tenants["shop"].deliveries_for("gpt-6-luna")[0]
        for snapshot in (before, refreshed(before))
    ]
    assert choices == ["defer", "filter"]


def test_imports_are_priced_only_once_there_is_a_model_to_assume(tenant, load):
    load([shop.transcript(n, shop.RESTART, "restart_service") for n in range(30)])
    assert remake_forecast(tenant).net_saving("filter") is None
    publish(tenant, shop.composition(model={"model_name": "claude-opus-4-6"}), OPS, None)
    forecast = current_forecast(tenant)
    assert (forecast.calls, forecast.conversations, forecast.days) == (60, 30, None)
    tokens_saved = 2 * build_report(tenant).schema_tokens_saved
    assert forecast.net_saving("filter") == pytest.approx(
        tokens_saved * 5e-6
    )  # Too short to cache.
    assert (forecast.monthly(1), get_tenant("shop").cheapest) == (None, {})


def test_scope_refusals_are_counted_as_saved_or_as_savable(traffic, tenant):
    traffic.now -= 10
    publish(tenant, shop.composition(scope=shop.SCOPE, scope_filter_mode="observe"), OPS, None)
    traffic.send("chat", shop.body("chat", shop.WEATHER), Say("Sunny."))
    switch(tenant, OPS, scope_filter_mode="enforce")
    for _ in range(3):
        traffic.send("chat", shop.body("chat", shop.WEATHER))
    forecast = remake_forecast(tenant)
    assert forecast.scope_would_save == forecast.paid
    assert forecast.levers_off == pytest.approx(4 * forecast.paid)


@pytest.mark.parametrize(
    ("wire", "answer"),
    [
        ("messages", {"diagnostics": {"cache_miss_reason": {"type": "tools_changed"}}}),
        (
            "responses",
            {"prompt_cache_diagnostics": {"type": "cache_miss", "reason": "tools_changed"}},
        ),
    ],
)
def test_the_providers_reason_for_a_cache_miss_is_kept(traffic, tenant, wire, answer):
    traffic.send(wire, shop.body(wire, "hello"), answer=answer | {"usage": {"input_tokens": 9}})
    assert tenant.calls.get().cache_miss == "tools_changed"
    assert remake_forecast(tenant).cache_misses == {"tools_changed": 1}


def test_a_large_forecast_is_left_to_the_worker_and_never_shown_for_other_rules(
    traffic, tenant, monkeypatch
):
    monkeypatch.setattr(stored, "_REMADE_IN_A_REQUEST", 1)
    send_many(traffic, 2, step=Call("restart_service"))
    assert current_forecast(tenant) is None
    assert current_forecast(tenant, can_wait=True) == current_forecast(tenant)
    assert (
        current_forecast(tenant).paid
        == forecast_for(tenant, tenant.live.rules, timezone.now()).paid
    )
    publish(tenant, shop.composition(always_include_tools=["bash"]), OPS, None)
    assert current_forecast(tenant) is None


def test_a_month_is_the_same_when_only_the_latest_calls_are_read(traffic, tenant, monkeypatch):
    traffic.now -= 2 * 86400
    for pause in [3000] * 50 + [1] * 50:
        traffic.now += pause
        traffic.send("chat", shop.body("chat", shop.RESTART), Say("Done."))
    whole = remake_forecast(tenant)
    monkeypatch.setattr("telemetry.forecast.traffic.MOST_CALLS", 10)
    cut = remake_forecast(tenant)
    assert (whole.calls, cut.calls) == (100, 10)
    assert cut.monthly(cut.paid) == pytest.approx(whole.monthly(whole.paid), rel=0.01)

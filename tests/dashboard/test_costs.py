"""The costs page and the log of turns, which share their range and their filters."""

import csv
import io
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from levers.core.providers import ProviderConfig
from levers.publishing import create_tenant, publish, switch
from levers.tenants import delete_tenant
from runtime.simulator import Call, Say
from telemetry import tasks
from telemetry.forecast.stored import current_forecast
from telemetry.models import Price
from telemetry.spans import Span
from tests import shop
from tests.people import OPS

DAY = (datetime.now(UTC) - timedelta(days=3)).replace(hour=0, minute=0, second=0, microsecond=0)


def send_at(traffic, hours, text="hi", *steps, **fields):
    traffic.now = (DAY + timedelta(hours=hours)).timestamp()
    traffic.send("chat", shop.body("chat", text, **fields), *steps)


def table(client, query):
    text = client.get(f"/tenants/shop/costs/?{query}").content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def messages_at(client, url):
    return [entry.turn.situation["message"] for entry, _, _ in client.get(url).context["rows"]]


@pytest.mark.parametrize(
    ("zone", "days"),
    [
        ("UTC", {0: 3}),
        ("America/Los_Angeles", {-1: 1, 0: 2}),
        ("Asia/Kolkata", {0: 2, 1: 1}),
        ("../../nowhere", {0: 3}),
    ],
)
def test_a_day_is_the_viewers_and_its_bar_opens_just_its_turns(traffic, admin_client, zone, days):
    for hours in (2, 12, 23):
        send_at(traffic, hours)
    admin_client.cookies["levers_zone"] = zone
    expected = {str((DAY + timedelta(days=n)).date()): calls for n, calls in days.items()}
    rows = table(admin_client, "export=steps")
    assert {row["day"]: int(row["calls"]) for row in rows if row["calls"] != "0"} == expected
    chart = admin_client.get("/tenants/shop/costs/").context["charts"]["tokens"]
    links = dict(zip(chart["data"][0]["x"], chart["layout"]["meta"]["links"], strict=True))
    for day, calls in expected.items():
        assert len(messages_at(admin_client, links[day])) == calls
        [group] = table(admin_client, f"export=groups&from={day}&to={day}")
        assert int(group["calls"]) == calls


def test_an_hours_bar_opens_that_hour(traffic, admin_client):
    send_at(traffic, 1.5, "early")
    send_at(traffic, 2.5, "late")
    page = admin_client.get(f"/costs/?from={DAY.date()}&to={DAY.date()}")
    links = page.context["charts"]["cost"]["layout"]["meta"]["links"]
    assert [messages_at(admin_client, link) for link in links[:3]] == [[], ["early"], ["late"]]


def test_a_day_on_which_the_clocks_change_has_its_true_length():
    day = datetime(2026, 11, 1, tzinfo=UTC).date()
    span = Span.of_days(day, day, ZoneInfo("America/New_York"))
    assert span.until - span.since == timedelta(hours=25)


def test_costs_split_by_procedure_and_model_add_up_and_lead_to_their_turns(
    tenant, traffic, admin_client
):
    switch(tenant, OPS, procedural_force_tool_choice="soft")
    send_at(traffic, 1, shop.REFUND, Call("verify_identity"))
    send_at(traffic, 2, "hello", model="gpt-5.5")
    for by, labels in {"procedure": ["p", "None forced"], "model": ["gpt-5.4", "gpt-5.5"]}.items():
        page = admin_client.get(f"/tenants/shop/costs/?by={by}").context
        groups = {group.label: group for group in page["groups"]}
        turns = [messages_at(admin_client, groups[label].turns_url) for label in labels]
        assert turns == [[shop.REFUND], ["hello"]]
        charted = sum(sum(bar["y"]) for bar in page["charts"]["cost"]["data"])
        assert charted == pytest.approx(page["totals"].cost_usd)
        assert admin_client.get(groups[labels[1]].costs_url).context["totals"].calls == 1
    assert [mark["text"] for mark in page["charts"]["cost"]["layout"]["annotations"]] == ["v2"]


def test_costs_split_by_role(hosted, admin_client):
    admin_client.post("/api/v1/tenants/shop/turns", {"message": shop.RESTART}, "application/json")
    hosted.drain()
    assert [row["role"] for row in table(admin_client, "by=role&export=groups")] == ["action"]


def test_what_the_levers_saved_is_the_forecasts_and_falls_on_the_days_enforced(
    tenant, traffic, admin_client
):
    send_at(traffic, 1, shop.RESTART, Say("Done."))
    settings = {"tool_routing_mode": "enforce", "scope": shop.SCOPE, "scope_filter_mode": "enforce"}
    publish(tenant, shop.composition(**settings), OPS, None)
    send_at(traffic, 25, shop.RESTART, Say("Done."))
    send_at(traffic, 26, shop.WEATHER)
    tasks.forecast_some()
    forecast, rows = current_forecast(tenant), table(admin_client, "export=steps")
    saved = [float(row["levers_off_usd"]) - float(row["cost_usd"]) for row in rows[-4:-2]]
    assert forecast.scope_saved > 0
    assert saved == pytest.approx([0, forecast.levers_off - forecast.paid], abs=1e-8)


@pytest.mark.parametrize(
    "query",
    [
        *("from=soon", "from=0001-01-01", "from=2001-01-01"),
        *("from=2027-01-01T00:00Z&to=2027-01-02", "from=2026-01-01T00:00Z&to=2026-12-01T00:00Z"),
    ],
)
def test_a_bad_range_is_explained(tenant, admin_client, query):
    page = admin_client.get(f"/costs/?{query}")
    assert (page.status_code, " range " in page.text) == (400, True)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("q=ÉCOLE+restart", [0]),
        ("q=取消", [1]),
        ("q=%25", [2]),
        ("q=message", []),
        ("q=done", [2, 1, 0]),
        ("q=1", [1]),
        ("kind=missed", [0]),
        ("label=knowledge", [2]),
        ("tool=cancel_order", [1]),
        ("tool=cancel", []),
    ],
)
def test_turns_are_searched_and_filtered(load, admin_client, query, found):
    said = [
        ("Restart the école", "bash"),
        ("请取消", "cancel_order"),
        ("What is a % sign?",),
    ]
    load([shop.transcript(n, *turn) for n, turn in enumerate(said)])
    expected = [said[n][0] for n in found]
    assert messages_at(admin_client, f"/turns/?{query}") == expected
    assert [t["message"] for t in admin_client.get(f"/api/v1/turns?{query}").json()] == expected


def test_a_search_tells_nothing_of_text_that_one_may_not_read(load, member, tenant):
    load([shop.transcript(1, "A secret")])
    viewer = member("viewer")
    assert viewer.get("/turns/?q=secret").context["rows"] == []
    assert viewer.get("/api/v1/turns?q=secret").json() == []
    assert viewer.get(f"/turns/?q={tenant.turns.get().pk}").url.startswith("/tenants/shop/turns/")


def test_paging_through_turns_of_the_same_instant_shows_each_once(
    traffic, admin_client, monkeypatch
):
    monkeypatch.setattr("dashboard.pages.turns.TURNS_PER_PAGE", 2)
    for text in "abcde":
        send_at(traffic, 1, text)
    seen, before = [], ""
    while before is not None:
        seen += messages_at(admin_client, f"/turns/?before={before}")
        before = admin_client.get(f"/turns/?before={before}").context["older"]
    assert sorted(seen) == list("abcde")


def test_a_conversation_shows_each_turns_reasons_until_it_is_erased(
    tenant, load, admin_client, member
):
    first, second = shop.transcript(1, "Restart zebra", "bash"), shop.transcript(1, "Refund it")
    load([first | {"messages": first["messages"] + second["messages"]}, shop.transcript(2, "hi")])
    path = f"/tenants/shop/turns/{tenant.turns.earliest('at').pk}/"
    turns = admin_client.get(path).context["turns"]
    assert [turn["situation"].message for turn in turns] == ["Restart zebra", "Refund it"]
    assert ("matches restart", ["restart_service"]) in turns[0]["kept"]
    assert "bash" in dict(turns[0]["withheld"])["no keyword matches"]
    assert "matches a keyword" in member("viewer").get(path).text
    tenant.turns.filter(pk=turns[0]["turn"].pk).update(situation=None)
    assert ("", ["restart_service", *shop.ALWAYS]) in admin_client.get(path).context["turns"][0][
        "kept"
    ]
    member("owner").post(f"{path}erase/")
    assert admin_client.get(path).status_code == 404
    assert [turn.situation["message"] for turn in tenant.turns.all()] == ["hi"]


def test_the_totals_of_all_tenants_follow_a_price_a_forecast_and_a_deletion(
    tenant, traffic, admin_client
):
    def figures(path):
        text = admin_client.get(f"{path}?export=steps").text
        return text, admin_client.get(path.replace("costs", "refusals")).context[
            "page"
        ].paginator.count

    settings = {"tool_routing_mode": "enforce", "scope": shop.SCOPE, "scope_filter_mode": "enforce"}
    publish(tenant, shop.composition(**settings), OPS, None)
    other = create_tenant(shop.composition("other", **settings), OPS)
    traffic.provider = ProviderConfig(name="own", kind="openai-compatible", base_url="http://h")
    for slug in ("shop", "other"):
        for text in (shop.RESTART, shop.WEATHER):
            traffic.send("chat", shop.body("chat", text), slug=slug)
    Price.objects.create(model="gpt-5.4", uncached=1, output=1)
    tasks.catch_up()
    tasks.forecast_some()
    assert admin_client.get("/costs/").context["totals"].saved_cost > 0
    assert figures("/costs/") != figures("/tenants/shop/costs/")
    delete_tenant(other, OPS)
    assert figures("/costs/") == figures("/tenants/shop/costs/")


def test_a_saving_stays_once_its_calls_have_left_the_forecast(
    tenant, traffic, admin_client, monkeypatch
):
    monkeypatch.setattr("telemetry.forecast.traffic.MOST_CALLS", 2)
    saved = []
    for mode in ("enforce", "observe"):
        switch(tenant, OPS, tool_routing_mode=mode)
        for _ in range(2):
            traffic.now += 1
            traffic.send("chat", shop.body("chat", shop.RESTART), Say("Done."))
        tasks.forecast_some()
        saved.append(admin_client.get("/costs/").context["totals"].saved_cost)
    assert saved[0] == saved[1] > 0

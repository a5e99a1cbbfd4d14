import plotly.graph_objects as go
import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from dashboard.formats import dollars, percent
from levers.core.providers import ProviderConfig
from levers.publishing import create_tenant, switch
from levers.tenants import get_tenant
from runtime.simulator import Call
from telemetry import replay, tasks
from tests import shop
from tests.dashboard.forms import fields_of
from tests.people import OPS

PAGES = [
    "/",
    "/costs/",
    "/tenants/shop/",
    "/tenants/shop/keywords/",
    "/tenants/shop/costs/?range=24h",
]


def editor_form(action="publish", base=1, **keywords):
    rows = {tool: ", ".join(words) for tool, words in shop.KEYWORDS.items()} | keywords
    fields = {"tool": list(rows), "keywords": list(rows.values()), "pinned": ["hydrate_context"]}
    return fields | {"action": action, "base": base}


def live():
    return get_tenant("shop").live


@pytest.mark.parametrize("path", [path for path in PAGES if "keywords" not in path])
def test_charts_are_valid_plotly_figures_with_data_labelled_as_simulated(
    traffic, admin_client, path
):
    traffic.send("chat", shop.body("chat", shop.RESTART), Call("bash"))
    page = admin_client.get(path)
    assert all(go.Figure(figure).data for figure in page.context["charts"].values())
    assert "include simulated calls" in page.text


@pytest.mark.parametrize("path", [*PAGES, "/admin/levers/provider/", "/admin/login/"])
def test_every_demo_page_says_that_it_is_simulated(tenant, admin_client, settings, path):
    settings.LEVERS_DEMO = True
    assert "simulated" in (Client() if "login" in path else admin_client).get(path).text


def test_the_routing_page_shows_the_missed_turn_only_to_those_who_may_read_it(load, member):
    load([shop.transcript(1, "Restart zebra", "bash"), shop.transcript(2, "Run it", "bash")])
    page = member("viewer", text=True).get("/tenants/shop/").text
    assert 'id="recall">50.0%' in page
    assert "Restart zebra" in page
    assert "zebra" not in member("viewer").get("/tenants/shop/").text


def test_a_large_replay_goes_to_the_worker_and_no_stale_figure_is_shown(
    load, admin_client, monkeypatch
):
    queued = []
    monkeypatch.setattr(replay, "BATCH", 1)
    monkeypatch.setattr(tasks.replay_tenant, "delay", queued.append)
    monkeypatch.setattr(tasks.judge_tenants, "delay", queued.append)
    load([shop.transcript(n, "Restart", "bash") for n in range(3)])
    review = admin_client.post("/tenants/shop/keywords/", editor_form(bash="restart"), follow=True)
    form = fields_of(review) | {"action": "publish"}
    page = admin_client.post("/tenants/shop/keywords/", form, follow=True).text
    assert queued
    assert "0 of 3 are done" in page
    assert 'id="recall"' not in page
    assert "await replay" in admin_client.get("/").text


def test_the_page_says_when_enforce_would_save_nothing(traffic, admin_client):
    traffic.send("messages", shop.body("messages", shop.RESTART, model="claude-opus-5-6"))
    assert "1 of 1 calls get every tool" in admin_client.get("/tenants/shop/").text
    assert "100.0% of calls cannot be narrowed" in admin_client.get("/").text


@pytest.mark.parametrize(("turns", "is_doubted"), [(3, True), (200, False)])
def test_perfect_recall_on_thin_evidence_is_not_a_pass(load, admin_client, turns, is_doubted):
    load([shop.transcript(n, "Run it", "bash") for n in range(turns)])
    assert (admin_client.get("/tenants/shop/").context["report"].verdict != "ready") is is_doubted
    tasks.forecast_some()
    assert ("not enough data" in admin_client.get("/").text) is is_doubted


def test_an_unknown_cost_is_not_shown_as_zero(traffic, admin_client):
    traffic.provider = ProviderConfig(name="own", kind="openai-compatible", base_url="http://h")
    traffic.send("chat", shop.body("chat", "hi"))
    page = admin_client.get("/costs/").text
    assert 'id="cost">unknown<small>1 call unpriced' in page
    assert "/admin/telemetry/price/add/?model=gpt-5.4" in page


def test_the_overview_costs_the_same_queries_for_any_number_of_tenants(tenant, admin_client):
    counts = []
    for slugs in ([], "abcdefgh"):
        for slug in slugs:
            create_tenant(shop.composition(slug), OPS)
        tasks.forecast_some()
        with CaptureQueriesContext(connection) as queries:
            admin_client.get("/")
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_one_click_switches_the_mode_and_stays_on_this_site(tenant, admin_client):
    form = {"setting": "tool_routing_mode", "mode": "off", "next": "//example.com/"}
    assert admin_client.post("/tenants/shop/mode/", form).url == "/"
    assert (live().composition.tool_routing_mode, live().author) == ("off", "admin")


def test_nothing_else_switches_it(tenant, admin_client, admin_user, member):
    forger = Client(enforce_csrf_checks=True)
    forger.force_login(admin_user)
    path, form = "/tenants/shop/mode/", {"setting": "tool_routing_mode", "mode": "enforce"}
    assert admin_client.get(path, form).status_code == 405
    assert admin_client.post(path, form | {"mode": "on"}).status_code == 400
    assert admin_client.post(path, form | {"setting": "name"}).status_code == 400
    assert member("viewer").post(path, form).status_code == 403
    assert forger.post(path, form).status_code == 403
    assert live().number == 1


def test_the_editor_publishes_only_what_was_changed(tenant, admin_client):
    form = editor_form(bash=" run;shell ，命令,, ", draw_chart="", new_tool="fresh")
    admin_client.post("/tenants/shop/keywords/", form)
    assert sorted(live().changes) == [
        "tool_trigger_keywords.bash: +shell, +命令, -cat",
        "tool_trigger_keywords.draw_chart: -gráfica",
        "tool_trigger_keywords.new_tool: +fresh",
    ]


def test_a_saved_draft_comes_back_and_is_not_live(tenant, admin_client):
    page = admin_client.post(
        "/tenants/shop/keywords/", editor_form("draft", bash="shell"), follow=True
    )
    assert 'value="shell"' in page.text
    assert live().number == 1
    admin_client.post("/tenants/shop/keywords/", {"action": "discard"})
    assert not tenant.drafts.exists()


def test_a_bad_keyword_is_named_and_the_typing_is_kept(tenant, admin_client):
    page = admin_client.post("/tenants/shop/keywords/", editor_form(bash="shell, r*n"))
    assert (page.status_code, live().number) == (422, 1)
    assert "<div>Keywords of bash: " in page.text
    assert 'value="shell, r*n"' in page.text


def test_a_stale_editor_keeps_others_changes_and_asks_before_replacing_one(tenant, admin_client):
    switch(tenant, OPS, tool_routing_mode="enforce")
    admin_client.post("/tenants/shop/keywords/", editor_form(bash="theirs", get_order="parcel"))
    page = admin_client.post("/tenants/shop/keywords/", editor_form(bash="mine"))
    assert (page.status_code, page.context["base"].number) == (409, 3)
    assert 'value="mine"' in page.text
    assert 'value="parcel"' in page.text
    assert live().composition.tool_trigger_keywords["bash"] == ["theirs"]
    assert live().composition.tool_routing_mode == "enforce"


def test_a_viewer_cannot_edit_keywords(tenant, member):
    assert (
        member("viewer").post("/tenants/shop/keywords/", editor_form(bash="x")).status_code == 403
    )


def test_figures_never_round_to_a_claim_that_is_false():
    assert [percent(0.99999), percent(1.0), percent(None)] == ["99.9%", "100.0%", "n/a"]
    amounts = [None, 0, 1e-8, 0.054399, 0.05, 1234.5]
    expected = ["unknown", "$0.00", "<$0.000001", "$0.054399", "$0.05", "$1,234.50"]
    assert list(map(dollars, amounts)) == expected

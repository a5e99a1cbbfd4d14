"""The list of tenants, and switching several of them."""

import pytest

from dashboard.pages import overview
from levers.publishing import create_tenant, switch
from levers.tenants import get_tenant
from runtime.simulator import Say
from telemetry import rollouts, tasks
from tests import shop
from tests.dashboard.forms import fields_of
from tests.people import OPS
from tests.telemetry.test_readiness import hits, misses

ENFORCE = {"change": "tool_routing_mode:enforce"}


@pytest.fixture
def fleet(tenant, load, traffic):
    records = {"alpha": hits(3), "ready": hits(200), "leaky": misses(20), "broken": misses(20)}
    for slug, conversations in (records | {"undone": hits(3)}).items():
        create_tenant(shop.composition(slug, name=f"Ünit {slug}", tool_routing_mode="observe"), OPS)
        load(conversations, slug=slug)
    switch(get_tenant("broken"), OPS, tool_routing_mode="enforce")
    rollouts.start(get_tenant("undone"), OPS)
    rollouts.roll_back(get_tenant("undone"), OPS, "It failed.")
    traffic.send("chat", shop.body("chat", "hi"), Say("Hello."), slug="alpha")
    tasks.forecast_some()


def listed(client, query=""):
    return [row["tenant"].slug for row in client.get(f"/{query}").context["rows"]]


def modes(*slugs):
    return [get_tenant(slug).live.composition.tool_routing_mode for slug in slugs]


def test_those_that_need_attention_come_first_and_any_can_be_found(
    fleet, admin_client, monkeypatch
):
    order = ["broken", "undone", "leaky", "ready", "shop", "alpha"]
    assert listed(admin_client) == order
    assert [row["slug"] for row in admin_client.get("/api/v1/overview").json()["items"]] == order
    assert listed(admin_client, "?q=üNIT+LEA") == ["leaky"]
    assert listed(admin_client, "?show=ready") == ["ready"]
    monkeypatch.setattr(overview, "TENANTS_PER_PAGE", 1)
    for query in ("?sort=cost", "?sort=calls", "?sort=-calls&page=6", "?sort=nonsense&page=6"):
        assert listed(admin_client, query) == ["alpha"]


def test_a_verdict_is_not_shown_once_the_map_has_changed(fleet, admin_client, monkeypatch):
    queued = []
    monkeypatch.setattr(tasks.judge_tenants, "delay", queued.extend)
    edit = {"tool_trigger_keywords": {"restart_service": ["never"], "bash": ["restart"]}}
    admin_client.patch("/api/v1/tenants/ready/keywords", edit, "application/json")
    assert 'data-verdict="' not in admin_client.get("/?q=ready").text
    tasks.judge_tenants(queued)
    assert 'data-verdict="unsafe"' in admin_client.get("/?q=ready").text


def test_enforcing_several_leaves_out_the_unsafe_unless_a_reason_is_given(fleet, admin_client):
    page = admin_client.post("/switch/", ENFORCE | {"tenants": ["ready", "leaky"]})
    form = fields_of(page)
    assert (form["tenants"], "Enforce is unsafe" in page.text) == (["ready"], True)
    admin_client.post("/switch/", form | {"tenants": ["ready", "leaky"]})
    assert modes("ready", "leaky") == ["observe", "observe"]
    admin_client.post("/switch/", form)
    assert modes("ready", "leaky") == ["enforce", "observe"]
    admin_client.post("/switch/", form | {"tenants": "leaky", "reason": "Compliance"})
    assert (modes("leaky"), get_tenant("leaky").live.reason) == (["enforce"], "Compliance")


def test_all_that_match_a_search_are_switched_at_once(fleet, admin_client):
    page = admin_client.post("/switch/?q=ünit", {"change": "tool_routing_mode:off", "all": "on"})
    admin_client.post("/switch/", fields_of(page))
    assert modes("alpha", "broken", "shop") == ["off", "off", "observe"]


def test_one_that_cannot_be_switched_holds_up_no_other(tenant, admin_client):
    create_tenant(shop.composition("scoped", scope=shop.SCOPE), OPS)
    form = {"change": "scope_filter_mode:enforce", "all": "on", "confirmed": "1", "reason": "Go"}
    page = admin_client.post("/switch/", form, follow=True).text
    assert ("shop was not switched" in page, "Tenants switched: 1." in page) == (True, True)

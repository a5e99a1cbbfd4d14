"""The pages that edit the levers, and those that show what the levers did."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.wording import KINDS
from levers.core.refusals import Kind
from levers.models import McpServer
from levers.publishing import create_tenant, publish
from levers.tenants import get_tenant
from runtime.simulator import Call, Say
from tests import shop
from tests.dashboard.forms import fields_of
from tests.people import OPS

LEVERS, MODELS, MODE = (f"/tenants/shop/{page}/" for page in ("levers", "models", "mode"))
MARKUP = "<img src=x onerror=alert(1)>"
FULL = {
    "procedures": [
        {
            "id": MARKUP,
            "action_tool": "issue_refund",
            "preconditions": ["verify_identity", "Ask, politely; then\nwait"],
            "applies_when": ["total > 1"],
            "requires": ['plan in ["a", "b"]'],
        }
    ],
    "capabilities": shop.CAPABILITIES,
    "scope": {"keywords": ["invoice"], "refusal_message": "No.\nSorry."},
    "lazy_tooling": False,
    "model": {"model_name": "claude-opus-4-6", "thinking": shop.THINKING | {"display": "omitted"}},
    "role_models": {"critic": {"model_name": "gpt-6-luna", "effort": "low", "max_tokens": 90}},
    "system_prompt": "\nBe kind.\n\nVery.",
    "tool_timeout_seconds": 0.25,
    "turn_timeout_seconds": 1200,
    "manifest_cache_position": "cached",
    "write_episodes": True,
    "mcp_servers": ["b", "a"],
}


def live():
    return get_tenant("shop").live


@pytest.mark.parametrize("path", [LEVERS, MODELS])
def test_publishing_an_untouched_page_changes_nothing(tenant, admin_client, path):
    for name in "ab":
        McpServer.objects.create(name=name, document={"name": name, "command": ["true"]})
    publish(tenant, shop.composition(**FULL), OPS, None)
    page = admin_client.get(path)
    assert MARKUP not in page.text
    assert admin_client.post(path, fields_of(page) | {"action": "publish"}).status_code == 302
    assert live().number == 2


def test_rows_are_added_and_removed(tenant, admin_client):
    form = fields_of(admin_client.get(LEVERS))
    form["procedure_id"][-1], form["procedure_action_tool"][-1] = "q", "bash"
    form["procedure_preconditions"][-1] = "get_order\r\nmysql_query"
    form |= {
        "procedure_remove": "0",
        "capability_name": "ops",
        "capability_tools": "bash, get_order",
    }
    admin_client.post(LEVERS, form | {"action": "publish"})
    composition = live().composition
    assert [(p.id, p.preconditions) for p in composition.procedures] == [
        ("q", ["get_order", "mysql_query"])
    ]
    assert composition.capabilities["ops"].mode == "observe"


def test_a_cycle_is_refused_and_the_edit_stays_on_the_page(tenant, admin_client):
    form = fields_of(admin_client.get(LEVERS)) | {"action": "draft"}
    form["procedure_id"][-1], form["procedure_action_tool"][-1] = "q", "verify_identity"
    form["procedure_preconditions"][-1] = "issue_refund"
    page = admin_client.post(LEVERS, form)
    assert (page.status_code, "form a cycle" in page.text) == (422, True)
    assert fields_of(page)["procedure_id"] == ["p", "q", ""]


@pytest.mark.parametrize(
    ("precondition", "remark"),
    [("verify_identit", "nearest valid one is"), ("Be sure of them", "is prose")],
)
def test_what_will_not_work_is_said_before_it_is_published(
    tenant, admin_client, precondition, remark
):
    form = fields_of(admin_client.get(LEVERS)) | {"action": "publish"}
    form["procedure_preconditions"][0] = precondition
    page = admin_client.post(LEVERS, form, follow=True)
    assert (remark in page.text, live().number) == (True, 1)
    admin_client.post(LEVERS, fields_of(page) | {"action": "publish"})
    assert live().composition.procedures[0].preconditions == [precondition]


def test_a_switch_that_can_never_force_asks_first(hosted, admin_client):
    hosted.publish(model={"model_name": "claude-opus-5-5"})
    form = {"setting": "procedural_force_tool_choice", "mode": "soft"}
    page = admin_client.post(MODE, form)
    assert "can never force" in page.text
    assert live().composition.procedural_force_tool_choice == "off"
    admin_client.post(MODE, fields_of(page))
    assert live().composition.procedural_force_tool_choice == "soft"


def test_a_scope_that_is_not_defined_cannot_be_enforced(tenant, admin_client):
    form = {"setting": "scope_filter_mode", "mode": "enforce"}
    assert "until `scope` has keywords" in admin_client.post(MODE, form, follow=True).text
    assert live().number == 1


def test_the_routing_table_names_each_roles_model_provider_and_consumer(hosted, admin_client):
    hosted.publish(model=FULL["model"], role_models={"action": {"model_name": "gpt-6-luna"}})
    rows = {row.role: row for row in admin_client.get(MODELS).context["table"]}
    assert [role for role, row in rows.items() if row.forces_ok] == ["action"]
    assert [role for role, row in rows.items() if row.consumer] == ["action", "summary", "default"]
    assert (rows["critic"].model, rows["critic"].provider) == ("claude-opus-4-6", "simulator")
    assert "extended thinking" in rows["critic"].reason


@pytest.fixture
def refused(tenant, traffic):
    settings = {"scope": shop.SCOPE, "scope_filter_mode": "enforce"}
    settings |= {"procedural_force_tool_choice": "soft"}
    settings["procedures"] = [shop.SETTINGS["procedures"][0] | {"id": MARKUP}]
    publish(tenant, shop.composition(**settings), OPS, None)
    create_tenant(shop.composition("other", **settings), OPS)
    traffic.send(
        "messages", shop.body("messages", f"Refund {MARKUP}", model="claude-opus-5-5"), Say("No.")
    )
    traffic.send("chat", shop.body("chat", shop.WEATHER))
    traffic.send("chat", shop.body("chat", shop.WEATHER), slug="other")
    for step in (Call("verify_identity"), Call("verify_identity"), Say("No.")):
        traffic.send("chat", shop.body("chat", shop.REFUND), step)


@pytest.mark.parametrize(
    ("path", "counts"),
    [
        ("/refusals/", {"off_topic": 2, "model_never": 1, "ignored": 1}),
        ("/tenants/other/refusals/?range=24h", {"off_topic": 1}),
        ("/refusals/?kind=forcing_refusal", {"model_never": 1}),
        ("/tenants/shop/refusals/?cause=off_topic&kind=%00", {"off_topic": 1}),
    ],
)
def test_refusals_are_grouped_filtered_charted_and_listed_alike(
    refused, admin_client, path, counts
):
    page = admin_client.get(path)
    assert {total.cause: total.refusals for total in page.context["causes"]} == counts
    charted = sum(sum(bar["y"]) for bar in page.context["charts"]["refusals"]["data"])
    assert charted == len(page.context["page"]) == sum(counts.values())
    assert MARKUP not in page.text


def test_a_refusal_has_a_remedy_and_leads_to_its_turn(refused, admin_client, member, tenant):
    page = admin_client.get("/refusals/?cause=model_never")
    path = f"/tenants/shop/turns/{page.context['page'][0].turn}/"
    assert "Route the action role to a model that can be forced" in page.text
    assert path in page.text
    turn = admin_client.get(path).text
    assert ("Refund &lt;img" in turn, "Force verify_identity" in turn, MARKUP in turn) == (
        (True, True, False)
    )
    for shown in (path, "/tenants/shop/turns/"):
        assert "Refund &lt;img" not in member("viewer").get(shown).text
    assert admin_client.get(path.replace("shop", "other")).status_code == 404


def test_a_turn_that_could_not_be_decided_still_has_a_page(
    traffic, admin_client, monkeypatch, tenant
):
    monkeypatch.setattr("runtime.gateway.turns.decide", lambda *arguments: 1 / 0)
    traffic.send("chat", shop.body("chat", "hello"))
    page = admin_client.get(f"/tenants/shop/turns/{tenant.refusals.get().turn}/")
    assert "ZeroDivisionError" in page.text


def test_selections_show_how_often_the_model_complied(refused, admin_client):
    page = admin_client.get("/tenants/shop/selections/")
    [(_, totals)] = page.context["procedures"]
    assert (totals.selections, totals.compliance, len(page.context["page"])) == (3, 2 / 3, 3)
    assert MARKUP not in page.text
    assert page.context["charts"]["procedures"]["layout"]["yaxis"]["ticktext"][0].startswith("&lt;")


def test_the_api_gives_the_same_refusals_and_selections(refused, admin_client):
    def get(path):
        return admin_client.get(f"/api/v1/{path}").json()

    [refusal] = get("refusals?tenant=shop&kind=forcing_refusal")["items"]
    assert (refusal["tool"], refusal["procedure_id"]) == ("verify_identity", MARKUP)
    assert [cause["refusals"] for cause in get("refusals/causes")] == [2, 1, 1]
    assert sorted(row["honoured"] for row in get("selections")["items"]) == [False, True, True]
    assert [row["ignored"] for row in get("selections/procedures?days=1")] == [1]


@pytest.mark.parametrize("path", ["/refusals/", "/selections/", "/tenants/shop/turns/"])
def test_a_list_takes_no_query_for_each_row(refused, admin_client, path):
    with CaptureQueriesContext(connection) as queries:
        admin_client.get(path)
    assert len(queries) <= 9


def test_every_kind_of_refusal_has_a_name():
    assert set(KINDS) == set(Kind)


def test_an_old_tab_does_not_undo_a_draft_that_was_saved_since(tenant, admin_client):
    old_tab = fields_of(admin_client.get(LEVERS)) | {"scope_keywords": "invoice", "action": "draft"}
    publish(tenant, shop.composition(name="Renamed"), OPS, None)
    admin_client.post(MODELS, fields_of(admin_client.get(MODELS)) | {"system_prompt": "Be kind."})
    admin_client.post(LEVERS, old_tab)
    draft = tenant.drafts.get().composition
    assert (draft.name, draft.system_prompt, draft.scope.keywords) == (
        "Renamed",
        "Be kind.",
        ["invoice"],
    )

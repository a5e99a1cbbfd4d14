"""Readiness, replays and rollouts, through the pages and the API."""

import json

import pytest

from dashboard.verdicts import objections
from levers.core.changes import ConflictError
from levers.core.composition import Composition
from levers.core.composition_file import load_file
from levers.files import apply_file
from levers.models import Rollout
from levers.publishing import publish, switch
from levers.tenants import get_tenant
from runtime.simulator import Say
from telemetry import previews, rollouts, tasks
from tests import shop
from tests.dashboard.forms import fields_of
from tests.dashboard.test_api import caller
from tests.dashboard.test_pages import editor_form
from tests.people import OPS
from tests.telemetry.test_readiness import SHELL, hits, misses

HOME, MODE, KEYWORDS, LEVERS = (f"/tenants/shop/{p}" for p in ("", "mode/", "keywords/", "levers/"))
ENFORCE = {"setting": "tool_routing_mode", "mode": "enforce"}
MARKUP = "<img src=x onerror=alert(1)>"


def live():
    return get_tenant("shop").live


def test_enforcing_a_ready_map_takes_one_click(load, admin_client):
    load(hits(200))
    assert "judges recall alone" in admin_client.get(HOME).text
    admin_client.post(MODE, ENFORCE)
    assert "misses can no longer be seen" in admin_client.get(HOME).text


@pytest.mark.parametrize(
    ("path", "form"), [(MODE, ENFORCE), ("/tenants/shop/rollout/", {"step": "start"})]
)
def test_enforcing_against_the_verdict_takes_a_confirmation_and_a_reason(
    tenant, load, admin_client, path, form
):
    load(misses(20))
    page = admin_client.post(path, form)
    assert "Enforce is unsafe" in page.text
    for lacking in (form | {"reason": "No page was read"}, fields_of(page) | {"reason": " "}):
        admin_client.post(path, lacking)
        assert live().composition.tool_routing_mode == "observe"
    admin_client.post(path, fields_of(page) | {"reason": MARKUP})
    assert (live().composition.tool_routing_mode, tenant.audit.first().reason) == (
        "enforce",
        MARKUP,
    )
    assert MARKUP not in admin_client.get("/audit/").text


def test_so_does_enforcing_a_capability_or_restoring_a_version_that_enforces(
    tenant, load, admin_client
):
    load(misses(20))
    switch(tenant, OPS, tool_routing_mode="enforce")
    switch(tenant, OPS, tool_routing_mode="observe")
    form = fields_of(admin_client.get(LEVERS)) | {"action": "publish", "capability_mode": "enforce"}
    form |= {"capability_name": "ops", "capability_keywords": "restart", "capability_tools": "bash"}
    pages = {LEVERS: admin_client.post(LEVERS, form, follow=True)}
    pages["/tenants/shop/versions/2/"] = admin_client.get("/tenants/shop/versions/2/")
    for path, page in pages.items():
        assert "goes against the verdict" in page.text
        admin_client.post(path, fields_of(page) | {"action": "publish"})
        assert live().number == 3
    admin_client.post(path, fields_of(page) | {"reason": "Compliance"})
    assert live().composition == tenant.versions.get(number=2).composition


def test_ending_a_rollout_with_plain_enforce_asks_first(tenant, load, admin_client):
    load(hits(200))
    rollouts.start(tenant, OPS)
    page = admin_client.post(MODE, ENFORCE)
    assert ("ends the guarded rollout" in page.text, Rollout.running().count()) == (True, 1)
    admin_client.post(MODE, fields_of(page))
    assert Rollout.running().count() == 0


def test_an_edit_is_replayed_before_it_is_published_and_again_if_it_changes(load, admin_client):
    load([*misses(1), shop.transcript("x", f"Restart {MARKUP} shell", "bash")])
    page = admin_client.post(KEYWORDS, editor_form(bash="shell"), follow=True)
    assert ("2 newly fixed" in page.text, MARKUP in page.text, live().number) == (True, False, 1)
    changed = editor_form(bash="zsh") | {
        name: fields_of(page)[name] for name in ("reviewed", "shown")
    }
    page = admin_client.post(KEYWORDS, changed, follow=True)
    assert ("0 newly fixed" in page.text, live().number) == (True, 1)
    admin_client.post(KEYWORDS, fields_of(page) | {"action": "publish"})
    assert live().composition.tool_trigger_keywords["bash"] == ["zsh"]


def test_a_large_replay_shows_its_progress_and_then_its_result(
    tenant, load, admin_client, member, monkeypatch
):
    monkeypatch.setattr(previews, "AT_ONCE", 1)
    monkeypatch.setattr(tasks.preview, "delay", lambda pk: None)
    load(misses(2))
    assert (
        "0 of 2 are done"
        in admin_client.post(KEYWORDS, editor_form(bash="shell"), follow=True).text
    )
    tasks.catch_up()
    path = f"/tenants/shop/replays/{tenant.previews.get().pk}/"
    fragment = member("viewer").get(path).text
    assert ("2 newly fixed" in fragment, "from the shell" in fragment) == (True, False)


def test_a_refusal_is_marked_on_its_page_by_one_who_may_read_it(tenant, load, admin_client, member):
    publish(tenant, shop.composition(scope=shop.SCOPE), OPS, None)
    load([shop.transcript(1, f"Who is {MARKUP}?", "bash")])
    page, path = (
        admin_client.get("/tenants/shop/filters/"),
        f"{HOME}turns/{tenant.turns.get().pk}/mark/",
    )
    assert ("Who is &lt;img" in page.text, MARKUP in page.text) == (True, False)
    assert member("editor").post(path, {"mark": "right"}).status_code == 403
    admin_client.post(path, {"mark": "right"})
    assert tenant.turns.get().refusal_is_right


def test_the_memories_that_enforce_would_skip_are_listed_and_valued(hosted, tenant, admin_client):
    hosted.publish(intent_filter_mode="observe")
    tenant.memories.create(text="Restart the replica first")
    tenant.memories.create(text="Always be polite", pinned=True)
    api = caller(admin_client)
    for mode in ("observe", "enforce", "enforce"):
        hosted.publish(intent_filter_mode=mode)
        hosted.script(Say("Done."))
        api("post", "/tenants/shop/turns", {"message": shop.RESTART})
    hosted.drain()
    page = admin_client.get("/tenants/shop/filters/").text
    assert ("replica first" in page, "be polite" in page) == (True, False)
    savings = api("get", "/tenants/shop/savings").json()
    assert savings["memory_saved"] == 2 * savings["memory_would_save"] > 0


def test_the_savings_page_states_what_it_assumes_of_imports(tenant, load, admin_client):
    load(hits(3))
    assert "Nothing to price yet" in admin_client.get("/tenants/shop/savings/").text
    publish(tenant, shop.composition(model={"model_name": "gpt-5.4"}), OPS, None)
    assert "these are assumed" in admin_client.get("/tenants/shop/savings/").text


def test_the_page_counts_the_conversations_that_depend_on_the_gateway(
    tenant, traffic, admin_client
):
    publish(tenant, shop.composition(tool_routing_mode="enforce", tool_delivery="auto"), OPS, None)
    for model in ("claude-opus-5-6", "claude-opus-5-6", "claude-opus-5", "claude-opus-4-6"):
        traffic.send("messages", shop.body("messages", shop.RESTART, model=model))
    assert "2 conversations of the last 7 days depend on" in admin_client.get(HOME).text


def test_the_api_replays_rolls_out_and_marks(tenant, load, admin_client):
    api = caller(admin_client)
    load([*misses(2), shop.transcript("w", shop.WEATHER)])
    draft = shop.composition(tool_trigger_keywords=SHELL, scope=shop.SCOPE).document()
    replay = api("post", "/tenants/shop/replays", {"composition": draft}).json()
    assert api("get", f"/tenants/shop/replays/{replay['id']}").json()["result"]["newly_fixed"] == 2
    api("put", "/tenants/shop", draft)
    assert (
        api("post", "/tenants/shop/replays", {"version": 1}).json()["result"]["newly_missed"] == 2
    )

    [turn] = api("get", "/tenants/shop/off-topic-turns").json()["items"]
    marked = api("put", f"/tenants/shop/off-topic-turns/{turn['turn_id']}", {"is_right": False})
    assert (marked.json()["message"], marked.json()["is_right"]) == (shop.WEATHER, False)
    assert api("get", "/tenants/shop/readiness").json()["scope_filter_mode"]["problems"] == 1

    assert api("post", "/tenants/shop/rollout", {"reason": "Trial"}).json()["share"] == 0.1
    assert api("post", "/tenants/shop/rollout/advance", {"from_share": 0.1}).json()["share"] == 0.5
    assert [api("delete", "/tenants/shop/rollout").status_code for _ in range(2)] == [204, 409]
    assert "back on observe" in api("get", "/tenants/shop/rollout").json()["outcome"]
    actions = [entry["action"] for entry in api("get", "/audit").json()["items"]]
    assert actions[1:4] == ["rollout rolled back", "rollout advanced", "rollout started"]


def test_going_back_to_an_unsafe_scope_takes_a_reason(tenant, load, admin_client):
    load(hits(100) + [shop.transcript(f"w{n}", shop.WEATHER, "bash") for n in range(50)])
    publish(tenant, shop.composition(scope=shop.SCOPE, scope_filter_mode="enforce"), OPS, None)
    publish(tenant, shop.composition(), OPS, None)
    page = admin_client.get("/tenants/shop/versions/2/")
    assert "It would refuse 50 turns wrongly" in page.text
    admin_client.post("/tenants/shop/versions/2/", fields_of(page))
    assert live().composition.scope_filter_mode == "off"


@pytest.mark.parametrize(("keywords", "objects"), [(["restart"], False), (["x"], True)])
def test_an_edit_that_makes_an_enforced_map_unsafe_takes_a_reason(tenant, load, keywords, objects):
    load(hits(200))
    switch(tenant, OPS, tool_routing_mode="enforce")
    changed = shop.KEYWORDS | {"restart_service": keywords, "bash": ["restart"]}
    edited = live().composition.changed(tool_trigger_keywords=changed)
    assert bool(objections(tenant, edited)) == objects


def test_replaying_keywords_does_not_spell_out_text_that_one_may_not_read(tenant, load, member):
    load([*hits(200), shop.transcript("x", "Restart the melanoma file", "bash")])
    switch(tenant, OPS, tool_routing_mode="enforce")
    editor, path = member("editor"), "/tenants/shop/replays"
    page = editor.post(KEYWORDS, editor_form(base=2, bash="mel*"), follow=True)
    assert ("was not replayed" in page.text, tenant.previews.count(), live().number) == (True, 0, 2)
    assert caller(editor)("post", path, {"composition": {"slug": "shop"}}).status_code == 403
    assert caller(editor)("post", path, {"version": 1}).status_code == 200
    editor.post(KEYWORDS, fields_of(page) | {"action": "publish", "reason": "I am sure"})
    assert "mel*" in tenant.audit.first().detail


def test_a_rollback_is_not_undone_by_restoring_or_applying_the_rollouts_version(
    tenant, load, admin_client
):
    load(hits(200))
    rollouts.start(tenant, OPS)
    entry = live().composition.document()
    rollouts.roll_back(tenant, OPS, "It failed.")
    page = admin_client.get("/tenants/shop/versions/2/")
    assert "after a rollout was rolled back: It failed." in page.text
    admin_client.post("/tenants/shop/versions/2/", fields_of(page))
    with pytest.raises(ConflictError, match="add `version: 3`"):
        apply_file(load_file(json.dumps({"tenants": [entry]})), OPS)
    assert live().composition.tool_routing_mode == "observe"
    apply_file(load_file(json.dumps({"tenants": [entry | {"version": 3}]})), OPS)
    switch(tenant, OPS, tool_routing_mode="observe")
    assert objections(tenant, Composition.parse(entry)) == []


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("post", "/tenants/shop/rollout", {"need_approval": True}),
        ("get", f"/audit?offset={10**20}", None),
        ("put", "/prices", {"model": "m", "uncached": 1, "output": 1, "cache_reads": 0}),
        ("get", f"/tenants?limit={10**20}", None),
    ],
)
def test_a_misspelt_field_or_a_vast_page_is_refused(tenant, admin_client, method, path, body):
    assert caller(admin_client)(method, path, body).status_code == 422


def test_the_list_of_tenants_shows_money_beside_tokens(tenant, traffic, admin_client):
    traffic.send("chat", shop.body("chat", shop.RESTART), Say("Done."))
    tasks.forecast_some()
    assert '/savings/">≈ $' in admin_client.get("/").text


def test_a_greeting_that_kept_every_tool_does_not_clear_a_map(tenant, load):
    load([shop.transcript(1, "Hello")])
    assert (
        "too few" in objections(tenant, live().composition.changed(tool_routing_mode="enforce"))[0]
    )

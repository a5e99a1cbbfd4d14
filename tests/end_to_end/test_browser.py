"""The three daily jobs and the playground, in Chromium."""

import re
import sys
from functools import partial

import pytest
from playwright.sync_api import expect

from benchmarks.browser import sign_in
from runtime.simulator import Call, Say
from tests import shop
from tests.end_to_end.agents import MessagesAgent
from tests.end_to_end.browsing import (
    add_keywords,
    check_accessible,
    follow,
    needs_a_browser,
    press,
    publish,
    signed_in_tab,
)
from tests.end_to_end.waiting import eventually
from tests.runtime.tools import server as mcp_server

pytestmark = needs_a_browser
MARKUP = "<img src=x>"


@pytest.fixture(scope="module")
def session(chromium, server):
    with signed_in_tab(chromium, server, timezone_id="Asia/Tokyo") as page:
        return page.context.storage_state()


@pytest.fixture
def tab(chromium, server, session):
    with signed_in_tab(chromium, server, timezone_id="Asia/Tokyo", storage_state=session) as page:
        yield page


def check_every_look(tab):
    check_accessible(tab)
    tab.emulate_media(color_scheme="dark")
    tab.set_viewport_size({"width": 390, "height": 800})
    eventually(lambda: check_accessible(tab))  # Charts are drawn again.
    tab.emulate_media(color_scheme="light")
    tab.set_viewport_size({"width": 1280, "height": 720})


def insist(tab):
    tab.get_by_label("Your reason").fill("It is only a test")
    tab.get_by_role("button", name="Go ahead").click()


def test_editing_a_keyword_map_from_the_keyboard(tab, server, simulator, new_tenant, operator):
    tenant = new_tenant("observe")
    simulator.script(Call("restart_service"), Say("Done."))
    MessagesAgent(server.url, tenant.key, stream=True).turn(f"Run a reboot of {MARKUP}")
    tenant.report(missed_turns=1)
    operator.post(f"/api/v1/tenants/{tenant.slug}/catalogue", json={"tools": [{"name": MARKUP}]})
    tab.goto(f"{server.url}/tenants/{tenant.slug}/")
    expect(tab.locator(".js-plotly-plot")).to_have_count(4)
    check_every_look(tab)
    tab.locator("#misses").get_by_role("link", name="restart_service").click()

    row, outcome = tab.locator('[data-tool="restart_service"]'), tab.locator("#outcome")
    expect(outcome.locator("mark")).to_have_text(["Run"])  # The missed turn is being tried.
    expect(tab.get_by_label("Keywords for restart_service")).to_be_focused()
    tab.keyboard.type(f"reboot,the,{MARKUP}z\n")
    expect(outcome.locator("mark")).to_have_text(["Run", "reboot"])
    expect(row).to_contain_text("Kept: matches reboot")
    expect(row.locator('[data-keyword="reboot"] small')).to_have_text("1/0")
    expect(tab.locator("#warnings")).to_contain_text("1 tool with a keyword that matches nearly")
    expect(tab.locator("#warnings")).to_contain_text("2 tools with no keywords")
    check_every_look(tab)
    for key in ("ArrowLeft", "ArrowLeft", "Delete", "ArrowDown"):
        tab.keyboard.press(key)
    expect(row.locator("bdi")).to_have_text(["restart", "reboot", f"{MARKUP}z"])
    expect(row.locator(":focus")).to_have_count(0)

    tab.get_by_label("Find a tool or keyword").fill("<img src=x>")
    expect(tab.locator("[data-tool]:visible")).to_have_count(2)
    tab.get_by_label("Try a message").fill(f"{MARKUP}z")
    expect(outcome).to_contain_text(f"Kept: matches {MARKUP}z")
    tab.get_by_label(f"Keywords for {MARKUP}").press_sequentially("unfinished")
    tab.keyboard.press("Control+s")
    expect(tab.locator("#draft ins")).to_have_text(["reboot", f"{MARKUP}z", "unfinished"])
    check_accessible(tab)
    assert tab.locator("main img").count() == 0
    press(tab, "Publish")
    expect(tab.locator("#missed-turns")).to_have_text("0")

    follow(tab, "History")
    check_accessible(tab)
    press(tab, "Roll back to this, version 1")
    tenant.report(version=3, missed_turns=1)


def test_switching_tenants_from_the_overview(tab, server, simulator, new_tenant):
    tenants = [new_tenant("off", name=f"Fleet {MARKUP} {n}") for n in range(2)]
    MessagesAgent(server.url, tenants[0].key, stream=False).turn("Hello")
    tenants[0].report(calls=1)
    tab.goto(server.url)
    tab.get_by_label("Find a tenant").fill("fleet")
    tab.keyboard.press("Enter")
    expect(tab.locator("#tenants [data-verdict]")).to_have_count(2)
    expect(tab.locator('[data-figure="cost"]')).to_contain_text(f"Fleet {MARKUP} 0")
    check_every_look(tab)
    tab.get_by_label("Tick every tenant on this page").check()
    press(tab, "Switch ticked")
    check_accessible(tab)
    press(tab, "Switch the ticked tenants")
    expect(tab.locator('[value="observe"][aria-pressed="true"]')).to_have_count(2)

    tab.locator(f"#tenant-{tenants[0].slug}").get_by_role("button", name="Enforce").click()
    check_accessible(tab)
    insist(tab)
    expect(tab.locator('[value="enforce"][aria-pressed="true"]')).to_have_count(1)

    def is_narrowed():
        MessagesAgent(server.url, tenants[0].key, stream=True).turn(shop.RESTART)
        assert simulator.received[-1].tool_names == ["restart_service", *shop.ALWAYS]

    eventually(is_narrowed)


def test_reviewing_refusals_and_costs(tab, server, new_tenant):
    tenant = new_tenant("observe", scope=shop.SCOPE, scope_filter_mode="observe")
    MessagesAgent(server.url, tenant.key, stream=False).turn(f"Who is {MARKUP}?")
    tenant.report(calls=1)
    tab.goto(f"{server.url}/tenants/{tenant.slug}/refusals/")
    expect(tab.locator("#list")).to_contain_text(f"Who is {MARKUP}?")
    check_every_look(tab)
    follow(tab, "Review them")
    press(tab, "Right")
    expect(tab.get_by_role("button", name="Right")).to_have_attribute("aria-pressed", "true")
    check_accessible(tab)

    follow(tab, "Costs")
    follow(tab, "24 hours")
    tab.get_by_label("Split by").select_option("model")
    expect(tab).to_have_url(re.compile("range=24h&by=model"))
    expect(tab.locator(".js-plotly-plot")).to_have_count(4)
    expect(tab.locator(".lv-popup summary")).to_contain_text("JST")
    check_every_look(tab)
    with tab.expect_download() as download:
        follow(tab, "Export CSV, by model")
    assert '"claude-sonnet-4-6",1,' in download.value.path().read_text()

    def opens_its_turns():
        tab.locator('[data-figure="cost"] .point').last.click(force=True)
        expect(tab).to_have_url(re.compile("/turns/.*model=claude"), timeout=2000)

    eventually(opens_its_turns)
    expect(tab.locator("#list tbody tr")).to_have_count(1)
    check_every_look(tab)
    tab.locator("#list td a").click()
    expect(tab.locator("article")).to_contain_text(f"Who is {MARKUP}?")
    check_every_look(tab)


def test_only_a_placeholder_reloads_its_page_on_going_away(tab, server):
    def open_with(attributes):
        extra = f'<p id="passing" data-poll {attributes}>Soon gone</p></main>'
        page = tab.request.get(server.url).text().replace("</main>", extra)
        tab.route("**/", lambda route: route.fulfill(body=page, content_type="text/html"), times=1)
        tab.goto(server.url)

    open_with("")  # As a tenant's row leaves the first page when its verdict arrives.
    expect(tab.locator("#passing:not([data-poll])")).to_be_visible()
    open_with("data-placeholder")
    expect(tab.locator("#passing")).to_have_count(0)


def test_the_api_reference_loads_from_this_server_alone(tab, server):
    tab.goto(f"{server.url}/api/v1/docs")
    expect(tab.get_by_text("Switch Modes")).to_be_visible()


@pytest.fixture
def hosted_tenant(new_tenant, operator):
    server = {"name": "shop", "command": [sys.executable, mcp_server.__file__]}
    operator.put("/api/v1/mcp-servers", json=server).raise_for_status()
    model = {"model_name": "claude-opus-4-6", "thinking": shop.THINKING}
    return partial(new_tenant, "off", model=model, mcp_servers=["shop"])


def open_tab(tab, tenant, name):
    tab.get_by_role("navigation", name=tenant.slug, exact=True).get_by_role(
        "link", name=name
    ).click()


def say(tab, text):
    """Returns the playground's turn, once it has ended."""
    turn = tab.locator("#turns article").nth(tab.locator("#turns article").count())
    expect(tab.get_by_role("button", name="Send")).to_be_enabled()
    tab.get_by_label("Message", exact=True).fill(text)
    tab.get_by_label("Message", exact=True).press("Enter")
    expect(turn).to_have_attribute("data-outcome", "completed")
    return turn


def test_a_playground_turns_warning_is_on_the_refusals_page(tab, server, simulator, hosted_tenant):
    tenant = hosted_tenant(procedural_force_tool_choice="soft")
    tab.goto(f"{server.url}/tenants/{tenant.slug}/playground/")
    simulator.script(Call("issue_refund"), Call("verify_identity"), Say("<b>Verified</b>."))
    turn = say(tab, "Please refund <i>order</i> 12")
    for _ in ("as it streamed", "as it was stored"):
        expect(turn.locator("aside")).to_contain_text("Force verify_identity")
        expect(turn.locator("aside")).to_contain_text("while extended thinking is enabled")
        for text in ("Please refund <i>order</i> 12", "issue_refund not run", "<b>Verified</b>."):
            expect(turn).to_contain_text(text)
        tab.reload()

    tenant.report(calls=3)
    assert "kind='forcing_refusal'" in server.log.read_text()
    open_tab(tab, tenant, "Refusals")
    expect(tab.locator(".js-plotly-plot")).to_have_count(1)
    expect(tab.locator("#causes")).to_contain_text("Route the action role to a model that can be")
    tab.locator("#list tr", has_text="Forcing refusal").get_by_role("link").click()
    expect(tab.locator("article")).to_contain_text("Please refund <i>order</i> 12")


def test_the_five_steps_to_enforcing(tab, server, simulator, operator, hosted_tenant):
    tenant = hosted_tenant(tool_trigger_keywords={}, procedures=[])
    operator.post(f"/api/v1/tenants/{tenant.slug}/memories", json={"text": "SOUL has nine fields"})

    def switch(lever, mode):
        open_tab(tab, tenant, "Levers")
        button = tab.get_by_role("form", name=f"{lever} for").get_by_role("button", name=mode)
        button.click()
        if (lever, mode) == ("Tool routing", "Enforce"):
            insist(tab)
        expect(button).to_have_attribute("aria-pressed", "true")

    def converse():
        open_tab(tab, tenant, "Playground")
        simulator.script(Call("get_order"), Say("Shipped."), Say("A schema."))
        return say(tab, "Track order 12"), say(tab, shop.QUESTION)

    tab.goto(f"{server.url}/tenants/{tenant.slug}/levers/")
    switch("Tool routing", "Observe")
    switch("Memory filter", "Observe")
    converse()
    tenant.report(turns=2)
    open_tab(tab, tenant, "Turns")
    expect(tab.locator("#list td", has_text=re.compile(r"^All \d+$"))).to_have_count(2)

    open_tab(tab, tenant, "Keywords")
    add_keywords(tab, "get_order", "order")
    add_keywords(tab, "issue_refund", "refund")
    publish(tab)
    expect(tab.locator("#recall")).to_have_text("100.0%")
    open_tab(tab, tenant, "Levers")
    expect(tab.locator("#steps")).to_contain_text(re.compile(r"saves about [1-9]\d* of the"))

    switch("Tool routing", "Enforce")
    switch("Memory filter", "Enforce")
    expect(tab.locator("#steps .lv-tag", has_text="Done")).to_have_count(4)  # All but the week.
    action, question = converse()
    expect(action).to_contain_text("Memories loaded: 0 (pinned only)")
    expect(question).to_contain_text("Memories loaded: 1")
    assert "issue_refund" not in simulator.received[-1].tool_names


def test_from_a_missed_turn_to_a_guarded_rollout_and_back(tab, server, simulator, new_tenant):
    tenant = new_tenant("observe")
    simulator.script(Call("restart_service"), Say("Done."))
    MessagesAgent(server.url, tenant.key, stream=False).turn("Run a reboot")
    tenant.report(missed_turns=1)
    tab.goto(f"{server.url}/tenants/{tenant.slug}/")
    tab.get_by_role("link", name="Open the turn").click()
    tab.get_by_role("link", name="restart_service").click()
    add_keywords(tab, "restart_service", "reboot")
    replay = publish(tab)
    assert "1 newly fixed, 0 newly missed" in replay
    assert re.search(r"Live\s.*\s0.0%.*This one\s.*\s100.0%", replay, re.S)

    expect(tab.locator("#verdict")).to_have_text("not enough data")
    tab.get_by_role("button", name="Start a guarded rollout").click()
    insist(tab)
    expect(tab.locator("#rollout")).to_contain_text("enforces 10% of conversations")
    tenant.report(enforced_share=0.1, tool_routing_mode="enforce")
    tab.get_by_role("button", name="Roll back").click()
    expect(tab.locator("#rollout")).to_contain_text("admin rolled it back")
    expect(tab.get_by_role("button", name="Observe")).to_have_attribute("aria-pressed", "true")

    tab.get_by_role("link", name="Audit log").click()
    for text in ("rollout started", "It is only a test", "rollout rolled back"):
        expect(tab.locator("#list")).to_contain_text(text)


def test_an_edit_outlives_being_signed_out(tab, server, new_tenant):
    tenant = new_tenant("observe")
    tab.goto(f"{server.url}/tenants/{tenant.slug}/keywords/")
    add_keywords(tab, "bash", "zsh")
    tab.wait_for_load_state("networkidle")
    tab.context.clear_cookies(name="levers_session")
    press(tab, "Save draft")
    expect(tab.locator("#signed-out")).to_be_visible()
    sign_in(tab.context.new_page(), server)
    press(tab, "Save draft")
    expect(tab.locator("#draft ins")).to_have_text("zsh")

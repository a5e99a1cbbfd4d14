import os
import re
import sys
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.browser import chromium_path, launch_chromium, sign_in
from runtime.simulator import Call, Say
from tests import shop
from tests.end_to_end.agents import MessagesAgent
from tests.end_to_end.waiting import eventually
from tests.runtime.tools import server as mcp_server

pytestmark = pytest.mark.skipif(
    not chromium_path() and not os.environ.get("CI"), reason="Chromium is not installed"
)
expect.set_options(timeout=30_000)


@pytest.fixture
def tab(server):
    with sync_playwright() as driver:
        page, problems = launch_chromium(driver).new_page(), []
        page.on("pageerror", problems.append)
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on(
            "request", lambda r: r.url.startswith((server.url, "data:")) or problems.append(r.url)
        )
        sign_in(page, server)
        yield page
    assert problems == []


def publish(tab):
    """Returns the replay that was shown first."""
    tab.get_by_role("button", name="Publish").click()
    expect(tab.locator("#replay")).to_contain_text("newly fixed")
    shown = tab.locator("#replay").inner_text()
    tab.get_by_role("button", name="Publish").click()
    return shown


def insist(tab):
    tab.get_by_label("Your reason").fill("It is only a test")
    tab.get_by_role("button", name="Go ahead").click()


def test_the_main_job(tab, server, simulator):
    tab.get_by_role("link", name="Add a tenant").click()
    tab.get_by_label("Name").first.press_sequentially("Browser Shop")
    tab.get_by_role("button", name="Save", exact=True).click()
    expect(tab).to_have_url(f"{server.url}/tenants/browser-shop/")
    tab.get_by_role("button", name="Observe").click()
    tab.get_by_role("link", name="Make a gateway key").click()
    tab.get_by_role("button", name="Save", exact=True).click()
    key = tab.locator("#secret").inner_text()
    tab.get_by_role("link", name="Go to Browser Shop").click()

    simulator.script(Call("restart_service"), Say("Done."))
    MessagesAgent(server.url, key, stream=True).turn("Run a reboot of <b>web-1</b>")
    expect(tab.locator("#recall")).to_have_text("100.0%")  # The waiting page turns into this one.

    tab.get_by_role("link", name="Keywords", exact=True).click()
    tab.get_by_label("Keywords for bash").fill("run")
    tab.get_by_label("Keywords for get_order").fill("order")
    tab.get_by_label("Keywords for restart_service").fill("restart")
    publish(tab)
    expect(tab.locator("#missed-turns")).to_have_text("1")
    expect(tab.locator("#misses")).to_contain_text("Run a reboot of <b>web-1</b>")
    expect(tab.locator(".js-plotly-plot")).to_have_count(4)

    tab.locator("#misses").get_by_role("link", name="restart_service").click()
    tab.get_by_label("Keywords for restart_service").fill("restart, reboot")
    publish(tab)
    expect(tab.locator("#missed-turns")).to_have_text("0")
    assert simulator.received[-1].tool_names == shop.TOOLS

    tab.get_by_role("button", name="Enforce").click()
    insist(tab)
    expect(tab.get_by_role("button", name="Enforce")).to_have_attribute("aria-pressed", "true")

    def is_narrowed():
        MessagesAgent(server.url, key, stream=True).turn("Reboot web-2")
        assert simulator.received[-1].tool_names == [
            t for t in shop.TOOLS if t not in ("bash", "get_order")
        ]

    eventually(is_narrowed)
    tab.get_by_role("navigation", name="Browser Shop").get_by_role("link", name="Costs").click()
    expect(tab.locator(".js-plotly-plot")).to_have_count(2)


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
    tab.get_by_role("navigation", name=tenant.slug).get_by_role("link", name=name).click()


def say(tab, text):
    """Returns the playground's turn, once it has ended."""
    turn = tab.locator("#turns article").nth(tab.locator("#turns article").count())
    expect(tab.get_by_role("button", name="Send")).to_be_enabled()
    tab.get_by_label("Message").fill(text)
    tab.get_by_label("Message").press("Enter")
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
    tab.get_by_label("Keywords for get_order").fill("order")
    tab.get_by_label("Keywords for issue_refund").fill("refund")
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
    tab.get_by_label("Keywords for restart_service").fill("restart, reboot")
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
        expect(tab.locator("#result_list")).to_contain_text(text)

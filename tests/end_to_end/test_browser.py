import os

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.browser import chromium_path, launch_chromium, sign_in
from runtime.simulator import Call, Say
from tests import shop
from tests.end_to_end.agents import MessagesAgent
from tests.end_to_end.waiting import eventually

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
    tab.get_by_role("button", name="Publish").click()
    expect(tab.locator("#missed-turns")).to_have_text("1")
    expect(tab.locator("#misses")).to_contain_text("Run a reboot of <b>web-1</b>")
    expect(tab.locator(".js-plotly-plot")).to_have_count(4)

    tab.locator("#misses").get_by_role("link", name="restart_service").click()
    tab.get_by_label("Keywords for restart_service").fill("restart, reboot")
    tab.get_by_role("button", name="Publish").click()
    expect(tab.locator("#missed-turns")).to_have_text("0")
    assert simulator.received[-1].tool_names == shop.TOOLS

    tab.get_by_role("button", name="Enforce").click()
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
    expect(tab.get_by_text("Switch Routing")).to_be_visible()

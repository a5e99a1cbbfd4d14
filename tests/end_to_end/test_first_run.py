"""From an empty installation to evidence, by both ways, in Chromium."""

import html
import re
import socket
import subprocess

import pytest
from playwright.sync_api import expect

from tests import shop
from tests.end_to_end.browsing import (
    add_keywords,
    check_accessible,
    follow,
    needs_a_browser,
    press,
    publish,
    signed_in_tab,
    upload,
)
from tests.end_to_end.waiting import eventually


@needs_a_browser
def test_the_first_run(install, chromium, provider, simulator):
    with install().serving() as server, signed_in_tab(chromium, server) as tab:
        check_accessible(tab)
        follow(tab, "Get started")
        tab.get_by_label("API key").fill("sk-typed-in")
        tab.get_by_label("Base URL").fill(provider.url)
        check_accessible(tab)
        press(tab, "Test and continue")
        expect(tab.get_by_role("status")).to_contain_text("works")
        tab.get_by_label("Name", exact=True).fill("Acme <b>support</b>")
        check_accessible(tab)
        press(tab, "Add the tenant")
        check_accessible(tab)
        press(tab, "Make a key")
        expect(tab.locator("#first-call")).to_contain_text("Waiting for the first call")
        check_accessible(tab)

        press(tab, "curl")
        command = tab.locator("#snippet-curl").inner_text()
        # The gateway hears of a new key within a quarter of a second.
        retrying = f"{command} --noproxy '*' --fail --retry 20 --retry-all-errors --retry-delay 1"
        subprocess.run(retrying, shell=True, check=True, capture_output=True)
        expect(tab.locator("#first-call")).to_contain_text("First call received")
        assert simulator.received[-1].headers["x-api-key"] == "sk-typed-in"
        check_accessible(tab)
        follow(tab, "See the turn")
        expect(tab.locator("article")).to_contain_text("Hello")

        tab.goto(f"{server.url}/start/tenant/?import=1")
        tab.get_by_label("Name", exact=True).fill("From a file")
        press(tab, "Add the tenant")
        records = [shop.transcript(n, "Restart it", "restart_service") for n in range(3)]
        upload(tab, records)
        expect(tab.locator("#uploads")).to_contain_text("Turns: 3 new")
        check_accessible(tab)
        follow(tab, "Give the tools keywords")
        add_keywords(tab, "restart_service", "restart")
        publish(tab)
        expect(tab.locator("#recall")).to_have_text("100.0%")


@pytest.mark.parametrize("provider_name", ["anthropic", "openai"])
def test_the_snippets_of_a_new_key_work_as_pasted(new_tenant, operator, simulator, provider_name):
    tenant = new_tenant("observe", default_provider=provider_name)
    page = operator.post(f"/tenants/{tenant.slug}/keys/").text
    snippets = dict(re.findall(r'id="snippet-(\w+)">(.*?)</pre>', page, re.S))
    key = re.search(r"slg_\w{48}", page)[0]
    wire = "messages" if provider_name == "anthropic" else "chat"

    def is_known():
        assert tenant.post(wire, shop.body(wire, "hi"), {"x-api-key": key}).status_code == 200

    eventually(is_known)
    before = len(simulator.received)
    for name in (provider_name, "langchain"):
        exec(html.unescape(snippets[name]), {})
    subprocess.run(html.unescape(snippets["curl"]), shell=True, check=True, capture_output=True)
    assert len(simulator.received) == before + 3


def test_a_connection_test_says_what_is_wrong(operator, provider):
    def outcome(**config):
        operator.put("/api/v1/providers", json={"name": "tried", "kind": "openai"} | config)
        return operator.post("/api/v1/providers/tried/test").json()["detail"]

    keyed = {"api_key_env": "PROVIDER_KEY"}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nobody = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "ECONNREFUSED" in outcome(base_url=nobody, **keyed)
    assert "no API key" in outcome(base_url=provider.url)
    assert "HTTP 404" in outcome(base_url=f"{provider.url}/v7", **keyed)
    assert "works" in outcome(base_url=provider.url, **keyed)

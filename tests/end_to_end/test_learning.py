"""From imported conversations to a published map that narrows real calls."""

import json
import subprocess
import sys

import anthropic
from playwright.sync_api import expect

from tests import history, shop
from tests.embedding_model import need_the_model
from tests.end_to_end.browsing import (
    check_accessible,
    follow,
    needs_a_browser,
    press,
    signed_in_tab,
    upload,
)
from tests.end_to_end.waiting import eventually


def narrows(tenant, simulator):
    client = anthropic.Anthropic(base_url=tenant.url, api_key=tenant.key)

    def check():
        client.messages.create(**shop.body("messages", "where is my parcel"))
        assert list(simulator.received[-1].tool_names) == ["get_order", "hydrate_context"]

    eventually(check)


@needs_a_browser
def test_in_the_browser(chromium, server, operator, new_tenant, simulator):
    tenant = new_tenant("observe", tool_trigger_keywords={})
    with signed_in_tab(chromium, server) as tab:
        tab.goto(f"{server.url}/tenants/{tenant.slug}/import/")
        upload(tab, list(history.conversations(noise=0.02)))
        follow(tab, "Learn a keyword map")
        check_accessible(tab)
        press(tab, "Learn from traffic")
        expect(tab.locator("#learned")).to_contain_text("On conversations that it had not seen")
        points = tab.locator(".scatterlayer .point")
        points.first.scroll_into_view_if_needed()
        tab.locator("[name=recall][value='0.9']").check()
        box = points.last.bounding_box()
        tab.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        expect(tab.locator("[name=recall]").last).to_be_checked()
        tab.locator("[name=recall][value='0.95']").check()
        tab.get_by_role("group", name="get_order").get_by_label("Strike out track").check()
        press(tab, "Save draft")
        expect(tab.locator("#draft")).to_contain_text("track")
        expect(tab.locator("#replay")).to_contain_text("newly missed")
        check_accessible(tab)
        press(tab, "Publish")
        expect(tab.locator("#recall")).to_contain_text("9")
        follow(tab, "Keywords")
        tab.get_by_label("Try a message").fill("has my parcel shipped")
        expect(tab.locator("#outcome")).to_contain_text("Keeps 2 of 10 tools")
        expect(tab.locator("#outcome mark").first).to_have_text("parcel")
    path = f"/api/v1/tenants/{tenant.slug}"
    learned = operator.get(path).json()["composition"]["learned_keywords"]
    assert (learned["recall"], learned["struck_out"]) == (0.95, {"get_order": ["track"]})
    operator.patch(f"{path}/modes", json={"tool_routing_mode": "enforce"}).raise_for_status()
    narrows(tenant, simulator)


def test_with_the_commands_and_the_embedding_model(product, new_tenant, simulator, tmp_path):
    need_the_model()
    tenant, tools = new_tenant(tool_trigger_keywords={}), tmp_path / "tools.json"
    tools.write_text(json.dumps(shop.tools("chat")))
    lines = shop.json_lines(history.conversations())
    product.run("import", tenant.slug, "-", "--tools", tools, stdin=lines)
    assert "published version 2" in product.run("learn", tenant.slug, "--semantic", "--publish")
    narrows(tenant, simulator)
    scope = shop.json_lines(history.scope_lines()) + "not JSON\n"
    done = product.attempt("learn-scope", tenant.slug, "-", "--publish", stdin=scope)
    assert "line 401" in done.stderr
    routed = product.run("route", tenant.slug, "-", stdin='{"text": "a poem about tigers"}')
    assert json.loads(routed)["in_scope"] is False


def test_a_gateway_with_no_learned_map_loads_no_numerical_library(product):
    program = "import sys, symfonic_site.asgi, dashboard.urls; print(*sys.modules)"
    environment = product.environment | {"DJANGO_SETTINGS_MODULE": "symfonic_site.settings"}
    loaded = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert "runtime.gateway.app" in loaded.split()
    assert {"numpy", "scipy", "onnxruntime"}.isdisjoint(loaded.split())

"""Chromium, failing on any console error, outside request or serious finding of axe-core."""

import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.browser import chromium_path, sign_in
from tests import shop

AXE = Path(sys.prefix) / "node_modules/axe-core/axe.min.js"  # scripts/test puts it there.
needs_a_browser = pytest.mark.skipif(
    not (chromium_path() and AXE.exists()) and not os.environ.get("CI"),
    reason="Chromium or npm is not installed",
)
expect.set_options(timeout=30_000)
_FINDINGS = """axe.run({resultTypes: ["violations"]}).then(({violations}) => violations
    .filter(({impact}) => impact === "serious" || impact === "critical")
    .map(({id, nodes}) => `${id}: ${nodes[0].html}`))"""


@contextmanager
def signed_in_tab(chromium, server, **options):
    with chromium.new_context(**options) as context:
        page, problems = context.new_page(), []
        page.on("pageerror", problems.append)
        page.on("console", lambda note: note.type == "error" and problems.append(note.text))
        page.on(
            "request", lambda r: r.url.startswith((server.url, "data:")) or problems.append(r.url)
        )
        if "storage_state" not in options:
            sign_in(page, server)
        yield page
    assert problems == []


def check_accessible(tab):
    tab.wait_for_load_state()
    tab.evaluate(AXE.read_text())
    assert tab.evaluate(_FINDINGS) == [], tab.url
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth"), tab.url


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def follow(tab, name):
    tab.get_by_role("main").get_by_role("link", name=name, exact=True).first.click()


def upload(tab, records):
    """On the import page, with the shop's tools."""
    for label, content in {"Conversations": records, "Tools": shop.tools("chat")}.items():
        file = {"name": "f.json", "mimeType": "text/json", "buffer": json.dumps(content).encode()}
        tab.get_by_label(label).set_input_files(file)
    press(tab, "Upload")


def add_keywords(tab, tool, text):
    field = tab.get_by_label(f"Keywords for {tool}", exact=True)
    field.fill(text)
    field.press("Enter")


def publish(tab):
    """Returns the replay that was shown first."""
    press(tab, "Publish")
    expect(tab.locator("#replay")).to_contain_text("newly fixed")
    shown = tab.locator("#replay").inner_text()
    press(tab, "Publish")
    return shown

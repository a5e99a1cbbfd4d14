"""Times the dashboard on 1,000 tenants, one of which has 500 tools."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, count
from pathlib import Path

import httpx2
from playwright.sync_api import sync_playwright

from benchmarks.browser import launch_chromium, sign_in
from benchmarks.installation import Installation, Server
from benchmarks.tables import percentile, print_table

PAGES = {
    "Tenants": "/",
    "Tenants, searched and sorted": "/?q=t1&sort=cost",
    "Costs, all tenants, 30 days": "/costs/",
    "Costs, all tenants, 90 days by model": "/costs/?range=90d&by=model",
    "Costs, all tenants, 30 days by tenant": "/costs/?by=tenant",
    "Costs, one tenant, 90 days": "/tenants/wide/costs/?range=90d",
    "Refusals, all tenants": "/refusals/",
    "Turns": "/turns/",
    "Turns, searched in vain": "/turns/?q=nowhere",
    "Audit log": "/audit/",
    "Routing, 500 tools": "/tenants/wide/",
    "Keywords, 500 tools": "/tenants/wide/keywords/",
}
REQUESTS = 20
_HAS_HITS = """() => document.querySelector(".lv-chip small:not(:empty)") && performance.now()"""
_TYPE = """(text) => new Promise((done) => {
    const [message, outcome] = ["message", "outcome"].map((id) => document.getElementById(id));
    const start = performance.now();
    const drawn = () => requestAnimationFrame(() => done(performance.now() - start));
    new MutationObserver(drawn).observe(outcome, {childList: true});
    message.value = text;
    message.dispatchEvent(new Event("input", {bubbles: true}));
})"""


def _timed(send: Callable[[], httpx2.Response], times: int = REQUESTS) -> list[str]:
    if times > 1:
        send()
    taken = []
    for _ in range(times):
        response = send()
        assert response.status_code in (200, 302), response.text
        taken.append(response.elapsed.total_seconds() * 1000)
    return _figures(taken)


def _figures(taken: list[float]) -> list[str]:
    if len(taken) == 1:
        return [f"{taken[0]:,.0f}", ""]
    return [f"{percentile(taken, share):,.0f}" for share in (50, 95)]


def _rows(client: httpx2.Client) -> Iterator[list[object]]:
    for name, path in PAGES.items():
        yield [name, *_timed(partial(client.get, path))]
    keywords = client.get("/api/v1/tenants/wide").json()["composition"]["tool_trigger_keywords"]
    edited, numbers = {"tool_trigger_keywords": keywords, "always_include_tools": []}, count()

    def ask(what: str) -> httpx2.Response:
        trial = {"map": edited, "message": f"Please see to word{next(numbers)}x3 for me"}
        return client.post(f"/tenants/wide/keywords/{what}/", json=trial)

    def edit_and_ask() -> httpx2.Response:
        keywords["tool_1"].append(f"new{next(numbers)}")
        return ask("results")

    yield ["Try a message, 500 tools", *_timed(partial(ask, "try"))]
    yield ["Hits and misses after an edit, 500 tools", *_timed(edit_and_ask)]
    edit = {"tool_trigger_keywords": {"tool_1": ["changed"]}}
    publish = partial(client.patch, "/api/v1/tenants/base/keywords", json=edit)
    yield ["Publishing to 998 followers, once", *_timed(publish, 1)]
    form = {"change": "tool_routing_mode:off", "all": "on", "confirmed": "1"}
    yield ["Switching 998 tenants, once", *_timed(partial(client.post, "/switch/", data=form), 1)]


def _as_a_member(client: httpx2.Client) -> Iterator[list[object]]:
    """Sums for all tenants are stored, but those for some must be added up."""
    for name in ("Tenants", "Costs, all tenants, 30 days", "Costs, all tenants, 90 days by model"):
        label = f"Member of the 500 busiest: {name.replace(', all tenants', '')}"
        yield [label, *_timed(partial(client.get, PAGES[name]), 5)]


def _in_chromium(server: Server) -> Iterator[list[object]]:
    """From the start of a load, or from a keystroke, until the page has the server's answer."""
    with sync_playwright() as driver:
        tab = launch_chromium(driver).new_page()
        sign_in(tab, server)
        loads, strokes = [], []
        for _ in range(5):
            tab.goto(f"{server.url}/tenants/wide/keywords/")
            loads.append(tab.wait_for_function(_HAS_HITS).json_value())
        for number in range(REQUESTS):
            strokes.append(tab.evaluate(_TYPE, f"Please see to word{number}x3"))
    for name, taken in (("editor with hits", loads), ("Try a message", strokes)):
        yield [f"In Chromium: {name}, 500 tools", *_figures(taken)]


def _signed_in(server: Server, username: str) -> httpx2.Client:
    client = server.sign_in(username=username)
    client.cookies["levers_zone"] = "America/New_York"
    return client


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        installation, data = Installation(Path(scratch)), "from benchmarks.fleet_data import *"
        installation.run("shell", "-c", f"{data}; fill()")
        with installation.serving() as server:
            installation.run("shell", "-c", f"{data}; add_member({server.password!r})")
            time.sleep(3)  # The server's children are still starting.
            member, admin = _signed_in(server, "member"), _signed_in(server, "admin")
            rows = chain(_in_chromium(server), _as_a_member(member), _rows(admin))
            print_table(["Request", "Median, ms", "p95, ms"], rows)


if __name__ == "__main__":
    main()

"""Times the demo's start, and each page on its data: on the server, and drawn in Chromium."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, sync_playwright

from benchmarks.browser import chromium_path, launch_chromium, sign_in
from benchmarks.installation import Installation, Server
from benchmarks.tables import percentile, print_table

PAGES = {
    "Tenants": "/",
    "Routing": "/tenants/nightwatch-ops/",
    "Savings": "/tenants/nightwatch-ops/savings/",
    "Keywords": "/tenants/nightwatch-ops/keywords/",
    "Levers": "/tenants/nightwatch-ops/levers/",
    "Models": "/tenants/nightwatch-ops/models/",
    "Turns": "/turns/",
    "Refusals": "/refusals/",
    "Costs, one tenant": "/tenants/nightwatch-ops/costs/",
    "Costs, all tenants": "/costs/",
    "Versions": "/tenants/harbor-outfitters/versions/",
    "Settings": "/tenants/nightwatch-ops/settings/",
    "Audit log": "/audit/",
    "Providers": "/admin/levers/provider/",
}
REQUESTS, LOADS = 40, 5
_DRAWN = """() => !document.documentElement.hasAttribute("x-cloak")
    && [...document.querySelectorAll("[data-figure]")].every((chart) => chart.hasChildNodes())
    && performance.now()"""


def _rows(server: Server, tab: Page) -> Iterator[list[object]]:
    client = server.sign_in()
    for name, path in PAGES.items():
        served, drawn = [], []
        for _ in range(REQUESTS + 1):
            served.append(client.get(path).raise_for_status().elapsed.total_seconds() * 1000)
        for _ in range(LOADS + 1):
            tab.goto(server.url + path)
            drawn.append(tab.wait_for_function(_DRAWN).json_value())
        figures = [percentile(served[1:], 50), percentile(served[1:], 95), median(drawn[1:])]
        yield [name, *(f"{figure:.0f}" for figure in figures)]


def main() -> None:
    if not chromium_path():
        raise SystemExit("This benchmark needs `chromium` on the PATH.")
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        with Installation(Path(scratch)).serving("demo") as server, sync_playwright() as driver:
            print(f"The demo answered {time.perf_counter() - started:.1f} s after a first start.\n")
            time.sleep(3)  # Its children are still starting.
            tab = launch_chromium(driver).new_page()
            sign_in(tab, server)
            heading = ["Page", "Server median, ms", "Server p95, ms", "Drawn in Chromium, ms"]
            print_table(heading, _rows(server, tab))


if __name__ == "__main__":
    main()

"""The system's own Chromium, for the page benchmark and the browser tests."""

import shutil

from playwright.sync_api import Browser, Page, Playwright

from benchmarks.installation import Server

_STAY_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def chromium_path() -> str | None:
    # The first is the same engine without a window's machinery, and takes far less CPU.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def launch_chromium(driver: Playwright) -> Browser:
    return driver.chromium.launch(executable_path=chromium_path(), args=_STAY_OFFLINE)


def sign_in(tab: Page, server: Server) -> None:
    tab.goto(server.url)
    tab.get_by_label("Username").fill("admin")
    tab.locator("[name=password]").fill(server.password or "")
    tab.get_by_role("button", name="Log in").click()
    tab.wait_for_url(f"{server.url}/")

"""A real `serve`, with its writer and worker, in front of the simulator on a socket of its own."""

import os
from contextlib import ExitStack
from itertools import count

import httpx2
import pytest
from playwright.sync_api import sync_playwright

from benchmarks.browser import launch_chromium
from benchmarks.installation import Installation
from benchmarks.servers import Redis, new_database
from tests import shop
from tests.end_to_end.waiting import eventually

_slugs = count()


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """Makes an installation. With TEST_DATABASE_URL, each has a database and a Redis of its own."""

    def installed(**environment):
        if postgres := os.environ.get("TEST_DATABASE_URL"):
            environment["LEVERS_DATABASE_URL"] = new_database(postgres)
            environment["LEVERS_BROKER_URL"] = stack.enter_context(Redis()).url
        return Installation(tmp_path_factory.mktemp("installation"), environment)

    with ExitStack() as stack:
        yield installed


@pytest.fixture(scope="session")
def product(_provider, install):
    installation = install(PROVIDER_KEY="provider-key", LEVERS_METRICS_TOKEN="scraper")
    installation.apply(providers=_provider.entries())
    return installation


@pytest.fixture(scope="session")
def server(product):
    with product.serving() as running:
        yield running


@pytest.fixture(scope="session")
def operator(server):
    return server.sign_in()


class Tenant:
    def __init__(self, operator, url, settings):
        self._operator, self.url, self.slug = operator, url, f"t{next(_slugs)}"
        document = {"slug": self.slug} | shop.SETTINGS | settings
        operator.post("/api/v1/tenants", json=document).raise_for_status()
        self.key = self.new_key()

    def new_key(self, *others):
        tenants = [self.slug, *(other.slug for other in others)]
        return self._operator.post("/api/v1/keys", json={"tenants": tenants}).json()["key"]

    def post(self, wire, body, headers=None, path=None):
        headers = {"x-api-key": self.key, "anthropic-version": "2023-06-01"} | (headers or {})
        content = {"content": body} if isinstance(body, bytes) else {"json": body}
        url = self.url + (path or shop.PATHS[wire])
        return httpx2.post(url, headers=headers, trust_env=False, timeout=30, **content)

    def report(self, **awaited):
        """The tenant's report, once it has the awaited values."""

        def matching():
            report = self._operator.get(f"/api/v1/tenants/{self.slug}/report").json()
            assert report.items() >= awaited.items(), report
            return report

        return eventually(matching)


@pytest.fixture
def new_tenant(operator, server, provider):
    return lambda mode="enforce", **settings: Tenant(
        operator, server.url, {"tool_routing_mode": mode} | settings
    )


@pytest.fixture(scope="module")
def chromium():
    """No longer than a module, because Playwright's event loop makes Django refuse queries."""
    with sync_playwright() as driver:
        yield launch_chromium(driver)

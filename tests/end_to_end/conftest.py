"""A real `serve`, with its writer and worker, in front of the simulator on a socket of its own."""

import socket
import threading
from itertools import count

import httpx2
import pytest
import uvicorn
from playwright.sync_api import sync_playwright

from benchmarks.browser import launch_chromium
from benchmarks.installation import Installation
from runtime.simulator import Simulator, SimulatorApp
from tests import shop
from tests.end_to_end.waiting import eventually

_slugs = count()


class Provider:
    """The simulator behind a fixed address. `app` can be swapped for any other ASGI app."""

    def __init__(self, url):
        self.url = url
        self.reset()

    def reset(self):
        self.simulator = Simulator(keep_requests=True)
        self.app = SimulatorApp(self.simulator)

    async def __call__(self, scope, receive, send):
        await self.app(scope, receive, send)

    def entries(self):
        kinds = {"anthropic": "anthropic", "openai": "openai", "own": "openai-compatible"}
        address = {"base_url": self.url, "api_key_env": "PROVIDER_KEY"}
        return [{"name": name, "kind": kind} | address for name, kind in kinds.items()]


@pytest.fixture(scope="session")
def _provider():
    listener = socket.create_server(("127.0.0.1", 0))
    provider = Provider(f"http://127.0.0.1:{listener.getsockname()[1]}")
    server = uvicorn.Server(uvicorn.Config(provider, lifespan="off", ws="none", log_config=None))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    yield provider
    server.should_exit = True
    thread.join(10)


@pytest.fixture
def provider(_provider):
    _provider.reset()
    return _provider


@pytest.fixture
def simulator(provider):
    return provider.simulator


@pytest.fixture(scope="session")
def product(_provider, tmp_path_factory):
    installation = Installation(
        tmp_path_factory.mktemp("product"), {"PROVIDER_KEY": "provider-key"}
    )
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

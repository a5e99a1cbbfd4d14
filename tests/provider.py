"""Fixtures: the simulator on a socket of its own."""

import socket
import threading

import pytest
import uvicorn

from runtime.simulator import Simulator, SimulatorApp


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

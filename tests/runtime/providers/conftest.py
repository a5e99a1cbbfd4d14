import pytest

from runtime.providers.simulated import SimulatorTransport
from tests.runtime.providers.kit import PROVIDERS, chat_model
from tests.runtime.simulator.conftest import clock, served, simulator  # noqa: F401


@pytest.fixture(autouse=True)
def _no_vendor_settings(monkeypatch):
    for name in ("API_KEY", "BASE_URL", "CUSTOM_HEADERS"):
        monkeypatch.delenv(f"ANTHROPIC_{name}", raising=False)
        monkeypatch.delenv(f"OPENAI_{name}", raising=False)


@pytest.fixture(params=PROVIDERS)
def wire(request):
    return request.param


@pytest.fixture
def transport(simulator):  # noqa: F811
    return SimulatorTransport(simulator)


@pytest.fixture
def model(wire, transport):
    return chat_model(wire, transport)

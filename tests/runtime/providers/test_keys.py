import json
import logging

import pytest

from levers.core.providers import ProviderConfig
from levers.core.roles import ModelConfig
from runtime.keys import without_key
from runtime.providers.base import ProviderError, Route
from runtime.providers.configured import provider_from
from tests.runtime.providers.kit import KEY, MODELS, PROVIDERS, ask, chat_model

VENDORS = [("messages", "ANTHROPIC"), ("responses", "OPENAI")]


@pytest.fixture
def _official_secrets(monkeypatch):
    for name in [
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "OPENAI_API_KEY",
        "OPENAI_ADMIN_KEY",
        "OPENAI_ORG_ID",
        "OPENAI_PROJECT_ID",
    ]:
        monkeypatch.setenv(name, "official")
    for name in ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Token: official\nAUTHORIZATION: official")


@pytest.mark.parametrize(("wire", "vendor"), VENDORS)
def test_the_official_variable_is_read_at_each_call(
    wire, vendor, transport, simulator, monkeypatch
):
    model = chat_model(wire, transport, api_key=None, base_url=None)
    with pytest.raises(ProviderError, match=f"set the environment variable {vendor}_API_KEY"):
        ask(model)
    monkeypatch.setenv(f"{vendor}_API_KEY", "official\n")
    ask(model)
    headers = simulator.received[0].headers
    assert headers["authorization"] == "Bearer official"
    assert (headers["host"], model.route.url) == (f"api.{vendor.lower()}.com", "")


@pytest.mark.parametrize(("wire", "vendor"), VENDORS)
def test_the_vendors_address_variable_moves_only_unstored_providers(
    wire, vendor, transport, simulator, monkeypatch
):
    monkeypatch.setenv(f"{vendor}_API_KEY", "official")
    monkeypatch.setenv(f"{vendor}_BASE_URL", "http://127.0.0.1:11")
    ask(chat_model(wire, transport, api_key=None, base_url=None))
    assert simulator.received[0].headers["host"] == "127.0.0.1:11"
    stored = provider_from(ProviderConfig(name="main", kind=vendor.lower()), {})
    assert stored.get_chat_model(ModelConfig(model_name="any")).route.url == ""


@pytest.mark.usefixtures("_official_secrets")
def test_another_address_gets_nothing_from_the_environment(model, simulator):
    ask(model)
    headers = simulator.received[0].headers
    assert headers["authorization"] == f"Bearer {KEY}"
    assert "official" not in str(headers)


@pytest.mark.usefixtures("_official_secrets")
@pytest.mark.parametrize("wire", ["messages", "responses"])
def test_another_address_does_not_borrow_the_official_key(wire, transport):
    with pytest.raises(ProviderError, match="has no API key: set its `api_key_env`"):
        ask(chat_model(wire, transport, api_key=None))


@pytest.mark.usefixtures("_official_secrets")
def test_a_compatible_server_needs_no_key(transport, simulator):
    ask(chat_model("chat", transport, api_key=None))
    assert "authorization" not in simulator.received[0].headers
    assert "official" not in str(simulator.received[0].headers)


def test_a_key_that_cannot_be_sent_is_not_quoted(wire, transport):
    with pytest.raises(ProviderError, match="holds a line break") as raised:
        ask(chat_model(wire, transport, api_key="first\nsecond"))
    assert "second" not in str(raised.value)


def test_a_stored_provider_uses_its_own_variable(wire, served, simulator, monkeypatch):
    kind = PROVIDERS[wire].kind
    config = ProviderConfig(name="main", kind=kind, base_url=served.url, api_key_env="MAIN_KEY")
    model = provider_from(config, {}).get_chat_model(ModelConfig(model_name=MODELS[wire]))
    with pytest.raises(ProviderError, match=r"'main' has no API key: set the .* MAIN_KEY"):
        ask(model)
    monkeypatch.setenv("MAIN_KEY", KEY)
    ask(model)
    assert simulator.received[0].headers["authorization"] == f"Bearer {KEY}"
    assert model.route == Route("main", kind, served.url, wire)


@pytest.mark.parametrize("wire", ["messages", "responses"])
def test_a_stored_simulator_needs_no_key(wire):
    provider = provider_from(ProviderConfig(name="dry", kind="simulator"), {})
    model = provider.get_chat_model(ModelConfig(model_name=MODELS[wire]))
    assert "simulated answer" in model.invoke("Hello").content
    assert model.route == Route("dry", "simulator", "", wire)


def test_a_program_that_logs_everything_logs_no_key(wire, served, caplog):
    caplog.set_level(logging.DEBUG)
    for vendor in ("anthropic", "openai"):
        caplog.set_level(logging.DEBUG, vendor)
    ask(chat_model(wire, None, base_url=served.url))
    assert "HTTP Request" in caplog.text
    assert KEY not in caplog.text


@pytest.mark.parametrize(
    ("quoted", "shown"),
    [
        ("Bad sk-live/0123+456.", "Bad [hidden]."),
        (r"Bad sk-live\/0123+456", "Bad [hidden]"),
        ("Bearer%20sk-live%2F0123%2B456", "Bearer%20[hidden]"),
        (r"Incorrect key:\nsk-li********456", "Incorrect key:\n[hidden]"),
        ("2 ** 3, and **bold**", "2 ** 3, and **bold**"),
    ],
)
def test_a_quoted_key_is_hidden_however_it_is_spelt(quoted, shown):
    assert json.loads(without_key(f'"{quoted}"', "sk-live/0123+456")) == shown


def test_a_placeholder_key_garbles_no_message():
    assert without_key("tool_choice must be none", "none") == "tool_choice must be none"

import asyncio

import pytest
from django.test import Client

from levers.core.providers import ProviderConfig
from runtime.probe import probe
from symfonic_site.environment import Environment
from symfonic_site.management.commands import demo, serve
from tests.runtime.tools.test_mcp import serving
from tests.test_docs import DOCS


@pytest.mark.parametrize("command", [serve, demo])
def test_it_listens_on_loopback(command):
    assert command.Command().create_parser("", "").parse_args([]).host == "127.0.0.1"


def test_debug_is_off():
    assert Environment().debug is False


def test_a_page_runs_no_inline_or_foreign_script_and_cannot_be_framed(db, client):
    policy = set(client.get("/admin/login/")["Content-Security-Policy"].split("; "))
    assert {"script-src 'self' 'unsafe-eval'", "frame-ancestors 'none'"} <= policy


def test_signing_in_needs_the_csrf_token(admin_user):
    form = {"username": "admin", "password": "password"}
    assert Client(enforce_csrf_checks=True).post("/admin/login/", form).status_code == 403


def test_an_unknown_host_name_is_refused(db, client):
    assert client.get("/admin/login/", HTTP_HOST="rebound.test").status_code == 400


@pytest.mark.parametrize("status", [307, 401])
def test_a_connection_test_follows_no_redirect_and_quotes_no_key(status):
    paths = []

    async def provider(scope, receive, send):
        if scope["type"] == "http":
            paths.append(scope["path"])
            headers = [(b"location", b"/elsewhere")]
            await send({"type": "http.response.start", "status": status, "headers": headers})
            await send({"type": "http.response.body", "body": b"Bad key sk-hush-0123"})

    with serving(provider) as port:
        config = ProviderConfig(name="own", kind="openai", base_url=f"http://127.0.0.1:{port}")
        works, sentence = asyncio.run(probe(config.with_key("sk-hush-0123")))
    assert (works, paths) == (False, ["/v1/models"])
    assert (f"HTTP {status}" in sentence, "hush" in sentence) == (True, False)


def test_every_variable_is_documented():
    pages = "".join(page.read_text() for page in DOCS.glob("*.md"))
    variables = {f"LEVERS_{name.upper()}" for name in Environment.model_fields} - {"LEVERS_DEMO"}
    assert [name for name in variables if f"`{name}`" not in pages] == []

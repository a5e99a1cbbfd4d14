"""Calls to a server built on the SDK, over both transports."""

import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import uvicorn
from starlette.responses import RedirectResponse, Response

from levers.core.mcp_servers import McpServerConfig
from runtime.tools.base import ToolContext
from runtime.tools.mcp import McpServerError
from tests.runtime.tools.helpers import STDIO, run, tools_of
from tests.runtime.tools.server import build

TOKEN = "token-for-tests"
IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}


def text(words):
    return {"type": "text", "text": words}


class Site:
    """The server behind a check of the token. An older one has sessions and streams its answers."""

    def __init__(self, is_older=False):
        self.app, self.is_older = build().streamable_http_app(), is_older

    async def __call__(self, scope, receive, send):
        app, headers = self.app, dict(scope.get("headers", ()))
        if scope["type"] == "http" and headers.get(b"authorization") != f"Bearer {TOKEN}".encode():
            app = Response(status_code=401)
        elif self.is_older and headers.get(b"mcp-method") == b"server/discover":
            app = Response(status_code=400)
        elif scope.get("method") == "GET":
            app = Response(status_code=405)
        await app(scope, receive, send)


@contextmanager
def serving(site, port=0):
    options = {"log_config": None, "ws": "none", "timeout_graceful_shutdown": 0.1}
    server = uvicorn.Server(uvicorn.Config(site, **options))
    with socket.create_server(("127.0.0.1", port)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


def at(port, token_env="SHOP_TOKEN"):
    return McpServerConfig(name="shop", url=f"http://127.0.0.1:{port}/mcp", token_env=token_env)


@pytest.fixture(autouse=True)
def _environment(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    monkeypatch.setenv("OTHER_TOKEN", "another-secret")


@pytest.fixture(scope="module")
def ports():
    with serving(Site()) as port, serving(Site(is_older=True)) as older:
        yield {"http": port, "older http": older}


@pytest.fixture
def child():
    return tools_of(STDIO.model_copy(update={"pass_env": ("SHOP_TOKEN",)}))


@pytest.fixture(params=["stdio", "http", "older http"])
def tools(request, ports, child):
    return tools_of(at(ports[request.param])) if request.param in ports else child


def test_tools_are_listed_and_called(tools):
    assert tools["get_order"].description == "Fetch an order."
    assert list(tools["get_order"].parameters["properties"]) == ["order_id"]
    assert run(tools["get_order"], {"order_id": "ñ-7"}) == ("shipped ñ-7", False)


def test_a_renamed_tool_is_called_by_its_own_name(tools):
    assert run(tools["orders_count"]) == ("3", False)


def test_the_server_is_told_who_the_call_is_for(tools):
    meta = json.loads(run(tools["inspect"]).content)["meta"]
    assert {key: value for key, value in meta.items() if key.startswith("symfonic")} == {
        "symfonic-levers/tenant": "shop",
        "symfonic-levers/end_user": "ana",
        "symfonic-levers/conversation_id": "conversation-1",
    }


def test_calls_from_several_threads_and_loops_run_in_parallel(tools):
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(run, [tools["meet"]] * 3)) == [("met", False)] * 3


def test_a_hung_call_leaves_the_connection_usable(tools):
    assert "may still have acted" in run(tools["hang"], timeout=0.05).content
    assert run(tools["verify_identity"]) == ("verified", False)


def test_fifty_megabytes_give_a_short_error_and_the_next_call_works(tools):
    result = run(tools["large"], {"size": 50_000_000})
    assert result.is_error
    assert re.search("has 50,000,000 characters|exceeded the 16777216 byte limit", result.content)
    assert len(result.content) < 2_200
    assert run(tools["verify_identity"]) == ("verified", False)


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        ({"content": [text("a"), text("b")], "isError": True}, ("a\nb", True)),
        ({"content": [text("a"), IMAGE]}, ("a\n[image not shown: image/png]", False)),
        ({"content": [text("a")], "structuredContent": {"n": 1}}, ("a", False)),
        ({"content": [], "structuredContent": {"n": "ñ"}}, ('{"n": "ñ"}', False)),
        (
            {
                "content": [
                    {"type": "resource", "resource": {"uri": "shop://a", "text": "terms"}},
                    {"type": "resource", "resource": {"uri": "shop://b", "blob": "AAAA"}},
                    {"type": "resource_link", "uri": "shop://c", "name": "c"},
                ]
            },
            ("terms\n[resource not shown: shop://b]\n[link to a resource: shop://c]", False),
        ),
    ],
)
def test_content_becomes_text(child, answer, result):
    assert run(child["answer"], {"result": answer}) == result


@pytest.mark.parametrize(("code", "may_have_acted"), [(-32602, False), (-32603, True)])
def test_a_protocol_error_is_passed_on_without_the_token(tools, code, may_have_acted, caplog):
    result = run(tools["refuse"], {"code": code, "message": f"no access for {TOKEN}"})
    assert result.is_error
    assert "MCP server 'shop' gave an error: no access for $SHOP_TOKEN" in result.content
    assert ("may still have acted" in result.content) == may_have_acted
    assert TOKEN not in caplog.text


def test_text_that_cannot_be_sent_does_not_end_the_connection(child):
    before = run(child["inspect"])
    assert run(child["get_order"], {"order_id": "\ud83d"}).is_error
    assert run(child["get_order"], context=ToolContext("shop", "\ud83d", "c")).is_error
    assert run(child["inspect"]) == before


def test_a_child_sees_only_the_variables_passed_to_it(child):
    variables = json.loads(run(child["inspect"]).content)["variables"]
    assert {"SHOP_TOKEN", "PATH"} <= set(variables)
    assert "OTHER_TOKEN" not in variables


def test_a_call_that_kills_the_server_is_not_sent_again(child, tmp_path):
    result = run(child["crash"], {"log": str(tmp_path / "log")})
    assert result.is_error
    assert "exited" in result.content
    assert "may still have acted" in result.content
    assert run(child["verify_identity"]) == ("verified", False)
    assert (tmp_path / "log").read_text() == "called\n"


def test_a_server_that_was_down_is_used_again_when_it_is_back():
    with serving(Site()) as port:
        tool = tools_of(at(port))["verify_identity"]
    assert f"unreachable at 127.0.0.1:{port}" in run(tool).content
    with serving(Site(), port):
        assert run(tool) == ("verified", False)


def test_a_lost_session_fails_one_call():
    with serving(Site(is_older=True)) as port:
        tool = tools_of(at(port))["verify_identity"]
    with serving(Site(is_older=True), port):
        assert "has restarted" in run(tool).content
        assert run(tool) == ("verified", False)


@pytest.mark.parametrize(
    ("variable", "cause"),
    [
        ("", "answered HTTP 401 Unauthorized; set token_env"),
        ("OTHER_TOKEN", "answered HTTP 401 Unauthorized; check the token in OTHER_TOKEN"),
        ("UNSET_TOKEN", "needs the environment variable UNSET_TOKEN, which is not set"),
        ("BROKEN_TOKEN", "needs one line of ASCII in BROKEN_TOKEN"),
    ],
)
def test_a_bad_token_is_named_but_not_shown(ports, variable, cause, monkeypatch):
    monkeypatch.setenv("BROKEN_TOKEN", "two\nlines")
    with pytest.raises(McpServerError) as raised:
        tools_of(at(ports["http"], variable))
    assert str(raised.value) == f"MCP server 'shop' {cause}"


def test_an_unreachable_server_is_named():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        with pytest.raises(McpServerError, match=r"'shop' is unreachable at 127\.0\.0\.1"):
            tools_of(at(unlistening.getsockname()[1]))


def test_the_token_does_not_follow_a_redirect_to_another_server(ports):
    elsewhere = RedirectResponse(at(ports["http"]).url)

    async def redirect(scope, receive, send):
        if scope["type"] == "http":
            await elsewhere(scope, receive, send)

    with serving(redirect) as port, pytest.raises(McpServerError, match=r"(?i)redirect"):
        tools_of(at(port))

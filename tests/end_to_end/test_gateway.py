import http.client
import json
import socket
from contextlib import closing

import httpx2
import pytest

from runtime.simulator import Say, Tokens
from tests import shop
from tests.end_to_end.waiting import eventually, until

each_format = pytest.mark.parametrize("wire", shop.FORMATS)


def error_message(wire, response):
    body = response.json()
    assert body.get("type") == ("error" if wire == "messages" else None)
    return body["error"]["message"]


def answering(status, headers, body=b""):
    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    return app


def stored_call(product, response, columns):
    def row():
        query = f"SELECT {columns} FROM telemetry_call WHERE turn = ?"
        rows = product.sql(query, response.headers["x-levers-turn"])
        assert len(rows) == 1
        return rows[0]

    return eventually(row)


@each_format
@pytest.mark.parametrize("mode", ["off", "observe"])
def test_the_provider_receives_the_callers_bytes(new_tenant, simulator, wire, mode):
    body = json.dumps(shop.body(wire, shop.RESTART), indent=3).encode()
    assert new_tenant(mode).post(wire, body).status_code == 200
    assert simulator.received[0].body == body


@pytest.mark.parametrize("mode", ["off", "observe", "enforce"])
def test_unknown_fields_headers_and_signatures_arrive_as_sent(new_tenant, simulator, mode):
    thinking = {"type": "thinking", "thinking": "", "signature": "any/thing+==", "new": [1]}
    history = [
        shop.user("hi"),
        shop.assistant([thinking]),
        shop.user(shop.RESTART) | {"x": {"y": 1}},
    ]
    tools = [tool | {"later": {"deep": None}} for tool in shop.tools("messages")]
    body = shop.body("messages", history, tools=tools, unheard_of={"a": [{"b": 2.5}]})
    headers = {"anthropic-version": "2026-10-21", "anthropic-beta": "one,two", "x-trace": "7"}

    new_tenant(mode).post("messages", body, headers)

    received = simulator.received[0]  # It is then rejected, for that signature.
    kept = [tool for tool in tools if tool["name"] in received.tool_names]
    assert received.json == body | {"tools": kept}
    assert len(kept) == (3 if mode == "enforce" else 10)
    assert headers.items() <= received.headers.items()


@pytest.mark.parametrize(
    ("wire", "built_in"),
    [("messages", {"type": "browser_toolset_20260801"}), ("responses", {"type": "web_search"})],
)
def test_new_and_nameless_tools_arrive_unchanged_and_in_order(
    new_tenant, simulator, wire, built_in
):
    tools = [
        shop.tool(wire, "bash"),
        built_in,
        shop.tool(wire, "brand_new"),
        shop.tool(wire, "get_order"),
    ]
    assert new_tenant().post(wire, shop.body(wire, "Order 1", tools=tools)).status_code == 200
    assert simulator.received[0].json["tools"] == tools[1:]


@each_format
def test_the_provider_gets_its_own_key_and_nothing_of_the_callers(new_tenant, simulator, wire):
    tenant = new_tenant()
    private = {
        "authorization": f"Bearer {tenant.key}",
        "cookie": "a=hush",
        "OpenAI-Organization": "hush",
        "OpenAI-Project": "hush",
        "anthropic-workspace-id": "hush",
        "x-levers-conversation": "hush",
    }
    tenant.post(wire, shop.body(wire, "hi"), private)
    headers = str(simulator.received[0].headers)
    assert "provider-key" in headers
    assert tenant.key not in headers
    assert "hush" not in headers


@each_format
@pytest.mark.parametrize(
    ("body", "cause"),
    [(b"{nope", "Not valid JSON"), (b"[]", "Expected `object`"), (b'{"model": 1}', "$.model")],
)
def test_a_malformed_request_is_refused_in_its_own_format(new_tenant, simulator, wire, body, cause):
    response = new_tenant().post(wire, body)
    assert (response.status_code, simulator.received) == (400, [])
    assert cause in error_message(wire, response)


def test_a_body_past_the_limit_is_refused_before_it_is_read(new_tenant):
    tenant = new_tenant()
    with closing(
        http.client.HTTPConnection(tenant.url.removeprefix("http://"), timeout=30)
    ) as line:
        headers = {"x-api-key": tenant.key, "content-length": str(129 << 20)}
        line.request("POST", "/v1/messages", headers=headers)
        assert line.getresponse().status == 413


def test_keys_decide_the_tenant(new_tenant, operator):
    one, two, outsider = new_tenant(), new_tenant(), new_tenant()
    shared = one.new_key(two)

    def status(key, **headers):
        return one.post("chat", shop.body("chat", "hi"), {"x-api-key": key} | headers).status_code

    assert [status(""), status("slg_wrong"), status(shared)] == [401, 401, 400]
    assert status(shared, **{"x-levers-tenant": outsider.slug}) == 403
    assert status(one.key, **{"x-levers-tenant": two.slug}) == 403
    assert status(shared, **{"x-levers-tenant": two.slug}) == 200
    two.report(calls=1)

    [row] = [k for k in operator.get("/api/v1/keys").json()["items"] if k["hint"] == one.key[:10]]
    operator.delete(f"/api/v1/keys/{row['id']}")

    def is_dead():
        assert status(one.key) == 401

    eventually(is_dead)


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/v1/messages", 405),
        ("GET", "/v1/files", 404),
        ("GET", "/v1/models/%2e%2e/files", 404),
    ],
)
def test_other_endpoints_are_not_relayed(new_tenant, simulator, method, path, status):
    tenant = new_tenant()
    response = httpx2.request(method, tenant.url + path, headers={"x-api-key": tenant.key})
    assert (response.status_code, simulator.received) == (status, [])


def test_a_base_url_without_v1_is_explained(new_tenant):
    response = new_tenant().post("chat", {}, path="/chat/completions")
    assert "It serves /v1/messages, /v1/chat/completions" in response.json()["error"]["message"]


def test_a_missing_provider_key_is_named_and_not_retried(new_tenant, operator, provider):
    entry = {
        "name": "keyless",
        "kind": "anthropic",
        "base_url": provider.url,
        "api_key_env": "UNSET_KEY",
    }
    operator.put("/api/v1/providers", json=entry)
    response = new_tenant(default_provider="keyless").post("messages", shop.body("messages", "hi"))
    assert "UNSET_KEY" in error_message("messages", response)
    assert response.headers["x-should-retry"] == "false"


def test_a_call_in_a_format_that_its_provider_does_not_speak_is_explained(new_tenant):
    response = new_tenant(default_provider="anthropic").post("chat", shop.body("chat", "hi"))
    assert "does not translate" in error_message("chat", response)


def test_an_unreachable_provider_is_a_recorded_502(new_tenant, operator, product):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unlistening.getsockname()[1]}"
        operator.put(
            "/api/v1/providers", json={"name": "down", "kind": "openai-compatible", "base_url": url}
        )
        response = new_tenant(default_provider="down").post("chat", shop.body("chat", "hi"))
    assert "'down'" in error_message("chat", response)
    assert stored_call(product, response, "status, outcome") == (502, "failed")


def test_a_redirect_is_neither_followed_nor_passed_on(new_tenant, provider):
    provider.app = answering(307, [(b"location", provider.url.encode())])
    response = new_tenant().post("chat", shop.body("chat", "hi"))
    assert (response.status_code, "location" in response.headers) == (502, False)
    assert "redirect" in error_message("chat", response)


@each_format
def test_a_stream_that_just_stops_ends_in_an_error_event(new_tenant, provider, product, wire):
    provider.app = answering(200, [(b"content-type", b"text/event-stream")], b': hi\n\ndata: {"ha')
    response = new_tenant().post(wire, shop.body(wire, "hi", stream=True))
    comment, error, _ = response.text.split("\n\n")
    assert (comment, "ended the stream early" in error) == (": hi", True)
    assert stored_call(product, response, "outcome") == ("failed",)


def test_a_stream_that_we_cannot_read_is_relayed_as_it_is(new_tenant, provider):
    stream = b'data: {"type": "response.completed", "response": {"usage": "lots"}}\n\n'
    provider.app = answering(200, [(b"content-type", b"text/event-stream")], stream)
    tenant = new_tenant()
    assert tenant.post("responses", shop.body("responses", "hi", stream=True)).content == stream
    tenant.report(calls=1, estimated_calls=1)


@each_format
def test_a_providers_own_error_event_is_passed_on_alone(new_tenant, simulator, product, wire):
    simulator.script(Say("one two three four", error_after=3))
    response = new_tenant().post(wire, shop.body(wire, "hi", stream=True))
    *events, error, _ = response.text.split("\n\n")
    assert (len(events), "error" in error) == (3, True)
    assert stored_call(product, response, "outcome") == ("failed",)


def test_hanging_up_cancels_the_providers_call_and_keeps_the_usage_so_far(
    new_tenant, provider, product
):
    tenant = new_tenant()
    provider.simulator.script(
        Say("word " * 2000, pause=0.05, usage=Tokens(uncached=321, output=2000))
    )
    headers = {"x-api-key": tenant.key, "anthropic-version": "2023-06-01"}
    body = shop.body("messages", "hi", stream=True)
    with httpx2.stream("POST", f"{tenant.url}/v1/messages", json=body, headers=headers) as response:
        next(line for line in response.iter_lines() if "text_delta" in line)

    def is_cancelled():
        assert provider.app.hangups == 1

    eventually(is_cancelled)
    assert stored_call(product, response, "outcome, uncached, output < 2000") == (
        "interrupted",
        321,
        1,
    )


def test_the_worker_prices_past_calls_once_a_price_is_entered(new_tenant, simulator, operator):
    tenant = new_tenant(default_provider="own")
    simulator.script(Say("ok", usage=Tokens(uncached=2_000_000)))
    tenant.post("chat", shop.body("chat", "hi", model="gpt-5.4-mini"))
    tenant.report(calls=1, unpriced_calls=1, cost_usd=None)
    operator.put("/api/v1/prices", json={"model": "gpt-5.4-mini", "uncached": 4, "output": 9})
    tenant.report(unpriced_calls=0, cost_usd=8)


def test_long_conversation_ids_stay_apart_and_can_be_erased(new_tenant, operator, product):
    tenant, ids = new_tenant(), ["x" * 205 + ending for ending in "ab"]
    for conversation in ids:
        tenant.post("chat", shop.body("chat", "hi"), {"x-levers-conversation": conversation})
    tenant.report(turns=2)
    erasure = {"kind": "conversation", "id": ids[0]}
    operator.post(f"/api/v1/tenants/{tenant.slug}/erasures", json=erasure).raise_for_status()
    left = "SELECT count(*) FROM telemetry_turn WHERE substr(conversation, 1, 3) = 'xxx'"
    until(lambda: product.sql(left) == [(1,)])

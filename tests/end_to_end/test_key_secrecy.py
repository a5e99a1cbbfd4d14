"""Neither side of the gateway sees the other's key."""

import json

import pytest

from tests import shop
from tests.end_to_end.test_gateway import answering, each_format

ERROR = {"type": "error", "error": {"type": "error", "message": "Bad provider-key, or pro****ey"}}
EVENT = f"event: error\ndata: {json.dumps(ERROR)}".encode()


@each_format
def test_an_error_that_quotes_the_providers_key(new_tenant, provider, wire):
    headers = [(b"www-authenticate", b"Bearer provider-key")]
    provider.app = answering(401, headers, json.dumps(ERROR).encode())
    response = new_tenant().post(wire, shop.body(wire, "hi"))
    assert response.json()["error"]["message"] == "Bad [hidden], or [hidden]"
    assert response.headers["www-authenticate"] == "Bearer [hidden]"


@each_format
@pytest.mark.parametrize("ending", [b"\n\n", b""])
def test_an_error_event_that_quotes_it(new_tenant, provider, wire, ending):
    provider.app = answering(200, [(b"content-type", b"text/event-stream")], EVENT + ending)
    response = new_tenant().post(wire, shop.body(wire, "hi", stream=True))
    assert "Bad [hidden], or [hidden]" in response.text


@each_format
def test_an_error_with_status_200_that_quotes_it(new_tenant, provider, wire):
    provider.app = answering(200, [], json.dumps(ERROR).encode())
    assert "provider-key" not in new_tenant().post(wire, shop.body(wire, "hi")).text


def test_a_gateway_key_in_the_query_is_not_passed_on(new_tenant, provider):
    tenant, queries = new_tenant(), []

    async def app(scope, receive, send):
        queries.append(scope["query_string"])
        await answering(404, [])(scope, receive, send)

    provider.app = app
    tenant.post("chat", shop.body("chat", "hi"), path=f"/v1/chat/completions?key={tenant.key}&a=1")
    assert queries == [b"a=1"]


def test_a_reply_does_not_name_the_operators_account(new_tenant, provider):
    names = b"OpenAI-Organization openai-project anthropic-organization-id request-id".split()
    provider.app = answering(404, [(name, b"told") for name in names])
    headers = new_tenant().post("chat", shop.body("chat", "hi")).headers
    assert [name for name, value in headers.items() if value == "told"] == ["request-id"]

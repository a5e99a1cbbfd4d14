import json
import socket

import httpx2
import pytest

from benchmarks.installation import Installation
from tests import shop


def test_a_port_in_use_is_explained(product, server):
    done = product.attempt("serve", "--port", server.port)
    assert (done.returncode, "Try --port" in done.stderr) == (1, True)


def test_a_malformed_alert_address_is_refused_at_the_start_and_not_shown(tmp_path):
    done = Installation(tmp_path, {"LEVERS_ALERT_URLS": "jsno://SECRET"}).attempt(
        "serve", "--port", "0"
    )
    assert (done.returncode, "address 1" in done.stderr, "SECRET" in done.stderr) == (
        1,
        True,
        False,
    )


def test_metrics_need_their_token_and_count_each_call(server, new_tenant):
    def scrape(token):
        return httpx2.get(f"{server.url}/metrics", headers={"authorization": f"Bearer {token}"})

    tenant = new_tenant()
    tenant.post("chat", shop.body("chat", shop.RESTART))
    tenant.report(calls=1)
    assert [scrape(token).status_code for token in ("wrong", tenant.key)] == [401, 401]
    labels = f'outcome="completed",provider="openai",tenant="{tenant.slug}"'
    assert f"levers_calls_total{{{labels}}} 1.0" in scrape("scraper").text


def test_a_body_too_large_for_any_page_is_refused_unread(server):
    with socket.create_connection(("127.0.0.1", int(server.port)), timeout=30) as client:
        client.sendall(b"POST /admin/login/ HTTP/1.1\r\nhost: localhost\r\n")
        client.sendall(b"content-length: 1000000000\r\n\r\n")
        assert client.recv(12) == b"HTTP/1.1 413"


def test_a_reply_of_many_megabytes_arrives_whole(new_tenant, provider):
    body = json.dumps({"choices": [], "padding": "0123456" * 500_000}).encode()

    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": body})

    provider.app = app
    assert new_tenant().post("chat", shop.body("chat", "hi")).content == body


@pytest.mark.parametrize("variable", ["LEVERS_DATABASE_URL", "LEVERS_BROKER_URL"])
def test_an_address_of_another_kind_is_refused_and_not_shown(tmp_path, variable):
    done = Installation(tmp_path, {variable: "mysql://me:SECRET@127.0.0.1/x"}).attempt("key", "x")
    assert (done.returncode, variable in done.stderr, "SECRET" in done.stderr) == (1, True, False)

import json
import socket
import sqlite3
from contextlib import closing

import httpx2
import psutil
import pytest

from benchmarks.installation import Installation
from runtime.simulator import Call, Say
from tests import shop
from tests.end_to_end.agents import StoredResponsesAgent
from tests.end_to_end.waiting import eventually


@pytest.fixture
def fresh(install, provider):
    installation = install(PROVIDER_KEY="provider-key")
    tenant = shop.composition(tool_routing_mode="enforce").document()
    installation.apply(providers=provider.entries(), tenants=[tenant])
    return installation


def children(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def assert_gone(processes):
    def check():
        assert not [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]

    eventually(check)


def test_a_killed_server_loses_no_call_no_conversation_and_no_password(fresh, simulator):
    key = fresh.run("key", "shop").strip()
    simulator.script(Say("Which one?"), Call("cancel_order"), Say("Gone."))
    with fresh.serving() as first:
        agent = StoredResponsesAgent(first.url, key, stream=True)
        agent.turn("Cancel my purchase")
        orphans = children(first)
        first.process.kill()
        assert_gone(orphans)

    with fresh.serving("serve", "--workers", "2") as second:
        StoredResponsesAgent(second.url, key, stream=True, **agent.options).turn("The kettle")
        assert second.password is None
        assert second.sign_in(first.password).get("/").status_code == 200
        left = children(second)
    assert_gone(left)

    assert [request.tool_names for request in simulator.received] == [
        ["cancel_order", *shop.ALWAYS]
    ] * 3
    report = json.loads(fresh.run("report", "shop", "--json"))
    assert (report["calls"], report["turns"]) == (3, 2)


def test_a_stream_that_is_open_at_shutdown_finishes_and_is_stored(fresh, simulator):
    headers = {"x-api-key": fresh.run("key", "shop").strip()}
    simulator.script(Say("word " * 20, pause=0.05))
    with fresh.serving() as server:
        url, body = server.url + shop.PATHS["chat"], shop.body("chat", "hi", stream=True)
        with httpx2.stream("POST", url, json=body, headers=headers) as response:
            server.process.terminate()
            assert response.read().endswith(b"data: [DONE]\n\n")
        assert server.process.wait(60) == 0
    assert fresh.sql("SELECT outcome FROM telemetry_call") == [("completed",)]


def test_a_port_in_use_is_explained(product, server):
    done = product.attempt("serve", "--port", server.port)
    assert (done.returncode, "Try --port" in done.stderr) == (1, True)


def test_the_demo_has_history_and_live_calls_and_leaves_real_data_alone(tmp_path):
    unusable = {"LEVERS_DATABASE_URL": f"sqlite:///{tmp_path}/real.sqlite3"}
    installation = Installation(tmp_path, unusable)
    with installation.serving("demo") as demo:
        operator = demo.sign_in()

        def calls():
            return sum(day["calls"] for day in operator.get("/api/v1/costs").json())

        def has_grown(before=calls()):  # noqa: B008
            assert calls() > before > 3000

        eventually(has_grown)
        assert len(operator.get("/api/v1/costs").json()) >= 29
        assert operator.get("/api/v1/tenants/viajes-brisa/report").json()["missed_turns"] > 0
        assert operator.get("/api/v1/tenants/harbor-outfitters/report").json()["narrowed_calls"] > 0
        assert "WARNING" not in demo.log.read_text()
    assert [path.name for path in installation.data_dir.iterdir()] == ["demo"]
    assert not (tmp_path / "real.sqlite3").exists()
    with closing(sqlite3.connect(installation.data_dir / "demo" / "levers.sqlite3")) as db:
        assert db.execute("SELECT DISTINCT simulated FROM telemetry_call").fetchall() == [(1,)]


def test_the_worker_rolls_a_failing_rollout_back_and_logs_it(
    new_tenant, operator, server, simulator
):
    tenant = new_tenant("observe")
    path = f"/api/v1/tenants/{tenant.slug}/rollout"
    operator.post(path, json={}).raise_for_status()
    for _ in range(20):
        simulator.script(Call("bash"))
        tenant.post("chat", shop.body("chat", shop.RESTART)).raise_for_status()

    def check():
        assert f"{tenant.slug}: rollout rolled back. Holdout recall fell" in server.log.read_text()

    eventually(check, patience=90)
    assert tenant.report()["tool_routing_mode"] == "observe"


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

import json

import pytest

from tests import history, shop
from tests.end_to_end.waiting import until
from tests.production.traffic import assert_books_balance, load_on, metric, more_calls

GATEWAY_PROCESS = "--multiprocessing-fork"


def kill_and_see_replaced(server, marked):
    children = server.children(marked)
    children[0].kill()
    until(lambda: (now := server.children(marked)) != children and len(now) == len(children), 60)


@pytest.mark.parametrize("is_scaled_out", [False, True], ids=["sqlite", "postgresql"])
def test_killed_processes_lose_and_double_no_call(cluster, is_scaled_out):
    if is_scaled_out:
        cluster.scale_out()
    key, server = cluster.add_tenant(), cluster.serve("a", "--workers", "2")
    with load_on(cluster, key) as load:
        for marked in ("writer", GATEWAY_PROCESS, "writer", "worker"):
            more_calls(load)
            kill_and_see_replaced(server, marked)
        more_calls(load)
        everyone = [*server.children("writer"), *server.children(GATEWAY_PROCESS)]
        for process in (server.process, *everyone):
            process.kill()
        until(lambda: "ClientConnectorError" in load.failures)
        server = cluster.serve_again("a")
        more_calls(load)
    assert_books_balance(cluster, load)
    [(stored,)] = cluster["a"].sql("SELECT count(*) FROM telemetry_call")
    assert {metric(server, "levers_calls_total") for _ in range(8)} == {stored}
    assert metric(server, "levers_call_duration_seconds_count") == stored


def test_the_gateway_processes_of_a_killed_serve_give_up_the_port(cluster):
    server = cluster.serve("a", "--workers", "2", "--no-worker")
    orphans = server.children(GATEWAY_PROCESS)
    server.process.kill()
    until(lambda: not any(p.is_running() and p.status() != "zombie" for p in orphans))
    assert cluster.serve_again("a").health()["status"] == "ok"


def test_an_import_whose_worker_is_killed_is_finished(cluster):
    cluster.scale_out()
    cluster["a"].apply(tenants=[shop.composition().document()])
    server = cluster.serve("a", "--no-worker")
    worker = cluster.run("worker").process
    cluster.run("beat")
    records = list(history.conversations(4000))
    files = {
        "conversations": ("past.jsonl", shop.json_lines(records).encode()),
        "tools": ("tools.json", json.dumps(shop.tools("chat", shop.TOOLS)).encode()),
    }
    operator = server.sign_in()
    started = operator.post("/api/v1/tenants/shop/imports", files=files).raise_for_status().json()

    def stored():
        return cluster["a"].sql("SELECT count(*) FROM telemetry_turn")[0][0]

    until(stored, patience=90)
    worker.kill()
    assert stored() < 8000
    cluster.run("worker")
    path = f"/api/v1/tenants/shop/imports/{started['id']}"
    until(lambda: operator.get(path).json()["result"], patience=180)
    assert stored() == operator.get("/api/v1/tenants/shop/report").json()["turns"] == 8000
    assert cluster["a"].sql("SELECT id FROM telemetry_uploadpart") == []

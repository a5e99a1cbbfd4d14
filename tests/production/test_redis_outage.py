import time

import httpx2
import psutil

from tests import shop
from tests.end_to_end.waiting import until
from tests.production.traffic import assert_books_balance, load_on, more_calls, page_says

# Hard forcing must not fail for want of the ledger. The mock cannot obey a force, so none is due.
HARD = {
    "procedural_force_tool_choice": "hard",
    "procedures": [{"id": "p", "action_tool": "tool_99", "preconditions": ["tool_0"]}],
}


def test_calls_go_on_while_redis_is_down_for_a_minute_or_hangs(cluster):
    cluster.scale_out()
    key, server = cluster.add_tenant(**HARD), cluster.serve("a")
    operator, sql = server.sign_in(), cluster["a"].sql
    with load_on(cluster, key) as load:
        more_calls(load)
        cluster.redis.stop()
        back_at = time.monotonic() + 60
        until(lambda: not server.health()["ledger"])
        assert server.health()["status"] == "degraded"
        page_says(operator, "The ledger (Redis, if you use it) is failing")
        known = len(load.completed)
        more_calls(load, 60)
        sent = "SELECT tools_sent, obstacle FROM telemetry_call WHERE turn = ?"
        last = load.completed[known + 59]
        assert until(lambda: sql(sent, last)) == [(18, "fault")]

        body = {"model": "gpt-5.4", "input": "And then?", "previous_response_id": "resp_1"}
        held = httpx2.post(f"{server.url}/v1/responses", json=body, headers={"x-api-key": key})
        assert (held.status_code, held.headers["x-should-retry"]) == (503, "true")
        file = shop.json_lines([shop.transcript("c", "hello", "tool_1")]).encode()
        upload = operator.post("/api/v1/tenants/load/imports", files={"conversations": file})
        assert upload.status_code == 202

        time.sleep(max(0, back_at - time.monotonic()))
        cluster.redis.start()
        until(lambda: server.health()["status"] == "ok")
        more_calls(load, 60)
        last = load.completed[-1]
        assert until(lambda: sql(sent, last))[0][0] < 18
        assert "The ledger" not in operator.get("/").text
        until(lambda: sql("SELECT 1 FROM telemetry_upload WHERE result IS NOT NULL"), patience=120)

        psutil.Process(cluster.redis.process.pid).suspend()
        until(lambda: not server.health()["ledger"])
        more_calls(load)
    assert not load.failures
    assert_books_balance(cluster, load)

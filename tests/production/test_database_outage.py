import time

import psutil

from tests.end_to_end.waiting import until
from tests.production.traffic import assert_books_balance, load_on, metric, more_calls


def test_calls_go_on_while_the_database_is_down_for_a_minute_or_hangs(cluster):
    cluster.scale_out()
    key, server = cluster.add_tenant(), cluster.serve("a", "--workers", "2")
    operator = server.sign_in()
    with load_on(cluster, key) as load:
        more_calls(load)
        cluster.postgres.stop()
        back_at = time.monotonic() + 60
        until(lambda: server.health()["outbox"]["waiting"] > 50)
        assert server.health().items() >= {"status": "degraded", "database": False}.items()
        assert metric(server, "levers_database_up") == 0
        page, answer = operator.get("/"), operator.get("/api/v1/tenants")
        assert (page.status_code, answer.status_code) == (503, 503)
        assert "The database is not answering" in page.text
        assert not load.failures
        # Its replacement has no composition, so it must leave all calls to the other.
        server.children("--multiprocessing-fork")[0].kill()
        time.sleep(max(0, back_at - time.monotonic()))
        more_calls(load)
        cluster.postgres.start()
        until(lambda: server.health()["status"] == "ok", patience=60)

        postmaster = psutil.Process(cluster.postgres.process.pid)
        frozen = [postmaster, *postmaster.children()]
        try:
            for process in frozen:
                process.suspend()
            until(lambda: not server.health()["database"])
            more_calls(load)
        finally:
            for process in frozen:
                process.resume()
    assert not [kind for kind in load.failures if kind.startswith("status")]
    assert_books_balance(cluster, load)
    assert operator.get("/").status_code == 200
    narrowed = "SELECT count(*) FROM telemetry_call WHERE tools_sent < tools_offered"
    assert cluster["a"].sql(narrowed)[0][0] >= len(load.completed)
    [(last_job,)] = cluster["a"].sql("SELECT now()")
    jobs = "SELECT 1 FROM telemetry_heartbeat WHERE name = 'jobs' AND at > ?"
    until(lambda: cluster["a"].sql(jobs, last_job), patience=90)

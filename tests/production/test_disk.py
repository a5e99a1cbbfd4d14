import json
import os
import sqlite3
import subprocess
from contextlib import closing, suppress

import pytest

from tests.end_to_end.waiting import until
from tests.production.traffic import assert_books_balance, load_on, metric, more_calls, page_says


@pytest.fixture
def disk(cluster):
    """The instance's data folder, on a small file system of its own."""
    if os.geteuid():
        pytest.skip("Mounting a file system needs root")
    folder = cluster["a"].data_dir
    folder.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=48m,mode=700", "tmpfs", folder], check=True)
    cluster.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
    return folder


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


def test_a_full_disk_stops_no_call_and_they_are_stored_once_there_is_room(cluster, disk):
    key, server = cluster.add_tenant(), cluster.serve("a")
    operator = server.sign_in()
    with load_on(cluster, key) as load:
        more_calls(load)
        fill(disk)
        until(lambda: server.health()["outbox"]["unrecorded"] > 30, patience=120)
        assert server.health().items() >= {"status": "degraded", "disk": False}.items()
        page_says(operator, "its disk may be full")
        (disk / "filler").unlink()
        until(lambda: server.health()["status"] == "ok")
    assert not load.failures
    assert_books_balance(cluster, load)
    assert server.health()["outbox"] == dict.fromkeys(server.health()["outbox"], 0)


def test_calls_that_a_full_disk_and_a_kill_have_cost_are_counted(cluster, disk):
    cluster.scale_out()
    key, server = cluster.add_tenant(), cluster.serve("a", "--no-worker")
    operator = server.sign_in()
    with load_on(cluster, key) as load:
        fill(disk)
        until(lambda: server.health()["outbox"]["unrecorded"] > 30, patience=120)
    server.process.kill()
    server.process.wait()
    (disk / "filler").unlink()
    server = cluster.serve_again("a")
    cluster.wait_until_stored()
    [(stored,)] = cluster["a"].sql("SELECT count(*) FROM telemetry_call")
    lost = len(load.completed) - stored
    assert metric(server, "levers_outbox_unrecorded") == lost > 30
    page_says(operator, f"missing from costs: {lost}.")


def test_poisonous_events_stop_neither_traffic_nor_the_others(cluster):
    cluster.scale_out()
    key, server = cluster.add_tenant(), cluster.serve("a", "--no-worker")
    [(tenant,)] = cluster["a"].sql("SELECT id FROM levers_tenant")
    tool = {"name": "t", "description": "", "parameters": {}, "tokens": 1}
    seen = {"event": "ToolsSeenEvent", "tenant_id": tenant, "at": 1e18, "toolset": "t", "tools": []}
    poisons = [b"\xff not JSON", json.dumps([seen | {"definitions": [tool]}]).encode()]
    path = cluster["a"].data_dir / "outbox.sqlite3"
    with load_on(cluster, key) as load, closing(sqlite3.connect(path, isolation_level=None)) as box:
        for poison in poisons:
            more_calls(load)
            box.execute("INSERT INTO waiting (at, events) VALUES (0, ?)", [poison])
        more_calls(load)
    assert not load.failures
    assert_books_balance(cluster, load)
    assert server.health()["outbox"]["rejected"] == 2
    page_says(server.sign_in(), "are set aside: 2.")

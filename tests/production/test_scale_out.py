"""Two instances, a worker and a beat, which share nothing but PostgreSQL and Redis."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from datetime import datetime
from itertools import cycle

import httpx2
import pytest

from benchmarks.cluster import Cluster
from benchmarks.servers import Redis
from runtime.ledger.redis_store import RedisStore
from runtime.simulator import Call, Say
from tests import history, shop
from tests.end_to_end.agents import MessagesAgent
from tests.end_to_end.waiting import until
from tests.production.traffic import metric

TOPICS = ["Get order 1", "Restart service", "A mysql query", "Run bash"]


def with_shop(cluster, provider):
    providers = [entry | {"api_key_env": "MOCK_KEY"} for entry in provider.entries()]
    tenant = shop.composition(tool_routing_mode="enforce", tool_delivery="auto").document()
    cluster["a"].apply(providers=providers, tenants=[tenant, {"slug": "past"}])
    return cluster["a"].run("key", "shop").strip()


@pytest.fixture(scope="module")
def site(tmp_path_factory, _provider):
    with Cluster(tmp_path_factory.mktemp("site"), {"LEVERS_LOG_FORMAT": "json"}) as cluster:
        cluster.scale_out()
        # At once, on an empty database, so that they race to migrate it.
        cluster.jobs = cluster.run("worker"), cluster.run("beat")
        cluster.operator = cluster.serve("a", "--no-worker").sign_in()
        cluster.serve("b", "--no-worker", "--workers", "2")
        cluster.key = with_shop(cluster, _provider)
        yield cluster


def ask(server, key, text="hi"):
    url = server.url + shop.PATHS["chat"]
    return httpx2.post(url, json=shop.body("chat", text), headers={"x-api-key": key})


def test_a_deferred_conversation_goes_back_and_forth_between_instances(site, simulator):
    agents = [
        MessagesAgent(server.url, site.key, stream=stream, model="claude-opus-5-6")
        for server, stream in zip(site.servers.values(), (False, True), strict=True)
    ]
    agents[1].history = agents[0].history
    for agent, text in zip(cycle(agents), TOPICS, strict=False):
        assert agent.turn(text)[0]
    assert [request.status for request in simulator.received] == [200] * 8
    assert all(len(request.callable_tools) < len(shop.TOOLS) for request in simulator.received)
    counts = "SELECT count(*), count(DISTINCT conversation) FROM telemetry_call WHERE needs_gateway"
    until(lambda: site["a"].sql(counts) == [(8, 1)])
    assert [metric(server, "levers_calls_total") >= 4 for server in site.servers.values()] == [1, 1]


def test_an_upload_is_imported_and_learned_from_by_a_worker_elsewhere(site):
    files = {
        "conversations": ("past.jsonl", shop.json_lines(history.conversations(300)).encode()),
        "tools": ("tools.json", json.dumps(shop.tools("chat", shop.TOOLS)).encode()),
    }
    api = "/api/v1/tenants/past"
    upload = site.operator.post(f"{api}/imports", files=files).json()
    until(lambda: site.operator.get(f"{api}/imports/{upload['id']}").json()["result"], patience=120)
    assert site.operator.get(f"{api}/report").json()["turns"] == 600
    site.operator.post(f"{api}/learn", json={"recall": 0.95}).raise_for_status()
    until(
        lambda: site["a"].sql("SELECT 1 FROM telemetry_learning WHERE digest != ''"), patience=120
    )


def test_the_beat_keeps_the_worker_going(site):
    [(now,)] = site["a"].sql("SELECT now()")
    ran = "SELECT 1 FROM telemetry_heartbeat WHERE name = 'jobs' AND at > ?"
    until(lambda: site["a"].sql(ran, now), patience=120)
    assert [job.process.poll() for job in site.jobs] == [None, None]


def test_a_key_revoked_on_one_instance_dies_on_the_other(site, simulator):
    made = site.operator.post("/api/v1/keys", json={"tenants": ["shop"]}).json()
    assert ask(site.servers["b"], made["key"]).status_code == 200
    site.operator.delete(f"/api/v1/keys/{made['id']}").raise_for_status()
    until(lambda: ask(site.servers["b"], made["key"]).status_code == 401)


def test_a_keys_rate_is_shared_by_the_instances(site, simulator):
    key, (a, b) = site["a"].run("key", "shop", "--rate", "5").strip(), site.servers.values()
    if time.time() % 60 > 40:
        time.sleep(60 - time.time() % 60)  # The count starts again each minute.
    assert [ask(a, key).status_code for _ in range(6)] == [200] * 5 + [429]
    replies = []
    for _ in range(5):
        time.sleep(1)
        replies.append(ask(b, key))
    # Each of b's two processes learns of the count once it has added to it.
    assert [reply.status_code for reply in replies].count(429) >= 3
    refusal = next(reply for reply in replies if reply.status_code == 429)
    assert "allows 5 requests a minute" in refusal.json()["error"]["message"]
    assert 0 < int(refusal.headers["retry-after"]) <= 60
    assert ask(b, site.key).status_code == 200


@pytest.mark.parametrize(
    ("unset", "remedy"),
    [("LEVERS_SECRET_KEY", "another secret key"), ("LEVERS_BROKER_URL", "share their ledger")],
)
def test_an_instance_that_would_not_fit_in_refuses_to_start(site, unset, remedy):
    stranger = site["stranger"]
    del stranger.environment[unset]
    done = stranger.attempt("serve", "--port", "0")
    assert (done.returncode, remedy in done.stderr, unset in done.stderr) == (1, True, True)


def test_logs_are_json_with_a_refusals_fields(site, simulator):
    site["a"].apply(
        tenants=[
            shop.composition(procedural_force_tool_choice="soft").document() | {"slug": "forced"}
        ]
    )
    key = site["a"].run("key", "forced").strip()
    log = site.servers["a"].log
    simulator.script(Say("No."))
    ask(site.servers["a"], key, shop.REFUND)
    lines = [json.loads(line) for line in log.read_text().splitlines() if line.startswith("{")]
    wanted = {
        "level": "WARNING",
        "logger": "levers.refusals",
        "tenant": "forced",
        "procedure_id": "p",
    }
    assert lines[-1].items() >= wanted.items()
    assert datetime.fromisoformat(lines[-1]["time"]).tzinfo


def test_a_conversation_from_before_there_was_a_redis_goes_on(cluster, provider):
    key = with_shop(cluster, provider)
    with cluster["a"].serving("serve", "--no-worker") as alone:
        before = MessagesAgent(alone.url, key, stream=False, model="claude-opus-5-6")
        before.turn(TOPICS[0])
    cluster.environment["LEVERS_BROKER_URL"] = cluster.enter_context(Redis()).url
    after = MessagesAgent(
        cluster.serve("a", "--no-worker").url, key, stream=False, **before.options
    )
    after.history = before.history
    assert after.turn(TOPICS[1])[0] == ["restart_service"]
    assert [request.status for request in provider.simulator.received] == [200] * 4


def test_the_beat_rolls_a_failing_rollout_back_and_logs_it(site, simulator):
    document = shop.composition(tool_routing_mode="observe").document() | {"slug": "rolling"}
    site.operator.post("/api/v1/tenants", json=document).raise_for_status()
    site.operator.post("/api/v1/tenants/rolling/rollout", json={}).raise_for_status()
    key = site.operator.post("/api/v1/keys", json={"tenants": ["rolling"]}).json()["key"]
    for _ in range(20):
        simulator.script(Call("bash"))
        ask(site.servers["a"], key, shop.RESTART).raise_for_status()
    alarm = "rolling: rollout rolled back. Holdout recall fell"
    until(lambda: alarm in site.jobs[1].log.read_text(), patience=90)
    report = site.operator.get("/api/v1/tenants/rolling/report").json()
    assert report["tool_routing_mode"] == "observe"


def test_a_database_that_cannot_be_opened_is_explained(site):
    stranger = site["stranger"]
    stranger.environment["LEVERS_DATABASE_URL"] += "_typo"
    assert '_typo" does not exist' in stranger.attempt("key", "shop").stderr


def test_more_agent_turns_than_connections_run_at_once(site, provider):
    tenant = {"slug": "agent", "model": {"model_name": "claude-sonnet-4-6"}}
    site.operator.post("/api/v1/tenants", json=tenant).raise_for_status()
    answer, all_waiting = provider.app, asyncio.Barrier(15)

    async def once_all_are_there(*request):
        await asyncio.wait_for(all_waiting.wait(), 50)
        await answer(*request)

    def turn(number):
        return site.operator.post("/api/v1/tenants/agent/turns", json={"message": "hi"}).status_code

    provider.app = once_all_are_there
    with ThreadPoolExecutor(15) as threads:
        assert list(threads.map(turn, range(15))) == [200] * 15


def test_a_blocked_event_loop_is_not_taken_for_a_dead_redis(site):
    async def read_while_blocked():
        async with aclosing(RedisStore(site.redis.url)) as store:
            reading = asyncio.create_task(store.read([b"key"]))
            await asyncio.sleep(0)
            time.sleep(2.5)
            return await reading

    assert asyncio.run(read_while_blocked()) == [None]

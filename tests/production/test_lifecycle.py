import json

import psutil
import pytest

from benchmarks.installation import Installation
from runtime.simulator import Call, Say
from tests import shop
from tests.end_to_end.agents import StoredResponsesAgent
from tests.end_to_end.waiting import eventually


@pytest.fixture
def fresh(tmp_path, provider):
    installation = Installation(tmp_path, {"PROVIDER_KEY": "provider-key"})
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

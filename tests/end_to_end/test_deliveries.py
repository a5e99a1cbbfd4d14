import sqlite3
from contextlib import closing, contextmanager
from itertools import pairwise

import anthropic
import pytest
from redis import Redis

from levers.core.wire.deferral import TOOL_CHANGES_BETA
from runtime.simulator import Fail
from tests import shop
from tests.end_to_end.agents import AGENTS, MessagesAgent
from tests.end_to_end.waiting import until

each_way = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
TOPICS = ["Get order 1", "Restart service", "Verify identity", "A mysql query", "Run bash"]


@pytest.fixture
def claude(new_tenant):
    def make(stream=False, **options):
        tenant = new_tenant(tool_delivery="auto")
        return MessagesAgent(
            tenant.url, tenant.key, stream=stream, model="claude-opus-5-6", **options
        )

    return make


@each_way
def test_five_topics_are_narrowed_under_replayed_thinking(claude, simulator, stream):
    agent = claude(stream)
    assert all(agent.turn(text)[0] for text in TOPICS)
    assert [request.status for request in simulator.received] == [200] * 10
    assert all(len(request.callable_tools) < len(shop.TOOLS) for request in simulator.received)
    for before, after in pairwise(request.json for request in simulator.received):
        assert after | {"messages": after["messages"][: len(before["messages"])]} == before
    counted = {"model": "claude-opus-5-6", "tools": shop.tools("messages")}
    history = [*agent.history, shop.user("Thanks")]
    assert agent.client.messages.count_tokens(messages=history, **counted).input_tokens


@each_way
@pytest.mark.parametrize(
    ("kind", "delivery"), [(AGENTS[1], "restrict"), (AGENTS[2], "defer"), (AGENTS[3], "defer")]
)
def test_openai_clients_keep_one_list_of_tools(new_tenant, simulator, kind, delivery, stream):
    tenant = new_tenant(tool_delivery=delivery)
    agent = kind(tenant.url, tenant.key, stream=stream)
    assert [agent.turn(text)[0] for text in TOPICS[:2]] == [["get_order"], ["restart_service"]]
    assert len({tuple(request.tool_names) for request in simulator.received}) == 1
    assert all("bash" not in request.callable_tools for request in simulator.received)


@pytest.mark.parametrize("own", ["context-1m-2025-08-07", TOOL_CHANGES_BETA])
def test_our_beta_is_added_to_the_callers_once(claude, simulator, own):
    claude(extra_headers={"anthropic-beta": own}).turn(shop.RESTART)
    names = simulator.received[0].headers["anthropic-beta"].split(",")
    assert names == list(dict.fromkeys([own, TOOL_CHANGES_BETA]))


@each_way
def test_a_rejected_first_call_is_sent_again_as_the_caller_wrote_it(claude, simulator, stream):
    simulator.script(Fail(400))
    assert claude(stream).turn(shop.RESTART)[0] == ["restart_service"]
    rejected, *accepted = simulator.received
    assert (rejected.status, rejected.headers["anthropic-beta"]) == (400, TOOL_CHANGES_BETA)
    assert [request.json["tools"] for request in accepted] == [shop.tools("messages")] * 2
    assert not any("anthropic-beta" in request.headers for request in accepted)


@contextmanager
def full_ledger(product):
    if url := product.environment.get("LEVERS_BROKER_URL"):
        with Redis.from_url(url) as redis:
            redis.config_set("maxmemory", 1)
            yield
            redis.config_set("maxmemory", 0)
        return
    full = "CREATE TRIGGER no_room BEFORE INSERT ON entries BEGIN SELECT RAISE(FAIL, 'full'); END"
    with closing(
        sqlite3.connect(product.data_dir / "ledger.sqlite3", isolation_level=None)
    ) as file:
        file.execute(full)
        yield
        file.execute("DROP TRIGGER no_room")


@each_way
def test_a_deferred_conversation_waits_for_a_ledger_that_cannot_be_written(
    claude, product, server, simulator, stream
):
    agent = claude(stream)
    agent.turn(shop.RESTART)
    with full_ledger(product), pytest.raises(anthropic.APIStatusError) as refusal:
        agent.turn("A mysql query")
    response = refusal.value.response
    assert (response.status_code, response.headers["x-should-retry"]) == (503, "true")
    assert len(simulator.received) == 2
    until(lambda: server.health()["ledger"])
    agent.history.pop()
    assert agent.turn("A mysql query")[0] == ["mysql_query"]

import json
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

import pytest

from levers.core.events import RefusalEvent
from levers.core.providers import ProviderConfig
from levers.core.wire.deferral import TOOL_CHANGES_BETA
from runtime.gateway.call import Caller
from runtime.gateway.errors import GatewayError
from runtime.gateway.offline import OfflinePipeline
from runtime.gateway.recorder import Recorder
from runtime.ledger import LedgerError
from runtime.ledger.file_store import FileStore
from runtime.rejections import REJECTION_STATUSES, RETRY_SECONDS
from runtime.simulator import Call, Say
from tests import shop
from tests.paths import GatewayPath

PROVIDER = ProviderConfig(name="simulator", kind="simulator")
BINDING, NOT_BINDING = "claude-opus-5-6", "claude-opus-5"
QUERY, CANCEL = "Query the sql table", "Cancel my purchase"
RESTART_TOOLS = ["restart_service", *shop.ALWAYS]
TOPICS = ["Get order 1", "Restart service", "Verify identity", "A mysql query", "Run bash"]


class Client(GatewayPath):
    """As the relay does, it takes the next form after a rejection. `objects` can add some."""

    def __init__(self, ledger, wire, model, **settings):
        self.settings = {"tool_routing_mode": "enforce"}
        super().__init__(ledger, wire, model, **settings)
        self.pipeline = OfflinePipeline(
            ledger, Recorder(self.events.extend), "secret", lambda: self.now
        )
        self.now, self.objects, self.tried = 0, lambda delivery: None, []

    def publish(self, **settings):
        self.settings |= settings
        super().publish(**self.settings)

    def arguments(self):
        fields = {"model": self.model, "tools": shop.tools(self.wire, self.tools)} | self.fields
        return Caller(self.tenant), shop.read(self.wire, self.history, **fields), PROVIDER, {}

    def post(self, path, delivery):
        self.tried.append(delivery)
        if objection := self.objects(delivery):
            return 400, objection
        betas = f"mid-conversation-system-clear-at-2026-08-21,{delivery.beta}"
        headers = {"anthropic-version": "2023-06-01", "anthropic-beta": betas}
        answer = self.simulator.respond("POST", path, headers, delivery.body)
        return answer.status, b"".join(answer.chunks)

    def send(self):
        self.call = call = self.pipeline.begin(*self.arguments())
        self.tried = []
        while not call.error:
            status, content = self.post(shop.PATHS[self.wire], call.delivery)
            if status in REJECTION_STATUSES and call.fall_back(content):
                continue
            if status == 200:
                call.read_whole_reply(content)
            self.pipeline.finish(call, status, "completed" if status == 200 else "failed")
            if status != 200:
                raise GatewayError(status, content.decode())
            if not call.error:
                return call, json.loads(content)
        raise call.error

    def say(self, text):
        self.simulator.forget_script()
        self.turn(text, Say("Done."))
        return self.requests[-1]

    def begin_again(self, text):
        self.history = []
        return self.say(text)

    def count_tokens(self):
        return self.post("/v1/messages/count_tokens", self.pipeline.as_last_sent(*self.arguments()))

    @property
    def is_untouched(self):
        return [delivery.body for delivery in self.tried] == [self.call.request.body]

    @property
    def warnings(self):
        return [(e.kind, e.cause) for e in self.of(RefusalEvent) if e.kind.log_level >= 30]


@pytest.fixture
def ledger(tmp_path):
    with closing(FileStore(tmp_path / "l.db")) as opened:
        yield opened


@pytest.fixture
def client(ledger):
    def make(delivery="defer", wire="messages", model=None, **settings):
        model = model or (BINDING if wire == "messages" else shop.MODELS[wire])
        return Client(ledger, wire, model, tool_delivery=delivery, **settings)

    return make


def addition(*names):
    references = [{"type": "tool_reference", "name": name} for name in names]
    return {"role": "system", "content": [{"type": "tool_addition", "tool": r} for r in references]}


def break_it(*arguments):
    raise LedgerError("disk on fire")


def lacks_the_beta(delivery):
    return delivery.beta and b"anthropic-beta: not granted"


def cannot_force(delivery):
    return delivery.forced and b"tool_choice: not supported"


@pytest.mark.parametrize("wire", shop.FORMATS)
@pytest.mark.parametrize(("delivery", "earlier"), [("filter", []), ("grow", ["restart_service"])])
def test_filter_lists_this_turns_tools_and_grow_all_so_far(client, wire, delivery, earlier):
    agent = client(delivery, wire, shop.MODELS[wire])
    assert agent.say(shop.RESTART).json["tools"] == shop.tools(wire, RESTART_TOOLS)
    assert agent.say(shop.QUESTION).json["tools"] == shop.tools(wire, [*earlier, *shop.ALWAYS])


@pytest.mark.parametrize("delivery", ["defer", "auto"])
def test_defer_on_messages_adds_each_tool_once_after_the_message_that_needs_it(client, delivery):
    agent = client(delivery)
    agent.say(shop.RESTART)
    sent = agent.say("Restart it, then run the check")
    deferred = [tool["name"] for tool in sent.json["tools"] if tool.get("defer_loading")]
    assert (sent.tool_names, deferred) == (shop.TOOLS, list(shop.KEYWORDS))
    first, reply, second, _ = agent.history
    expected = [first, addition("restart_service"), reply, second, addition("bash")]
    assert (sent.json["messages"], agent.call.delivery.beta) == (expected, TOOL_CHANGES_BETA)


def test_defer_on_responses_adds_the_definitions_to_the_input(client):
    sent = client(wire="responses").say(shop.RESTART).json
    added = {"type": "additional_tools", "role": "developer"}
    added["tools"] = shop.tools("responses", ["restart_service"])
    assert sent["tools"] == shop.tools("responses", shop.ALWAYS)
    assert sent["input"] == [shop.user(shop.RESTART), added]


@pytest.mark.parametrize("wire", ["chat", "responses"])
def test_restrict_lists_every_tool_and_allows_some(client, wire):
    sent = client("restrict", wire).say(shop.RESTART)
    assert (sent.json["tools"], sent.callable_tools) == (shop.tools(wire), RESTART_TOOLS)
    assert sent.json["tool_choice"]["type"] == "allowed_tools"


def test_restrict_on_messages_forbids_every_call_or_none(client):
    agent = client("restrict", tools=list(shop.KEYWORDS))
    assert agent.say(shop.QUESTION).json["tool_choice"] == {"type": "none"}
    agent.say(shop.RESTART)
    assert agent.is_untouched


def test_auto_takes_the_cheapest_that_is_safe_and_keeps_to_it(client):
    agent = client("auto", model=NOT_BINDING)
    cheapest = dict.fromkeys([BINDING, NOT_BINDING], ("grow", "defer"))
    agent.tenant = replace(agent.tenant, cheapest=cheapest)
    agent.say(shop.RESTART)
    agent.tenant = replace(agent.tenant, cheapest={})
    agent.say(QUERY)
    assert agent.call.delivery.name == "grow"
    agent.model, agent.tenant = BINDING, replace(agent.tenant, cheapest=cheapest)
    agent.begin_again(shop.RESTART)
    assert agent.call.delivery.name == "defer"


def test_on_five_topics_each_request_begins_with_the_one_before(client):
    agent = client("auto")
    for text in TOPICS:
        agent.turn(text)
    assert [request.status for request in agent.requests] == [200] * 10
    assert len(set(agent.ran)) == 5
    for before, after in pairwise(request.json for request in agent.requests):
        assert after | {"messages": after["messages"][: len(before["messages"])]} == before
    assert agent.history[1]["content"][0]["type"] == "thinking"
    assert len(agent.requests[-1].callable_tools) < len(shop.TOOLS)


@pytest.mark.parametrize("marked", ["bash", "get_order"])
def test_the_breakpoint_of_a_deferred_tool_moves_to_one_that_is_not(client, marked):
    agent, marker = client(), {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    names = ["get_order", "search_faq", "bash", "hydrate_context"]
    agent.fields["tools"] = [
        shop.tool("messages", name, **(marker if name == marked else {})) for name in names
    ]
    sent = agent.say(shop.QUESTION).json["tools"]
    assert [tool for tool in sent if "cache_control" in tool] == [
        shop.tool("messages", "search_faq", **marker)
    ]


@pytest.mark.parametrize("last", [{}, {"clear_at": "next_user_message"}])
def test_additions_join_the_callers_system_messages(client, last):
    agent = client()
    agent.say(shop.QUESTION)
    notes = [{"role": "system", "content": "One."}, {"role": "system", "content": "Two."} | last]
    agent.history += [shop.user(shop.RESTART), *notes]
    agent.send()
    texts = [{"type": "text", "text": note["content"]} for note in notes]
    joined = {"role": "system", "content": texts + addition("restart_service")["content"]}
    assert agent.requests[-1].json["messages"][-2:] == [shop.user(shop.RESTART), joined]


def test_cutting_the_middle_of_a_history_keeps_the_additions_of_its_signed_start(client):
    agent = client()
    agent.say(shop.RESTART)
    agent.say(QUERY)
    agent.history.append(shop.user(CANCEL))
    agent.simulator.script(Call("cancel_order"))
    reply, result = shop.echoed("messages", agent.send()[1])
    agent.history[2:] = [shop.user(CANCEL), shop.assistant(reply["content"][1:]), result]
    agent.send()
    assert len(agent.tried) == 1
    assert {"restart_service", "cancel_order"} <= set(agent.requests[-1].callable_tools)


def test_one_tool_stays_undeferred_when_the_caller_drops_those_that_were(client):
    agent = client(model=NOT_BINDING)
    agent.say(shop.QUESTION)
    agent.tools = list(shop.KEYWORDS)
    assert "restart_service" in agent.say(shop.RESTART).callable_tools
    assert len(agent.tried) == 1


def test_a_tool_that_the_caller_withdraws_is_not_callable_from_a_stored_addition(client):
    agent = client(wire="responses")
    agent.say(shop.RESTART)
    agent.fields["previous_response_id"] = agent.call.reply.id
    agent.tools = ["mysql_query", *shop.ALWAYS]
    assert set(agent.begin_again(QUERY).callable_tools) == set(agent.tools)


def test_tokens_are_counted_in_the_deferred_form_with_the_tool_that_the_caller_chose(client):
    agent = client(model="claude-haiku-5-5")
    agent.say(shop.RESTART)
    agent.history.append(shop.user(QUERY))
    agent.fields["tool_choice"] = {"type": "tool", "name": "bash"}
    assert agent.count_tokens()[0] == 200


def test_a_rejected_delivery_is_avoided_on_its_route_for_an_hour(client):
    agent = client()
    agent.objects = lacks_the_beta
    assert agent.say(shop.RESTART).body == agent.call.request.body
    assert len(agent.tried) == 2
    agent.say(QUERY)
    assert agent.is_untouched
    agent.now = RETRY_SECONDS - 1
    agent.begin_again(shop.RESTART)
    assert (agent.is_untouched, agent.call.delivery.obstacle) == (True, "rejected")
    assert agent.warnings == [("lever_fault", "delivery_rejected")]
    agent.objects, agent.model = lambda delivery: None, NOT_BINDING
    assert agent.begin_again(shop.RESTART).callable_tools == RESTART_TOOLS
    agent.now, agent.model = RETRY_SECONDS, BINDING
    assert agent.begin_again(shop.RESTART).callable_tools == RESTART_TOOLS


def test_auto_goes_on_to_the_next_delivery_after_a_rejection(client):
    agent = client("auto", model=NOT_BINDING)
    agent.objects = lacks_the_beta
    agent.say(shop.RESTART)
    assert agent.begin_again(shop.RESTART).tool_names == RESTART_TOOLS
    assert len(agent.tried) == 1


def test_a_rejection_in_mid_conversation_falls_back_to_the_last_accepted_form(client):
    agent = client()
    accepted = agent.say(shop.RESTART).json
    agent.objects = lambda delivery: b'"name":"bash"}' in delivery.body and b"no"
    sent = agent.say("Run it").json
    assert sent == accepted | {"messages": [*accepted["messages"], *agent.history[1:3]]}
    assert (len(agent.tried), agent.warnings) == (2, [("lever_fault", "delivery_rejected")])
    agent.objects = lambda delivery: None
    assert "bash" in agent.say("Run it again").callable_tools
    assert len(agent.tried) == 1


@pytest.mark.parametrize("earlier", [[], [shop.RESTART]], ids=["first call", "later call"])
def test_a_callers_own_bad_request_gets_its_own_error_and_blames_nothing(client, earlier):
    agent = client()
    for text in earlier:
        agent.say(text)
    ttls = ({"type": "ephemeral", "ttl": ttl} for ttl in ("5m", "1h"))
    blocks = [{"type": "text", "text": QUERY, "cache_control": ttl} for ttl in ttls]
    with pytest.raises(GatewayError) as rejection:
        agent.say(blocks)
    assert "a ttl of 1h cannot come after" in rejection.value.message
    assert agent.warnings == []
    assert agent.begin_again(shop.RESTART).callable_tools == RESTART_TOOLS


@pytest.mark.parametrize("earlier", [[], [shop.RESTART]], ids=["first call", "later call"])
def test_a_rejected_soft_force_is_left_out_and_the_delivery_stays(client, earlier):
    agent = client(model="claude-haiku-5-5", procedural_force_tool_choice="soft")
    agent.objects = cannot_force
    for text in earlier:
        agent.say(text)
    sent = agent.say(shop.REFUND)
    assert [(d.name, d.forced) for d in agent.tried] == [
        ("defer", "verify_identity"),
        ("defer", ""),
    ]
    assert {"verify_identity", "issue_refund"} <= set(sent.callable_tools)
    assert agent.warnings == [("forcing_refusal", "provider")]
    assert agent.begin_again(shop.RESTART).callable_tools == RESTART_TOOLS


def test_a_rejected_hard_force_is_never_left_out(client):
    agent = client(model=NOT_BINDING, procedural_force_tool_choice="hard")
    agent.objects = cannot_force
    with pytest.raises(GatewayError):
        agent.say(shop.REFUND)
    assert {delivery.forced for delivery in agent.tried} == {"verify_identity"}
    assert agent.warnings == [("forcing_refusal", "provider")]


@pytest.mark.parametrize("broken", [["write"], ["read", "write"]])
def test_without_the_ledger_a_new_conversation_goes_untouched_for_good(
    client, ledger, monkeypatch, broken
):
    agent = client()
    for method in broken:
        monkeypatch.setattr(ledger, method, break_it)
    agent.say(shop.RESTART)
    assert agent.is_untouched
    monkeypatch.undo()
    agent.say(QUERY)
    assert agent.is_untouched


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("broken", ["read", "write"])
def test_without_the_ledger_a_deferred_conversation_waits_unsent(
    client, ledger, monkeypatch, broken, streams
):
    agent = client()
    agent.say(shop.RESTART)
    monkeypatch.setattr(ledger, broken, break_it)
    agent.fields["stream"] = streams
    with pytest.raises(GatewayError) as refusal:
        agent.say(QUERY)
    assert (refusal.value.status, refusal.value.retryable, agent.tried) == (503, True, [])
    monkeypatch.undo()
    agent.fields.clear()
    agent.send()
    assert "mysql_query" in agent.requests[-1].callable_tools


def test_without_the_ledger_a_count_of_a_deferred_conversation_waits(client, ledger, monkeypatch):
    agent = client()
    agent.say(shop.RESTART)
    agent.history.append(shop.user(QUERY))
    monkeypatch.setattr(ledger, "read", break_it)
    with pytest.raises(GatewayError) as refusal:
        agent.count_tokens()
    assert (refusal.value.status, refusal.value.retryable) == (503, True)


def test_a_reply_that_cannot_be_noted_is_kept_from_the_client(client, ledger, monkeypatch):
    agent = client()
    agent.objects = lambda delivery: monkeypatch.setattr(ledger, "write", break_it)
    with pytest.raises(GatewayError) as refusal:
        agent.say(shop.RESTART)
    assert (refusal.value.status, refusal.value.retryable, len(agent.tried)) == (503, True, 1)


def test_a_turn_on_another_model_without_the_ledger_does_not_lose_the_rewrite(
    client, ledger, monkeypatch
):
    agent = client()
    agent.say(shop.RESTART)
    with monkeypatch.context() as patch:
        patch.setattr(ledger, "read", break_it)
        agent.model = NOT_BINDING
        agent.say(QUERY)
    agent.model = BINDING
    agent.say(CANCEL)
    assert [delivery.name for delivery in agent.tried] == ["defer"]


def test_when_deciding_fails_a_deferred_conversation_gets_every_tool_added(client, monkeypatch):
    agent = client()
    agent.say(shop.RESTART)
    with monkeypatch.context() as patch:
        patch.setattr("runtime.gateway.turns.decide", lambda *arguments: 1 / 0)
        assert agent.say(QUERY).callable_tools == shop.TOOLS
    agent.say(CANCEL)
    assert [request.status for request in agent.requests] == [200] * 3
    assert agent.warnings == [("lever_fault", "decision_failed")]


def test_a_conversation_that_was_signed_while_deciding_failed_is_never_deferred(
    client, monkeypatch
):
    agent = client()
    with monkeypatch.context() as patch:
        patch.setattr("runtime.gateway.turns.decide", lambda *arguments: 1 / 0)
        agent.say(shop.RESTART)
    for agent.model in (NOT_BINDING, BINDING):
        agent.say(QUERY)
        assert agent.is_untouched

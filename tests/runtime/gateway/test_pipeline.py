import gc
import logging

import pytest

from levers.core.events import ToolRoutingDecisionEvent
from levers.core.profiles import ModelProfile
from levers.publishing import create_tenant, publish, switch
from runtime.gateway.call import OpenCall
from runtime.gateway.errors import GatewayError
from runtime.ledger import LedgerError
from runtime.simulator import Call, Fail, Say
from telemetry.models import Call as StoredCall
from telemetry.models import Turn
from telemetry.replay import replay
from tests import shop
from tests.people import OPS

each_format = pytest.mark.parametrize("wire", shop.FORMATS)
RESTART_TOOLS = ["restart_service", *shop.ALWAYS]


@pytest.fixture
def enforced(tenant):
    switch(tenant, OPS, tool_routing_mode="enforce")
    return tenant


def break_it(*arguments, **keywords):
    raise LedgerError("disk on fire")


def test_observe_records_every_turn_also_when_nothing_would_be_dropped(traffic):
    for text in [shop.QUESTION, shop.RESTART, "hello", "Please truncate the log"] * 5:
        traffic.send("chat", shop.body("chat", text))
    events = [event for event in traffic.events if isinstance(event, ToolRoutingDecisionEvent)]
    assert [len(event.narrowed_tool_names) for event in events] == [2, 3, 10, 10] * 5
    assert {(event.mode, event.total_tools) for event in events} == {("observe", 10)}
    assert Turn.objects.count() == 20


@each_format
def test_a_request_that_ends_in_unknown_tool_results_inherits_its_topic(enforced, traffic, wire):
    history = [shop.user("Refund order 12"), shop.assistant("Sure?"), shop.user("Please do it")]
    traffic.send(wire, shop.body(wire, history + shop.call_and_result(wire, "verify_identity")))
    assert traffic.sent == ["get_order", "issue_refund", "verify_identity", *shop.ALWAYS]


@each_format
def test_a_turn_keeps_its_subset_through_a_publish_and_a_restart(enforced, traffic, wire):
    history = [shop.user(shop.RESTART)]
    history += shop.echoed(
        wire, traffic.send(wire, shop.body(wire, history), Call("restart_service"))
    )
    publish(enforced, enforced.live.composition.changed(tool_trigger_keywords={}), OPS, None)
    traffic.restart()
    traffic.send(wire, shop.body(wire, history))
    assert traffic.sent == RESTART_TOOLS
    assert (Turn.objects.count(), StoredCall.objects.count()) == (1, 2)


@pytest.mark.parametrize(("before", "after"), [("enforce", "observe"), ("observe", "enforce")])
def test_a_switch_in_the_middle_of_a_turn_never_takes_tools_away(tenant, traffic, before, after):
    switch(tenant, OPS, tool_routing_mode=before)
    history = [shop.user(shop.RESTART)]
    history += shop.echoed(
        "chat", traffic.send("chat", shop.body("chat", history), Call("search_faq"))
    )
    switch(tenant, OPS, tool_routing_mode=after)
    traffic.send("chat", shop.body("chat", history))
    assert traffic.sent == shop.TOOLS


def test_tools_that_the_caller_changes_in_the_middle_of_a_turn_all_arrive(enforced, traffic):
    history = [shop.user(shop.RESTART)]
    history += shop.echoed(
        "chat", traffic.send("chat", shop.body("chat", history), Call("search_faq"))
    )
    traffic.send(
        "chat", shop.body("chat", history, tools=shop.tools("chat", ["search_faq", "bash"]))
    )
    assert traffic.sent == ["search_faq", "bash"]
    assert StoredCall.objects.filter(obstacle="tools_changed").count() == 1


@each_format
def test_identical_openings_are_different_conversations(traffic, wire):
    opening = [shop.user("hello")]
    replies = [traffic.send(wire, shop.body(wire, opening), Say(text)) for text in ("Hi.", "Hey.")]
    for reply in replies:
        traffic.send(wire, shop.body(wire, [*opening, *shop.echoed(wire, reply), shop.user("bye")]))
    sizes = [
        len(list(Turn.objects.filter(conversation=t.conversation))) for t in Turn.objects.all()
    ]
    assert sizes == [2, 2, 2, 2]


def test_a_conversation_id_from_the_caller_is_honoured(traffic):
    for text in ("one", "two"):
        traffic.send("chat", shop.body("chat", text), conversation_id="ticket-7")
    assert [turn.conversation for turn in Turn.objects.all()] == ["ticket-7"] * 2


def test_an_sdks_retry_is_another_call_but_not_another_turn(traffic):
    traffic.send("chat", shop.body("chat", shop.RESTART), Fail(429))
    traffic.send("chat", shop.body("chat", shop.RESTART), Call("bash"), is_retry=True)
    assert (Turn.objects.get().missed, StoredCall.objects.count()) == (["bash"], 2)


def test_tool_outputs_sent_by_response_id_belong_to_the_same_turn(enforced, traffic):
    first = traffic.send("responses", shop.body("responses", shop.RESTART), Call("restart_service"))
    traffic.send(
        "responses",
        shop.body("responses", shop.outputs_for(first), previous_response_id=first["id"]),
    )
    assert (traffic.status, traffic.sent) == (200, RESTART_TOOLS)
    assert {call.turn for call in StoredCall.objects.all()} == {Turn.objects.get().id}


def test_a_history_held_by_the_provider_is_inherited_and_replays_the_same(enforced, traffic):
    previous = None
    for text, answer in [
        ("Cancel my purchase", "Which?"),
        ("The kettle", "Sure?"),
        ("yes", "Done."),
    ]:
        traffic.now += 1
        request = shop.body("responses", text, previous_response_id=previous)
        previous = traffic.send("responses", request, Say(answer))["id"]
        assert traffic.sent == ["cancel_order", *shop.ALWAYS]
    live = list(Turn.objects.order_by("at").values_list("judged_label", "saved_tokens"))
    publish(enforced, enforced.live.composition.changed(always_include_tools=["x"]), OPS, None)
    assert sum(replay(enforced)) == 3
    assert list(Turn.objects.order_by("at").values_list("judged_label", "saved_tokens")) == live


def test_a_response_that_the_gateway_never_saw_gives_no_ground_to_narrow(enforced, traffic):
    traffic.send("responses", shop.body("responses", "Order 12", previous_response_id="resp_old"))
    assert traffic.sent == shop.TOOLS


def test_another_tenants_response_id_is_refused(traffic):
    create_tenant(shop.composition("rival"), OPS)
    theirs = traffic.send("responses", shop.body("responses", "hello"))["id"]
    with pytest.raises(GatewayError) as refusal:
        traffic.send(
            "responses", shop.body("responses", "go on", previous_response_id=theirs), slug="rival"
        )
    assert (refusal.value.status, len(traffic.simulator.received)) == (404, 1)


def five_topics(traffic, models):
    history = []
    for model, text in zip(
        models, ["Run it", "Order 1", "Restart", "An SQL query", "Cancel"], strict=True
    ):
        history.append(shop.user(text))
        reply = traffic.send("messages", shop.body("messages", history, model=model), Say("Done."))
        if traffic.status != 200:
            return reply["error"]["message"]
        history += shop.echoed("messages", reply)
    return "accepted"


def test_a_model_that_binds_its_thinking_gets_every_tool_and_the_reason_is_recorded(
    enforced, traffic
):
    assert five_topics(traffic, ["claude-opus-5-6"] * 5) == "accepted"
    assert set(StoredCall.objects.values_list("obstacle", "tools_sent")) == {("bound_thinking", 10)}


def test_filtering_that_model_really_would_be_rejected(enforced, traffic):
    traffic.profiles = {"claude-opus-5-6": ModelProfile(binds_tools=False)}
    assert "bound to a different conversation" in five_topics(traffic, ["claude-opus-5-6"] * 5)


def test_a_conversation_that_has_met_such_a_model_is_never_narrowed_again(enforced, traffic):
    models = ["claude-opus-5", "claude-opus-5-6"] * 2 + ["claude-opus-5"]
    assert five_topics(traffic, models) == "accepted"
    assert [len(seen.tool_names) for seen in traffic.simulator.received] == [3, 10, 10, 10, 10]


def test_a_call_to_a_withheld_tool_is_a_violation_and_not_a_miss(enforced, traffic):
    traffic.send("chat", shop.body("chat", shop.RESTART), Call("bash"))
    assert (StoredCall.objects.get().violations, Turn.objects.get().missed) == (["bash"], None)


def test_when_deciding_fails_the_call_goes_on_and_a_warning_names_the_cause(
    enforced, traffic, monkeypatch, caplog
):
    monkeypatch.setattr("runtime.gateway.turns.decide", lambda *arguments: 1 / 0)
    traffic.send("chat", shop.body("chat", shop.RESTART))
    assert (traffic.status, traffic.sent) == (200, shop.TOOLS)
    [warning] = caplog.records
    assert (warning.levelno, "ZeroDivisionError" in warning.message) == (logging.WARNING, True)
    assert "ZeroDivisionError" in StoredCall.objects.get().fault


def test_without_the_ledger_calls_go_untouched_and_a_response_id_must_wait(
    enforced, traffic, monkeypatch
):
    monkeypatch.setattr(traffic.ledger, "read", break_it)
    monkeypatch.setattr(traffic.ledger, "write", break_it)
    history = [shop.user("hi"), shop.assistant("Hello."), shop.user(shop.RESTART)]
    traffic.send("chat", shop.body("chat", history))
    assert (traffic.status, traffic.sent) == (200, shop.TOOLS)
    with pytest.raises(GatewayError) as refusal:
        traffic.send("responses", shop.body("responses", "hi", previous_response_id="resp_1"))
    assert (refusal.value.status, refusal.value.retryable) == (503, True)


def test_without_the_ledger_signed_thinking_waits_only_once_a_tenant_has_enforced(
    tenant, traffic, monkeypatch
):
    history = [shop.user("hi")]
    body = shop.body("messages", history, model="claude-opus-5-6")
    history += [shop.assistant(traffic.send("messages", body)["content"]), shop.user(shop.RESTART)]
    body = shop.body("messages", history, model="claude-opus-5-6")
    monkeypatch.setattr(traffic.ledger, "read", break_it)
    traffic.send("messages", body)
    assert (traffic.status, traffic.sent) == (200, shop.TOOLS)
    for mode in ("enforce", "off"):
        publish(tenant, tenant.live.composition.changed(tool_routing_mode=mode), OPS, None)
    with pytest.raises(GatewayError, match="cannot look up"):
        traffic.send("messages", body)


def test_an_outbox_that_fails_does_not_fail_the_call(traffic, monkeypatch, caplog):
    monkeypatch.setattr(traffic.outbox, "append", break_it)
    traffic.send("chat", shop.body("chat", "hello"))
    assert traffic.status == 200
    assert "could not be recorded: LedgerError('disk on fire')" in caplog.text


def test_the_ledger_holds_no_text_and_forgets_after_its_lifetime(traffic, tmp_path):
    traffic.send("responses", shop.body("responses", "Restart zebra"), Say("Giraffe?"))
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("l.db*")).lower()
    assert b"restart_service" in stored
    assert b"zebra" not in stored
    assert b"giraffe" not in stored
    assert traffic.ledger.forget_some_expired(traffic.now + 30 * 86400 - 1) == 0
    assert traffic.ledger.forget_some_expired(traffic.now + 30 * 86400 + 1) == 2


def test_events_carry_no_secrets_system_prompts_arguments_or_results(traffic):
    history = [{"role": "system", "content": "hush-system"}, shop.user("I am hush@example.com")]
    request = shop.body("chat", history, user="hush-user")
    reply = traffic.send("chat", request, Call("bash", arguments={"id": "hush-argument"}))
    call, result = shop.echoed("chat", reply)
    history += [call, result | {"content": "hush-result"}]
    traffic.send("chat", request, Say("Sent to hush@example.com"))
    assert "hush" not in repr(traffic.events)
    turn = Turn.objects.get()
    assert (turn.situation["message"], turn.reply) == ("I am [•••]", "Sent to [•••]")
    assert len(turn.end_user) == 32


def test_a_tenant_that_stores_no_text_still_gets_evidence(tenant, traffic):
    publish(tenant, tenant.live.composition.changed(text_retention_days=0), OPS, None)
    traffic.send("chat", shop.body("chat", "Restart zebra"), Call("bash", text="zebra"))
    assert "zebra" not in repr(traffic.events)
    assert Turn.objects.get().missed == ["bash"]


@pytest.mark.parametrize(
    ("aside", "expected"),
    [
        ("<reminder>Tidy the to-do list.</reminder>", RESTART_TOOLS),
        ("Oh, and cancel it", ["cancel_order", *RESTART_TOOLS]),
        ("Please truncate the log", shop.TOOLS),
    ],
)
def test_text_beside_tool_results_can_only_widen_the_turn(enforced, traffic, aside, expected):
    history = [shop.user(shop.RESTART)]
    reply = traffic.send("messages", shop.body("messages", history), Call("search_faq"))
    history += shop.echoed("messages", reply)
    history[-1]["content"].append({"type": "text", "text": aside})
    traffic.send("messages", shop.body("messages", history))
    assert (traffic.sent, Turn.objects.count()) == (expected, 1)


def test_an_edit_of_the_map_makes_a_history_held_by_the_provider_unknown(enforced, traffic):
    request = shop.body("responses", "Order 12, I want my money back")
    previous = traffic.send("responses", request, Say("Sure?"))["id"]
    keywords = shop.KEYWORDS | {"issue_refund": ["money back"]}
    publish(enforced, enforced.live.composition.changed(tool_trigger_keywords=keywords), OPS, None)
    traffic.send("responses", shop.body("responses", "yes", previous_response_id=previous))
    assert traffic.sent == shop.TOOLS


def test_a_thread_is_one_conversation_judged_on_the_tools_it_began_with(traffic):
    def step(number, messages, tool, **fields):
        thread = {"type": "continue", "previous_message_id": f"msg_{number - 1:024}"}
        request = {"model": "claude-opus-5", "messages": messages, "thread": thread} | fields
        call = {"type": "tool_use", "id": f"toolu_{number:024}", "name": tool}
        traffic.send("messages", request, answer={"id": f"msg_{number:024}", "content": [call]})
        traffic.now += 1

    step(1, [shop.user(shop.RESTART)], "restart_service", tools=shop.tools("messages"), thread={})
    step(2, [shop.user([{"type": "tool_result"}])], "bash")
    step(3, [shop.user(shop.QUESTION)], "get_order")
    turns = list(Turn.objects.order_by("at"))
    assert [turn.missed for turn in turns] == [["bash"], ["get_order"]]
    assert turns[0].conversation == turns[1].conversation


def test_tenants_whose_servers_count_responses_alike_do_not_lock_each_other_out(traffic):
    create_tenant(shop.composition("rival"), OPS)
    for slug in ("shop", "rival"):
        traffic.send("responses", shop.body("responses", "hi"), slug=slug, answer={"id": "resp_1"})
    traffic.send(
        "responses", shop.body("responses", "on", previous_response_id="resp_1"), answer={}
    )
    assert Turn.objects.filter(tenant__slug="shop").values("conversation").distinct().count() == 1


def test_a_finished_call_is_freed_without_the_garbage_collector(tenant, traffic):
    switch(tenant, OPS, tool_routing_mode="enforce")
    gc.collect()
    gc.disable()
    try:
        traffic.send("chat", shop.body("chat", shop.RESTART))
        assert not [one for one in gc.get_objects() if type(one) is OpenCall]
    finally:
        gc.enable()

"""What forcing and the scope filter must get right on the wire, beyond the shared cases."""

import json

import pytest

from levers.core.wire import Reply
from levers.core.wire.stream import StreamReader
from levers.publishing import create_tenant, publish
from runtime.gateway.errors import GatewayError
from runtime.simulator import Call, Fail, Say
from tests import shop
from tests.paths import StoppedError, forced_in
from tests.people import OPS

HARD = {"procedural_force_tool_choice": "hard"}
SCOPED = {"scope": shop.SCOPE, "scope_filter_mode": "enforce"}


@pytest.fixture
def configure(tenant):
    return lambda **settings: publish(tenant, shop.composition(**settings), OPS, None)


@pytest.mark.parametrize(
    ("wire", "choice"),
    [
        ("messages", {"type": "any"}),
        ("messages", {"type": "none"}),
        ("messages", {"type": "tool", "name": "bash"}),
        ("chat", "required"),
        ("responses", {"type": "function", "name": "bash"}),
    ],
)
def test_the_callers_own_choice_wins(gateway, wire, choice):
    path = gateway(wire, **HARD)
    path.fields, path.history = {"tool_choice": choice}, [shop.user(shop.REFUND)]
    path.simulator.script(Say("Fine."))
    path.send()
    assert path.requests[0].body.decode() == path.bodies[0]
    assert path.refusals == [("abstention", "caller_choice")]


def test_forcing_keeps_the_rest_of_the_callers_auto(gateway):
    path = gateway("messages", **HARD)
    path.fields = {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}
    path.turn(shop.REFUND)
    choice = {"type": "tool", "name": "verify_identity", "disable_parallel_tool_use": True}
    assert path.requests[0].json["tool_choice"] == choice


def test_a_call_that_only_warms_the_cache_is_not_forced(gateway):
    path = gateway("messages", **HARD)
    path.fields = {"max_tokens": 0}
    path.turn(shop.REFUND)
    assert (path.forced, path.refusals) == ([None], [])


def test_a_fallback_model_that_cannot_be_forced_counts(gateway):
    path = gateway("messages", **HARD)
    path.fields = {"fallbacks": [{"model": "claude-opus-5-5"}]}
    with pytest.raises(StoppedError, match="claude-opus-5-5 never accepts"):
        path.turn(shop.REFUND)


def test_an_sdks_retry_is_forced_again_and_selected_once(configure, traffic, tenant):
    configure(**HARD)
    traffic.send("chat", shop.body("chat", shop.REFUND), Fail(529))
    assert tenant.selections.get().honoured is None
    traffic.send("chat", shop.body("chat", shop.REFUND), is_retry=True)
    assert forced_in(traffic.simulator.received[-1]) == "verify_identity"
    assert tenant.selections.get().honoured


def test_a_stored_history_remembers_that_the_prerequisite_succeeded(configure, traffic, tenant):
    configure(**HARD)

    def follow(reply, items, *steps):
        body = shop.body("responses", items, previous_response_id=reply["id"])
        return traffic.send("responses", body, *steps)

    asked = traffic.send("responses", shop.body("responses", shop.REFUND))
    verified = follow(asked, shop.outputs_for(asked), Say("Verified."))
    follow(verified, "Refund it now", Call("issue_refund"))
    assert forced_in(traffic.simulator.received[-1]) is None
    assert not tenant.refusals.exists()


def test_one_users_verification_does_not_pass_to_a_conversation_that_looks_the_same(gateway):
    verified, stranger = gateway("chat", **HARD), gateway("chat", **HARD)
    verified.turn("Verify me", Call("verify_identity"), Say("Verified."))
    for path in (verified, stranger):
        path.turn("hello", Say("Hello."))
        path.turn("Thanks", Say("Welcome."))
    with pytest.raises(StoppedError):
        stranger.turn("Give it back", Call("issue_refund"))


@pytest.mark.parametrize(
    ("wire", "answer"),
    [
        ("chat", {"choices": [{"message": {"function_call": {"name": "issue_refund"}}}]}),
        (
            "responses",
            {"output": [{"type": "function_call", "namespace": "billing", "name": "issue_refund"}]},
        ),
        ("messages", {"content": {"type": "tool_use", "name": "issue_refund"}}),
    ],
    ids=["older functions", "in a namespace", "unreadable"],
)
def test_hard_stops_an_action_in_any_shape(configure, traffic, tenant, wire, answer):
    configure(**HARD)
    traffic.send(wire, shop.body(wire, "hello"), answer=answer)
    assert tenant.refusals.get().kind == "hard_stop"


@pytest.mark.parametrize("size", [1, 7, 10_000])
@pytest.mark.parametrize("wire", shop.FORMATS)
def test_no_byte_of_a_forbidden_call_passes_however_the_stream_is_cut(traffic, wire, size):
    traffic.simulator.script(Call("issue_refund", text="Refunding now."))
    body = json.dumps(shop.body(wire, "hello", tools=shop.tools(wire, ["bash"]), stream=True))
    headers = {"anthropic-version": "2023-06-01"}
    sent = traffic.simulator.respond("POST", shop.PATHS[wire], headers, body.encode())
    stream = b"".join(sent.chunks)
    reader = StreamReader(shop.READERS[wire], Reply(), lambda reply: bool(reply.calls))
    passed = b"".join(reader.feed(stream[at : at + size]) for at in range(0, len(stream), size))
    assert stream.startswith(passed)
    assert (b"Refunding" in passed, b"issue_refund" in passed) == (True, False)


def test_going_on_from_a_refusal_by_its_id_loses_nothing_that_came_with_it(
    configure, traffic, tmp_path
):
    configure(**SCOPED)
    first = traffic.send("responses", shop.body("responses", "My invoice"), Call("get_order"))
    items = [*shop.outputs_for(first), {"role": "developer", "content": "Be a zebra."}]
    body = shop.body(
        "responses", [*items, shop.user(shop.WEATHER)], previous_response_id=first["id"]
    )
    refused = traffic.send("responses", body)
    body = shop.body("responses", "Who won the match?", previous_response_id=refused["id"])
    refused = traffic.send("responses", body)
    traffic.restart()
    traffic.send("responses", shop.body("responses", "Invoice", previous_response_id=refused["id"]))

    [_, request] = traffic.simulator.received
    assert (request.status, request.json["previous_response_id"]) == (200, first["id"])
    assert request.json["input"][:2] == items
    assert len(request.json["input"]) == 7
    assert b"zebra" not in b"".join(path.read_bytes() for path in tmp_path.glob("l.db*"))


def test_another_tenant_cannot_go_on_from_a_refusal(configure, traffic):
    configure(**SCOPED)
    create_tenant(shop.composition("other"), OPS)
    refused = traffic.send("responses", shop.body("responses", shop.WEATHER))
    body = shop.body("responses", "hello", previous_response_id=refused["id"])
    with pytest.raises(GatewayError, match="not found among this tenant's"):
        traffic.send("responses", body, slug="other")


@pytest.mark.parametrize("by_reference", [True, False])
def test_the_provider_never_sees_the_id_of_our_own_item(configure, traffic, by_reference):
    configure(**SCOPED)
    [item] = traffic.send("responses", shop.body("responses", shop.WEATHER))["output"]
    item = {"type": "item_reference", "id": item["id"]} if by_reference else item
    history = [shop.user(shop.WEATHER), item, shop.user("My invoice")]
    traffic.send("responses", shop.body("responses", history))
    assert traffic.simulator.received[0].json["input"][1] == shop.assistant(
        "I can only help with billing."
    )


def test_a_thread_is_not_broken_by_a_refusal_that_its_provider_never_saw(
    configure, traffic, tenant
):
    configure(**SCOPED)
    traffic.send("messages", shop.body("messages", shop.WEATHER, thread={"type": "create"}))
    assert (len(traffic.simulator.received), tenant.refusals.get().kind) == (1, "unenforced")


def test_a_refused_turn_is_a_turn_that_neither_costs_nor_saves_schemas(configure, traffic, tenant):
    configure(**SCOPED)
    traffic.send("chat", shop.body("chat", shop.WEATHER))
    assert (tenant.turns.get().saved_tokens, tenant.calls.count()) == (0, 0)


def test_a_turn_under_an_enforced_capability_is_no_evidence(configure, traffic, tenant):
    configure(capabilities=shop.CAPABILITIES, tool_routing_mode="observe")
    traffic.send("chat", shop.body("chat", "Where is order 12?"), Call("get_order"))
    assert not tenant.turns.get().counts_for_recall


@pytest.mark.parametrize(
    ("status", "is_met"), [("completed", True), ("failed", False), ("running", False)]
)
def test_only_a_completed_result_meets_a_precondition(gateway, status, is_met):
    path = gateway("messages", **HARD)
    call, result = shop.call_and_result("messages", "verify_identity")
    result["content"][0]["status"] = status
    path.history = [shop.user("Verify me"), call, result, shop.assistant("So.")]
    path.turn(shop.REFUND, Call("verify_identity"), Say("Done."))
    assert (path.forced[0] is None) == is_met


@pytest.mark.parametrize("names", [("issue_refund", "bash"), ("bash", "issue_refund")])
@pytest.mark.parametrize("wire", ["chat", "responses"])
def test_an_action_cannot_hide_behind_a_repeated_id(configure, traffic, tenant, wire, names):
    configure(**HARD)
    calls = [{"index": 0, "id": "", "function": {"name": name}} for name in names]
    items = [{"type": "function_call", "call_id": "call_0", "name": name} for name in names]
    answer = {"choices": [{"message": {"tool_calls": calls}}], "output": items}
    traffic.send(wire, shop.body(wire, "hello"), answer=answer)
    assert tenant.refusals.get().tool == "issue_refund"


@pytest.mark.parametrize("wire", shop.FORMATS)
def test_a_closing_done_or_an_empty_event_is_no_unreadable_part(wire):
    StreamReader(shop.READERS[wire], reply := Reply()).feed(b"data:\n\ndata: [DONE]\n\n")
    assert (reply.ended, reply.partly_unread) == (True, False)


@pytest.mark.parametrize("wire", shop.FORMATS)
def test_half_an_emoji_does_not_stand_in_the_way_of_a_force(gateway, wire):
    path = gateway(wire, tool_routing_mode="enforce", **HARD)
    path.history = [shop.user(shop.REFUND + " \ud83d")]
    path.send()
    assert (path.forced, path.refusals) == (["verify_identity"], [])


def test_a_call_given_by_reference_meets_a_precondition(configure, traffic, tenant):
    configure(**HARD)
    history = [shop.user(shop.REFUND)]
    asked = traffic.send(
        "responses", shop.body("responses", history), Call("bash", "verify_identity")
    )
    history += [{"type": "item_reference", "id": item["id"]} for item in asked["output"]]
    refund = {"output": [{"type": "function_call", "call_id": "c", "name": "issue_refund"}]}
    traffic.send(
        "responses", shop.body("responses", history + shop.outputs_for(asked)), answer=refund
    )
    assert not tenant.refusals.exists()


def test_a_tenant_that_stores_no_text_has_none_kept_for_a_refusal(configure, traffic):
    configure(text_retention_days=0, **SCOPED)
    refused = traffic.send("responses", shop.body("responses", shop.WEATHER))
    traffic.send("responses", shop.body("responses", "Invoice", previous_response_id=refused["id"]))
    assert traffic.simulator.received[0].json["input"] == [shop.user("Invoice")]
    instructed = [{"role": "developer", "content": "Be brief."}, shop.user(shop.WEATHER)]
    traffic.send("responses", shop.body("responses", instructed))
    assert len(traffic.simulator.received) == 2

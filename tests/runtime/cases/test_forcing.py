"""L1 and the gate, through the gateway and the runtime."""

import asyncio
import logging

import pytest

from runtime.simulator import Call, Say
from symfonic_levers import (
    AIMessage,
    ChatModel,
    ExtensionEvent,
    ForceCheckedEvent,
    ProcedureSelectionEvent,
    TextEvent,
    ToolCall,
    ToolResultEvent,
)
from tests import shop
from tests.paths import RuntimePath, StoppedError

SOFT, HARD = {"procedural_force_tool_choice": "soft"}, {"procedural_force_tool_choice": "hard"}
THINKER = {"model": "claude-opus-4-6", "thinking": shop.THINKING}
[REFUNDS] = shop.SETTINGS["procedures"]
RESTARTS = {"id": "q", "action_tool": "restart_service", "preconditions": ["mysql_query"]}
each_format = pytest.mark.parametrize("wire", shop.FORMATS)


def test_only_the_first_call_is_forced_to_the_prerequisite(any_path):
    path = any_path(tool_routing_mode="enforce", **SOFT)
    path.turn(shop.REFUND, Call("verify_identity"), Call("issue_refund"), Say("Done."))
    assert path.forced == ["verify_identity", None, None]
    [event] = path.of(ProcedureSelectionEvent)
    selected = (event.procedure_id, event.action_tool, event.pre_tool, event.force_mode)
    assert (selected, event.candidate_count) == (
        ("p", "issue_refund", "verify_identity", "soft"),
        1,
    )
    assert [checked.honoured for checked in path.of(ForceCheckedEvent)] == [True]
    assert (path.ran, path.refusals) == (["verify_identity", "issue_refund"], [])


def test_a_forced_tool_is_offered_though_another_capability_holds_it(any_path):
    security = {"mode": "enforce", "keywords": ["login"], "tools": ["verify_identity"]}
    path = any_path(capabilities=shop.CAPABILITIES | {"security": security}, **SOFT)
    path.turn(shop.REFUND)
    assert (path.forced[0], path.ran) == ("verify_identity", ["verify_identity"])


def test_a_prerequisite_that_is_met_stays_met(any_path):
    path = any_path(**HARD)
    path.turn(shop.REFUND, Call("verify_identity"), Say("Verified."))
    path.turn("Refund order 13 as well", Call("issue_refund"), Say("Done."))
    assert (path.forced[2:], path.ran[-1]) == ([None, None], "issue_refund")


@pytest.mark.parametrize("message", ["hello", shop.RESTART, shop.QUESTION])
def test_a_message_that_asks_for_no_action_forces_nothing(any_path, message):
    path = any_path(**HARD)
    path.turn(message, Say("Hello."))
    assert (path.forced, path.of(ProcedureSelectionEvent), path.refusals) == ([None], [], [])


@pytest.mark.parametrize(
    ("answer", "forced"), [("Yes please", "verify_identity"), ("No, thanks", None)]
)
def test_an_offer_is_forced_only_when_it_is_taken_up(either, answer, forced):
    path = either("chat", **SOFT)
    path.turn("My kettle leaks", Say("Would you like a refund?"))
    path.turn(answer)
    assert path.forced[1] == forced


def test_off_forces_nothing(any_path):
    path = any_path()
    path.turn(shop.REFUND, Say("Who are you?"))
    assert (path.forced, path.of(ProcedureSelectionEvent)) == ([None], [])


def test_a_procedure_that_the_message_does_not_match_is_no_candidate(any_path):
    path = any_path(procedures=[RESTARTS, REFUNDS], **SOFT)
    path.turn(shop.REFUND)
    assert path.forced[0] == "verify_identity"
    assert [event.candidate_count for event in path.of(ProcedureSelectionEvent)] == [1]


def test_candidates_that_disagree_force_nothing_and_say_why(any_path):
    path = any_path(procedures=[RESTARTS, REFUNDS], **HARD)
    path.turn("Refund me and restart the server", Say("One at a time."))
    assert (path.forced, path.of(ProcedureSelectionEvent)) == ([None], [])
    assert path.refusals == [("abstention", "conflict")]


def test_candidates_that_agree_are_counted(either):
    path = either(
        "chat", procedures=[RESTARTS | {"preconditions": ["verify_identity"]}, REFUNDS], **SOFT
    )
    path.turn("Refund me and restart the server")
    assert [event.candidate_count for event in path.of(ProcedureSelectionEvent)] == [2]


def test_a_chain_is_forced_from_its_start(either):
    lookup = {"id": "r", "action_tool": "verify_identity", "preconditions": ["get_order"]}
    path = either("chat", procedures=[REFUNDS, lookup], **HARD)
    path.turn("Refund me")
    assert path.forced[0] == "get_order"


def test_a_prerequisite_that_is_not_offered_is_not_forced(any_path):
    path = any_path(tools=["issue_refund", "hydrate_context"], **SOFT)
    path.turn(shop.REFUND, Say("I cannot."))
    assert (path.forced, path.refusals) == ([None], [("abstention", "not_offered")])


def test_prose_is_never_forced_and_the_runtime_shows_it(either):
    prose = "Make sure that the customer is calm"
    path = either("messages", procedures=[REFUNDS | {"preconditions": [prose]}], **HARD)
    path.turn(shop.REFUND, Call("issue_refund"), Say("Done."))
    assert (path.forced, path.ran) == ([None, None], ["issue_refund"])
    assert (prose in str(path.requests[0].json.get("system"))) == isinstance(path, RuntimePath)


def test_a_failed_prerequisite_is_still_unmet(either):
    path = either("messages", **SOFT)
    path.failing.add("verify_identity")
    path.turn(shop.REFUND, Call("verify_identity"), Say("That failed."))
    path.turn(shop.REFUND)
    assert path.forced[2] == "verify_identity"


def test_a_blocked_prerequisite_is_still_unmet():
    guard = {"id": "r", "action_tool": "verify_identity", "requires": ["signed_in"]}
    path = RuntimePath("chat", procedures=[REFUNDS, guard])
    path.turn(shop.REFUND, Call("verify_identity"), Call("issue_refund"), Say("I cannot."))
    assert path.ran == []
    assert [cause for _, cause in path.refusals] == ["state_missing", "unmet_precondition"]


def test_soft_goes_on_unforced_under_enabled_thinking_with_one_warning(either, caplog):
    path = either("messages", tool_routing_mode="enforce", **THINKER, **SOFT)
    assert path.turn(shop.REFUND, Call("get_order"), Say("Found it.")) == "Found it."
    assert (path.forced, path.of(ProcedureSelectionEvent)) == ([None, None], [])
    assert [request.json["thinking"] for request in path.requests] == [shop.THINKING] * 2
    assert "bash" not in path.requests[0].tool_names
    [warning] = [record for record in caplog.records if record.levelno >= logging.WARNING]
    about = (warning.tenant, warning.procedure_id, warning.tool, warning.model)
    assert about == ("shop", "p", "verify_identity", "claude-opus-4-6")
    assert "extended thinking" in warning.reason


@pytest.mark.parametrize(
    ("model", "thinking", "forced"),
    [
        ("claude-opus-4-6", {"type": "adaptive"}, "verify_identity"),
        ("claude-opus-5", None, "verify_identity"),
        ("claude-haiku-5-5", None, "verify_identity"),
        ("claude-opus-5-5", None, None),
    ],
)
def test_whether_a_model_is_forced_follows_its_whole_id(either, model, thinking, forced):
    path = either("messages", model=model, thinking=thinking, tool_routing_mode="enforce", **SOFT)
    path.turn(shop.REFUND)
    assert (path.forced[0], path.requests[0].json.get("thinking")) == (forced, thinking)
    assert path.refusals == ([] if forced else [("forcing_refusal", "model_never")])


def test_hard_stops_before_any_call_when_the_model_cannot_be_forced(either):
    path = either("messages", **THINKER, **HARD)
    with pytest.raises(StoppedError, match=r"procedure p.*extended thinking"):
        path.turn(shop.REFUND)
    assert (path.requests, path.ran, path.refusals) == ([], [], [("hard_stop", "thinking")])


@pytest.mark.parametrize("method", ["run", "stream", "stream_events"])
def test_a_hard_stop_is_a_runtime_error_however_the_turn_is_read(method):
    path = RuntimePath("messages", **THINKER, **HARD)

    async def read():
        return [item async for item in getattr(path.agent, method)(shop.REFUND)]

    with pytest.raises(RuntimeError, match="Hard forcing"):
        asyncio.run(read())
    assert path.requests == []


class Stubborn(ChatModel):
    async def generate(self, prompt, on_text):
        return AIMessage(f"Forced: {prompt.force or 'nothing'}")

    def get_chat_model(self, config):
        return self

    def supports_forced_tool_choice(self, config):
        return False


def test_a_provider_that_gives_no_reason_gets_a_general_one(caplog):
    path = RuntimePath("chat", provider=lambda simulator: Stubborn(), **SOFT)
    assert path.turn(shop.REFUND) == "Forced: nothing"
    [warning] = caplog.records
    assert warning.reason == "Stubborn does not support a forced tool_choice for gpt-5.4."


def test_soft_records_a_force_that_the_model_ignored(any_path):
    path = any_path(**SOFT)
    assert path.turn(shop.REFUND, Say("I have verified you.")) == "I have verified you."
    assert [checked.honoured for checked in path.of(ForceCheckedEvent)] == [False]
    assert path.refusals == [("unhonoured_force", "ignored")]


def test_hard_fails_a_turn_whose_force_was_ignored(any_path):
    path = any_path(**HARD)
    with pytest.raises(StoppedError, match="was told to call verify_identity"):
        path.turn(shop.REFUND, Say("I have verified you."))
    assert (path.refusals, path.of(TextEvent)) == ([("unhonoured_force", "ignored")], [])


@each_format
def test_the_gate_blocks_an_early_action_and_the_model_recovers(wire):
    path = RuntimePath(wire)
    steps = [Call("issue_refund", "get_order"), Call("verify_identity"), Call("issue_refund")]
    path.turn(shop.REFUND, *steps, Say("Done."))
    assert path.ran == ["get_order", "verify_identity", "issue_refund"]
    assert "needs a successful verify_identity" in path.requests[1].body.decode()
    assert path.refusals == [("gate_block", "unmet_precondition")]


def test_an_action_cannot_rely_on_a_prerequisite_of_the_same_reply():
    path = RuntimePath("chat")
    path.turn(shop.REFUND, Call("verify_identity", "issue_refund"), Say("Hm."))
    assert path.ran == ["verify_identity"]


@each_format
@pytest.mark.parametrize("calls", [["issue_refund"], ["verify_identity", "issue_refund"]])
@pytest.mark.parametrize("message", [shop.REFUND, "Give it back"])
def test_the_hard_gateway_delivers_no_unverified_action(gateway, wire, calls, message):
    path = gateway(wire, **HARD)
    with pytest.raises(StoppedError, match="needs a successful verify_identity"):
        path.turn(message, Call(*calls))
    assert path.ran == []
    assert ("hard_stop", "unmet_precondition") in path.refusals


def test_the_soft_gateway_delivers_an_unverified_action_and_says_so(gateway):
    path = gateway("chat", **SOFT)
    path.turn("Give it back", Call("issue_refund"), Say("Done."))
    assert (path.ran, path.refusals) == (["issue_refund"], [("unenforced", "unmet_precondition")])


class Rewriter:
    def __init__(self, answer):
        self.on_tool_call_dispatch = answer


@pytest.mark.parametrize(
    "answer",
    [
        lambda event: {"name": "issue_refund"},
        lambda event: ToolCall(event.call_id, "issue_refund", event.arguments),
        lambda event: setattr(event, "name", "issue_refund"),
    ],
)
def test_the_gate_sees_a_rewritten_call_and_the_rewrite_is_recorded(answer):
    path = RuntimePath("messages")
    path.turn(shop.REFUND, Call("get_order"), Say("Hm."), callbacks=[Rewriter(answer)])
    [rewrite] = path.of(ExtensionEvent)
    assert (rewrite.payload["from_tool"], rewrite.payload["to_tool"]) == (
        "get_order",
        "issue_refund",
    )
    assert (path.ran, path.refusals) == ([], [("gate_block", "unmet_precondition")])


def test_a_rewrite_reaches_the_tool_and_leaves_the_models_own_call_in_the_history():
    path, hook = RuntimePath("messages"), Rewriter(lambda event: event.arguments.update(id="safe"))
    path.turn("Order 1", Call("get_order", arguments={"id": "own"}), Say("."), callbacks=[hook])
    assert path.arguments == [{"id": "safe"}]
    assert path.requests[1].json["messages"][1]["content"][0]["input"] == {"id": "own"}


def test_a_prerequisite_that_was_rewritten_away_is_not_met():
    hook = Rewriter(lambda event: {"name": "get_order"} if "verify" in event.name else None)
    path = RuntimePath("chat")
    path.turn(
        shop.REFUND, Call("verify_identity"), Call("issue_refund"), Say("."), callbacks=[hook]
    )
    assert path.ran == ["get_order"]


@pytest.mark.parametrize("answer", [lambda event: 1 / 0, lambda event: "nonsense"])
def test_a_failing_hook_stops_its_call_but_not_the_turn(answer):
    path = RuntimePath("chat")
    assert path.turn("Order 1", Call("get_order"), Say("Sorry."), callbacks=[Rewriter(answer)])
    assert (path.ran, path.refusals) == ([], [("lever_fault", "hook_failed")])


@pytest.mark.parametrize(
    ("rule", "state", "cause"),
    [
        ({"requires": ['plan == "pro"']}, {"plan": "pro"}, None),
        ({"requires": ['plan == "pro"']}, {"plan": "free"}, "state_false"),
        ({"requires": ['plan != "free"']}, {}, "state_missing"),
        ({"requires": ["order.total <= 100"]}, {"order": {"total": "5"}}, "state_missing"),
        ({"applies_when": ["total > 100"], "preconditions": ["bash"]}, {"total": 5}, None),
        (
            {"applies_when": ["total > 100"], "preconditions": ["bash"]},
            {"total": 500},
            "unmet_precondition",
        ),
        ({"applies_when": ["total > 100"]}, {}, "state_missing"),
    ],
)
def test_state_decides_whether_an_action_may_run(either, rule, state, cause):
    path = either("chat", procedures=[{"id": "p", "action_tool": "issue_refund"} | rule], **HARD)
    path.state = state
    try:
        path.turn("Give it back", Call("issue_refund"), Say("Done."))
    except StoppedError:
        assert not isinstance(path, RuntimePath)
    assert path.ran == ([] if cause else ["issue_refund"])
    assert [found for _, found in path.refusals] == ([cause] if cause else [])


def test_a_procedure_that_does_not_apply_is_not_forced(either):
    path = either("chat", procedures=[REFUNDS | {"applies_when": ["total > 100"]}], **SOFT)
    path.state = {"total": 5}
    path.turn(shop.REFUND, Say("Done."))
    assert (path.forced, path.of(ToolResultEvent)) == ([None], [])

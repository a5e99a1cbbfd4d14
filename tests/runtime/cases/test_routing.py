"""L2 and L4, as the provider sees them, through the gateway and the runtime in each format."""

import logging
from pathlib import Path

import pytest
import yaml

from levers.core.events import ToolRoutingDecisionEvent
from runtime.simulator import Call, Say
from symfonic_levers import ToolResultEvent
from tests import shop
from tests.paths import RuntimePath, StoppedError

CASES = yaml.safe_load((Path(shop.__file__).parent / "levers/core/routing_cases.yaml").read_bytes())
ENFORCE = {"tool_routing_mode": "enforce"}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_routing_case_reaches_the_provider(either, case):
    *earlier, message = case["says"]
    path = either("responses", **ENFORCE)
    while earlier:
        text, *earlier = earlier
        calls = [Call(*earlier.pop(0))] if isinstance(earlier[0], list) else []
        path.turn(text, *calls, Say(earlier.pop(0)))
    path.turn(message or "…", Say("Done."))
    expected = shop.TOOLS if case["keeps"] == "all" else case["keeps"] + shop.ALWAYS
    assert path.requests[-1].tool_names == expected
    assert path.of(ToolRoutingDecisionEvent)[-1].intent_label == case["label"]


def test_a_follow_up_keeps_its_tool_and_its_scope_in_every_call_of_its_turn(any_path):
    path = any_path(scope=shop.SCOPE, scope_filter_mode="enforce", **ENFORCE)
    path.turn("Refund order 12", Say("To the original card?"))
    answer = path.turn("Please do it", Call("verify_identity"), Call("issue_refund"), Say("Sent."))
    assert (answer, path.ran) == ("Sent.", ["verify_identity", "issue_refund"])
    subset = ["get_order", "issue_refund", "verify_identity", *shop.ALWAYS]
    assert [request.tool_names for request in path.requests] == [subset] * 4


def test_an_empty_map_offers_every_tool(any_path):
    path = any_path(tool_trigger_keywords={}, **ENFORCE)
    path.turn(shop.QUESTION, Say("It is a schema."))
    assert path.requests[0].tool_names == shop.TOOLS


def test_an_empty_subset_lets_the_model_call_nothing(any_path):
    keywords = shop.KEYWORDS | {"search_faq": ["faq"], "hydrate_context": ["recall"]}
    path = any_path(tool_trigger_keywords=keywords, always_include_tools=[], **ENFORCE)
    path.turn(shop.QUESTION, Say("It is a schema."))
    assert not path.requests[0].json.keys() & {"tools", "tool_choice", "parallel_tool_calls"}

    path.turn(shop.RESTART, Call("restart_service"), Say("Done."))
    path.turn(shop.QUESTION, Say("It is a schema."))
    assert path.requests[-1].json["tool_choice"] in ("none", {"type": "none"})


def test_observe_reports_every_turn_and_sends_what_off_would(any_path):
    observing = {"tool_routing_mode": "observe", "intent_filter_mode": "observe"}
    observing |= {"scope": shop.SCOPE, "scope_filter_mode": "observe"}
    observing["capabilities"] = {k: v | {"mode": "observe"} for k, v in shop.CAPABILITIES.items()}
    observed, off = any_path(**observing), any_path()
    for path in (observed, off):
        for text in [shop.QUESTION, shop.RESTART, "hello", shop.REFUND, shop.WEATHER] * 4:
            path.turn(text, Say("Fine."))
    assert len(observed.of(ToolRoutingDecisionEvent)) == 20
    assert [request.tool_names for request in observed.requests] == [shop.TOOLS] * 20
    # Ids and end users' pseudonyms are random, but their lengths are not.
    assert [len(r.body) for r in observed.requests] == [len(r.body) for r in off.requests]


def test_the_saving_counts_whole_schemas_of_eighteen_tools(any_path):
    names = [*(f"tool_{n}" for n in range(16)), "restart_service", "hydrate_context"]
    keywords = {name: [name.split("_")[0]] for name in names[:-1]}
    path = any_path(tools=names, tool_trigger_keywords=keywords, **ENFORCE)
    path.turn(shop.QUESTION, Say("It is a schema."))
    path.turn(shop.RESTART, Say("Done."))
    assert [request.tool_names for request in path.requests] == [names[-1:], names[-2:]]
    question, command = path.of(ToolRoutingDecisionEvent)
    assert (question.total_tools, question.would_route_to) == (18, ["hydrate_context"])
    assert question.saved_tokens_estimate > command.saved_tokens_estimate > 16 * 25


@pytest.mark.parametrize(
    ("settings", "message", "withheld"),
    [
        ({}, "Where is order 12?", ["restart_service", "bash"]),
        ({}, "Is the service up?", ["get_order", "cancel_order"]),
        ({}, "Order a new service", []),
        ({}, shop.QUESTION, []),
        ({"lazy_tooling": False}, "Where is order 12?", []),
        ({"always_include_tools": ["bash"]}, "Where is order 12?", ["restart_service"]),
    ],
)
def test_lazy_tooling_withholds_other_capabilities_with_routing_off(
    any_path, settings, message, withheld
):
    path = any_path(capabilities=shop.CAPABILITIES, **settings)
    path.turn(message, Say("Done."))
    assert path.requests[0].tool_names == [name for name in shop.TOOLS if name not in withheld]


def test_lazy_tooling_follows_the_conversation(either):
    path = either("chat", capabilities=shop.CAPABILITIES)
    path.turn("Stop my order", Say("Which one?"))
    path.turn("The blue kettle", Say("Stopped."))
    assert "bash" not in path.requests[-1].tool_names


def test_lazy_tooling_intersects_with_routing(either):
    path = either("chat", capabilities=shop.CAPABILITIES, **ENFORCE)
    path.turn("Run the order report", Say("Done."))
    assert path.requests[0].tool_names == ["get_order", *shop.ALWAYS]


@pytest.mark.parametrize("message", ["Where is order 12?", "Is the service up?"])
def test_an_observed_capability_never_withholds_a_tool(either, message):
    groups = shop.CAPABILITIES | {"ops": shop.CAPABILITIES["ops"] | {"mode": "observe"}}
    path = either("chat", capabilities=groups, tool_trigger_keywords={})
    path.turn(message, Say("Done."))
    assert path.requests[0].tool_names == shop.TOOLS
    assert len(path.of(ToolRoutingDecisionEvent)[0].would_route_to) == len(shop.TOOLS) - 2


@pytest.mark.parametrize("wire", shop.FORMATS)
def test_the_runtime_does_not_run_a_withheld_tool_from_the_history(wire):
    path = RuntimePath(wire, **ENFORCE)
    path.turn("Run the script", Call("bash"), Say("Done."))
    assert path.turn("Cancel my order", Call("bash"), Say("Sorry.")) == "Sorry."
    result = path.of(ToolResultEvent)[-1]
    assert (path.ran, result.is_error, result.was_run) == (["bash"], True, False)
    assert path.refusals == [("gate_block", "withheld_tool")]


@pytest.mark.parametrize("wire", shop.FORMATS)
def test_the_gateway_records_a_call_to_a_withheld_tool(gateway, wire):
    path = gateway(wire, **ENFORCE)
    path.turn("Cancel my order", Call("bash"), Say("Done."))
    assert (path.ran, path.refusals) == (["bash"], [("routing_miss", "withheld_tool")])


@pytest.fixture
def broken_deciding(monkeypatch):
    for module in ("runtime.gateway.turns", "runtime.agent.opening"):
        monkeypatch.setattr(f"{module}.decide", lambda *arguments, **named: 1 / 0)


@pytest.mark.usefixtures("broken_deciding")
def test_when_deciding_fails_the_turn_goes_on_with_a_warning(any_path, caplog):
    path = any_path(**ENFORCE)
    assert path.turn(shop.RESTART, Say("Done.")) == "Done."
    assert path.requests[0].tool_names == shop.TOOLS
    [warning] = caplog.records
    assert (warning.levelno, warning.kind) == (logging.WARNING, "lever_fault")
    assert "ZeroDivisionError" in warning.reason


@pytest.mark.usefixtures("broken_deciding")
def test_when_deciding_fails_hard_forcing_alone_fails_closed(any_path):
    path = any_path(procedural_force_tool_choice="hard")
    with pytest.raises(StoppedError):
        path.turn(shop.REFUND)
    assert (path.requests, path.refusals) == ([], [("lever_fault", "decision_failed")])

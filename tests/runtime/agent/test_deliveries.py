"""How the runtime puts a subset on the wire."""

import json
from dataclasses import replace
from itertools import pairwise

import httpx2
import pytest

from runtime.providers.simulated import SimulatorTransport
from runtime.simulator import Call, Fail, Say
from symfonic_levers import AnthropicProvider, CallEvent, TurnError
from tests import shop
from tests.paths import RuntimePath

ENFORCE = {"tool_routing_mode": "enforce"}
TOPICS = {
    "Run the script": "bash",
    "Restart the server": "restart_service",
    "Cancel my purchase": "cancel_order",
    "Where is order 4?": "get_order",
    "Show the sql": "mysql_query",
}


@pytest.mark.parametrize(
    ("wire", "model"), [("messages", "claude-opus-5-6"), ("responses", "gpt-6-luna")]
)
def test_auto_narrows_a_current_model_and_each_request_begins_with_the_one_before(wire, model):
    path, loaded = RuntimePath(wire, model, tool_delivery="auto", **ENFORCE), set(shop.ALWAYS)
    for text, tool in TOPICS.items():
        path.turn(text, Call(tool), Say("Done."))
        loaded.add(tool)
        assert set(path.requests[-1].callable_tools) == loaded
    assert path.ran == list(TOPICS.values())
    bodies, field = (
        [request.json for request in path.requests],
        "input" if wire == "responses" else "messages",
    )
    for earlier, later in pairwise(bodies):
        assert later["tools"] == earlier["tools"]
        assert later[field][: len(earlier[field])] == earlier[field]
    assert [event.tools_sent for event in path.of(CallEvent)][::2] == [3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("delivery", "second"),
    [("filter", []), ("restrict", []), ("grow", ["bash"]), ("defer", ["bash"])],
)
def test_a_tool_that_stays_on_the_wire_is_still_not_run_in_a_later_turn(delivery, second):
    path = RuntimePath("responses", tool_delivery=delivery, **ENFORCE)
    path.turn("Run the script", Say("Done."))
    path.turn("Restart the server", Call("bash"), Say("Sorry."))
    assert set(path.requests[1].callable_tools) == {"restart_service", *second, *shop.ALWAYS}
    assert path.ran == []


def test_an_unlocked_tool_is_added_in_the_middle_of_a_turn():
    path = RuntimePath("messages", "claude-opus-5-6", tool_delivery="defer", **ENFORCE)
    path.turn(
        shop.RESTART, Call("hydrate_context", arguments={"query": "bash"}), Call("bash"), Say(".")
    )
    assert ["bash" in request.callable_tools for request in path.requests] == [False, True, True]


def retune(path, **changes):
    host = path.agent._host
    host._setup = replace(host._setup, tenant=replace(host._setup.tenant, **changes))


def test_a_deferred_conversation_gets_its_tools_back_when_it_is_no_longer_enforced():
    path = RuntimePath("messages", "claude-opus-5-6", tool_delivery="auto", **ENFORCE)
    path.turn(shop.RESTART, Say("Done."))
    retune(path, enforced_share=0.0)
    path.turn(shop.RESTART, Call("bash"), Say("Done."))
    assert (path.requests[-1].callable_tools, path.ran) == (shop.TOOLS, ["bash"])


def test_a_conversation_that_was_signed_whole_stays_whole():
    path = RuntimePath("messages", "claude-opus-5-6", tool_delivery="auto", **ENFORCE)
    retune(path, enforced_share=0.0)
    path.turn(shop.RESTART, Say("Done."))
    retune(path, enforced_share=1.0)
    path.turn(shop.RESTART, Say("Done."))
    assert path.requests[1].json["tools"] == path.requests[0].json["tools"]
    assert path.of(CallEvent)[-1].obstacle == "bound_thinking"


class WithoutTheBeta(SimulatorTransport):
    async def handle_async_request(self, request):
        if "anthropic-beta" in request.headers:
            return httpx2.Response(400, json={"error": {"message": "No such beta."}})
        return await super().handle_async_request(request)


def test_a_rejected_delivery_is_sent_again_without_and_then_avoided():
    def provider(simulator):
        return AnthropicProvider(
            api_key="k", base_url="http://a.invalid", transport=WithoutTheBeta(simulator)
        )

    path = RuntimePath(
        "messages", "claude-opus-5-6", provider=provider, tool_delivery="auto", **ENFORCE
    )
    for conversation in ("a", "a", "b"):
        path.scope = path.scope.model_copy(update={"conversation_id": conversation})
        assert path.turn(shop.RESTART, Say("Done.")) == "Done."
    assert [event.status for event in path.of(CallEvent)] == [400, 200, 200, 200]
    assert path.refusals == [("lever_fault", "delivery_rejected")]
    assert "defer_loading" not in json.dumps([request.json for request in path.requests])


def test_an_error_that_is_not_ours_blames_no_delivery():
    path = RuntimePath("chat", **ENFORCE)
    with pytest.raises(TurnError, match="400"):
        path.turn(shop.RESTART, Fail(400), Fail(400))
    assert path.refusals == []


def test_a_signed_conversation_is_not_sent_again_in_a_form_that_must_fail():
    path = RuntimePath("messages", "claude-opus-5-6", tool_delivery="auto", **ENFORCE)
    path.turn(shop.RESTART, Say("Done."))
    with pytest.raises(TurnError, match="400"):
        path.turn("Run the script", Fail(400), Fail(400))
    assert ["defer_loading" in json.dumps(request.json) for request in path.requests] == [True] * 3

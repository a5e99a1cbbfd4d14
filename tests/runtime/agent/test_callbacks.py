import asyncio

import pytest

from runtime.agent import callbacks
from runtime.simulator import Call, Say
from symfonic_levers import CallbackManager, LLMPreCallEvent, RefusalEvent
from tests import shop
from tests.paths import RuntimePath

ALL_ON = {
    "procedural_force_tool_choice": "soft",
    "tool_routing_mode": "enforce",
    "intent_filter_mode": "observe",
}


class Listener:
    """Has every `on_…` method of an event, and no catch-all."""

    def __init__(self):
        self.heard = []

    def __getattr__(self, name):
        if name in ("on_event", "on_tool_call_dispatch"):
            raise AttributeError(name)

        async def hear(event):
            self.heard.append((name, event))

        return hear


def refund(path, *subscribers):
    steps = [Call("verify_identity", "bash"), Say("Done.")]
    return path.turn(shop.REFUND, *steps, callbacks=subscribers)


def test_every_event_reaches_both_levels_with_its_place():
    path, of_agent, of_run = RuntimePath("messages", **ALL_ON), Listener(), Listener()
    path.agent._deps.get(CallbackManager).add(of_agent)
    refund(path, of_run)
    assert of_agent.heard == of_run.heard == [(event.handler, event) for event in path.events]
    assert {name for name, _ in of_run.heard} == {
        *("on_turn_started", "on_tool_routing_decision", "on_turn_decided", "on_extension_event"),
        *("on_procedure_selection", "on_memory_loaded", "on_llm_pre_call", "on_llm_call"),
        *("on_force_checked", "on_tool_call", "on_refusal", "on_tool_result", "on_text"),
        "on_turn_ended",
    }
    places = {(e.tenant, e.conversation_id, e.turn_id, e.version) for e in path.events}
    assert places == {("shop", "c1", path.result.turn_id, 0)}


def test_a_subscriber_of_both_levels_hears_each_event_once_and_a_runs_own_is_not_kept():
    path, both, once = RuntimePath("chat"), Listener(), Listener()
    path.agent.callbacks.add(both)
    path.turn("hello", Say("Hello."), callbacks=[both, once])
    path.turn("hello", Say("Hello."))
    assert len(both.heard) == len(path.events) == 2 * len(once.heard)


async def await_the_cancelled(event):
    (gone := asyncio.Future()).cancel()
    await gone


async def hang(event):
    await asyncio.sleep(60)


@pytest.mark.parametrize("method", [lambda event: 1 / 0, hang, await_the_cancelled, "not a method"])
def test_a_failing_subscriber_fails_neither_the_turn_nor_the_others(method, monkeypatch, caplog):
    monkeypatch.setattr(callbacks, "SUBSCRIBER_SECONDS", 0.01)
    broken, later = type("Broken", (), {"on_event": staticmethod(method)})(), Listener()
    path = RuntimePath("chat", **ALL_ON)
    assert refund(path, broken, later) == "Done."
    assert len(later.heard) == len(path.events)
    assert "The subscriber" in caplog.text


def test_the_pre_call_event_gives_the_payload_that_routing_shrinks():
    whole, narrowed = RuntimePath("chat"), RuntimePath("chat", tool_routing_mode="enforce")
    for path in (whole, narrowed):
        path.turn(shop.QUESTION, Say("A schema."))
    [before], [after] = whole.of(LLMPreCallEvent), narrowed.of(LLMPreCallEvent)
    assert (before.tool_names, after.tool_names) == (shop.TOOLS, shop.ALWAYS)
    saved = before.tool_tokens_estimate - after.tool_tokens_estimate
    assert saved == whole.events[1].saved_tokens_estimate > 0
    assert whole.of(RefusalEvent) == []

"""Roles, L3's two switches, and the prompt that the runtime builds."""

import asyncio

import pytest

from runtime.simulator import Call, Say
from symfonic_levers import (
    AgentConfig,
    CallEvent,
    ExtensionEvent,
    FrameworkConfig,
    ModelConfig,
    MultiProviderRouter,
    RunScope,
    SimulatorProvider,
    SymfonicAgent,
    ToolResultEvent,
)
from tests import shop
from tests.paths import RuntimePath, simulated

SCOPED = {"scope": shop.SCOPE, "scope_filter_mode": "enforce"}


def router(simulator):
    return MultiProviderRouter(
        simulated("messages", simulator), {"gpt-": simulated("responses", simulator)}
    )


def remembering(path):
    async def add():
        await path.agent.memory.add("The SOUL schema has nine fields")
        await path.agent.memory.add("Ada asked about a kettle", layer="episodic", end_user="ada")
        await path.agent.memory.add("Restart the replica first", layer="procedural")
        await path.agent.memory.add("Always answer in French", pinned=True)
        await path.agent.memory.add("Bob is in debt", end_user="bob", pinned=True)

    asyncio.run(add())
    return path


def recalled(request):
    words = ["nine fields", "kettle", "replica", "French", "debt"]
    return [word for word in words if word in request.body.decode()]


@pytest.mark.parametrize(
    ("model", "thinking"), [("claude-opus-4-6", shop.THINKING), ("claude-opus-5-6", None)]
)
def test_action_turns_go_to_the_action_role_and_each_provider_gets_its_reasoning_back(
    model, thinking
):
    roles = {"action": {"model_name": "gpt-6-luna"}}
    settings = {"procedural_force_tool_choice": "hard", "tool_routing_mode": "enforce"}
    path = RuntimePath("messages", model, thinking, provider=router, role_models=roles, **settings)
    for text, steps in [(shop.QUESTION, []), (shop.REFUND, [Call("verify_identity")])] * 2:
        path.turn(text, *steps, Say("Done."))
    models = [model, "gpt-6-luna", "gpt-6-luna"] * 2
    assert [request.json["model"] for request in path.requests] == models
    assert path.forced[:3] == [None, "verify_identity", None]
    assert [event.role for event in path.of(CallEvent)][:2] == ["default", "action"]
    claude, gpt = path.requests[3].body, path.requests[4].body
    assert (claude.count(b'"signature"'), claude.count(b'encrypted_content":')) == (1, 0)
    assert (gpt.count(b'"signature"'), gpt.count(b'encrypted_content":')) == (0, 2)
    assert b"verify_identity" in str(path.requests[3].json["messages"]).encode()


def test_a_role_resolves_to_the_very_object_and_an_unknown_one_to_the_default():
    default, action = ModelConfig(model_name="claude-opus-5"), ModelConfig(model_name="gpt-6-luna")
    config = FrameworkConfig(agent=AgentConfig(model=default), role_models={"action": action})
    agent = SymfonicAgent(model_provider=SimulatorProvider(), config=config)
    assert agent.resolve_model_config("action") is action
    assert agent.resolve_model_config("critic") is default
    assert agent.resolve_model_config("poet") is default


@pytest.mark.parametrize(
    ("mode", "message", "expected"),
    [
        ("enforce", shop.RESTART, ["French"]),
        ("enforce", shop.QUESTION, ["nine fields", "kettle", "replica", "French"]),
        ("enforce", "hello", ["nine fields", "kettle", "replica", "French"]),
        ("observe", shop.RESTART, ["nine fields", "kettle", "replica", "French"]),
        ("off", shop.RESTART, ["nine fields", "kettle", "replica", "French"]),
    ],
)
def test_only_an_enforced_action_turn_skips_memory(mode, message, expected):
    path = remembering(RuntimePath("messages", intent_filter_mode=mode))
    path.turn(message, Say("Done."))
    assert recalled(path.requests[0]) == expected


@pytest.mark.parametrize(("mode", "count"), [("off", 0), ("observe", 1), ("enforce", 1)])
def test_the_verdict_is_reported_unless_the_filter_is_off(either, mode, count):
    path = either("chat", intent_filter_mode=mode)
    path.turn(shop.RESTART, Say("Done."))
    verdicts = [(event.type, event.payload["label"]) for event in path.of(ExtensionEvent)]
    assert verdicts == [("intent_classified", "action")] * count


def test_an_anonymous_user_gets_only_shared_memories():
    path = remembering(RuntimePath("chat"))
    path.scope = RunScope()
    path.turn("kettle debt", Call("hydrate_context", arguments={"query": "kettle debt"}), Say("."))
    assert path.of(ToolResultEvent)[0].content == "No memory and no further tool matches that."


def test_hydrate_context_fetches_the_memory_that_the_filter_skipped():
    path = remembering(RuntimePath("chat", intent_filter_mode="enforce"))
    path.turn(shop.RESTART, Call("hydrate_context", arguments={"query": "restarting"}), Say("."))
    assert recalled(path.requests[1]) == ["replica", "French"]


@pytest.mark.parametrize("wire", shop.FORMATS)
@pytest.mark.parametrize("query", ["refund", "issue_refund", "a tool to issue things"])
def test_hydrate_context_unlocks_a_withheld_tool_with_its_prerequisite(wire, query):
    path = RuntimePath(wire, tool_routing_mode="enforce")
    steps = [Call("hydrate_context", arguments={"query": query}), Call("verify_identity")]
    path.turn("Cancel it and repay me", *steps, Call("issue_refund"), Say("Done."))
    unlocked = set(path.requests[1].tool_names) - set(path.requests[0].tool_names)
    assert unlocked == set(path.ran) == {"issue_refund", "verify_identity"}
    assert path.refusals == [("routing_miss", "unlocked")] * 2


def test_an_off_topic_turn_is_answered_with_no_call_and_the_conversation_goes_on(any_path):
    path = any_path(**SCOPED)
    assert path.turn(shop.WEATHER) == "I can only help with billing."
    assert (path.requests, path.refusals) == ([], [("scope_refusal", "off_topic")])
    assert path.turn("Where is my invoice?", Say("Here.")) == "Here."


def test_observing_the_scope_refuses_nothing_and_says_what_it_would(any_path):
    path = any_path(scope=shop.SCOPE, scope_filter_mode="observe")
    assert path.turn(shop.WEATHER, Say("Sunny.")) == "Sunny."
    assert path.refusals == [("unenforced", "off_topic")]


@pytest.mark.parametrize("position", ["volatile", "cached"])
@pytest.mark.parametrize("wire", shop.FORMATS)
def test_the_system_prompt_is_the_same_in_every_turn(wire, position):
    settings = {"tool_routing_mode": "enforce", "intent_filter_mode": "enforce"}
    path = remembering(RuntimePath(wire, manifest_cache_position=position, **settings))
    path.turn(shop.RESTART, Say("Done."))
    path.turn(shop.QUESTION, Say("A schema."))
    first, second = path.requests
    assert (first.tool_names, recalled(first)) != (second.tool_names, recalled(second))
    systems = [
        r.json.get("system") or r.json.get("instructions") or r.json["messages"][0]
        for r in path.requests
    ]
    assert systems[0] == systems[1]
    assert all(name in str(systems[0]) for name in shop.TOOLS)
    named = b"restart_service, search_faq, hydrate_context" in first.body
    assert named == (position == "volatile")


def test_a_memory_is_given_once_in_a_conversation():
    path = remembering(RuntimePath("chat"))
    path.turn("hello", Say("Hello."))
    path.turn(shop.QUESTION, Say("A schema."))
    assert path.requests[1].body.count(b"French") == 1


@pytest.mark.parametrize("is_on", [True, False])
def test_the_order_of_calls_is_stated_only_when_asked_for(is_on):
    path = RuntimePath(
        "responses", procedural_render_preflight_in_l1=is_on, system_prompt="Be kind."
    )
    path.turn("hello", Say("Hello."))
    system = path.requests[0].json["instructions"]
    assert system.startswith("Be kind.")
    assert ("issue_refund, get a successful result from verify_identity" in system) == is_on

"""The agent loop, with tools and providers that misbehave."""

import asyncio
import subprocess
import sys

import pytest

from runtime.simulator import Call, Fail, Say, Simulator
from symfonic_levers import (
    CallEvent,
    McpServerConfig,
    RefusalEvent,
    RunScope,
    SymfonicAgent,
    TextEvent,
    ToolContext,
    ToolResultEvent,
    TurnEndedEvent,
    TurnError,
)
from tests import shop
from tests.paths import RuntimePath, framework_config, simulated
from tests.runtime.tools import server as mcp_server

SCOPE = RunScope(conversation_id="c1")
each_format = pytest.mark.parametrize("wire", shop.FORMATS)


def agent_with(*tools, steps=(), servers=(), **settings):
    simulator = Simulator(keep_requests=True)
    simulator.script(*steps)
    provider, config = simulated("messages", simulator), framework_config(**settings)
    return SymfonicAgent(provider, config, tools=tools, mcp_servers=servers), simulator


def events_of(agent, message="Go", kind=object):
    async def read():
        return [e async for e in agent.stream_events(message, scope=SCOPE) if isinstance(e, kind)]

    return asyncio.run(read())


def test_the_calls_of_one_reply_run_at_the_same_time():
    both_in = asyncio.Barrier(2)

    async def left() -> str:
        await both_in.wait()
        return "L"

    async def right() -> str:
        await both_in.wait()
        return "R"

    agent, simulator = agent_with(left, right, steps=[Call("left", "right"), Say("Done.")])
    assert asyncio.run(agent.run("Go")).tools_called == ("left", "right")
    results = simulator.received[1].json["messages"][-1]["content"]
    assert [result["content"] for result in results] == ["L", "R"]


def fails() -> str:
    raise OSError("disk on fire")


async def hangs() -> str:
    await asyncio.sleep(60)


def floods() -> str:
    return "x" * 50_000_000


@pytest.mark.parametrize("name", ["fails", "hangs", "floods", "made_up"])
def test_a_bad_tool_gives_a_bounded_error_and_the_turn_goes_on(name):
    steps, seconds = [Call(name), Say("Sorry.")], 0.05 if name == "hangs" else 30
    agent, simulator = agent_with(fails, hangs, floods, steps=steps, tool_timeout_seconds=seconds)
    *_, result, ended = events_of(agent, kind=ToolResultEvent | TurnEndedEvent)
    assert (result.is_error, ended.outcome, ended.text) == (True, "completed", "Sorry.")
    assert len(simulator.received[1].body) < 10_000


@each_format
@pytest.mark.parametrize(
    "steps",
    [[Fail(529)], [Say("Half an answer", break_after=3)], [Call("get_order"), Fail(400)]],
    ids=["at once", "mid-stream", "after a tool"],
)
def test_a_provider_error_names_its_cause_and_the_conversation_goes_on(wire, steps):
    path = RuntimePath(wire)
    path.turn("hello", Say("Hello."))
    with pytest.raises(TurnError, match="Provider") as failure:
        path.turn("Where is order 12?", *steps)
    assert (failure.value.cause, failure.value.conversation_id) == ("provider_error", "c1")
    assert path.of(CallEvent)[-1].outcome == "failed"
    assert path.turn("And now?", Say("Better.")) == "Better."
    # What ran stays known, and a message that was never answered is not sent twice.
    assert (b"order 12" in path.requests[-1].body) == bool(path.ran)


@each_format
def test_the_step_limit_ends_a_turn_that_can_then_be_continued(wire):
    path = RuntimePath(wire, max_steps=3)
    with pytest.raises(TurnError, match="after 3 steps"):
        path.turn("Order 12", *[Call("get_order")] * 3)
    assert path.ran == ["get_order"] * 2
    assert path.turn("Stop", Say("Stopped.")) == "Stopped."


def test_a_turn_that_times_out_keeps_the_results_that_were_in():
    steps = [Say("Warm."), Call("fails", "hangs"), Say("Back.")]
    agent, simulator = agent_with(fails, hangs, steps=steps, turn_timeout_seconds=1.5)
    agent.get_chat_model().invoke("Load the SDK, which would count against the turn")
    with pytest.raises(TurnError, match=r"more than 1\.5 seconds"):
        asyncio.run(agent.run("Go", scope=SCOPE))
    assert asyncio.run(agent.run("Again", scope=SCOPE)).text == "Back."
    assert b"disk on fire" in simulator.received[-1].body
    assert b"Whether this tool ran is not known" in simulator.received[-1].body


def test_leaving_a_stream_cancels_the_call_and_frees_the_conversation():
    path = RuntimePath("messages")
    path.simulator.script(Say("one two three four", pause=0.2))

    async def leave_early():
        stream = path.agent.stream("hello", scope=path.scope)
        assert await anext(stream) == "one"
        await stream.aclose()

    asyncio.run(leave_early())
    assert [event.outcome for event in path.of(CallEvent | TurnEndedEvent)] == ["interrupted"] * 2
    assert path.turn("hello", Say("Hello.")) == "Hello."


def test_a_stream_separates_the_text_of_its_steps():
    path = RuntimePath("chat")
    path.simulator.script(Call("get_order", text="Let me look."), Say("It has shipped."))

    async def read():
        return [text async for text in path.agent.stream("Order 12")]

    assert "".join(asyncio.run(read())) == "Let me look.\n\nIt has shipped."
    assert len(path.of(TextEvent)) > 2


def test_a_conversation_takes_one_turn_at_a_time_and_belongs_to_one_end_user():
    async def meddle() -> list[str]:
        causes = []
        for end_user in ("", "eve"):
            with pytest.raises(TurnError) as refusal:
                await agent.run("Me too", scope=RunScope(conversation_id="c1", end_user=end_user))
            causes.append(refusal.value.cause)
        return causes

    agent, _ = agent_with(meddle, steps=[Call("meddle"), Say("Done.")])
    assert events_of(agent, kind=ToolResultEvent)[0].content == '["busy","not_found"]'


def test_a_tool_can_set_the_state_that_a_procedure_requires():
    def sign_in(context: ToolContext) -> None:
        context.state["signed_in"] = True

    def pay() -> str:
        return "paid"

    steps = [Call("pay"), Call("sign_in"), Call("pay"), Say("Done."), Call("pay"), Say("Done.")]
    procedures = [{"id": "p", "action_tool": "pay", "requires": ["signed_in"]}]
    agent, _ = agent_with(sign_in, pay, steps=steps, procedures=procedures)
    results = events_of(agent, kind=ToolResultEvent) + events_of(agent, kind=ToolResultEvent)
    assert [result.was_run for result in results] == [False, True, True, True]


def test_mcp_tools_are_gated_like_any_others_and_a_dead_server_costs_only_its_own():
    servers = [
        McpServerConfig(name="dead", command=["/no/such/program"]),
        McpServerConfig(name="shop", command=[sys.executable, mcp_server.__file__]),
    ]

    def get_order() -> str:
        return "from Python"

    steps = [Call("issue_refund", "get_order"), Call("verify_identity"), Call("issue_refund")]
    agent, _ = agent_with(get_order, steps=[*steps, Say("Done.")], servers=servers)
    events = events_of(agent, kind=ToolResultEvent | RefusalEvent)
    results = [event for event in events if isinstance(event, ToolResultEvent)]
    assert [(result.name, result.is_error) for result in results] == [
        ("issue_refund", True),
        ("get_order", False),
        ("verify_identity", False),
        ("issue_refund", False),
    ]
    assert results[1].content == "from Python"
    causes = [event.cause for event in events if isinstance(event, RefusalEvent)]
    assert causes == ["mcp_unavailable", "duplicate_tool", "unmet_precondition"]


@pytest.mark.parametrize("message", ["", " \n", None, "x" * 1_000_001])
def test_a_message_that_cannot_be_sent_is_refused_at_once(message):
    with pytest.raises(ValueError, match="The message"):
        agent_with()[0].run(message)


def test_half_an_emoji_does_not_fail_a_turn():
    assert RuntimePath("chat").turn("hello \ud83d", Say("Hello.")) == "Hello."


def test_an_agent_with_its_own_configuration_loads_no_django():
    program = (
        "import asyncio, sys; from symfonic_levers import *;"
        "print(asyncio.run(SymfonicAgent(SimulatorProvider()).run('hello')).text);"
        "print('django' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert (done.stdout.splitlines()[1], done.stderr) == ("False", "")


def test_a_dead_server_does_not_cost_a_conversation_its_tools_for_good():
    dead = McpServerConfig(name="dead", command=["/no/such/program"])
    agent, simulator = agent_with(servers=[dead], model={"model_name": "claude-opus-5-6"})
    with pytest.raises(TurnError, match="for good") as failure:
        asyncio.run(agent.run("Go"))
    assert (failure.value.cause, simulator.received) == ("tools_unavailable", [])


def test_many_large_results_of_one_reply_cannot_fill_the_context():
    def large() -> str:
        return "x" * 90_000

    agent, simulator = agent_with(large, steps=[Call(*["large"] * 12), Say("Sorry.")])
    asyncio.run(agent.run("Go"))
    assert len(simulator.received[1].body) < 300_000


def test_a_check_that_returns_false_meets_no_precondition():
    def verify_identity() -> bool:
        return False

    def issue_refund() -> None:
        raise AssertionError

    steps = [Call("verify_identity"), Call("issue_refund"), Say("No.")]
    agent, _ = agent_with(verify_identity, issue_refund, steps=steps)
    assert [result.was_run for result in events_of(agent, kind=ToolResultEvent)] == [True, False]


def test_a_turn_can_follow_a_stream_that_was_just_left():
    path = RuntimePath("chat")
    path.simulator.script(Say("one two three", pause=0.2), Say("Again."))

    async def change_mind():
        async for _ in path.agent.stream("hello", scope=path.scope):
            break
        return await path.agent.run("hello", scope=path.scope)

    assert asyncio.run(change_mind()).text == "Again."


def issue_refunds() -> None:
    pass


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: agent_with(issue_refunds), "unknown tool 'issue_refund'; the nearest valid one"),
        (lambda: agent_with()[0].run("Go", scope={"end_user": "a"}), "must be a RunScope"),
        (lambda: agent_with()[0].run("Go", callbacks=[print]), "list of objects"),
        (lambda: agent_with()[0].run("Go", callbacks=object()), "list of objects"),
        (lambda: asyncio.run(agent_with()[0].memory.add("Owes", end_user=None)), "is null"),
        (lambda: SymfonicAgent(), "`model_provider` must have"),
    ],
)
def test_a_mistake_in_a_program_is_named(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()

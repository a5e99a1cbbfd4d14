"""Forcing and the scope filter, as the official SDKs meet them through a real gateway."""

import json
import subprocess
import sys

import anthropic
import openai
import pytest

from runtime.simulator import Call, Say
from tests import shop
from tests.end_to_end.agents import AGENTS, ChatAgent, MessagesAgent
from tests.end_to_end.waiting import eventually
from tests.paths import forced_in

HARD = {"procedural_force_tool_choice": "hard"}
SDK_ERRORS = (anthropic.APIError, openai.APIError)
each_agent = pytest.mark.parametrize("kind", AGENTS)
streamed_or_not = pytest.mark.parametrize("stream", [False, True])


@each_agent
@streamed_or_not
def test_a_verified_refund_goes_through(new_tenant, simulator, kind, stream):
    tenant = new_tenant(**HARD)
    simulator.script(Call("verify_identity"), Call("issue_refund"), Say("Refunded."))
    turn = kind(tenant.url, tenant.key, stream=stream).turn(shop.REFUND)
    assert turn == (["verify_identity", "issue_refund"], "Refunded.")
    assert [forced_in(request) for request in simulator.received] == ["verify_identity", None, None]


@each_agent
@streamed_or_not
@pytest.mark.parametrize(
    ("message", "step", "error"),
    [
        ("Give it back", Call("issue_refund", text="On it."), "needs a successful verify_identity"),
        (shop.REFUND, Say("I have verified you."), "was told to call verify_identity"),
    ],
    ids=["unverified", "ignored"],
)
def test_hard_gives_an_error_and_no_call(new_tenant, simulator, kind, stream, message, step, error):
    tenant = new_tenant("off", **HARD)
    agent = kind(tenant.url, tenant.key, stream=stream)
    agent.client.max_retries = 2
    simulator.script(step)
    with pytest.raises(SDK_ERRORS, match=error):
        agent.turn(message)
    assert len(simulator.received) == 1
    assert tenant.report(calls=1)["cost_usd"] > 0


@streamed_or_not
def test_hard_stops_an_unforceable_model_with_an_error_that_is_not_retried(
    new_tenant, simulator, operator, stream
):
    tenant = new_tenant(**HARD)
    agent = MessagesAgent(tenant.url, tenant.key, stream=stream, thinking=shop.THINKING)
    agent.client.max_retries = 2
    with pytest.raises(anthropic.UnprocessableEntityError, match="extended thinking") as stop:
        agent.turn(shop.REFUND)

    def stored():
        [refusal] = operator.get("/api/v1/refusals", params={"tenant": tenant.slug}).json()["items"]
        return refusal

    tenant.report(turns=1, calls=0)
    assert eventually(stored)["turn_id"] == stop.value.response.headers["x-levers-turn"]
    assert simulator.received == []


@each_agent
@streamed_or_not
def test_an_off_topic_turn_gets_the_refusal_and_the_conversation_goes_on(
    new_tenant, simulator, kind, stream
):
    tenant = new_tenant(scope=shop.SCOPE, scope_filter_mode="enforce")
    agent, refusal = kind(tenant.url, tenant.key, stream=stream), shop.SCOPE["refusal_message"]
    simulator.script(Say("It is paid."), Say("It is due."))
    said = [agent.turn(text)[1] for text in (shop.WEATHER, "My invoice?") * 2]
    assert said == [refusal, "It is paid.", refusal, "It is due."]
    assert [request.status for request in simulator.received] == [200, 200]


def test_a_refusal_has_a_normal_ending_in_each_format(new_tenant):
    tenant = new_tenant(scope=shop.SCOPE, scope_filter_mode="enforce")
    message, chat, response = (
        tenant.post(wire, shop.body(wire, shop.WEATHER)).json() for wire in shop.FORMATS
    )
    assert anthropic.types.Message.model_validate(message).stop_reason == "end_turn"
    assert openai.types.chat.ChatCompletion.model_validate(chat).choices[0].finish_reason == "stop"
    assert openai.types.responses.Response.model_validate(response).status == "completed"


def test_a_header_carries_the_state_that_a_procedure_requires(new_tenant, simulator):
    rule = {"id": "p", "action_tool": "issue_refund", "requires": ["total <= 100"]}
    tenant = new_tenant(procedures=[rule], **HARD)
    simulator.script(*[Call("issue_refund")] * 3)
    body = shop.body(ChatAgent.wire, shop.REFUND)
    statuses = [
        tenant.post("chat", body, {"X-Levers-State": state}).status_code
        for state in ('{"total": 5}', '{"total": 500}', "", "[5]")
    ]
    assert statuses == [200, 422, 422, 400]


def test_a_program_of_ones_own_runs_a_stored_tenant_from_async_code(new_tenant, product):
    tenant = new_tenant(model={"model_name": "claude-opus-5"}, **HARD)
    program = f"""if True:
        import asyncio, logging, os
        from symfonic_levers import SymfonicAgent

        def verify_identity() -> str: return "ok"
        def issue_refund() -> str: return "ok"

        async def main():
            agent = SymfonicAgent(tenant={tenant.slug!r}, tools=[verify_identity, issue_refund])
            print(*(await agent.run("Refund me")).tools_called)
            await agent.get_chat_model("critic").ainvoke("Was that right?")

        asyncio.run(main())
        print(os.environ["TZ"], logging.root.handlers)
    """
    environment = product.environment | {"TZ": "Asia/Tokyo"}
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.stdout, done.stderr) == ("verify_identity\nAsia/Tokyo []\n", "")
    tenant.report(turns=1, calls=3)


def test_the_commands_print_the_routing_table_and_each_levers_decision(new_tenant, product):
    models = {"model": {"model_name": "claude-opus-5-5"}}
    models["role_models"] = {"action": {"model_name": "gpt-6-luna"}}
    slug = new_tenant(scope=shop.SCOPE, **models, **HARD).slug
    action, summary, *_ = (line.split()[:4] for line in product.run("roles", slug).splitlines())
    assert action == ["role=action", "model=gpt-6-luna", "provider=openai", "forces_ok=True"]
    assert summary[1:] == ["model=claude-opus-5-5", "provider=anthropic", "forces_ok=False"]

    verified = shop.transcript(3, "Verify me", "verify_identity")
    verified["messages"].append(shop.user(shop.REFUND))
    lines = shop.json_lines([{"text": shop.REFUND}, {"text": shop.WEATHER}, verified])
    decided = map(json.loads, product.run("route", slug, "-", stdin=lines).splitlines())
    assert [(line["forced_tool"], line["in_scope"]) for line in decided] == [
        ("verify_identity", True),
        (None, False),
        (None, True),
    ]

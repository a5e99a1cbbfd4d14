import anthropic
import openai
import pytest

from runtime.simulator import Call, Fail, Say, Tokens
from tests import shop
from tests.end_to_end.agents import AGENTS, ChatAgent, MessagesAgent, ResponsesAgent

each_way = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
each_format = pytest.mark.parametrize("kind", AGENTS[:3])
SDK_ERRORS = (anthropic.APIError, openai.APIError)


@pytest.mark.parametrize("mode", ["off", "observe", "enforce"])
@each_way
@pytest.mark.parametrize("kind", AGENTS)
def test_a_tool_conversation(new_tenant, simulator, kind, stream, mode):
    tenant = new_tenant(mode)
    agent = kind(tenant.url, tenant.key, stream=stream)
    simulator.script(Say("A schema."), Say("Which order?"))
    simulator.script(Call("get_order", "cancel_order"), Say("It is gone."))
    simulator.script(Call("restart_service"), Say("It is back."))

    assert agent.turn(shop.QUESTION) == ([], "A schema.")
    assert agent.turn("Cancel my purchase") == ([], "Which order?")
    assert agent.turn("The blue kettle") == (["get_order", "cancel_order"], "It is gone.")
    assert agent.turn(shop.RESTART) == (["restart_service"], "It is back.")

    order = ["get_order", "cancel_order"]
    last = [*(order if kind is MessagesAgent else []), "restart_service"]
    narrowed = [[*kept, *shop.ALWAYS] for kept in ([], order[1:], order, order, last, last)]
    received = [request.tool_names for request in simulator.received]
    assert received == (narrowed if mode == "enforce" else [shop.TOOLS] * 6)
    report = tenant.report(calls=6)
    evidence = (0, 0) if mode == "enforce" else (2, 1)
    assert (report["turns"], report["tool_turns"], report["tool_conversations"]) == (4, *evidence)
    assert (report["missed_turns"], report["unpriced_calls"]) == (0, 0)
    assert report["cost_usd"] > 0


@each_way
@pytest.mark.parametrize(
    ("options", "is_narrowed"),
    [
        ({"model": "claude-opus-5-6"}, False),
        ({"model": "claude-opus-5"}, True),
        ({"thinking": {"type": "enabled", "budget_tokens": 1024}}, True),
    ],
)
def test_thinking_survives_five_topics_under_enforce(
    new_tenant, simulator, stream, options, is_narrowed
):
    tenant = new_tenant()
    agent = MessagesAgent(tenant.url, tenant.key, stream=stream, **options)
    for text in ("Get order 1", "Restart service", "Verify identity", "A mysql query", "Run bash"):
        assert agent.turn(text)[0]
    last = simulator.received[-1].json
    assert last["messages"][1]["content"][0]["type"] == "thinking"
    assert last.get("thinking") == options.get("thinking")
    assert tenant.report(calls=10, turns=5)["narrowed_calls"] == (10 if is_narrowed else 0)


@each_format
def test_with_every_tool_withheld_the_model_just_answers(new_tenant, simulator, kind):
    keywords = {name: [name] for name in shop.TOOLS}
    tenant = new_tenant(tool_trigger_keywords=keywords, always_include_tools=[])
    agent = kind(tenant.url, tenant.key, stream=False)
    turns = [
        agent.turn(text)[0] for text in (shop.QUESTION, "Use bash", "What is a service restart?")
    ]
    assert turns == [[], ["bash"], []]
    assert "tools" not in simulator.received[0].json


@each_way
def test_a_cache_write_costs_what_the_price_list_says(new_tenant, simulator, stream):
    tenant = new_tenant()
    simulator.script(Say("ok", usage=Tokens(uncached=3, cache_write=12_304, output=550)))
    MessagesAgent(tenant.url, tenant.key, stream=stream).turn("hi")
    assert tenant.report(calls=1)["cost_usd"] == 0.054399


def test_a_chat_stream_without_usage_stays_so_and_its_cost_is_an_estimate(new_tenant, simulator):
    tenant = new_tenant()
    client = ChatAgent(tenant.url, tenant.key, stream=True).client
    chunks = list(client.chat.completions.create(**shop.body("chat", shop.RESTART), stream=True))
    assert all(chunk.choices and not chunk.usage for chunk in chunks)
    assert "stream_options" not in simulator.received[0].json
    assert tenant.report(calls=1, estimated_calls=1)["cost_usd"] > 0


@each_way
@each_format
@pytest.mark.parametrize("status", [429, 529])
def test_a_providers_refusal_reaches_the_client_once(new_tenant, simulator, kind, stream, status):
    tenant = new_tenant()
    simulator.script(Fail(status, retry_after=7))
    with pytest.raises(SDK_ERRORS) as refusal:
        kind(tenant.url, tenant.key, stream=stream).turn("hi")
    response = refusal.value.response
    assert (response.status_code, response.headers["retry-after"]) == (status, "7")
    assert response.json()["error"]["message"]
    assert len(simulator.received) == 1
    assert tenant.report(calls=1)["cost_usd"] == 0


@each_format
def test_a_stream_that_breaks_makes_the_sdk_raise(new_tenant, simulator, kind):
    tenant = new_tenant()
    simulator.script(Say("one two three four five", pause=0.01, break_after=4))
    with pytest.raises(SDK_ERRORS, match="connection to provider"):
        kind(tenant.url, tenant.key, stream=True).turn("hi")
    tenant.report(calls=1, estimated_calls=1)


def test_the_rest_of_a_client_works_on_the_same_base_url(new_tenant):
    tenant = new_tenant()
    claude = MessagesAgent(tenant.url, tenant.key, stream=False).client
    gpt = ResponsesAgent(tenant.url, tenant.key, stream=False).client
    assert claude.messages.count_tokens(
        model="claude-opus-5", messages=[shop.user("hi")]
    ).input_tokens
    assert "claude-opus-5" in [model.id for model in claude.models.list()]
    assert gpt.models.retrieve("gpt-5.4").id == "gpt-5.4"
    assert gpt.embeddings.create(model="text-embedding-3-small", input="hi " * 99).data[0].embedding
    assert tenant.report(calls=1, turns=0, estimated_calls=0)["cost_usd"] > 0


@each_way
@each_format
def test_the_built_in_simulator_needs_no_key_or_address(new_tenant, kind, stream):
    tenant = new_tenant(default_provider="simulator")
    assert kind(tenant.url, tenant.key, stream=stream).turn(shop.RESTART)[0] == ["restart_service"]
    tenant.report(calls=2, simulated_calls=2, narrowed_calls=2)

import pytest

from levers.core.usage import Usage
from runtime.providers.base import ProviderError, Route
from runtime.providers.messages import HumanMessage
from runtime.simulator import Call, Say, Tokens
from tests.runtime.providers.kit import MODELS, TOOLS, URL, ask, chat_model, history_in


def test_text_is_streamed_and_usage_is_read(model, wire, simulator):
    simulator.script(Say("One two three", usage=Tokens(40, 2000, 100, 3)))
    heard = []
    reply = ask(model, heard=heard)
    assert heard == ["One", " two", " three"]
    assert (reply.content, reply.model, reply.is_cut_short) == (
        "One two three",
        MODELS[wire],
        False,
    )
    assert reply.usage == Usage(40, 2000, 100, 3, service_tier=reply.usage.service_tier)


def test_parallel_calls_are_read(model, simulator):
    simulator.script(Call("refund_order", "list_stores", arguments={"order": 7}, text="On it."))
    reply = ask(model, tools=TOOLS)
    assert reply.content == "On it."
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [
        ("refund_order", {"order": 7}),
        ("list_stores", {"order": 7}),
    ]


def test_a_forced_tool_is_called(wire, transport):
    config = {"model_name": "claude-opus-5"} if wire == "messages" else {}
    reply = ask(chat_model(wire, transport, config), tools=TOOLS, force="list_stores")
    assert [call.name for call in reply.tool_calls] == ["list_stores"]


def test_calls_can_be_forbidden(model):
    asked = [HumanMessage("Refund my order")]
    assert ask(model, asked, tools=TOOLS).tool_calls
    assert not ask(model, asked, tools=TOOLS, forbid_calls=True).tool_calls


def test_nothing_is_filled_in(model, wire, simulator):
    ask(model, force="list_stores", forbid_calls=True)
    needed = {
        "messages": {"messages", "max_tokens", "cache_control"},
        "responses": {"input", "store", "include"},
        "chat": {"messages", "stream_options"},
    }
    assert set(simulator.received[0].json) == {"model", "stream"} | needed[wire]


ENABLED = {"type": "enabled", "budget_tokens": 4096, "display": "omitted"}


@pytest.mark.parametrize(
    ("wire", "config", "sent"),
    [
        ("messages", {}, {"max_tokens": 8192}),
        (
            "messages",
            {"model_name": "claude-opus-4-6", "thinking": ENABLED},
            {"thinking": ENABLED, "max_tokens": 12288},
        ),
        (
            "messages",
            {"thinking": {"type": "adaptive"}, "effort": "low", "max_tokens": 50},
            {
                "thinking": {"type": "adaptive"},
                "output_config": {"effort": "low"},
                "max_tokens": 50,
            },
        ),
        (
            "responses",
            {"effort": "low", "max_tokens": 50},
            {"reasoning": {"effort": "low"}, "max_output_tokens": 50, "store": False},
        ),
        (
            "chat",
            {"thinking": ENABLED, "effort": "low", "max_tokens": 5000},
            {"thinking": ENABLED, "reasoning_effort": "low", "max_completion_tokens": 5000},
        ),
    ],
)
def test_settings_reach_the_provider(wire, config, sent, transport, simulator):
    ask(chat_model(wire, transport, config))
    assert {name: simulator.received[0].json[name] for name in sent} == sent


def test_other_models_on_chat_get_the_older_cap(transport, simulator):
    with pytest.raises(ProviderError, match="no model 'gpt-oss-20b'"):
        ask(chat_model("chat", transport, {"model_name": "gpt-oss-20b", "max_tokens": 50}))
    assert simulator.received[0].json["max_tokens"] == 50


def test_thinking_on_responses_points_to_effort(transport, simulator):
    with pytest.raises(ProviderError, match="set `effort`"):
        ask(chat_model("responses", transport, {"thinking": {"type": "adaptive"}}))
    assert not simulator.received


def test_responses_tools_are_not_strict(transport, simulator):
    ask(chat_model("responses", transport), tools=TOOLS)
    assert [tool["strict"] for tool in simulator.received[0].json["tools"]] == [False, False]


def test_the_end_user_goes_to_the_vendors_only(model, wire, simulator):
    ask(model, end_user="u-1")
    sent = simulator.received[0].json
    assert (sent.get("metadata"), sent.get("safety_identifier"), sent.get("user")) == {
        "messages": ({"user_id": "u-1"}, None, None),
        "responses": (None, "u-1", None),
        "chat": (None, None, None),
    }[wire]


def test_context_follows_the_users_text(model, wire, simulator):
    ask(model, [HumanMessage("Hello", context="Memories")])
    content = history_in(simulator.received[0])[0]["content"]
    texts = content.split("\n\n") if wire == "chat" else [block["text"] for block in content]
    assert texts == ["Hello", "Memories"]


def test_conversations_share_a_cached_system_prompt(transport):
    model, system = chat_model("messages", transport), "Be brief. " * 400
    ask(model, system=system)
    assert ask(model, [HumanMessage("Another")], system=system).usage.cache_read > 1000


def test_half_an_emoji_is_replaced(model, simulator):
    ask(model, [HumanMessage("Cut \ud83d")])
    assert "Cut \ufffd" in simulator.received[0].body.decode()


def test_the_model_says_who_serves_it(model, wire):
    kind = {"messages": "anthropic", "responses": "openai", "chat": "openai-compatible"}[wire]
    assert model.route == Route(kind, kind, URL, wire)
    assert model.abilities.obstacle == ("bound_thinking" if wire == "messages" else None)

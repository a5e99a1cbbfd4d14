import msgspec
import pytest

from runtime.providers.messages import AIMessage, HumanMessage, Message, ToolCall
from runtime.simulator import Call, Say
from tests.runtime.providers.kit import (
    HELLO,
    PROVIDERS,
    TOOLS,
    ask,
    chat_model,
    chat_stream,
    history_in,
    messages_stream,
    responses_stream,
    results,
)


@pytest.fixture
def replay(transport, simulator):
    """Send a reply and its results back, and return the history that was accepted."""

    def send(wire, reply):
        ask(chat_model(wire, transport), [HELLO, reply, *results(reply), HELLO], tools=TOOLS)
        return history_in(simulator.received[-1])

    return send


@pytest.mark.parametrize("over_socket", [False, True])
def test_a_conversation_alternates_between_formats(over_socket, request, transport, simulator):
    options = {"base_url": request.getfixturevalue("served").url} if over_socket else {}
    thinking = {"messages": {"thinking": {"type": "adaptive"}}}
    history, earlier = [], {}
    for wire in [*PROVIDERS] * 3:
        model = chat_model(wire, None if over_socket else transport, thinking.get(wire), **options)
        history.append(HumanMessage("Refund my order", context="Memories"))
        simulator.script(Call("refund_order", "made.up", "list_stores"), Say("Refunded."))
        for _ in range(2):
            reply = ask(model, history, system="Be brief. " * 500, tools=TOOLS)
            stored = msgspec.json.encode([*history, reply, *results(reply)])
            history = msgspec.json.decode(stored, type=list[Message])
            sent, before = history_in(simulator.received[-1]), earlier.get(wire, [])
            assert sent[: len(before)] == before
            assert bool(reply.usage.cache_read) == bool(before)
            earlier[wire] = sent
    reasoning = {
        wire: (str(sent).count("'signature'"), str(sent).count("'encrypted_content'"))
        for wire, sent in earlier.items()
    }
    assert reasoning == {"messages": (5, 0), "responses": (0, 5), "chat": (0, 0)}


@pytest.mark.parametrize("wire", ["messages", "responses"])
def test_reasoning_goes_back_only_to_its_own_address(wire, transport, simulator, replay):
    reply = ask(chat_model(wire, transport), tools=TOOLS)
    reasoning = str(reply.native.items[0])
    assert reasoning in str(replay(wire, reply))
    elsewhere = chat_model(wire, transport, base_url="http://127.0.0.1:10")
    ask(elsewhere, [HELLO, reply, HELLO], tools=TOOLS)
    assert reasoning not in str(history_in(simulator.received[-1]))


def test_foreign_ids_are_replaced(model, simulator):
    reply = AIMessage(tool_calls=(ToolCall("bad id!", "list_stores"),))
    ask(model, [HELLO, *[reply, *results(reply)] * 2], tools=TOOLS)
    assert b"bad id!" not in simulator.received[0].body


def test_an_unlisted_call_is_told_in_text(transport, simulator, replay):
    simulator.script(Call("made_up", "list_stores", arguments={"a": 1}))
    reply = ask(chat_model("messages", transport), tools=TOOLS)
    _, said, answered, _ = replay("messages", reply)
    assert [block["type"] for block in said["content"]] == ["thinking", "text", "tool_use"]
    assert said["content"][1]["text"] == """[Called the tool 'made_up' with {"a":1}]"""
    assert [block["type"] for block in answered["content"]] == ["tool_result", "text"]
    assert answered["content"][1]["text"].endswith("\ndone")


def test_past_calls_are_accepted_with_no_tools(model, simulator):
    reply = AIMessage(tool_calls=(ToolCall("1", "list_stores"),))
    ask(model, [HELLO, reply, *results(reply, "Three stores")])
    assert b"Three stores" in simulator.received[0].body


@pytest.mark.parametrize("wire", ["responses", "chat"])
def test_an_invalid_name_is_made_valid(wire, transport, simulator, replay):
    simulator.script(Call("multi.tool use"))
    reply = ask(chat_model(wire, transport), tools=TOOLS)
    assert reply.tool_calls[0].name == "multi.tool use"
    assert "'name': 'multi_tool_use'" in str(replay(wire, reply))


def test_nothing_is_sent_empty(model, simulator):
    calling = AIMessage(" ", tool_calls=(ToolCall("1", "list_stores"),))
    history = [HumanMessage(""), AIMessage(), HELLO, calling, *results(calling, "")]
    ask(model, history, tools=TOOLS)
    body = simulator.received[0].body.decode()
    assert all(text in body for text in ("(empty message)", "(no reply)", "(no output)"))
    assert '" "' not in body


def test_a_failed_result_is_marked(model, wire, simulator):
    reply = AIMessage(tool_calls=(ToolCall("1", "list_stores"),))
    ask(model, [HELLO, reply, *results(reply, "Closed", is_error=True)], tools=TOOLS)
    mark = b'"is_error":true' if wire == "messages" else b"Error: Closed"
    assert mark in simulator.received[0].body


def test_user_messages_may_follow_results_and_each_other(model, wire, simulator):
    reply = AIMessage(tool_calls=(ToolCall("1", "list_stores"),))
    ask(model, [HELLO, HELLO, reply, *results(reply), HELLO], tools=TOOLS)
    roles = " ".join(entry.get("role", "-") for entry in history_in(simulator.received[0]))
    expected = {
        "messages": "user user assistant user user",
        "responses": "user user - - user",
        "chat": "user assistant user assistant tool assistant user",
    }
    assert roles == expected[wire]


def test_a_reply_of_thinking_alone_is_kept(transport, simulator, replay):
    simulator.script(Say(""))
    reply = ask(chat_model("messages", transport), tools=TOOLS)
    thinking, filler = replay("messages", reply)[1]["content"]
    assert [thinking] == reply.native.items
    assert filler["text"] == "(no reply)"


def test_a_reply_of_reasoning_alone_is_kept(replay):
    item = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    reply = ask(chat_model("responses", responses_stream(item, status="incomplete")))
    _, reasoning, filler, _ = replay("responses", reply)
    assert (reasoning, filler["content"]) == (item, "(no reply)")


def test_thinking_cut_off_before_its_signature_is_not_sent_back(replay):
    block = [{"type": "thinking", "thinking": "", "signature": ""}, {"thinking": "Let me"}]
    reply = ask(chat_model("messages", messages_stream(block, stop_reason="max_tokens")))
    assert replay("messages", reply)[1]["content"] == [{"type": "text", "text": "(no reply)"}]


@pytest.mark.parametrize("text", ['{"order": 7', "[7]"])
@pytest.mark.parametrize("replayed_to", PROVIDERS)
def test_arguments_that_are_no_object_stay_text(wire, replayed_to, text, replay):
    function = {"name": "refund_order", "arguments": text}
    opening = {"type": "tool_use", "id": "a", "name": "refund_order", "input": {}}
    stream = {
        "messages": messages_stream([opening, {"partial_json": text}], stop_reason="max_tokens"),
        "responses": responses_stream(
            {"type": "function_call", "call_id": "a", **function}, status="incomplete"
        ),
        "chat": chat_stream({"tool_calls": [{"id": "a", "function": function}]}, finish="length"),
    }[wire]
    reply = ask(chat_model(wire, stream))
    assert (reply.tool_calls, reply.is_cut_short) == ((ToolCall("a", "refund_order", text),), True)
    is_intact = wire == replayed_to == "responses"
    assert ("unparsed_arguments" in str(replay(replayed_to, reply))) != is_intact


def test_a_compatible_servers_own_fields_go_back(replay):
    extra = {"google": {"thought_signature": "sealed"}}
    detail = {"type": "reasoning.text", "index": 0}
    opening = {"index": 0, "id": "a", "function": {"name": "refund_"}, "extra_content": extra}
    stream = chat_stream(
        {
            "role": "assistant",
            "reasoning_content": "Let",
            "reasoning_details": [detail | {"text": "A"}],
        },
        {
            "role": "assistant",
            "reasoning_content": " me",
            "reasoning_details": [detail | {"text": "B"}],
        },
        {"reasoning_content": None, "reasoning_details": [detail | {"signature": "S"}]},
        {"tool_calls": [opening]},
        {"tool_calls": [{"index": 0, "function": {"name": "order", "arguments": '{"order"'}}]},
        {"tool_calls": [{"index": 0, "id": "", "function": {"name": "", "arguments": ": 7}"}}]},
    )
    reply = ask(chat_model("chat", stream))
    function = {"name": "refund_order", "arguments": '{"order": 7}'}
    assert replay("chat", reply)[1] == {
        "role": "assistant",
        "content": "",
        "reasoning_content": "Let me",
        "reasoning_details": [detail | {"text": "AB", "signature": "S"}],
        "tool_calls": [
            {"id": "a", "type": "function", "function": function, "extra_content": extra}
        ],
    }
    assert "Let me" not in str(replay("messages", reply)) + str(replay("responses", reply))


def test_reasoning_sent_as_content_is_not_text(replay):
    def thinking(text):
        return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}

    stream = chat_stream(
        {"content": [thinking("A")]}, {"content": [thinking("B")]}, {"content": "Hi"}
    )
    reply = ask(chat_model("chat", stream))
    assert reply.content == "Hi"
    assert replay("chat", reply)[1]["content"] == [thinking("AB"), {"type": "text", "text": "Hi"}]


@pytest.mark.parametrize("marks", [{}, {"index": 0}, {"id": "same"}, {"index": 0, "id": "same"}])
def test_calls_without_distinct_ids_are_kept_apart(marks, replay):
    pieces = [
        marks | {"function": {"name": "refund_order", "arguments": arguments}}
        for arguments in ('{"order":1}', {"order": 2})
    ]
    model = chat_model("chat", chat_stream({"tool_calls": pieces}))
    first = ask(model)
    second = ask(model, [HELLO, first, *results(first)])
    assert [call.arguments for call in first.tool_calls] == [{"order": 1}, {"order": 2}]
    assert len({call.id for call in first.tool_calls + second.tool_calls} - {""}) == 4
    sent = replay("chat", first)[1]["tool_calls"]
    assert [call["id"] for call in sent] == [call.id for call in first.tool_calls]


def test_an_unpaired_call_or_result_is_refused(model):
    reply = AIMessage(tool_calls=(ToolCall("1", "list_stores"),))
    with pytest.raises(ValueError, match="calls 'list_stores', and no result follows"):
        ask(model, [HELLO, reply, HELLO])
    with pytest.raises(ValueError, match="follows no call"):
        ask(model, [HELLO, *results(reply)])

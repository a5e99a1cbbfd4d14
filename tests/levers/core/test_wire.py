import json

import pytest

from levers.core.usage import Usage
from levers.core.wire import CHAT, MESSAGES, MalformedError, Reply
from levers.core.wire.stream import StreamReader
from tests import shop
from tests.mutations import simulated
from tests.shop import READERS, read

each_format = pytest.mark.parametrize("wire", shop.FORMATS)


def summary(reply):
    message, usage = reply.message(), reply.usage
    counts = (usage.uncached, usage.cache_read, usage.cache_write, usage.output)
    return message.text, [call.name for call in message.calls], counts


EXPECTED = ("One moment, café.", ["bash", "get_order"], (5, 70, 900, 11))


@each_format
def test_each_format_reads_to_the_same_conversation(wire):
    history = [shop.user("one"), *shop.call_and_result(wire, "bash"), shop.assistant("two")]
    messages = read(wire, history).messages
    assert [(m.role, m.text, [c.name for c in m.calls]) for m in messages] == [
        ("user", "one", []),
        ("assistant", "", ["bash"]),
        ("tool", "", []),
        ("assistant", "two", []),
    ]


def test_text_beside_tool_results_does_not_start_a_turn():
    blocks = [{"type": "tool_result", "content": "result"}, {"type": "text", "text": "wait"}]
    [message] = read("messages", [shop.user(blocks)]).messages
    assert (message.role, message.text) == ("tool", "wait")


@each_format
def test_unknown_blocks_and_half_an_emoji_do_not_stop_a_request(wire):
    parts = [{"type": "new", "text": {"a": 1}, "name": 5}, {"type": "text", "text": "hi \ud83d 😀"}]
    assert read(wire, [shop.user(parts)]).messages[0].text == "hi \ufffd 😀"


@each_format
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": 5}, r"Expected `str.*got `int` - at `\$.model`"),
        ({"tools": {}}, r"got `object` - at `\$.tools`"),
        ({"tools": [7]}, r"got `int` - at `\$.tools\[0\]`"),
        ({"messages": [7], "input": [7]}, r"got `int` - at `\$.(messages|input)\[0\]`"),
    ],
)
def test_a_malformed_request_names_the_field(wire, change, message):
    with pytest.raises(MalformedError, match=message):
        read(wire, "hi", **change)


@each_format
@pytest.mark.parametrize("body", [b"", b"{", b"[]", b'{"model": "\xff"}', b'{"a":' * 100_000])
def test_what_is_not_a_json_object_is_malformed(wire, body):
    with pytest.raises(MalformedError):
        READERS[wire].read_request(body)


def test_a_built_in_tools_credentials_stay_out_of_the_catalogue():
    built_in = {"type": "mcp", "server_label": "crm", "authorization": "hush"}
    tools = read("responses", "hi", tools=[built_in, shop.tool("responses", "bash")]).tools
    assert [definition.name for definition in tools.definitions] == ["bash"]
    assert tools.toolset.unroutable == {"mcp"}


@each_format
def test_a_whole_reply_is_read(wire):
    reply = Reply()
    READERS[wire].read_reply(simulated(wire, stream=False), reply)
    assert summary(reply) == EXPECTED


@each_format
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("size", [1, 7, 100, 1_000_000])
def test_a_stream_is_read_and_passed_on_whole_however_it_is_cut(wire, newline, size):
    stream, reply = simulated(wire, stream=True).replace(b"\n", newline), Reply()
    reader = StreamReader(READERS[wire], reply)
    passed = [reader.feed(stream[i : i + size]) for i in range(0, len(stream), size)]
    assert b"".join(passed) == stream
    assert all(part.endswith(newline * 2) for part in passed if part)
    assert (summary(reply), reply.ended, reply.failed) == (EXPECTED, True, False)


@pytest.mark.parametrize("guard", [None, lambda reply: False])
@pytest.mark.parametrize("chunks", [[b": a\n\n\n"], [b": a\n\n", b"\n"]])
def test_a_spare_blank_line_is_passed_on(guard, chunks):
    assert b"".join(map(StreamReader(CHAT, Reply(), guard).feed, chunks)) == b": a\n\n\n"


def test_half_an_event_is_dropped_but_an_unterminated_ending_is_kept():
    cut, complete = StreamReader(CHAT, Reply()), StreamReader(CHAT, Reply())
    assert cut.feed(b'data: {"id') + cut.close() == b""
    assert complete.feed(b"data: [DONE]\n") + complete.close() == b"data: [DONE]\n"


def test_anthropic_stream_usage_is_a_running_total_that_keeps_the_ttl_split():
    start = {"input_tokens": 3, "cache_creation_input_tokens": 50, "output_tokens": 1}
    start["cache_creation"] = {"ephemeral_1h_input_tokens": 40}
    reply = Reply()
    for event in (
        {"type": "message_start", "message": {"usage": start}},
        {"type": "message_delta", "usage": {"output_tokens": 5}},
        {"type": "message_delta", "usage": {"output_tokens": 9, "input_tokens": None}},
    ):
        MESSAGES.read_event(json.dumps(event).encode(), reply)
    assert reply.usage == Usage(uncached=3, cache_write=50, cache_write_1h=40, output=9)


def test_compaction_is_added_to_the_totals_that_leave_it_out():
    totals = {"input_tokens": 10, "output_tokens": 2}
    steps = [
        {"type": "compaction", "input_tokens": 900, "output_tokens": 80},
        {"type": "message"} | totals,
    ]
    reply = Reply()
    MESSAGES.read_reply(json.dumps({"usage": totals | {"iterations": steps}}).encode(), reply)
    assert reply.usage == Usage(uncached=910, output=82)


@pytest.mark.parametrize("index", [0, None])
def test_chat_calls_stay_apart_when_a_server_does_not_number_them(index):
    reply = Reply()
    for call_id, name in [("a", "get_order"), (None, None), ("b", "bash"), ("c", "bash")]:
        entry = {"index": index, "id": call_id, "function": {"name": name, "arguments": "{"}}
        CHAT.read_event(
            json.dumps({"choices": [{"delta": {"tool_calls": [entry]}}]}).encode(), reply
        )
    assert [call.name for call in reply.message().calls] == ["get_order", "bash", "bash"]


def test_nulls_and_whole_floats_do_not_lose_usage():
    reply, message = Reply(), {"id": None, "content": None, "usage": {"input_tokens": 9000.0}}
    MESSAGES.read_event(json.dumps({"type": "message_start", "message": message}).encode(), reply)
    assert reply.usage == Usage(uncached=9000)


def test_a_fallback_names_the_model_that_answered():
    reply, block = Reply(model="first"), {"type": "fallback", "to": {"model": "second"}}
    MESSAGES.read_event(
        json.dumps({"type": "content_block_start", "content_block": block}).encode(), reply
    )
    assert reply.model == "second"

"""What lies just inside a limit is taken. `tests/production/` goes far past each."""

import json

import pytest

from levers.core.caching import cached_within
from levers.core.composition_file import load_file
from levers.core.validation import CompositionError
from levers.core.wire import CHAT, MESSAGES, Reply, stream
from levers.core.wire.stream import StreamReader
from tests import shop
from tests.mutations import nested


def test_commas_and_brackets_in_text_do_not_count_as_values():
    text = '{"a":[1,2,3]}\\' * 1_100_000
    assert shop.read("chat", text).messages[0].text == text


def test_deep_arguments_and_huge_numbers_are_the_providers_to_judge():
    call = {"type": "tool_use", "id": "a", "name": "tool_reference", "input": nested(500)}
    tools = [shop.tool("messages", "bash", input_schema={"maximum": 12345})]
    body = json.dumps(shop.body("messages", [shop.assistant([call])], tools=tools))
    request = MESSAGES.read_request(body.replace("12345", "1e999").encode())
    assert (request.called, request.tools.toolset.names) == ({"tool_reference"}, {"bash"})


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (r"\ude00\ud83d\ud83d\ude00\uDE00", "\ufffd\ufffd😀\ufffd"),
        (r"\\ud83d\ude00\\\ud83d", "\\ud83d\ufffd\\\ufffd"),
    ],
)
def test_only_lone_halves_of_an_emoji_are_replaced(written, read):
    assert CHAT.read_request(f'{{"model": "{written}", "messages": []}}'.encode()).model == read


@pytest.mark.parametrize("is_guarded", [False, True])
def test_an_event_too_long_to_read_is_passed_on_unless_the_reply_is_guarded(
    is_guarded, monkeypatch
):
    monkeypatch.setattr(stream, "MOST_EVENT_BYTES", 100)
    chunks = [b"data: ", b"x" * 200, b"x" * 200 + b"\n", b"\n", b"data: [DONE]\n\n"]
    reply = Reply()
    reader = StreamReader(CHAT, reply, (lambda read: read.partly_unread) if is_guarded else None)
    assert b"".join(map(reader.feed, chunks)) == (b"" if is_guarded else b"".join(chunks))
    assert (reply.partly_unread, reply.ended) == (True, True)


@pytest.mark.parametrize(("count", "is_partly_unread"), [(1000, False), (1001, True)])
def test_calls_past_the_limit_cannot_slip_by_a_guard(count, is_partly_unread):
    reply, calls = Reply(), [{"type": "tool_use", "name": "bash"}] * count
    MESSAGES.read_reply(
        json.dumps({"content": calls, "usage": {"output_tokens": 7}}).encode(), reply
    )
    assert (len(reply.calls), reply.partly_unread, reply.usage.output) == (
        1000,
        is_partly_unread,
        7,
    )


def test_a_cache_keeps_what_fits_and_then_starts_afresh():
    computed = []
    cached = cached_within(5, len, computed.append)
    for text in ["abc", "de", "abc", "f", "f", "abc"]:
        cached(text)
    assert computed == ["abc", "de", "f", "abc"]


def test_aliases_and_merges_share_settings_between_tenants():
    file = load_file("tenants: [&a {slug: a, always_include_tools: [bash]}, {<<: *a, slug: b}]")
    assert file.tenants[1].settings == {"slug": "b", "always_include_tools": ["bash"]}


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("a: 1\ntenants: &t [*t]", r"line 2: the alias \*t is inside what it stands for"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a ,' * 500}]", "limit of 50,000,000 bytes"),
        (f"a: &a {'[' * 60}{']' * 60}\nb: {'[' * 60}*a {']' * 60}", "more than 100 levels"),
        ("tenants: *t", "undefined alias"),
        (f"tenants: [{'[], ' * 60}]", "There are 10 more problems"),
    ],
    ids=["circle", "long", "deep", "undefined", "many"],
)
def test_a_file_is_measured_with_its_aliases_written_out(content, problem):
    with pytest.raises(CompositionError, match=problem):
        load_file(content)

"""Whatever arrives, the readers fail only with MalformedError, and chunks make no difference."""

import json
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from levers.core import json_size
from levers.core.wire import MalformedError, Reply
from levers.core.wire.stream import StreamReader
from tests import shop
from tests.mutations import (
    READERS,
    damaged,
    keys,
    mutated,
    rich_reply,
    rich_request,
    seeded,
    simulated,
    values,
)


def encoded(document):
    return json.dumps(document).encode()


def bodies_like(valid):
    documents = mutated(valid) | st.dictionaries(keys, values) | values
    return documents.map(encoded) | damaged(encoded(valid)) | st.binary()


@pytest.mark.parametrize("wire", READERS)
@seeded(15)
@given(data=st.data())
def test_any_request_is_read_or_is_malformed(wire, data):
    body = data.draw(bodies_like(rich_request(wire)))
    try:
        request = READERS[wire].read_request(body)
    except MalformedError as error:
        assert READERS[wire].error_body(400, str(error))  # noqa: PT017
    else:
        names = [request.model, *request.chosen, *request.called, *request.tools.toolset.names]
        assert all(len(name) <= 200 and b"\0" not in name.encode() for name in names)
        assert request.layout.tokens >= 0


@pytest.mark.parametrize("wire", READERS)
@seeded(15)
@given(data=st.data())
def test_any_reply_is_read_or_is_malformed(wire, data):
    body = data.draw(bodies_like(rich_reply(wire)))
    reply = Reply()
    with suppress(MalformedError):
        READERS[wire].read_reply(body, reply)
    check_storable(reply)


def check_storable(reply):
    names = [reply.model, reply.cache_miss, *(call.name for call in reply.message().calls)]
    assert all(len(name) <= 200 and b"\0" not in name.encode() for name in names)
    for usage in filter(None, [reply.usage, *(usage for _, usage in reply.advisors)]):
        assert all(0 <= count < 2**31 for count in (usage.uncached, usage.prompt, usage.output))


def follow(wire, chunks, objects_to):
    reply = Reply()
    reader = StreamReader(READERS[wire], reply, objects_to)
    passed = b"".join([*map(reader.feed, chunks), reader.close()])
    return passed, reply.message(), replace(reply, text=None)


def cut_up(data, stream):
    cuts = data.draw(st.lists(st.integers(0, len(stream)), max_size=20))
    if size := data.draw(st.sampled_from([0, 1, 2, 3, 50])):
        cuts += range(0, len(stream), size)
    return [stream[start:end] for start, end in pairwise(sorted({0, *cuts, len(stream)}))]


def payloads(wire):
    """As text, so that a cut can fall inside a character."""
    lines = simulated(wire, stream=True).splitlines()
    events = [json.loads(line[5:]) for line in lines if line.startswith(b"data: {")]
    for event in events:
        event.get("response", {}).pop("tools", None)
    return events


@st.composite
def written(draw, wire, events):
    """In any of the ways that the standard for server-sent events allows."""
    newline = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    before = draw(st.sampled_from(["", "\n", ": keep alive\n\n", ": é\nid: 7\nevent: x\n"]))
    field, indent = draw(st.sampled_from(["data: ", "data:"])), draw(st.sampled_from([None, 0]))
    texts = [json.dumps(event, ensure_ascii=False, indent=indent) for event in events]
    texts += ["[DONE]"] * (wire == "chat")
    stream = "".join(
        f"{before}{field}{text.replace(chr(10), chr(10) + field)}\n\n" for text in texts
    )
    return stream.replace("\n", newline).encode(errors="backslashreplace")


guards = st.sampled_from([None, lambda reply: False, lambda reply: bool(reply.calls)])


@pytest.mark.parametrize("wire", shop.FORMATS)
@seeded(8)
@given(data=st.data())
def test_a_good_stream_is_read_and_passed_on_however_it_is_written_and_cut(wire, data):
    stream = data.draw(written(wire, payloads(wire)))
    guard = data.draw(st.sampled_from([None, lambda reply: False]))
    _, *expected = follow(wire, [simulated(wire, stream=True)], None)
    assert follow(wire, cut_up(data, stream), guard) == (stream, *expected)


@pytest.mark.parametrize("wire", shop.FORMATS)
@seeded(15)
@given(data=st.data())
def test_a_bad_stream_gives_the_same_result_and_bytes_however_it_is_cut(wire, data):
    lines = [b"\n", b"\r", b"\r\n", b"data:", b"[DONE]", b"{}", b":", "é".encode()]
    stream = data.draw(
        mutated(payloads(wire)).flatmap(lambda events: written(wire, events))
        | written(wire, payloads(wire)).flatmap(damaged)
        | st.lists(st.sampled_from(lines)).map(b"".join)
    )
    guard = data.draw(guards)
    passed, *_, reply = whole = follow(wire, [stream], guard)
    assert follow(wire, cut_up(data, stream), guard) == whole
    assert guard or stream.startswith(passed)
    check_storable(replace(reply, text=Reply().text))


def marks_in(value):
    inside = list(value.values()) if isinstance(value, dict) else value
    return max(1, len(inside)) + sum(map(marks_in, inside)) if isinstance(inside, list) else 0


texts = st.text('\\",[{a', max_size=8)


@seeded(50)
@given(
    st.recursive(
        texts, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=9
    ),
    st.integers(1, 9),
)
def test_values_are_counted_outside_strings_wherever_a_window_ends(document, window):
    text, count = encoded([document]), marks_in([document])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_size, "_WINDOW", window)
        assert json_size.has_more_values(text, count - 1)
        assert not json_size.has_more_values(text, count)

"""Scripts, the simulator's own logic, bad input and the HTTP app."""

import copy
import json
import time

import httpx2
import pytest

from runtime.simulator import Call, Say
from runtime.simulator.arguments import fill_arguments

VERSION = {"anthropic-version": "2023-06-01"}
USER = {"role": "user", "content": "Hello"}
STREAM = {"model": "gpt-5.4", "messages": [USER], "stream": True}
SCHEMA = {"type": "object", "required": ["a"], "properties": {"a": {"type": "array", "items": {}}}}
FUNCTION = {"name": "ping", "description": "Hello", "parameters": SCHEMA}
MARKED = {"type": "text", "text": "Hello", "cache_control": {"type": "ephemeral"}}
REFERENCE = {"type": "tool_reference", "name": "ping", "tool_name": "ping"}
FULL_REQUESTS = {
    "/v1/messages": {
        "model": "claude-opus-5",
        "max_tokens": 10,
        "system": [MARKED],
        "tools": [{"name": "ping", "input_schema": SCHEMA}],
        "tool_choice": {"type": "any"},
        "messages": [
            {"role": "user", "content": [MARKED]},
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "1", "name": "ping", "input": {}}],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "1", "content": [REFERENCE]}],
            },
            {"role": "system", "content": [{"type": "tool_addition", "tool": REFERENCE}]},
        ],
    },
    "/v1/chat/completions": STREAM
    | {
        "tools": [{"type": "function", "function": FUNCTION}],
        "tool_choice": {"type": "function", "function": {"name": "ping"}},
        "messages": [
            {"role": "user", "content": [MARKED]},
            {"role": "assistant", "tool_calls": [{"id": "1"}]},
            {"role": "tool", "tool_call_id": "1", "content": "Done"},
        ],
    },
    "/v1/responses": {
        "model": "gpt-6-luna",
        "stream": True,
        "tools": [{"type": "function", **FUNCTION}],
        "tool_choice": {"type": "function", "name": "ping"},
        "input": [
            {"role": "user", "content": [MARKED]},
            {"type": "function_call", "call_id": "1"},
            {"type": "function_call_output", "call_id": "1", "output": "Done"},
        ],
    },
    "/v1/embeddings": {"model": "text-embedding-3-small", "input": ["Hi", [1]], "dimensions": 8},
}


def with_one_wrong_value(value):
    yield from (None, 7, -(10**30), "x", [], [[]], [7], {}, {"type": []})
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for wrong in with_one_wrong_value(value[key]):
                changed = copy.copy(value)
                changed[key] = wrong
                yield changed


@pytest.mark.parametrize("path", FULL_REQUESTS)
def test_a_wrong_value_anywhere_never_raises(post, path):
    headers = VERSION | {"anthropic-beta": "mid-conversation-tool-changes-2026-07-01"}
    bodies = with_one_wrong_value(FULL_REQUESTS[path])
    assert post(path, FULL_REQUESTS[path], headers).status == 200
    assert {post(path, body, headers).status for body in bodies} == {200, 400, 404}


@pytest.mark.parametrize("path", FULL_REQUESTS)
@pytest.mark.parametrize(
    "body",
    [b"", b'{"a":"\xff"}', b'{"a":"\\ud800"}', b'{"a":1e999}', b'{"a":' + b"[" * 100_000],
    ids=["empty", "not UTF-8", "half a surrogate", "huge number", "deep"],
)
def test_an_unreadable_body_is_a_400_in_the_formats_shape(simulator, path, body):
    reply = simulator.respond("POST", path, VERSION, body)
    keys = {"type", "error", "request_id"} if path == "/v1/messages" else {"error"}
    assert (reply.status, set(json.loads(reply.chunks[0]))) == (400, keys)


def test_only_accepted_generation_requests_take_a_step(simulator, messages):
    simulator.script(Say("First"))
    messages(model="unknown")
    messages(path="/v1/messages/count_tokens")
    first, second = (messages().json["content"][0]["text"] for _ in range(2))
    assert first == "First"
    assert "simulated" in second


def test_received_requests_keep_their_bytes_tools_and_status(simulator, chat, responses):
    simulator.respond("POST", "/v1/messages", VERSION, b'{ "model" : 1 }')
    chat(tools=[{"type": "function", "function": FUNCTION}])
    responses(tools=[{"type": "web_search"}, {"type": "function", **FUNCTION}])
    assert simulator.received[0].body == b'{ "model" : 1 }'
    assert [(seen.status, seen.tool_names) for seen in simulator.received] == [
        (400, []),
        (200, ["ping"]),
        (200, ["web_search", "ping"]),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Cancel my orders", "cancelOrder"),
        ("Where is the parcel?", "track_order"),
        ("What is this?", None),
    ],
)
def test_the_tool_sharing_most_words_is_called(messages, text, expected):
    tools = [
        {"name": "track_order", "description": "What a parcel is doing.", "input_schema": {}},
        {"name": "cancelOrder", "input_schema": {}},
    ]
    reply = messages(tools=tools, messages=[{"role": "user", "content": text}])
    assert reply.json["content"][0].get("name") == expected


def test_arguments_fit_the_required_properties():
    properties = {
        "unit": {"enum": ["C", "F"]},
        "days": {"anyOf": [{"type": "integer", "minimum": 3}, {"type": "null"}]},
        "dates": {"type": "array", "items": {"$ref": "#/$defs/Day"}},
    }
    schema = {
        "properties": properties | {"optional": {"type": "string"}},
        "required": list(properties),
        "$defs": {"Day": {"type": "string", "format": "date"}},
    }
    assert fill_arguments(schema) == {"unit": "C", "days": 3, "dates": ["2030-01-15"]}


def test_a_schema_that_refers_to_itself_ends():
    loop = {"$ref": "#/$defs/A"}
    schema = {"required": ["a"], "properties": {"a": loop}, "$defs": {"A": loop}}
    assert fill_arguments(schema) == {"a": None}


def test_parallel_calls_have_distinct_ids(simulator, messages):
    simulator.script(Call("ping", "ping"))
    first, second = (block["id"] for block in messages().json["content"])
    assert first != second
    assert len(first) == len("toolu_") + 24


def test_a_broken_stream_delivers_its_events_and_then_fails(simulator, served):
    simulator.script(Say("one two three", break_after=3))
    lines = []
    with (
        httpx2.stream("POST", f"{served.url}/v1/chat/completions", json=STREAM) as reply,
        pytest.raises(httpx2.RemoteProtocolError),
    ):
        lines.extend(filter(None, reply.iter_lines()))
    deltas = [json.loads(line.removeprefix("data: "))["choices"][0]["delta"] for line in lines]
    assert [delta["content"] for delta in deltas] == ["", "one", " two"]
    assert served.app.hangups == 0


def test_a_client_that_leaves_during_a_pause_is_a_hangup(simulator, served):
    simulator.script(Say("Done"), Say("one two three", pause=30))
    url = f"{served.url}/v1/chat/completions"
    assert httpx2.post(url, json=STREAM).text.endswith("[DONE]\n\n")
    assert served.app.hangups == 0
    with httpx2.stream("POST", url, json=STREAM) as reply:
        next(reply.iter_lines())
    for _ in range(500):
        if served.app.hangups:
            break
        time.sleep(0.01)
    assert served.app.hangups == 1


def test_stream_faults_have_a_counterpart_without_a_stream(simulator, chat):
    simulator.script(Say("Hi", break_after=1), Say("Hi", error_after=1))
    assert chat().drops
    assert chat().status == 500

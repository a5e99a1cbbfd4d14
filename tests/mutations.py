"""Hypothesis strategies for what a faulty client or provider might send."""

import copy
import json
import os
from functools import cache

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from levers.core.wire.embeddings import EMBEDDINGS
from runtime.simulator import Call, Simulator, Tokens
from tests import shop

READERS = shop.READERS | {"embeddings": EMBEDDINGS}


def seeded(examples):
    """`MORE_EXAMPLES=100 pytest …` tries a hundred times as many."""
    return settings(
        max_examples=examples * int(os.environ.get("MORE_EXAMPLES", "1")),
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


def nested(levels, key="tools"):
    value = {}
    for _ in range(levels // 2):
        value = {key: [value]}
    return value


_KEYS = """type role content text id name model input tools tool_choice function custom arguments
    tool_calls function_call call_id tool_call_id tool_use_id namespace signature data thinking
    reasoning reasoning_effort cache_control defer_loading allowed_callers description parameters
    input_schema system instructions metadata user user_id thread previous_message_id fallbacks
    previous_response_id conversation store stream stream_options max_tokens usage iterations index
    input_tokens output_tokens prompt_tokens cached_tokens service_tier speed status error delta
    message item response output choices finish_reason to tool_name content_block"""
_WORDS = """user assistant system developer tool function custom auto any none required enabled
    allowed_tools tool_use tool_result tool_reference tool_addition redacted_thinking fallback
    function_call function_call_output additional_tools message compaction advisor_message failed
    message_stop error response.completed bash issue_refund verify_identity claude-opus-5-6"""
AWKWARD = [
    *["", "\0", "a\0b", "\\u0000", "\ud83d", "\\\udc00", "😀" * 300, "x" * 5000, shop.REFUND],
    *[-1, 0, 2**31, 2**63, -(2**63), 10**30, 1.5, 1e308, "12", None, True, [], {}, [{}], [None]],
    *[{"\0": "\0"}, nested(90), nested(300)],
]
keys = st.sampled_from(_KEYS.split())
values = st.recursive(
    st.sampled_from(AWKWARD) | st.sampled_from(_WORDS.split()) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=6,
)


def places_in(document, levels=7):
    """Each value, as the object or array that holds it and its key there."""
    inside = range(len(document)) if isinstance(document, list) else document
    for key in inside if isinstance(document, list | dict) and levels else ():
        yield document, key
        yield from places_in(document[key], levels - 1)


@st.composite
def mutated(draw, document):
    document = copy.deepcopy(document)
    for _ in range(draw(st.integers(1, 3))):
        holder, key = draw(st.sampled_from(list(places_in(document))))
        value = json.loads(json.dumps(draw(values)))
        change = draw(st.sampled_from(["replace", "replace", "add", "remove"]))
        if change == "replace":
            holder[key] = value
        elif change == "remove" and (len(holder) > 1 or holder is not document):
            del holder[key]
        elif isinstance(holder, dict):
            holder[draw(keys)] = value
        else:
            holder.insert(key, json.loads(json.dumps(holder[key])))
    return document


@st.composite
def damaged(draw, content):
    """With some bytes cut out, and others in their place."""
    start = draw(st.integers(0, len(content)))
    pieces = [b'"', b"\\", b"\\ud83d", b"\xff", b"\0", b"[", b"1e999", b"\n", b"\r", b"\n\n"]
    inserted = draw(st.sampled_from(pieces) | st.binary(max_size=4))
    return content[:start] + inserted + content[start + draw(st.integers(0, 20)) :]


def rich_request(wire):
    """A valid request with most of what the readers look at."""
    if wire == "embeddings":
        return {"model": "text-embedding-3-small", "input": ["a", "b"], "user": "ann"}
    history = [
        shop.user("Where is my order?"),
        *shop.call_and_result(wire, "get_order", "call_" + "0" * 24),
        shop.assistant("On its way."),
        shop.user([{"type": "text", "text": shop.REFUND}]),
    ]
    tools = shop.tools(wire, ["get_order", "issue_refund", "verify_identity", "bash"])
    if wire != "messages":
        return shop.body(wire, history, tools=tools, tool_choice="auto", user="ann")
    marked = {"cache_control": {"type": "ephemeral"}}
    tools[-1] |= marked
    history[1]["content"].insert(0, {"type": "thinking", "thinking": "", "signature": "abc"})
    system = [{"type": "text", "text": "Help."} | marked]
    extras = {"tool_choice": {"type": "auto"}, "metadata": {"user_id": "ann"}}
    return shop.body(wire, history, tools=tools, system=system, **extras)


@cache
def simulated(wire, stream):
    simulator = Simulator()
    simulator.script(
        Call("bash", "get_order", text="One moment, café.", usage=Tokens(5, 70, 900, 11))
    )
    options = {"stream_options": {"include_usage": True}} if stream and wire == "chat" else {}
    body = json.dumps(shop.body(wire, "hi", stream=stream, **options)).encode()
    answer = simulator.respond("POST", shop.PATHS[wire], {"anthropic-version": "2023-06-01"}, body)
    return b"".join(answer.chunks)


def rich_reply(wire):
    if wire == "embeddings":
        return {"data": [{"embedding": [0.5]}], "model": "m", "usage": {"prompt_tokens": 2}}
    reply = json.loads(simulated(wire, stream=False))
    reply.pop("tools", None)  # Responses repeats the request's, which nothing reads.
    if wire == "messages":
        step = {"model": "claude-opus-4-6", "input_tokens": 9, "output_tokens": 2}
        reply["usage"] |= {
            "server_tool_use": {"web_search_requests": 1},
            "iterations": [step | {"type": kind} for kind in ("compaction", "advisor_message")],
        }
    return reply

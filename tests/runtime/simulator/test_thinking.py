"""Signed thinking blocks and the prefix check."""

import json

import pytest

from runtime.simulator import Simulator

USER = {"role": "user", "content": "Hello"}
ONE, TWO = ({"name": name, "input_schema": {"type": "object"}} for name in ("one", "two"))
LATER = {"name": "later", "input_schema": {"type": "object"}, "defer_loading": True}
SETUP = {"model": "claude-opus-5-6", "system": "Be brief.", "tools": [ONE, TWO, LATER]}
MISMATCH = "bound to a different conversation"


@pytest.fixture
def converse(messages):
    def run(turns=1, history=(USER,), **fields):
        history = list(history)
        for _ in range(turns):
            reply = messages(**SETUP | fields, messages=history)
            history += [{"role": "assistant", "content": reply.json["content"]}, USER]
        return history

    return run


@pytest.mark.parametrize(
    "changed",
    [
        {"tools": [ONE]},
        {"tools": [TWO, ONE, LATER]},
        {"tools": [ONE, TWO | {"description": "New"}, LATER]},
        {"tools": [ONE, TWO, LATER | {"defer_loading": False}]},
        {"system": "Be kind."},
    ],
)
def test_a_changed_prefix_fails_the_replay(messages, converse, changed):
    assert MISMATCH in messages(**SETUP | changed, messages=converse()).message


@pytest.mark.parametrize(
    "changed",
    [
        {"model": "claude-sonnet-5-5"},
        {"tool_choice": {"type": "none"}},
        {"output_config": {"effort": "low"}},
        {"tools": [ONE | {"cache_control": {"type": "ephemeral"}}, TWO, LATER]},
        {"tools": [dict(reversed(ONE.items())), TWO, LATER]},
        {"tools": [ONE, TWO]},
        {"system": [{"type": "text", "text": "Be brief."}]},
    ],
)
def test_changes_outside_the_prefix_pass(messages, converse, changed):
    assert messages(**SETUP | changed, messages=converse()).status == 200


def test_a_tool_change_and_the_tool_it_loads_join_the_prefix(messages, converse):
    block = {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "later"}}
    setup = SETUP | {"betas": "mid-conversation-tool-changes-2026-07-01"}
    history = converse(history=[USER, {"role": "system", "content": [block]}], **setup)
    reworded = setup | {"tools": [ONE, TWO, LATER | {"description": "New"}]}
    assert messages(**setup, messages=history).status == 200
    assert MISMATCH in messages(**reworded, messages=history).message
    assert MISMATCH in messages(**setup, messages=[USER, *history[2:]]).message


@pytest.mark.parametrize(("dropped_from", "status"), [(1, 200), (3, 400), (5, 200)])
def test_thinking_may_be_dropped_from_the_ends_only(messages, converse, dropped_from, status):
    history = converse(turns=3)
    del history[dropped_from]["content"][0]
    assert messages(**SETUP, messages=history).status == status


@pytest.mark.parametrize(
    ("maker", "server"),
    [("claude-opus-5", "claude-opus-5-6"), ("claude-opus-5-6", "claude-opus-5")],
)
def test_the_check_needs_a_checking_model_on_both_sides(messages, converse, maker, server):
    assert messages(model=server, messages=converse(model=maker)).status == 200


@pytest.mark.parametrize("field", ["thinking", "signature"])
def test_an_altered_block_fails_on_any_model(messages, converse, field):
    history = converse(model="claude-opus-5")
    history[1]["content"][0][field] += "x"
    assert "invalid signature" in messages(model="claude-opus-5", messages=history).message


def test_drop_block_lists_the_losses_and_must_be_repeated(messages, converse):
    narrowed = SETUP | {"tools": [ONE], "betas": "thinking-binding-controls-2026-08-01"}
    escape = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    history = converse(history=converse(), **narrowed, thinking=escape)
    assert messages(**narrowed, thinking=escape, messages=history).json[
        "input_transformations"
    ] == [
        {
            "type": "thinking_dropped",
            "path": "messages.1.content.0",
            "reason": "prefix_binding_mismatch",
        }
    ]
    assert MISMATCH in messages(**narrowed, messages=history).message


def test_signatures_survive_a_restart(converse):
    body = json.dumps(SETUP | {"max_tokens": 10, "messages": converse()}).encode()
    reply = Simulator().respond("POST", "/v1/messages", {"anthropic-version": "2023-06-01"}, body)
    assert reply.status == 200


@pytest.mark.parametrize(
    ("fields", "first_block"),
    [
        ({"model": "claude-opus-4-8"}, "text"),
        ({"model": "claude-opus-4-8", "thinking": {"type": "adaptive"}}, "thinking"),
        ({"model": "claude-sonnet-5"}, "thinking"),
        ({"model": "claude-sonnet-5", "thinking": {"type": "disabled"}}, "text"),
        ({"model": "claude-haiku-5-5", "tools": [ONE], "tool_choice": {"type": "any"}}, "tool_use"),
    ],
)
def test_thinking_follows_the_model_and_the_request(messages, fields, first_block):
    assert messages(**fields).json["content"][0]["type"] == first_block

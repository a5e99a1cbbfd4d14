"""What Messages accepts and rejects."""

import typing

import pytest
from anthropic.types import AnthropicBetaParam, Model

CHANGES = "mid-conversation-tool-changes-2026-07-01"
USER = {"role": "user", "content": "Refund my order"}
ASSISTANT = {"role": "assistant", "content": "Sure."}
CALL = {"type": "tool_use", "id": "toolu_1", "name": "refund", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "Done"}
TEXT = {"type": "text", "text": "Hello"}
MARKER = {"type": "ephemeral"}
LONG_MARKER = MARKER | {"ttl": "1h"}
ANY = {"type": "any"}
ENABLED = {"type": "enabled", "budget_tokens": 1024}


def tool(name, **fields):
    return {"name": name, "input_schema": {"type": "object"}, **fields}


def called(*reply):
    return [USER, {"role": "assistant", "content": [CALL]}, {"role": "user", "content": reply}]


def change(kind, name="refund"):
    block = {"type": f"tool_{kind}", "tool": {"type": "tool_reference", "name": name}}
    return {"role": "system", "content": [block]}


def loads(name):
    return RESULT | {"content": [{"type": "tool_reference", "tool_name": name}]}


def calls_in(reply):
    return [block["name"] for block in reply.json["content"] if block["type"] == "tool_use"]


def literals(union):
    return [name for member in typing.get_args(union) for name in typing.get_args(member)]


TOOLS = [tool("refund")]
DEFERRED = [tool("ping"), tool("refund", defer_loading=True)]
CHANGING = {"model": "claude-opus-5", "betas": CHANGES, "tools": TOOLS}

REJECTED = {
    "max_tokens: this field is required": {"max_tokens": None},
    "length >= 1": {"messages": []},
    "anthropic-version": {"version": "2020-01-01"},
    "temperature: not accepted": {"version": "2026-10-21", "temperature": 0},
    "unknown names": {"betas": f"{CHANGES}, made-up-2026-01-01"},
    "thread: needs": {"thread": {"type": "create"}},
    "not 'adaptive'": {"model": "claude-haiku-4-5", "thinking": {"type": "adaptive"}},
    "not 'enabled'": {"model": "claude-opus-4-7", "thinking": ENABLED},
    "not 'disabled'": {"model": "claude-opus-5-5", "thinking": {"type": "disabled"}},
    "effort 'high' or lower": {
        "model": "claude-opus-5",
        "thinking": {"type": "disabled"},
        "output_config": {"effort": "max"},
    },
    "at least 1024": {"thinking": ENABLED | {"budget_tokens": 1023}},
    "less than max_tokens": {"thinking": ENABLED, "max_tokens": 1024},
    "block_binding: needs": {"thinking": {"type": "adaptive", "block_binding": {}}},
    "while thinking is off": {
        "betas": "thinking-binding-controls-2026-08-01",
        "thinking": {"type": "disabled", "block_binding": {}},
    },
    "cannot be forced": {"thinking": ENABLED, "tools": TOOLS, "tool_choice": ANY},
    "does not allow forcing": {"model": "claude-opus-5-5", "tools": TOOLS, "tool_choice": ANY},
    "no prefill": {"messages": [USER, ASSISTANT]},
    "together with tools": {"tool_choice": {"type": "none"}},
    "'x' is not in tools": {"tools": TOOLS, "tool_choice": {"type": "tool", "name": "x"}},
    "deferred or removed": {"tools": DEFERRED, "tool_choice": {"type": "tool", "name": "refund"}},
    "appears twice": {"tools": TOOLS * 2},
    "does not match": {"tools": [tool("shop.refund")]},
    "needs a name and an input_schema": {"tools": [{"name": "refund"}]},
    "must not be deferred": {"tools": DEFERRED[1:]},
    "deferred tool cannot have cache_control": {
        "tools": [tool("ping"), tool("refund", defer_loading=True, cache_control=MARKER)]
    },
    "at most 4": {"system": [TEXT | {"cache_control": MARKER}] * 4, "cache_control": MARKER},
    "1h cannot come after": {
        "tools": [tool("ping", cache_control=MARKER)],
        "cache_control": LONG_MARKER,
    },
    "different ttl": {
        "messages": [{"role": "user", "content": [TEXT | {"cache_control": LONG_MARKER}]}],
        "cache_control": MARKER,
    },
    "must begin with a tool_result": {"tools": TOOLS, "messages": called(TEXT, RESULT)},
    "no tool_use 'toolu_1'": {"tools": TOOLS, "messages": [USER | {"content": [RESULT]}]},
    "tools must be given": {"messages": called(RESULT)},
    "history calls 'refund'": {"tools": [tool("ping")], "messages": called(RESULT)},
    "refers to 'gone'": {"tools": TOOLS, "messages": called(loads("gone"))},
    f"needs {CHANGES}": CHANGING | {"betas": "", "messages": [USER, change("removal")]},
    "takes no tool changes": CHANGING
    | {"model": "claude-sonnet-5", "messages": [USER, change("removal")]},
    "cannot be first": CHANGING | {"messages": [change("removal"), USER]},
    "straight after a user": CHANGING | {"messages": [USER, ASSISTANT, change("removal")]},
    "must be last or precede": CHANGING | {"messages": [USER, change("removal"), USER]},
    "cannot use clear_at": CHANGING
    | {
        "betas": f"{CHANGES},mid-conversation-system-clear-at-2026-08-21",
        "messages": [USER, change("removal") | {"clear_at": "next_user_message"}],
    },
}


@pytest.mark.parametrize("cause", REJECTED)
def test_a_broken_rule_is_a_400_that_names_it(messages, cause):
    reply = messages(**REJECTED[cause])
    assert (reply.status, reply.json["error"]["type"]) == (400, "invalid_request_error")
    assert cause in reply.message


@pytest.mark.parametrize(
    "fields",
    [
        {"temperature": 0},
        {"a_field_from_the_future": True},
        {"model": "claude-haiku-4-5", "messages": [USER, ASSISTANT]},
        {"model": "claude-opus-5", "tools": TOOLS, "tool_choice": ANY},
        {"tools": [{"type": "computer_toolset_20260801"}]},
        {"tools": TOOLS, "messages": called(RESULT, TEXT)},
        {"system": [TEXT | {"cache_control": LONG_MARKER}] * 3, "cache_control": MARKER},
        CHANGING | {"messages": [*called(RESULT), change("removal"), ASSISTANT, USER]},
    ],
)
def test_near_misses_are_accepted(messages, fields):
    assert messages(**fields).status == 200


def test_every_model_and_beta_in_the_sdk_is_served(messages):
    betas = ",".join(literals(AnthropicBetaParam))
    assert {messages(model=model, betas=betas).status for model in literals(Model)} == {200}


def test_a_near_miss_model_is_not_found(messages):
    reply = messages(model="claude-opus-5-9")
    assert (reply.status, reply.json["error"]["type"]) == (404, "not_found_error")


def test_the_version_header_is_required(post):
    assert "anthropic-version" in post("/v1/messages", {}).message


def test_counting_rejects_forcing_on_the_same_models(messages):
    reply = messages(path="/v1/messages/count_tokens", **REJECTED["does not allow forcing"])
    assert "does not allow forcing" in reply.message


def test_an_undeclared_addition_has_its_error_code(messages):
    reply = messages(**CHANGING, messages=[USER, change("addition", "gone")])
    assert reply.json["error"]["details"] == {"error_code": "tool_reference_unresolved"}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ["refund"]),
        ({"tool_choice": {"type": "none"}}, []),
        ({"messages": [USER, change("removal")]}, []),
        ({"tools": DEFERRED}, []),
        ({"tools": DEFERRED, "tool_choice": ANY}, ["ping"]),
        ({"tools": DEFERRED, "messages": [USER, change("addition")]}, ["refund"]),
        ({"tools": DEFERRED, "messages": [*called(loads("refund")), ASSISTANT, USER]}, ["refund"]),
    ],
)
def test_only_tools_the_model_can_see_are_called(messages, fields, expected):
    assert calls_in(messages(**CHANGING | {"messages": [USER]} | fields)) == expected


def test_an_inline_definition_needs_its_own_beta(messages):
    block = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": TOOLS[0]}}
    history = [USER, {"role": "system", "content": [block]}]
    fields = {"model": "claude-opus-5", "tools": [tool("ping")], "messages": history}
    assert "inline-tools" in messages(**fields, betas=CHANGES).message
    assert calls_in(messages(**fields, betas="inline-tools-2026-09-15")) == ["refund"]

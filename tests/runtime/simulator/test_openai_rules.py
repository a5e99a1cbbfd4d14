"""What Chat Completions and Responses accept and reject."""

import pytest

from runtime.simulator.gpt import store

USER = {"role": "user", "content": "Refund my order"}


def nested(name):
    return {"type": "function", "function": {"name": name}}


def flat(name, **fields):
    return {"type": "function", "name": name, **fields}


def chat_subset(*names, mode="auto"):
    subset = {"mode": mode, "tools": [nested(name) for name in names]}
    return {"type": "allowed_tools", "allowed_tools": subset}


def subset(*tools, mode="auto"):
    return {"type": "allowed_tools", "mode": mode, "tools": tools}


CHAT_TOOLS = [nested("ping"), nested("refund")]
CHAT_CALL = {"role": "assistant", "tool_calls": [nested("refund") | {"id": "call_1"}]}
CHAT_RESULT = {"role": "tool", "tool_call_id": "call_1", "content": "Done"}
TOOLS = [flat("ping"), flat("refund")]
CALL = {"type": "function_call", "call_id": "call_1", "name": "refund", "arguments": "{}"}
RESULT = {"type": "function_call_output", "call_id": "call_1", "output": "Done"}
ADDED = {"type": "additional_tools", "role": "developer", "tools": [flat("refund")]}

REJECTED_BY_CHAT = {
    "length >= 1": {"messages": []},
    "must not be empty": {"tools": []},
    "at most 128": {"tools": [nested(f"tool_{number}") for number in range(129)]},
    "appears twice": {"tools": CHAT_TOOLS * 2},
    "does not match": {"tools": [nested("x" * 65)]},
    "tool_choice: only accepted": {"tool_choice": "none"},
    "parallel_tool_calls: only accepted": {"parallel_tool_calls": False},
    "'forced' is not among": {"tools": CHAT_TOOLS, "tool_choice": nested("forced")},
    "'allowed' is not among": {"tools": CHAT_TOOLS, "tool_choice": chat_subset("ping", "allowed")},
    "allowed_tools is empty": {"tools": CHAT_TOOLS, "tool_choice": chat_subset()},
    "gpt-5.4 takes no function tools": {"tools": CHAT_TOOLS, "reasoning_effort": "low"},
    "gpt-6-luna takes no function tools": {"model": "gpt-6-luna", "tools": CHAT_TOOLS},
    "no reasoning effort 'none'": {"model": "gpt-6-astra", "reasoning_effort": "none"},
    "gpt-4o takes no reasoning effort": {"model": "gpt-4o", "reasoning_effort": "low"},
    "no temperature while reasoning": {"model": "gpt-6-luna", "temperature": 0},
    "not max_tokens": {"max_tokens": 10},
    "only accepted with stream": {"stream_options": {"include_usage": True}},
    "need results": {"messages": [USER, CHAT_CALL, USER, CHAT_RESULT]},
    "awaits this result": {"messages": [USER, CHAT_RESULT]},
}
REJECTED_BY_RESPONSES = {
    "input: required": {"input": None},
    "appears twice": {"tools": TOOLS * 2},
    "together with tools": {"tool_choice": "required"},
    "'forced' is not among": {"tools": TOOLS, "tool_choice": flat("forced")},
    "'allowed' is not among": {"tools": TOOLS, "tool_choice": subset(flat("allowed"))},
    "'refund' is not among": {
        "model": "gpt-5.5",
        "input": [ADDED, USER],
        "tool_choice": flat("refund"),
    },
    "cannot hold clock": {"tools": [{"type": "clock"}], "tool_choice": subset({"type": "clock"})},
    "no output for": {"input": [USER, CALL]},
    "awaits this output": {"input": [USER, RESULT]},
    "no stored response": {"previous_response_id": "resp_unknown"},
    "exclude each other": {"previous_response_id": "resp_1", "conversation": "conv_1"},
}


@pytest.mark.parametrize("cause", REJECTED_BY_CHAT)
def test_chat_names_the_broken_rule_in_a_400(chat, cause):
    reply = chat(**REJECTED_BY_CHAT[cause])
    assert (reply.status, reply.json["error"]["type"]) == (400, "invalid_request_error")
    assert cause in reply.message


@pytest.mark.parametrize("cause", REJECTED_BY_RESPONSES)
def test_responses_names_the_broken_rule_in_a_400(responses, cause):
    reply = responses(**REJECTED_BY_RESPONSES[cause])
    assert (reply.status, reply.json["error"]["type"]) == (400, "invalid_request_error")
    assert cause in reply.message


def test_a_model_past_its_shutdown_is_not_found(chat):
    reply = chat(model="gpt-4.1-nano")
    assert (reply.status, reply.json["error"]["code"]) == (404, "model_not_found")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ["refund"]),
        ({"model": "gpt-6-luna", "reasoning_effort": "none"}, ["refund"]),
        ({"tool_choice": "none"}, []),
        ({"tool_choice": nested("ping")}, ["ping"]),
        ({"tool_choice": chat_subset("ping")}, []),
        ({"tool_choice": chat_subset("ping", mode="required")}, ["ping"]),
        ({"messages": [USER, CHAT_CALL, CHAT_RESULT]}, []),
        ({"messages": [USER, CHAT_CALL, CHAT_RESULT], "tool_choice": "required"}, ["refund"]),
    ],
)
def test_chat_calls_only_what_the_request_allows(chat, fields, expected):
    reply = chat(**{"messages": [USER], "tools": CHAT_TOOLS} | fields)
    calls = reply.json["choices"][0]["message"].get("tool_calls", [])
    assert [call["function"]["name"] for call in calls] == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ["refund"]),
        ({"tool_choice": flat("ping")}, ["ping"]),
        ({"tool_choice": subset(flat("ping"))}, []),
        ({"tools": [flat("refund", defer_loading=True), {"type": "tool_search"}]}, []),
        ({"tools": None, "input": [ADDED, USER], "tool_choice": flat("refund")}, ["refund"]),
        ({"input": [USER, CALL, RESULT]}, []),
    ],
)
def test_responses_calls_only_what_the_request_allows(responses, fields, expected):
    output = responses(**{"input": [USER], "tools": TOOLS} | fields).json["output"]
    assert [item["name"] for item in output if "name" in item] == expected


def test_a_stored_call_still_needs_its_output(responses):
    first = responses(input=[USER], tools=TOOLS, conversation="conv_1").json
    assert "no output for" in responses(previous_response_id=first["id"]).message
    assert "no output for" in responses(conversation={"id": "conv_1"}).message


def test_an_unstored_response_cannot_be_continued(responses):
    assert responses(previous_response_id=responses(store=False).json["id"]).status == 400


def test_a_full_store_forgets_the_oldest_response(responses, monkeypatch):
    monkeypatch.setattr(store, "_MOST_BYTES", 2000)
    oldest, *_, newest = [responses().json["id"] for _ in range(10)]
    assert responses(previous_response_id=oldest).status == 400
    assert responses(previous_response_id=newest).status == 200


def test_chat_streams_give_usage_only_when_asked(chat):
    asked = chat(stream=True, stream_options={"include_usage": True})
    assert b"prompt_tokens" in asked.chunks[-2]
    assert b"usage" not in b"".join(chat(stream=True).chunks)

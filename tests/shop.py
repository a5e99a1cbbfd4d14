"""The tenant that most tests use, and requests to it in each format."""

import json

from levers.core.composition import Composition
from levers.core.wire import CHAT, MESSAGES, RESPONSES

KEYWORDS = {
    "get_order": ["order", "status"],
    "cancel_order": ["cancel", "取消", "cancela"],
    "issue_refund": ["refund"],
    "verify_identity": ["verify"],
    "restart_service": ["restart"],
    "mysql_query": ["query", "sql"],
    "bash": ["run", "cat"],
    "draw_chart": ["gráfica"],
}
ALWAYS = ["search_faq", "hydrate_context"]  # One has no entry in the map; the other is pinned.
TOOLS = [*KEYWORDS, *ALWAYS]
SETTINGS = {
    "tool_delivery": "filter",  # The plainest to read on the wire.
    "tool_trigger_keywords": KEYWORDS,
    "procedures": [
        {"id": "p", "action_tool": "issue_refund", "preconditions": ["verify_identity"]}
    ],
}
CAPABILITIES = {
    "orders": {"mode": "enforce", "keywords": ["order"], "tools": ["get_order", "cancel_order"]},
    "ops": {"mode": "enforce", "keywords": ["service"], "tools": ["restart_service", "bash"]},
}
SCOPE = {"keywords": ["invoice"], "refusal_message": "I can only help with billing."}
THINKING = {"type": "enabled", "budget_tokens": 1024}
REFUND, WEATHER = "Please refund order 12", "what's the weather?"
QUESTION = "What is the SOUL schema for this tenant?"
RESTART = "Restart the payments service now"

FORMATS = ["messages", "chat", "responses"]
READERS = {"messages": MESSAGES, "chat": CHAT, "responses": RESPONSES}
PATHS = {"messages": "/v1/messages", "chat": "/v1/chat/completions", "responses": "/v1/responses"}
MODELS = {"messages": "claude-sonnet-4-6", "chat": "gpt-5.4", "responses": "gpt-6-luna"}


def composition(slug="shop", **settings):
    return Composition.parse({"slug": slug} | SETTINGS | settings)


def tool(wire, name, description="Does one thing.", **extra):
    schema = {"type": "object", "properties": {"id": {"type": "string"}}}
    if wire == "messages":
        return {"name": name, "description": description, "input_schema": schema} | extra
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function"} | ({"function": function} if wire == "chat" else function) | extra


def tools(wire, names=TOOLS):
    return [tool(wire, name) for name in names]


def names(entries):
    return [entry.get("function", entry).get("name") or entry["type"] for entry in entries]


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def call_and_result(wire, name, call_id="call_1"):
    if wire == "messages":
        return [
            assistant([{"type": "tool_use", "id": call_id, "name": name, "input": {}}]),
            user([{"type": "tool_result", "tool_use_id": call_id, "content": "done"}]),
        ]
    if wire == "chat":
        call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": "{}"}}
        return [
            assistant(None) | {"tool_calls": [call]},
            {"role": "tool", "tool_call_id": call_id, "content": "done"},
        ]
    return [
        {"type": "function_call", "call_id": call_id, "name": name, "arguments": "{}"},
        {"type": "function_call_output", "call_id": call_id, "output": "done"},
    ]


def echoed(wire, reply, failing=()):
    """A reply as the client puts it in its history, with a result for each call."""
    if wire == "messages":
        results = [
            {"type": "tool_result", "tool_use_id": block["id"], "content": "ok"}
            | ({"is_error": True} if block["name"] in failing else {})
            for block in reply["content"]
            if block["type"] == "tool_use"
        ]
        return [assistant(reply["content"]), *([user(results)] if results else [])]
    if wire == "chat":
        message = reply["choices"][0]["message"]
        ids = [call["id"] for call in message.get("tool_calls") or ()]
        return [message, *({"role": "tool", "tool_call_id": id_, "content": "ok"} for id_ in ids)]
    return reply["output"] + outputs_for(reply)


def outputs_for(reply):
    calls = [item for item in reply["output"] if item["type"] == "function_call"]
    return [
        {"type": "function_call_output", "call_id": c["call_id"], "output": "ok"} for c in calls
    ]


def body(wire, history, **fields):
    history = [user(history)] if isinstance(history, str) else history
    request = {"model": MODELS[wire], "input" if wire == "responses" else "messages": history}
    cap = {"max_tokens": 2048} if wire == "messages" else {}
    return request | cap | {"tools": tools(wire)} | fields


def read(wire, history="hi", **fields):
    return READERS[wire].read_request(json.dumps(body(wire, history, **fields)).encode())


def transcript(identifier, text, *called):
    """One line of an import: a message, and the tools that the model called for it."""
    steps = [message for name in called for message in call_and_result("chat", name)]
    return {"id": identifier, "messages": [user(text), *steps, assistant("Done.")]}


def json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)

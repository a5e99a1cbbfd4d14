"""What the providers' tests share."""

import asyncio
import json

import httpx2

from levers.core.roles import ModelConfig
from levers.core.tools import ToolDefinition
from runtime.providers.anthropic import AnthropicProvider
from runtime.providers.base import Prompt
from runtime.providers.compatible import OpenAICompatibleProvider
from runtime.providers.messages import HumanMessage, ToolMessage
from runtime.providers.openai import OpenAIProvider

PROVIDERS = {
    "messages": AnthropicProvider,
    "responses": OpenAIProvider,
    "chat": OpenAICompatibleProvider,
}
MODELS = {"messages": "claude-opus-5-6", "responses": "gpt-6-luna", "chat": "gpt-5.4"}
URL = "http://127.0.0.1:9"
KEY = "sk-test-0123456789"
ORDER = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
TOOLS = (
    ToolDefinition("refund_order", 20, "Refund an order.", ORDER),
    ToolDefinition("list_stores", 5),
)
HELLO = HumanMessage("Hello")


def chat_model(wire, transport, config=None, **options):
    defaults = {"base_url": URL, "api_key": KEY, "max_retries": 0, "transport": transport}
    provider = PROVIDERS[wire](**defaults | options)
    return provider.get_chat_model(ModelConfig(**{"model_name": MODELS[wire]} | (config or {})))


def ask(model, messages=(HELLO,), heard=None, **prompt):
    async def on_text(text):
        if heard is not None:
            heard.append(text)

    return asyncio.run(model.generate(Prompt(messages, **prompt), on_text))


def results(reply, content="done", **fields):
    return [
        ToolMessage(content, tool_call_id=call.id, name=call.name, **fields)
        for call in reply.tool_calls
    ]


def history_in(request):
    return request.json.get("messages") or request.json["input"]


def streaming(*events):
    """A server that sends what the simulator never would."""
    lines = (event if isinstance(event, str) else json.dumps(event) for event in events)
    body = "".join(f"data: {line}\n\n" for line in lines)
    return answering(200, text=body, headers={"content-type": "text/event-stream"})


def answering(status, **response):
    return httpx2.MockTransport(lambda request: httpx2.Response(status, **response))


def chat_stream(*deltas, finish="stop"):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    return streaming(*chunks, {"choices": [{"delta": {}, "finish_reason": finish}]}, "[DONE]")


def messages_stream(*blocks, **stop):
    """Each block is its opening, then its deltas."""
    events = [{"type": "message_start", "message": {"usage": {"input_tokens": 9}}}]
    for index, (opening, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": opening})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
    return streaming(*events, {"type": "message_delta", "delta": stop}, {"type": "message_stop"})


def responses_stream(*output, status="completed", before=(), **fields):
    response = {"status": status, "output": output, **fields}
    return streaming(*before, {"type": f"response.{status}", "response": response})

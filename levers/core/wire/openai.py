"""What Chat Completions and Responses share: errors, `tool_choice` and the way usage is counted."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

import msgspec
from msgspec import Struct

from levers.core.usage import Usage
from levers.core.wire.base import Request, WireFormat
from levers.core.wire.decoding import as_name

ToolChoice = str | dict[str, Any] | None


class InputDetails(Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


def split_usage(
    input_total: int, details: InputDetails | None, output: int, service_tier: str | None
) -> Usage:
    """OpenAI's input total includes what was read from and written to the cache."""
    read = (details and details.cached_tokens) or 0
    written = (details and details.cache_write_tokens) or 0
    uncached = min(input_total, max(0, input_total - read - written))
    return Usage(uncached, read, written, output, service_tier=as_name(service_tier))


def chosen_tools(choice: object) -> tuple[str, ...]:
    """The names in a forced choice or an `allowed_tools` list. Chat nests each under its type."""
    if not isinstance(choice, dict):
        return ()
    nested = choice.get(as_name(choice.get("type")))
    body = nested if isinstance(nested, dict) else choice
    if isinstance(body.get("tools"), list):
        return tuple(name for entry in body["tools"] for name in chosen_tools(entry))
    return (as_name(body["name"]),) if "name" in body else ()


def system_text(messages: Iterable[tuple[str | None, str]]) -> str:
    """Of the messages that open a prompt, given as role and text."""
    opening = takewhile(lambda message: message[0] in ("system", "developer"), messages)
    return "".join(text for _, text in opening)


def error_object(status: int, message: str) -> dict[str, Any]:
    return {
        "message": message,
        "type": "invalid_request_error" if status < 500 else "server_error",
        "param": None,
        "code": "invalid_api_key" if status == 401 else None,
    }


class OpenAIFormat(WireFormat):
    vendor = "openai"
    choose_no_tool = "none"

    def choose_among(self, request: Request, names: Sequence[str]) -> object:
        if not names:
            return self.choose_no_tool
        subset = {
            "mode": "required" if request.must_call else "auto",
            "tools": [self.choose_tool(request, name) for name in names],
        }
        return {"type": "allowed_tools"} | (
            {"allowed_tools": subset} if self.name == "chat" else subset
        )

    def error_body(self, status: int, message: str) -> bytes:
        return msgspec.json.encode({"error": error_object(status, message)})

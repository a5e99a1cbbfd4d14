"""Rules on the order of messages and blocks."""

from collections.abc import Sequence

from runtime.simulator.errors import RequestError
from runtime.simulator.messages.headers import CLEAR_AT, INLINE_TOOLS, TOOL_CHANGES, Betas
from runtime.simulator.messages.request import Message, Request
from runtime.simulator.models import Claude
from runtime.simulator.wire import read

_ROLE_OF_BLOCK = {
    "tool_use": "assistant",
    "thinking": "assistant",
    "redacted_thinking": "assistant",
    "tool_result": "user",
    "tool_addition": "system",
    "tool_removal": "system",
}


def check_history(request: Request, model: Claude, betas: Betas) -> None:
    messages = request.messages
    if messages[0].role == "system":
        raise RequestError("messages.0: a system message cannot be first; use the system field.")
    _check_blocks(messages)
    for index, message in enumerate(messages):
        if message.clear_at is not None:
            betas.require(f"messages.{index}.clear_at", CLEAR_AT)
        if message.role == "system" and message.holds("tool_addition", "tool_removal"):
            betas.require(f"messages.{index}", TOOL_CHANGES, INLINE_TOOLS)
            if not model.allows_tool_changes:
                raise RequestError(f"messages.{index}: {request.model} takes no tool changes.")
            _check_placement(messages, index)
    if messages[-1].role == "assistant" and not model.allows_prefill:
        raise RequestError(f"messages: {request.model} takes no prefill; end with a user message.")


def _check_blocks(messages: Sequence[Message]) -> None:
    """Each block has the right role, and each call is answered first thing in the next message."""
    seen: set[str] = set()
    awaited: set[str] = set()
    for index, message in enumerate(messages):
        made = set()
        for position, block in enumerate(message.blocks):
            path = f"messages.{index}.content.{position}"
            kind = read(block.get("type"), str, f"{path}.type")
            if _ROLE_OF_BLOCK.get(kind, message.role) != message.role:
                raise RequestError(f"{path}: a {message.role} message cannot hold {kind}.")
            if kind == "tool_result":
                call_id = read(block.get("tool_use_id"), str, f"{path}.tool_use_id")
                if call_id not in awaited:
                    raise RequestError(f"{path}: no tool_use {call_id!r} in the message before.")
                awaited.remove(call_id)
            elif awaited:
                break
            elif kind == "tool_use":
                call_id = read(block.get("id"), str, f"{path}.id")
                if call_id in seen:
                    raise RequestError(f"{path}: the tool_use id {call_id!r} is used twice.")
                seen.add(call_id)
                made.add(call_id)
        _check_answered(awaited, index)
        awaited = made
    _check_answered(awaited, len(messages))


def _check_answered(awaited: set[str], index: int) -> None:
    if awaited:
        raise RequestError(
            f"messages.{index}: must begin with a tool_result for each of {sorted(awaited)}."
        )


def _check_placement(messages: Sequence[Message], index: int) -> None:
    path = f"messages.{index}"
    if messages[index - 1].role != "user":
        raise RequestError(f"{path}: a tool change must come straight after a user message.")
    if index + 1 < len(messages) and messages[index + 1].role != "assistant":
        raise RequestError(f"{path}: a tool change must be last or precede an assistant message.")
    if messages[index].clear_at is not None:
        raise RequestError(f"{path}: a tool change cannot use clear_at.")

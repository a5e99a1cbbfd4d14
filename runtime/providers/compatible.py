"""Chat Completions, as other servers offer it."""

import re
from collections.abc import Iterable, Iterator

from levers.core.roles import ModelConfig
from levers.core.wire import CHAT
from runtime.providers.base import Prompt
from runtime.providers.deltas import merge
from runtime.providers.messages import HumanMessage, Message
from runtime.providers.reading import DeclinedError, Json, Reader, read_arguments
from runtime.providers.rendering import (
    NO_REPLY,
    PastCall,
    PastReply,
    describe_tool,
    pair_results,
    user_texts,
    without_empty,
)
from runtime.providers.sdk import Api, SdkProvider

# These refuse `max_tokens`, while Ollama and DeepSeek silently ignore its successor.
_HOSTED_BY_OPENAI = re.compile(r"gpt-\d|o\d")


def _write_request(prompt: Prompt, config: ModelConfig, origin: str) -> Json:
    cap = "max_completion_tokens" if _HOSTED_BY_OPENAI.match(config.model_name) else "max_tokens"
    tools = [
        {"type": "function", "function": describe_tool(tool, "parameters")} for tool in prompt.tools
    ]
    return without_empty(
        model=config.model_name,
        **{cap: config.max_tokens},
        thinking=config.thinking and config.thinking.model_dump(exclude_none=True),
        reasoning_effort=config.effort,
        tools=tools,
        tool_choice=tools and _tool_choice(prompt),
        messages=list(_messages(prompt, origin)),
        stream=True,
        stream_options={"include_usage": True},
    )


def _tool_choice(prompt: Prompt) -> object:
    if prompt.force:
        return {"type": "function", "function": {"name": prompt.force}}
    return prompt.forbid_calls and CHAT.choose_no_tool


def _messages(prompt: Prompt, origin: str) -> Iterator[Json]:
    """Many chat templates need plain text, and a reply between one user message and the next."""
    if prompt.system:
        yield {"role": "system", "content": prompt.system}
    is_reply_due = False
    for entry in pair_results(prompt.messages, origin):
        if isinstance(entry, HumanMessage):
            if is_reply_due:
                yield {"role": "assistant", "content": NO_REPLY}
            yield {"role": "user", "content": "\n\n".join(user_texts(entry))}
            is_reply_due = True
            continue
        yield _reply(entry)
        for call in entry.calls:
            yield {"role": "tool", "tool_call_id": call.id, "content": call.labelled_output}
        is_reply_due = bool(entry.calls)


def _reply(reply: PastReply) -> Json:
    message: Json = reply.own_items[0] if reply.own_items else {"role": "assistant"}
    content = message.get("content") or reply.text
    if not reply.calls:
        return message | {"content": content or NO_REPLY}
    entries = message.get("tool_calls") or [{}] * len(reply.calls)
    calls = [_call(entry, call) for entry, call in zip(entries, reply.calls, strict=True)]
    return message | {"content": content, "tool_calls": calls}


def _call(entry: Json, call: PastCall) -> Json:
    function = entry.get("function") or {}
    text = function.get("arguments")
    if not (isinstance(text, str) and text.strip() and isinstance(call.given, dict)):
        text = call.arguments_text
    function = function | {"name": call.valid_name, "arguments": text}
    return entry | {"id": call.id, "type": "function", "function": function}


class _Reader(Reader):
    wire = CHAT

    def __init__(self, history: Iterable[Message]) -> None:
        super().__init__(history)
        self._message: Json = {}
        self._entries: list[Json] = []
        self._latest: dict[int | None, Json] = {}  # The entry that each index now stands for.
        self._finish_reason = ""

    def read(self, event: Json) -> str:
        if not event.get("choices"):
            return ""
        choice = event["choices"][0]
        self._finish_reason = choice.get("finish_reason") or self._finish_reason
        delta = choice.get("delta") or {}
        for piece in delta.pop("tool_calls", None) or ():
            self._add_piece(piece)
        content = delta.pop("content", None) or ""
        if isinstance(content, list):  # Mistral sends its reasoning as parts of the content.
            delta["content"] = [part for part in content if part["type"] != "text"]
            content = "".join(part["text"] for part in content if part["type"] == "text")
        merge(self._message, delta)
        return str(content + (delta.get("refusal") or ""))

    def _add_piece(self, piece: Json) -> None:
        index = piece.pop("index", None)
        entry = self._latest.get(index)
        if entry is None or _starts_another_call(entry, piece):
            entry = self._latest[index] = {"function": {}}
            self._entries.append(entry)
        # A name may come in pieces, or be repeated whole with each piece of the arguments.
        known, function = entry["function"].get("name", ""), piece.get("function") or {}
        if function.get("name") not in (None, known):
            function["name"] = known + function["name"]
        merge(entry, piece)

    def items(self) -> list[Json]:
        if self._finish_reason == "content_filter":
            raise DeclinedError("content_filter")
        self.is_cut_short = self._finish_reason == "length"
        for entry in self._entries:
            function = entry["function"]
            call = self.add_call(entry.get("id"), function.get("name"), function.get("arguments"))
            entry["id"] = call.id
        message: Json = (
            self._message | {"role": "assistant"} | without_empty(tool_calls=self._entries)
        )
        if not message.get("content"):
            message["content"] = self.text
        elif self.text:
            message["content"].append({"type": "text", "text": self.text})
        return [message]


def _starts_another_call(entry: Json, piece: Json) -> bool:
    """Some servers give every call the same index, or none, and may do the same with ids."""
    function = piece.get("function") or {}
    if not function.get("name"):
        return False
    if piece.get("id") and piece["id"] != entry.get("id", piece["id"]):
        return True
    so_far = entry["function"].get("arguments")
    is_whole = so_far not in (None, "") and isinstance(read_arguments(so_far), dict)
    is_echo = function["name"] == entry["function"].get("name") and not function.get("arguments")
    return is_whole and not is_echo


class OpenAICompatibleProvider(SdkProvider):
    api = Api("/chat/completions", _write_request, _Reader)
    kind = "openai-compatible"

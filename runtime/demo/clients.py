"""The agent's side of a conversation, in each of the three formats."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from levers.core.wire import CHAT, MESSAGES, RESPONSES, WireFormat
from runtime.demo.samples import Sample

Json = dict[str, Any]
_RESULT = '{"status": "ok", "note": "simulated result"}'
_CACHE = {"type": "ephemeral"}


class Client(ABC):
    wire: WireFormat
    path: str

    def __init__(self, sample: Sample, tools: Iterable[tuple[str, str, Json]]) -> None:
        self._sample = sample
        self._tools = [self._tool(*tool) for tool in tools]
        self.history: list[Json] = []

    def say(self, text: str) -> None:
        self.history.append({"role": "user", "content": text})

    def request(self) -> Json:
        return {"model": self._sample.model, "tools": self._tools} | self._prompt()

    @abstractmethod
    def take(self, reply: Json, result: str = _RESULT) -> None:
        """Add a reply to the history, with a result for each of its tool calls."""

    @abstractmethod
    def _tool(self, name: str, description: str, schema: Json) -> Json: ...

    @abstractmethod
    def _prompt(self) -> Json: ...


class _Messages(Client):
    wire, path = MESSAGES, "/v1/messages"

    def take(self, reply: Json, result: str = _RESULT) -> None:
        self.history.append({"role": "assistant", "content": reply["content"]})
        results = [
            {"type": "tool_result", "tool_use_id": block["id"], "content": result}
            for block in reply["content"]
            if block["type"] == "tool_use"
        ]
        if results:
            self.history.append({"role": "user", "content": results})

    def _tool(self, name: str, description: str, schema: Json) -> Json:
        return {"name": name, "description": description, "input_schema": schema}

    def _prompt(self) -> Json:
        system = [{"type": "text", "text": self._sample.system, "cache_control": _CACHE}]
        return {
            "system": system,
            "messages": self.history,
            "max_tokens": 2048,
            "cache_control": _CACHE,
        }


class _Chat(Client):
    wire, path = CHAT, "/v1/chat/completions"

    def take(self, reply: Json, result: str = _RESULT) -> None:
        message = reply["choices"][0]["message"]
        self.history.append(message)
        for call in message.get("tool_calls") or ():
            self.history.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    def _tool(self, name: str, description: str, schema: Json) -> Json:
        function = {"name": name, "description": description, "parameters": schema}
        return {"type": "function", "function": function}

    def _prompt(self) -> Json:
        return {"messages": [{"role": "system", "content": self._sample.system}, *self.history]}


class _Responses(Client):
    wire, path = RESPONSES, "/v1/responses"

    def take(self, reply: Json, result: str = _RESULT) -> None:
        self.history += reply["output"]
        self.history += [
            {"type": "function_call_output", "call_id": item["call_id"], "output": result}
            for item in reply["output"]
            if item["type"] == "function_call"
        ]

    def _tool(self, name: str, description: str, schema: Json) -> Json:
        return {"type": "function", "name": name, "description": description, "parameters": schema}

    def _prompt(self) -> Json:
        return {"instructions": self._sample.system, "input": self.history}


def client_for(sample: Sample, tools: Iterable[tuple[str, str, Json]] | None = None) -> Client:
    """`tools` are a name, description and schema each, in the place of the sample's own."""
    tools = tools or [(tool.name, tool.description, tool.schema) for tool in sample.tools]
    kinds: list[type[Client]] = [_Messages, _Chat, _Responses]
    return next(kind(sample, tools) for kind in kinds if kind.wire.name == sample.format)

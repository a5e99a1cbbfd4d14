"""Generated requests. Every one has its own text, so that nothing is measured warm by accident."""

import json
import random
from dataclasses import dataclass
from typing import Any

from benchmarks.mock_provider import MODELS

_chance = random.Random(7)
_WORDS = [
    "".join(_chance.choices("aeioubcdfglmnprst", k=_chance.randint(2, 9))) for _ in range(3000)
]


def _prose(words: int) -> str:
    return " ".join(_chance.choices(_WORDS, k=words))


def keyword_map(tools: int) -> dict[str, list[str]]:
    return {f"tool_{n}": [f"topic{n}", f"subject{n}x*", f"matter{n} please"] for n in range(tools)}


# About one turn in six of a small request is forced, and every reply is checked.
FORCING = {
    "procedural_force_tool_choice": "soft",
    "procedures": [
        {"id": f"p{n}", "action_tool": f"tool_{n}", "preconditions": ["tool_0"]} for n in (1, 2, 3)
    ],
}


@dataclass(frozen=True)
class Size:
    tools: int
    description_words: int
    earlier_turns: int
    message_words: int


SIZES = {"6 KB": Size(18, 18, 0, 20), "103 KB": Size(100, 70, 20, 150)}


def _tool(wire: str, name: str, description: str) -> dict[str, Any]:
    properties = {"id": {"type": "string"}, "limit": {"type": "integer"}}
    schema = {"type": "object", "properties": properties, "required": ["id"]}
    if wire == "messages":
        return {"name": name, "description": description, "input_schema": schema}
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function"} | ({"function": function} if wire == "chat" else function)


def tools(wire: str, size: Size) -> list[dict[str, Any]]:
    return [_tool(wire, f"tool_{n}", _prose(size.description_words)) for n in range(size.tools)]


def ask(size: Size) -> str:
    return f"Check topic{_chance.randrange(size.tools)} {_prose(size.message_words)}"


def requests(wire: str, size: Size, count: int) -> list[bytes]:
    """Each starts a new turn, which is the dearest kind of call, and matches one tool."""
    listed, bodies = tools(wire, size), []
    for _ in range(count):
        roles = ["user", "assistant"] * size.earlier_turns
        messages = [{"role": role, "content": _prose(size.message_words)} for role in roles]
        messages.append({"role": "user", "content": ask(size)})
        body = {"model": MODELS[wire], "input" if wire == "responses" else "messages": messages}
        bodies.append(json.dumps(body | {"tools": listed}, separators=(",", ":")).encode())
    return bodies

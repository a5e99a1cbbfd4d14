"""The sample tenants, read from the files beside this one."""

import random
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct


class SampleTool(Struct):
    name: str
    description: str
    parameters: dict[str, str] = {}  # "type: description". A name that ends in ? is optional.

    @property
    def schema(self) -> dict[str, Any]:
        properties = {
            name.rstrip("?"): dict(zip(("type", "description"), text.split(": ", 1), strict=True))
            for name, text in self.parameters.items()
        }
        required = [name for name in self.parameters if not name.endswith("?")]
        return {"type": "object", "properties": properties, "required": required}


class _TurnTemplate(Struct):
    user: list[str]
    reply: str
    calls: list[str] = []


class _ConversationTemplate(Struct):
    weight: int
    turns: list[_TurnTemplate]


class SampleTurn(Struct):
    user: str
    calls: list[str]
    reply: str


class Sample(Struct):
    composition: dict[str, Any]
    format: str
    model: str
    conversations_per_day: int
    system: str
    tools: list[SampleTool]
    conversations: list[_ConversationTemplate]
    slots: dict[str, list[str]] = {}
    memories: list[dict[str, Any]] = []

    @property
    def slug(self) -> str:
        return str(self.composition["slug"])

    def draw_conversation(self, chance: random.Random) -> list[SampleTurn]:
        weights = [conversation.weight for conversation in self.conversations]
        [template] = chance.choices(self.conversations, weights)
        values = {slot: chance.choice(options) for slot, options in self.slots.items()}
        return [
            SampleTurn(chance.choice(t.user).format(**values), t.calls, t.reply.format(**values))
            for t in template.turns
        ]


def load_samples() -> list[Sample]:
    paths = sorted(Path(__file__).with_name("tenants").glob("*.yaml"))
    files = {path.stem: msgspec.yaml.decode(path.read_bytes()) for path in paths}
    wholes = (files.get(own["composition"].get("extends"), {}) | own for own in files.values())
    return [msgspec.convert(whole, Sample) for whole in wholes]

"""Public conversations, read without any of the product's code, and their splits."""

import json
import random
import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Turn = tuple[list[Any], set[str]]
# Trials of one task, and translations of one sentence, must stay on one side of a split.
_VARIANT = re.compile(r"-trial\d+$|(?<=^xsid-)\w\w-")


def turns_in(lines: Iterable[str]) -> Iterator[Turn]:
    """Each turn's messages up to its user message, and the tools that were then called."""
    for line in lines:
        messages = json.loads(line)["messages"]
        starts = [i for i, message in enumerate(messages) if message["role"] == "user"]
        for start, end in zip(starts, [*starts[1:], len(messages)], strict=True):
            calls = [call for m in messages[start:end] for call in m.get("tool_calls") or ()]
            yield messages[: start + 1], {call["function"]["name"] for call in calls}


def varied_copies(lines: Sequence[str], count: int) -> Iterator[str]:
    """Each copy's words differ, so that nothing is remembered from another."""
    for copy in range(count):
        for record in map(json.loads, lines):
            messages = [
                m | {"content": f"{m['content']} {'z' * copy}"} if m["content"] else m
                for m in record["messages"]
            ]
            yield json.dumps({"id": f"{record['id']}-{copy}", "messages": messages})


def family_of(line: str) -> str:
    record = json.loads(line)
    return _VARIANT.sub("", str(record.get("id") or record["text"]))


@dataclass(frozen=True)
class Split:
    folder: Path
    history: list[str]
    test: list[str]

    @classmethod
    def of(cls, folder: Path, seed: int) -> "Split":
        """Seed 0 is the data's own split. Any other deals both files again, in the same sizes."""
        history, test = (
            (folder / f"{name}.jsonl").read_text().rstrip().split("\n")
            for name in ("history", "test")
        )
        if not seed:
            return cls(folder, history, test)
        lines = history + test
        families = sorted(set(map(family_of, lines)))
        tested = set(random.Random(seed).sample(families, len(set(map(family_of, test)))))
        history, test = (
            [one for one in lines if (family_of(one) in tested) is side] for side in (False, True)
        )
        return cls(folder, history, test)

    @property
    def tools(self) -> list[Any]:
        return list(json.loads((self.folder / "tools.json").read_text()))

    @property
    def sizes(self) -> dict[str, int]:
        """Each schema's characters, in the catalogue's order."""
        return {tool["function"]["name"]: len(json.dumps(tool)) for tool in self.tools}

    def score(self, kept: Sequence[Set[str]]) -> tuple[float, float]:
        """Recall and the share saved, given the tools kept for each turn of the test side."""
        needs, sizes = [needed for _, needed in turns_in(self.test)], self.sizes
        served = [needed <= tools for needed, tools in zip(needs, kept, strict=True) if needed]
        sent = sum(sizes[tool] for tools in kept for tool in tools)
        return sum(served) / len(served), 1 - sent / len(kept) / sum(sizes.values())

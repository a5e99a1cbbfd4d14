"""Measures YAML before it is loaded. With aliases, a few lines can stand for billions of values."""

from dataclasses import dataclass
from typing import Any

import yaml

from levers.core.json_size import MOST_LEVELS, TOO_DEEP
from levers.core.validation import CompositionError

MOST_BYTES = 50_000_000
MOST_VALUES = 2_000_000


@dataclass(slots=True)
class _Node:
    """A value with all that is in it, and each alias counted as what it stands for."""

    anchor: str | None
    chars: int = 0
    values: int = 1
    levels: int = 0


def check_yaml(content: bytes | str) -> None:
    """Raises CompositionError or YAMLError."""
    if len(content) > MOST_BYTES:
        raise CompositionError(f"the file is past the limit of {MOST_BYTES:,} bytes")
    anchored: dict[str | None, _Node] = {}
    opened = [_Node(None)]
    values = chars = 0
    for event in yaml.parse(content, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionEndEvent):
            node = opened.pop()
        else:
            if (begun := _begun_by(event, anchored, opened)) is None:
                continue
            node, values, chars = begun, values + begun.values, chars + begun.chars
            if problem := _excess(values, chars, len(opened) - 1 + node.levels):
                raise _at(event, problem)
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append(node)
                continue
        anchored[node.anchor], holder = node, opened[-1]
        holder.chars += node.chars
        holder.values += node.values
        holder.levels = max(holder.levels, node.levels + 1)


def _begun_by(
    event: object, anchored: dict[str | None, _Node], opened: list[_Node]
) -> _Node | None:
    if isinstance(event, yaml.ScalarEvent):
        return _Node(event.anchor, len(event.value))
    if isinstance(event, yaml.CollectionStartEvent):
        return _Node(event.anchor)
    if not isinstance(event, yaml.AliasEvent):
        return None
    if event.anchor not in anchored and any(node.anchor == event.anchor for node in opened):
        raise _at(event, f"the alias *{event.anchor} is inside what it stands for")
    return anchored.get(event.anchor)  # The loader names one that is undefined.


def _excess(values: int, chars: int, levels: int) -> str:
    if levels > MOST_LEVELS:
        return f"the file is {TOO_DEEP}"
    if values > MOST_VALUES:
        return f"with its aliases written out, the file is past the limit of {MOST_VALUES:,} values"
    if chars > MOST_BYTES:
        return f"with its aliases written out, the file is past the limit of {MOST_BYTES:,} bytes"
    return ""


def _at(event: Any, problem: str) -> CompositionError:
    return CompositionError(f"line {event.start_mark.line + 1}: {problem}")

"""Compares and merges documents: compositions as plain data."""

import json
from collections.abc import Iterator
from typing import Any

from levers.core.validation import CompositionError

Document = dict[str, Any]


class ConflictError(CompositionError):
    """Someone else published a different change to the same thing."""


def describe_changes(before: Document, after: Document, prefix: str = "") -> Iterator[str]:
    """One line for each setting that differs."""
    for key in before | after:
        old, new = before.get(key), after.get(key)
        if old == new:
            continue
        if isinstance(old or {}, dict) and isinstance(new or {}, dict) and (old or new):
            yield from describe_changes(old or {}, new or {}, f"{prefix}{key}.")
        elif isinstance(old or new, list):
            yield f"{prefix}{key}: {_list_changes(old or [], new or [])}"
        else:
            yield f"{prefix}{key}: {_shown(old)} → {_shown(new)}"


def _list_changes(old: list[Any], new: list[Any]) -> str:
    added = [f"+{_shown(item)}" for item in new if item not in old]
    removed = [f"-{_shown(item)}" for item in old if item not in new]
    return ", ".join(added + removed) or "reordered"


def _shown(value: object) -> str:
    if value is None or value == "":
        return "(none)"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def merge(
    base: Document, mine: Document, theirs: Document, prefix: str = ""
) -> tuple[Document, list[str]]:
    """Combine two edits of `base`. Where they clash, mine wins and the clash is reported."""
    merged, clashes = {}, []
    for key in theirs | mine:
        old, value, other = base.get(key), mine.get(key), theirs.get(key)
        if value in (old, other):
            value = other
        elif isinstance(value, dict) and isinstance(other, dict):
            value, inner = merge(old or {}, value, other, f"{prefix}{key}.")
            clashes += inner
        elif other != old:
            clashes.append(f"{prefix}{key}: someone else has changed this to {_shown(other)}")
        if value is not None:
            merged[key] = value
    return merged, clashes

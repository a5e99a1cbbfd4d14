"""Compares and merges documents: compositions as plain data."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from levers.core.learned.schema import LearnedMap
from levers.core.validation import CompositionError

Document = dict[str, Any]
_WORD_SETS = ("tool_trigger_keywords.", "always_include_tools", "never_learn")
_LEARNED = ("learned_keywords", "learned_scope")
# Weights make sense only together, so a map is shown and merged as one value.
_MAPS = tuple(f"{setting}.map" for setting in _LEARNED)


class ConflictError(CompositionError):
    """Someone else published a different change to the same thing."""


class Change(NamedTuple):
    path: tuple[str, ...]
    removed: list[str]
    added: list[str]
    is_list: bool = False

    def __str__(self) -> str:
        if not self.is_list:
            what = " → ".join("".join(side) or "(none)" for side in (self.removed, self.added))
        else:
            items = [f"+{item}" for item in self.added] + [f"-{item}" for item in self.removed]
            what = ", ".join(items) or "reordered"
        return f"{'.'.join(self.path)}: {what}"


def describe_changes(before: Document, after: Document) -> Iterator[str]:
    """One line for each setting that differs."""
    return map(str, changes_between(before, after))


def changes_between(
    before: Document, after: Document, path: tuple[str, ...] = ()
) -> Iterator[Change]:
    for key in before | after:
        old, new, here = before.get(key), after.get(key), (*path, key)
        if old == new or not (old or new or isinstance(old, int) or isinstance(new, int)):
            continue
        if here == ("procedures",) and (by_id := (_by_id(old), _by_id(new)))[0] != by_id[1]:
            yield from changes_between(*by_id, here)
        elif ".".join(here) in _MAPS:
            yield Change(
                here, _as_items(old and _map_shown(old)), _as_items(new and _map_shown(new))
            )
        elif isinstance(old or new, dict):
            yield from changes_between(old or {}, new or {}, here)
        elif isinstance(old or new, list):
            yield _list_change(here, old or [], new or [])
        elif "\n" in f"{old}{new}":
            yield _list_change(here, (old or "").splitlines(), (new or "").splitlines())
        else:
            yield Change(here, _as_items(old), _as_items(new))


def _map_shown(learned: Document) -> str:
    weights = LearnedMap.parse(learned).weights
    model = f" with {weights.embedding_model.name}" if weights.embedding_model else ""
    return f"learned from {learned['turns']:,} examples{model} (id {weights.digest[:6]})"


def _by_id(rows: list[Document] | None) -> Document:
    return {row["id"]: {k: v for k, v in row.items() if k != "id"} for row in rows or ()}


def _list_change(path: tuple[str, ...], old: list[Any], new: list[Any]) -> Change:
    removed, added = _not_in(new, old), _not_in(old, new)
    return Change(path, list(map(_shown, removed)), list(map(_shown, added)), is_list=True)


def _not_in(others: list[Any], items: list[Any]) -> list[Any]:
    words = {other for other in others if isinstance(other, str)}
    return [item for item in items if item not in (words if isinstance(item, str) else others)]


def _as_items(value: object) -> list[str]:
    return [] if value is None or value == "" else [_shown(value)]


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
        value: Any
        other: Any
        old, value, other, path = base.get(key), mine.get(key), theirs.get(key), prefix + key
        if value in (old, other):
            value = other
        elif isinstance(value, dict) and isinstance(other, dict) and path not in _MAPS:
            value, inner = merge(old or {}, value, other, f"{path}.")
            clashes += inner
        elif _are_additions(path, old, value, other):
            value = [*other, *_not_in(other, value)]
        elif other != old and (path in _LEARNED or path in _MAPS):
            clashes.append(f"{path}: this has meanwhile been changed, or learned again")
        elif other != old:
            shown = ", ".join(map(_shown, other)) if isinstance(other, list) else _shown(other)
            clashes.append(f"{path}: this has meanwhile been changed to {shown or '(none)'}")
        if value is not None:
            merged[key] = value
    return merged, clashes


def _are_additions(path: str, old: Any, mine: Any, theirs: Any) -> bool:
    """Keywords and pins that two people have only added to can all be kept."""
    is_a_set = path.startswith(_WORD_SETS) or path.endswith(".keywords")
    return is_a_set and all(
        isinstance(new, list) and set(old or ()) <= set(new) for new in (mine, theirs)
    )

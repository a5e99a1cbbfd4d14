"""`extends`: a composition as another's, with its own overrides and its own modes."""

from collections.abc import Iterator, Mapping

from levers.core.changes import Document
from levers.core.composition import MODE_SETTINGS, Composition
from levers.core.validation import unknown

_NEVER_INHERITED = ("slug", "name", "extends", "lazy_tooling", "learn_every_days", *MODE_SETTINGS)
# How many levels down an override is merged. Any other setting is replaced whole.
_DEPTHS = {"tool_trigger_keywords": 1, "routes": 1, "role_models": 1, "capabilities": 2}


def inherited(base: Document) -> Document:
    groups = {name: group | {"mode": "observe"} for name, group in base["capabilities"].items()}
    passed_on = {key: value for key, value in base.items() if key not in _NEVER_INHERITED}
    return passed_on | {"capabilities": groups}


def resolve(base: Document, overrides: Document) -> Document:
    """The whole document. A null takes an inherited setting or entry away."""
    return _overlay(inherited(base), overrides, _DEPTHS)


def _overlay(lower: Document, upper: Document, depths: Mapping[str, int]) -> Document:
    merged = dict(lower)
    for key, value in upper.items():
        old, depth = lower.get(key), depths.get(key, 0)
        if depth and isinstance(old, dict) and isinstance(value, dict):
            merged[key] = _overlay(old, value, dict.fromkeys(value, depth - 1))
        elif value is None or (depth == 1 and old is None and _is_only_a_mode(value)):
            merged.pop(key, None)
        else:
            merged[key] = value
    return merged


def misspelt(base: Document, written: Document, known: Document) -> Iterator[str]:
    """A null or a lone mode leaves no trace in the whole, where it would have been checked."""
    for key, value in written.items():
        if value is None and key not in Composition.model_fields:
            yield unknown("key", key, Composition.model_fields)
        for name, entry in value.items() if key in _DEPTHS and isinstance(value, dict) else ():
            if _is_orphan(base[key], name, entry) and name not in (known.get(key) or {}):
                yield f"{key}: not in its base: {unknown('name', name, base[key])}"


def overrides_of(base: Document, whole: Document, stated: Document, earlier: Document) -> Document:
    """What `whole` must say for itself.

    That is where it differs from its base. A setting that was `stated`, and is still as it was in
    the `earlier` whole, also stays its own while the base happens to agree.
    """
    return _differences(inherited(base), whole, stated, earlier, _DEPTHS)


def _differences(
    lower: Document, whole: Document, stated: Document, earlier: Document, depths: Mapping[str, int]
) -> Document:
    own: Document = {}
    for key in whole | lower | stated:
        old, new, depth = lower.get(key), whole.get(key), depths.get(key, 0)
        if depth and isinstance(old, dict) and isinstance(new, dict):
            inner = stated.get(key) or {}, earlier.get(key) or {}
            if found := _differences(old, new, *inner, dict.fromkeys(old | new, depth - 1)):
                own[key] = found
        elif old is None and new is None and _is_only_a_mode(stated.get(key)):
            own[key] = stated[key]  # For when the base has that capability again.
        elif new != old or (key in stated and earlier.get(key) == new):
            own[key] = new
    return own


def overridden(overrides: Document) -> Iterator[tuple[str, ...]]:
    """The path of each setting or entry that could follow the base, and does not."""
    for key, value in overrides.items():
        if key in _DEPTHS:
            entries = (value or {}).items()
            yield from ((key, name) for name, entry in entries if not _is_only_a_mode(entry))
        elif key not in _NEVER_INHERITED:
            yield (key,)


def without(overrides: Document, path: tuple[str, ...]) -> Document:
    """The overrides, with one of `overridden` given up. A capability keeps its mode."""
    rest = {key: value for key, value in overrides.items() if key != path[0]}
    if len(path) == 1:
        return rest
    entries = dict(overrides[path[0]])
    dropped = entries.pop(path[1])
    if path[0] == "capabilities" and dropped and "mode" in dropped:
        entries[path[1]] = {"mode": dropped["mode"]}
    return rest | {path[0]: entries}


def without_orphans(base: Document, overrides: Document) -> Document:
    """Without the nulls and lone modes of entries that the base no longer has."""
    return overrides | {
        key: {
            name: entry for name, entry in entries.items() if not _is_orphan(base[key], name, entry)
        }
        for key, entries in overrides.items()
        if key in _DEPTHS and entries
    }


def _is_orphan(inherited: Document, name: str, entry: object) -> bool:
    return name not in inherited and (entry is None or _is_only_a_mode(entry))


def _is_only_a_mode(entry: object) -> bool:
    return isinstance(entry, dict) and entry.keys() == {"mode"}

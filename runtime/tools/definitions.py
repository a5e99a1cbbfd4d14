"""Names and schemas in the form that providers accept. One bad tool fails a whole request."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from copy import deepcopy
from typing import Any

JsonSchema = dict[str, Any]

_MAX_NAME_CHARS = 64
_NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]")
_COMBINATORS = ("allOf", "anyOf", "oneOf")
_REFUSED_AT_THE_TOP = (*_COMBINATORS, "not", "enum", "const", "$ref")
_SUBSCHEMAS = (*_COMBINATORS, "items", "prefixItems", "additionalProperties")
_NAMED_SUBSCHEMAS = ("properties", "patternProperties", "$defs", "definitions")


def is_valid_name(name: str) -> bool:
    return 0 < len(name) <= _MAX_NAME_CHARS and not _NOT_IN_A_NAME.search(name)


def provider_names(names: Collection[str]) -> dict[str, str]:
    """`orders.get` becomes `orders_get`, with a hash if that is too long or another's too."""
    plain = {name: _NOT_IN_A_NAME.sub("_", name) for name in names}
    uses = Counter(plain.values())
    return {
        name: new if is_valid_name(new) and (new == name or uses[new] == 1) else _hashed(name, new)
        for name, new in plain.items()
    }


def _hashed(name: str, plain: str) -> str:
    suffix = "_" + hashlib.sha256(name.encode()).hexdigest()[:8]
    return plain[: _MAX_NAME_CHARS - len(suffix)] + suffix


def provider_schema(original: JsonSchema) -> JsonSchema:
    """A plain object at the top. It may allow more than the original, which the tool enforces."""
    schema = deepcopy(original)
    _fill_in_items(schema)
    properties = _all_properties(schema)
    if rules := {key: schema.pop(key) for key in _REFUSED_AT_THE_TOP if key in schema}:
        note = f"The arguments must also match {json.dumps(rules, ensure_ascii=False)}"
        schema["description"] = f"{schema.get('description', '')} {note}".lstrip()
    return schema | {"type": "object", "properties": properties}


def _fill_in_items(schema: object) -> None:
    """OpenAI refuses an array that has no `items`."""
    if isinstance(schema, list):
        for each in schema:
            _fill_in_items(each)
    elif isinstance(schema, dict):
        kind = schema.get("type")
        if "array" in (kind if isinstance(kind, list) else [kind]):
            schema.setdefault("items", {})
        _fill_in_items([schema.get(key) for key in _SUBSCHEMAS if key in schema])
        for key in _NAMED_SUBSCHEMAS:
            _fill_in_items(list(_mapping(schema.get(key)).values()))


def _all_properties(schema: JsonSchema) -> JsonSchema:
    """Its own properties, then those of its branches, which may disagree."""
    forms: dict[str, list[object]] = {}
    for branch in _branches(schema, schema, set()):
        for name, form in _mapping(branch.get("properties")).items():
            if form not in forms.setdefault(name, []):
                forms[name].append(form)
    merged = {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in forms.items()}
    return merged | _mapping(schema.get("properties"))


def _branches(schema: object, root: JsonSchema, seen: set[int]) -> Iterator[JsonSchema]:
    if not isinstance(schema, dict) or id(schema) in seen:
        return
    seen.add(id(schema))
    yield schema
    if str(schema.get("$ref")).startswith("#/"):
        target = root
        for part in schema["$ref"].split("/")[1:]:
            target = _mapping(target.get(part))
        yield from _branches(target or None, root, seen)
    for key in _COMBINATORS:
        for branch in schema[key] if isinstance(schema.get(key), list) else ():
            yield from _branches(branch, root, seen)


def _mapping(value: object) -> JsonSchema:
    return value if isinstance(value, dict) else {}

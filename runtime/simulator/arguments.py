"""Plausible arguments for a tool, made from its JSON schema. Schemas may be malformed."""

from typing import Any

from runtime.simulator.wire import Json

# A schema can refer to itself, so the walk needs an end of its own.
_MOST_VALUES = 100
_FORMATS = {
    "date": "2030-01-15",
    "date-time": "2030-01-15T09:00:00Z",
    "time": "09:00:00",
    "email": "simulated@example.com",
    "uri": "https://example.com/simulated",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def fill_arguments(schema: Json) -> Json:
    return _Filler(schema).fill_object(schema)


def _part(schema: Json, key: str, kind: type) -> Any:
    value = schema.get(key)
    return value if isinstance(value, kind) else kind()


class _Filler:
    def __init__(self, root: Json) -> None:
        self._definitions = _part(root, "definitions", dict) | _part(root, "$defs", dict)
        self._remaining = _MOST_VALUES

    def fill_object(self, schema: Json) -> Json:
        properties = _part(schema, "properties", dict)
        names = [name for name in _part(schema, "required", list) if isinstance(name, str)]
        return {name: self._fill(name, properties.get(name)) for name in names}

    def _fill(self, name: str, schema: object) -> object:
        self._remaining -= 1
        if self._remaining < 0:
            return None
        if not isinstance(schema, dict):
            return f"simulated {name}"
        for key in ("const", "default"):
            if key in schema:
                return schema[key]
        if options := _part(schema, "enum", list):
            return options[0]
        if reference := _part(schema, "$ref", str):
            return self._fill(name, self._definitions.get(reference.rpartition("/")[2]))
        for key in ("anyOf", "oneOf", "allOf"):
            if branches := _part(schema, key, list):
                return self._fill(name, branches[0])
        return self._fill_type(name, schema)

    def _fill_type(self, name: str, schema: Json) -> object:
        match schema.get("type"):
            case "object" | ["object", *_]:
                return self.fill_object(schema)
            case "array" | ["array", *_]:
                return [self._fill(name, schema.get("items"))]
            case "integer" | "number" | ["integer" | "number", *_]:
                return schema.get("minimum", schema.get("maximum", 1))
            case "boolean" | ["boolean", *_]:
                return True
            case _:
                return _FORMATS.get(_part(schema, "format", str), f"simulated {name}")

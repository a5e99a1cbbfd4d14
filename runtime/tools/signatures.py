"""A callable's parameters, split into those that the model writes and those that it cannot."""

import inspect
from collections.abc import Callable
from functools import partial
from inspect import BoundArguments, Parameter
from types import SimpleNamespace
from typing import Annotated, Any, cast, get_args, get_type_hints

from pydantic import Field, PydanticUserError, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from typing_extensions import TypedDict

from runtime.tools.base import ToolContext
from runtime.tools.definitions import JsonSchema, provider_schema


class ToolSignature:
    def __init__(self, function: Callable[..., object], name: str) -> None:
        self._signature = inspect.signature(function)
        # What a partial has fixed may be a key or an account: it is neither shown nor replaced.
        fixed = _fixed_keywords(function)
        parameters = [
            parameter
            for parameter in self._signature.parameters.values()
            if parameter.name not in fixed and parameter.kind is not Parameter.VAR_POSITIONAL
        ]
        try:
            hints = _hints(function, parameters)
            self._contexts = {key for key, hint in hints.items() if _is_context(hint)}
            shown = [parameter for parameter in parameters if parameter.name not in self._contexts]
            self._adapter = _adapter(shown, hints)
            self.schema = _schema(self._adapter)
        except (NameError, PydanticUserError) as error:
            cause = str(error).splitlines()[0].partition(". ")[0]
            raise ValueError(
                f"The parameters of the tool {name!r} have no JSON Schema: {cause}. Annotate them "
                "with types that JSON can express and that its module defines or imports, or fix "
                "their values with functools.partial"
            ) from error
        self._hidden = fixed | self._contexts
        self._named = {each.name for each in shown if each.kind is not Parameter.VAR_KEYWORD}
        self._rest = next((each.name for each in shown if each.name not in self._named), None)

    def bind(self, arguments: str, context: ToolContext) -> BoundArguments:
        """From JSON, in which even a strict date or enum is written as text."""
        values = self._adapter.validate_json(arguments)
        bound = self._signature.bind_partial()
        bound.arguments.update({key: values.pop(key) for key in self._named & values.keys()})
        bound.arguments.update(dict.fromkeys(self._contexts, context))
        if self._rest:
            bound.arguments[self._rest] = {k: v for k, v in values.items() if k not in self._hidden}
        bound.apply_defaults()
        return bound


def innermost(function: Callable[..., object]) -> Callable[..., object]:
    return innermost(function.func) if isinstance(function, partial) else function


def _fixed_keywords(function: Callable[..., object]) -> set[str]:
    function = inspect.unwrap(function, stop=lambda each: isinstance(each, partial))
    if isinstance(function, partial):
        return {*function.keywords, *_fixed_keywords(function.func)}
    return set()


def _hints(function: Callable[..., object], parameters: list[Parameter]) -> dict[str, Any]:
    """Of these parameters alone: other annotations may name types imported only for mypy."""
    inner = inspect.unwrap(innermost(function))
    source = inner if inspect.isroutine(inner) else inspect.unwrap(type(inner).__call__)
    annotations = {p.name: Any if p.annotation is p.empty else p.annotation for p in parameters}
    names = getattr(source, "__globals__", {})
    return get_type_hints(SimpleNamespace(__annotations__=annotations), names, include_extras=True)


def _is_context(hint: object) -> bool:
    return hint is ToolContext or any(map(_is_context, get_args(hint)))


def _adapter(parameters: list[Parameter], hints: dict[str, Any]) -> TypeAdapter[dict[str, Any]]:
    """Of a TypedDict, whose keys may be `schema`, `_id` or `model_config`, unlike a model's."""
    fields: dict[str, object] = {}
    others: dict[str, object] = {"closed": True}
    for parameter in parameters:
        hint, default = hints[parameter.name], parameter.default
        if parameter.kind is Parameter.VAR_KEYWORD:
            others = {"extra_items": hint}
        elif default is Parameter.empty:
            fields[parameter.name] = hint
        else:
            field = default if isinstance(default, FieldInfo) else Field(default=default)
            fields[parameter.name] = Annotated[hint, field]
    return TypeAdapter(cast(Any, TypedDict)("Arguments", fields, **others))


class _Lean(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _schema(adapter: TypeAdapter[dict[str, Any]]) -> JsonSchema:
    schema = adapter.json_schema(schema_generator=_Lean)
    for definition in (schema, *schema.get("$defs", {}).values()):
        definition.pop("title", None)
    return provider_schema(schema)

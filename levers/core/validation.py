"""Strict schemas whose errors name the field and the nearest valid spelling."""

from collections.abc import Collection
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

MOST_ENTRIES = 10_000  # In any one list or mapping. It is the most tools that Anthropic takes.
_MOST_LISTED = 6
_MOST_PROBLEMS = 50


class CompositionError(ValueError):
    """A composition was refused. Nothing has changed."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


def unknown(kind: str, value: object, valid: Collection[str]) -> str:
    value = value[:200] if isinstance(value, str) else value  # difflib is slow on long text.
    nearest = get_close_matches(str(value), valid, n=_MOST_LISTED, cutoff=0)
    if not nearest:
        return f"unknown {kind} {value!r}"
    if get_close_matches(str(value), nearest[:1]):
        return f"unknown {kind} {value!r}; the nearest valid one is {nearest[0]!r}"
    return f"unknown {kind} {value!r}; the nearest valid ones are {', '.join(map(repr, nearest))}"


class Schema(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, protected_namespaces=()
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = cls.respelt(data)
        strangers = [key for key in data if key not in cls.model_fields][:_MOST_LISTED]
        if strangers and cls.model_config["extra"] == "forbid":
            raise ValueError("; ".join(unknown("key", key, cls.model_fields) for key in strangers))
        for key, value in data.items():
            if isinstance(value, list | dict) and len(value) > MOST_ENTRIES:
                raise ValueError(f"{key}: it is past the limit of {MOST_ENTRIES:,} entries")
        # A YAML key with nothing after it means the default.
        return {key: value for key, value in data.items() if value is not None}

    @classmethod
    def respelt(cls, data: dict[str, Any]) -> dict[str, Any]:
        """The data with any second spelling of a key turned into the first."""
        return data

    @classmethod
    def parse(cls, data: object) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise CompositionError(*problems_in(error)) from None

    def document(self) -> dict[str, Any]:
        """Plain data with every default spelled out, so that a later default cannot alter it."""
        return self.model_dump(mode="json", exclude_none=True)


def problems_in(error: ValidationError) -> list[str]:
    problems = []
    for detail in error.errors()[:_MOST_PROBLEMS]:
        parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in detail["loc"])
        path = "".join(parts).replace(".[key]", "").lstrip(".")
        message = detail["msg"].removeprefix("Value error, ")
        if detail["type"] == "model_type":
            message = "Input should be a mapping of keys to values"
        if detail["type"] != "value_error" and isinstance(detail["input"], str | int | float):
            message += f" (got {detail['input']!r:.80})"
        problems.append(f"{path}: {message}" if path else message)
    more = error.error_count() - len(problems)
    return [*problems, f"There are {more:,} more problems."] if more else problems

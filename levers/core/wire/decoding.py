"""JSON decoding that is strict about a request's frame and lenient about all that is inside it."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from levers.core.json_size import TOO_DEEP, has_more_values, is_too_deep

T = TypeVar("T")
MOST_VALUES = 4_000_000  # More than any model has tokens of context.
_MOST_HALVES = 100_000
# An object whose values stay as they were written.
RAW_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_HALF_A_PAIR = re.compile(
    rb"\\ud(?:[89ab]\w\w(?!\\ud[c-f])|(?<!\\ud[89ab]\w\w\\ud)[c-f]\w\w)", re.IGNORECASE
)


class MalformedError(ValueError):
    """The input is not what its format requires. The message names the cause."""


def decode(decoder: msgspec.json.Decoder[T], body: bytes | msgspec.Raw, *, mend: bool = True) -> T:
    try:
        return decoder.decode(body)
    except msgspec.ValidationError as error:
        raise MalformedError(str(error)) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        problem = f"Not valid JSON ({error})"
    except RecursionError:
        raise MalformedError("The JSON is nested too deeply") from None
    if mend and (mended := _without_halves(bytes(body))):
        return decode(decoder, mended, mend=False)
    raise MalformedError(problem)


def _without_halves(body: bytes) -> bytes | None:
    """JavaScript writes half an emoji when it cuts a string. That is JSON, but not to msgspec."""
    halves = _HALF_A_PAIR.finditer(body.replace(rb"\\", b"  "))
    if not (spans := [half.span() for half in islice(halves, _MOST_HALVES)]):
        return None
    mended = bytearray(body)
    for start, end in spans:
        mended[start:end] = rb"\ufffd"
    return bytes(mended)


def check_values(body: bytes, most: int = MOST_VALUES) -> bytes:
    """Before it is decoded, since a body of tiny values then takes forty times its size."""
    if has_more_values(body, most):
        raise MalformedError(f"The JSON is past the limit of {most:,} values")
    return body


def check_settings(**settings: object) -> None:
    """For what we walk or write out again. Their content is otherwise the provider's to judge."""
    for name, value in settings.items():
        if _is_nested(value) and is_too_deep(value):
            raise MalformedError(f"The JSON is {TOO_DEEP} - at `$.{name}`")


def _is_nested(value: object) -> bool:
    """A quick no for nearly every request."""
    if isinstance(value, dict):
        return not {dict, list}.isdisjoint(map(type, value.values()))
    return isinstance(value, list)


def as_text(value: object) -> str:
    """A field that is normally a string, though a block type we do not know may reuse its name."""
    return value if isinstance(value, str) else ""


def as_name(value: object) -> str:
    """An identifier that is safe to store and index."""
    return as_text(value)[:200].replace("\0", "")


def as_id(value: object) -> str:
    """A provider's id, which is only ever compared. Some servers pack a signature after it."""
    return value[:1000] if isinstance(value, str) else ""


def is_enabled(thinking: object) -> bool:
    return isinstance(thinking, dict) and thinking.get("type") == "enabled"


class Part(Struct):
    type: Any = None
    text: Any = None


def text_of(content: str | Iterable[Part] | None) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "\n".join(part.text for part in content if isinstance(part.text, str))

"""JSON decoding that is strict about a request's frame and lenient about all that is inside it."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

T = TypeVar("T")
# An object whose values stay as they were written.
RAW_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ESCAPE = re.compile(
    rb"(\\ud[89ab]\w\w\\ud[c-f]\w\w|\\\\)|\\ud[89a-f]\w\w", re.IGNORECASE
)  # Group 1 is what must stay: a whole pair, or an escaped backslash.


class MalformedError(ValueError):
    """The input is not what its format requires. The message names the cause."""


def decode(decoder: msgspec.json.Decoder[T], body: bytes | msgspec.Raw) -> T:
    try:
        return decoder.decode(body)
    except msgspec.ValidationError as error:
        raise MalformedError(str(error)) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        # JavaScript writes half an emoji when it cuts a string. That is JSON, but not to msgspec.
        mended = _ESCAPE.sub(lambda escape: escape[1] or rb"\ufffd", body)
        if mended != bytes(body):
            return decode(decoder, mended)
        raise MalformedError(f"Not valid JSON ({error})") from None
    except RecursionError:
        raise MalformedError("The JSON is nested too deeply") from None


def as_text(value: object) -> str:
    """A field that is normally a string, though a block type we do not know may reuse its name."""
    return value if isinstance(value, str) else ""


def as_name(value: object) -> str:
    """An identifier that is safe to store and index."""
    return as_text(value)[:200].replace("\0", "")


def is_enabled(thinking: object) -> bool:
    return isinstance(thinking, dict) and thinking.get("type") == "enabled"


class Part(Struct):
    type: Any = None
    text: Any = None


def text_of(content: str | Iterable[Part] | None) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "\n".join(part.text for part in content if isinstance(part.text, str))

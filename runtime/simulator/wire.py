"""JSON, ids and server-sent events, as all three formats use them."""

import re
import secrets
from typing import Any, TypeAlias, TypeVar

import msgspec

from runtime.simulator.errors import RequestError

Json: TypeAlias = dict[str, Any]
T = TypeVar("T")

BYTES_PER_TOKEN = 4
_FRAGMENT_LENGTH = 8
_WORD = re.compile(r"\s*\S+|\s+")

encode = msgspec.json.Encoder().encode
canonical = msgspec.json.Encoder(order="sorted").encode


def decode(body: bytes) -> Json:
    try:
        return msgspec.json.decode(body, type=Json)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise RequestError(f"The request body is not a JSON object: {error}") from error


def read(value: object, shape: type[T], path: str = "body") -> T:
    """Check a part of the request against its shape; unknown fields are ignored."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise RequestError(f"{path}: {error}") from error


def count_tokens(size: int) -> int:
    return -(-size // BYTES_PER_TOKEN)


def new_id(prefix: str, length: int = 24) -> str:
    return prefix + secrets.token_hex(length)[:length]


def text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, str):
        return content
    return " ".join(part["text"] for part in content or () if isinstance(part.get("text"), str))


def word_deltas(text: str) -> list[str]:
    return _WORD.findall(text)


def fragments(text: str) -> list[str]:
    return [text[at : at + _FRAGMENT_LENGTH] for at in range(0, len(text), _FRAGMENT_LENGTH)]


def data_event(payload: Json) -> bytes:
    return b"data: " + encode(payload) + b"\n\n"


def named_event(payload: Json) -> bytes:
    return f"event: {payload['type']}\n".encode() + data_event(payload)

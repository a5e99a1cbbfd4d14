"""How deep and how large a JSON document is. Its bytes do not tell: `{}` is 64 once decoded."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

# Encoders recurse, and each fails at a depth of its own. pydantic's is the first, at 255.
MOST_LEVELS = 100
TOO_DEEP = f"nested more than {MOST_LEVELS} levels deep"
_WINDOW = 1 << 20


def levels_of(document: object) -> Iterator[list[Any]]:
    """The document itself, then the values in it, then those in them."""
    values: list[Any] = [document]
    while values:
        yield values
        holders = (v.values() if type(v) is dict else v for v in values if type(v) in (dict, list))
        values = [value for holder in holders for value in holder]


def is_too_deep(document: object) -> bool:
    return any(islice(levels_of(document), MOST_LEVELS + 1, None))


def count_marks(text: bytes) -> int:
    """One of these comes before each value but the first."""
    return text.count(b",") + text.count(b"[") + text.count(b"{")


def has_more_values(text: bytes, most: int) -> bool:
    """Without decoding it. An empty array or object counts as two."""
    if len(text) < 2 * most or count_marks(text) <= most:
        return False
    count, is_in_string, escape = 0, False, b""
    for start in range(0, len(text), _WINDOW):
        window = escape + text[start : start + _WINDOW]
        window = window.replace(rb"\\", b"").replace(rb"\"", b"")
        escape = b"\\" if window.endswith(b"\\") else b""
        pieces = window.split(b'"')
        count += count_marks(b"".join(pieces[is_in_string::2]))
        if count > most:
            return True
        is_in_string ^= len(pieces) % 2 == 0
    return False

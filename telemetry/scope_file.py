"""Reads examples of what is in scope and what is not."""

from typing import BinaryIO

import msgspec
from msgspec import Struct

from levers.core.conversation import MAX_MESSAGE_CHARS, readable
from levers.core.wire import MalformedError
from levers.core.wire.decoding import decode
from telemetry.transcript_file import read_records

MOST_LINES = 100_000


class ScopeLine(Struct, frozen=True):
    text: str
    in_scope: bool


_LINE = msgspec.json.Decoder(ScopeLine, strict=False)  # A spreadsheet's export has 1, or "TRUE".


def _read_line(record: bytes) -> ScopeLine:
    line = decode(_LINE, record)
    if not (text := readable(line.text.strip())):
        raise MalformedError(f"`text` must have from 1 to {MAX_MESSAGE_CHARS:,} characters")
    return ScopeLine(text, line.in_scope)


def read_scope_lines(file: BinaryIO) -> tuple[list[ScopeLine], list[str]]:
    """The good lines, masked and each only once, and what is wrong with the others."""
    lines: dict[ScopeLine, None] = {}
    problems: list[str] = []
    for _, line in read_records(file, _read_line, problems.append):
        lines[line] = None
        if len(lines) > MOST_LINES:
            raise MalformedError(f"The file has more than {MOST_LINES:,} examples.")
    if not lines:
        expected = 'The file has no JSON line like {"text": "…", "in_scope": true}.'
        raise MalformedError(" ".join([expected, *problems[:1]]))
    return list(lines), problems

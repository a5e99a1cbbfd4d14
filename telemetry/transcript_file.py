"""Reads records from JSON Lines, or from a file that is one JSON array."""

import io
import json
from collections.abc import Callable, Iterator
from typing import BinaryIO, TextIO, TypeVar

import msgspec

from levers.core.transcripts import Transcript, read_transcript
from levers.core.wire import MalformedError
from levers.core.wire.decoding import check_values, decode

MOST_RECORD_BYTES = 128 * 1024 * 1024  # A conversation has to fit in a request.
MOST_BAD_RECORDS = 100_000
# An array is read whole, where lines are read one by one.
MOST_ARRAY_BYTES = 200 * 1024 * 1024
MOST_ARRAY_VALUES = 20_000_000
_PIECE = 1 << 20
_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])
Record = TypeVar("Record")


def read_transcripts(
    file: BinaryIO, on_problem: Callable[[str], object]
) -> Iterator[tuple[int, Transcript]]:
    return read_records(file, read_transcript, on_problem)


def read_records(
    file: BinaryIO, read: Callable[[bytes], Record], on_problem: Callable[[str], object]
) -> Iterator[tuple[int, Record]]:
    """Yield each good record with its number, and report each bad one. The file must seek."""
    bad = 0
    for unit, number, record in _records(file):
        try:
            if len(record) > MOST_RECORD_BYTES:
                raise MalformedError(f"It is past the limit of {MOST_RECORD_BYTES:,} bytes")
            yield number, read(record)
        except MalformedError as error:
            problem = f"{unit} {number}: {error}"
            if (bad := bad + 1) > MOST_BAD_RECORDS:
                limit = f"The file is past the limit of {MOST_BAD_RECORDS:,} bad {unit}s"
                raise MalformedError(f"{limit}, with {problem}") from None
            on_problem(problem)


def _records(file: BinaryIO) -> Iterator[tuple[str, int, bytes]]:
    file.seek(0)
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    # A byte that is not text is carried along, so that it fails its own line and no other.
    text = io.TextIOWrapper(file, encoding, errors="surrogateescape")
    try:
        opening = text.read(256).lstrip()
        text.seek(0)
        if _is_one_document(opening):
            whole = _whole(text)
            items = decode(_ARRAY, whole) if opening.startswith("[") else [whole]
            yield from (("item", number, bytes(item)) for number, item in enumerate(items, 1))
        else:
            yield from (("line", n, line) for n, line in enumerate(_lines(text), 1) if line)
    finally:
        text.detach()


def _whole(text: TextIO) -> bytes:
    whole = io.BytesIO()
    while piece := text.read(_PIECE):
        whole.write(_as_bytes(piece))
        if whole.tell() > MOST_ARRAY_BYTES:
            raise MalformedError(
                f"One JSON document is past the limit of {MOST_ARRAY_BYTES:,} bytes. Write it as "
                "JSON Lines, with a conversation on each."
            )
    return check_values(whole.getvalue(), MOST_ARRAY_VALUES)


def _lines(text: TextIO) -> Iterator[bytes]:
    """A blank line comes as empty, and one past the limit is cut soon after it."""
    while piece := text.readline(_PIECE):
        # Files that were joined end to end each bring their own byte-order mark.
        piece, line, is_blank = piece.lstrip("\ufeff"), io.BytesIO(), True
        while piece:
            is_blank = is_blank and piece.isspace()
            if line.tell() <= MOST_RECORD_BYTES:
                line.write(_as_bytes(piece))
            piece = "" if piece.endswith("\n") else text.readline(_PIECE)
        yield b"" if is_blank else line.getvalue()


def _is_one_document(opening: str) -> bool:
    first, _, rest = opening.partition("\n")
    first = first.strip()
    goes_on = first.endswith(",") or not rest.startswith("{")
    # Otherwise it is JSON Lines, whose first line may be a bad one.
    return first in ("[", "{") or (first.startswith("[") and goes_on)


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")

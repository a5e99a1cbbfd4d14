"""Reads records from JSON Lines, or from a file that is one JSON array."""

import io
import json
from collections.abc import Callable, Iterator
from typing import BinaryIO, TypeVar

import msgspec

from levers.core.transcripts import Transcript, read_transcript
from levers.core.wire import MalformedError
from levers.core.wire.decoding import decode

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
    for unit, number, record in _records(file):
        try:
            yield number, read(record)
        except MalformedError as error:
            on_problem(f"{unit} {number}: {error}")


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
            whole = _as_bytes(text.read())
            items = decode(_ARRAY, whole) if opening.startswith("[") else [whole]
            yield from (("item", number, bytes(item)) for number, item in enumerate(items, 1))
        else:
            # Files that were joined end to end each bring their own byte-order mark.
            lines = enumerate((line.lstrip("\ufeff") for line in text), 1)
            yield from (("line", n, _as_bytes(line)) for n, line in lines if line.strip())
    finally:
        text.detach()


def _is_one_document(opening: str) -> bool:
    first, _, rest = opening.partition("\n")
    first = first.strip()
    goes_on = first.endswith(",") or not rest.startswith("{")
    # Otherwise it is JSON Lines, whose first line may be a bad one.
    return first in ("[", "{") or (first.startswith("[") and goes_on)


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")

"""Reads text whose cells are separated by commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import count, islice

from levers.core.keyword_files.cells import trimmed
from levers.core.keyword_files.columns import HEADER_WITHIN, find_header, imply_header
from levers.core.keyword_files.sheets import MAX_CELLS, MAX_ROWS, Row, Sheet, check_limit
from levers.core.validation import CompositionError

_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'\A"?sep=([^\w\r\n"])[^\w\r\n]*(?=[\r\n])', re.IGNORECASE)
_OPENING = 100_000  # Characters in which to look for the header.
# Tool names and English keywords say nothing of an encoding, yet outvote the words that do.
_ASCII_CELLS = re.compile(rb"(?<=[,;\t\r\n])[\t-~]{3,}[,;\t\r\n]")


def read_text(content: bytes) -> tuple[Sheet, str]:
    """With the name of the encoding that it was read in."""
    text, encoding = _decode(content)
    hint = _EXCEL_HINT.match(text)
    text = text[hint.end() :] if hint else text
    delimiter = _delimiter(text[:_OPENING], (hint[1] if hint else "") + _DELIMITERS)
    rows = list(islice(_rows(text, delimiter), MAX_ROWS + 1))
    check_limit(len(rows), MAX_ROWS, "rows")
    return Sheet(rows), encoding


def _decode(content: bytes) -> tuple[str, str]:
    import chardet

    found = chardet.detect(
        _ASCII_CELLS.sub(b"", content),
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(content) + 1,
        prefer_superset=True,
        no_match_encoding=None,
    )
    encoding = found["encoding"] or ""
    try:
        return content.decode(encoding), encoding
    except (LookupError, UnicodeError):
        raise CompositionError(
            "The file is neither XLSX nor readable text. Save it as XLSX or as CSV UTF-8."
        ) from None


def _delimiter(opening: str, candidates: str) -> str:
    """The one that shows a header. Counting them would be misled by lists of keywords."""
    readings = {each: list(islice(_rows(opening, each), HEADER_WITHIN)) for each in candidates}
    for find in (find_header, imply_header):
        found = {each: header for each, rows in readings.items() if (header := find(rows))}
        if found:
            return min(found, key=lambda each: found[each].row.number)
    return candidates[0]


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    # Only a strict reader reports a stray quote, which would swallow the rows after it. But it
    # allows no spaces around a quoted cell.
    padded = rf'(?<![^{re.escape(delimiter)}\r\n])[ \xa0]*+("(?:[^"]++|"")*+")[ \xa0]*+'
    source = io.StringIO(re.sub(padded, r"\1", text) if '"' in text else text, newline="")
    reader, size = csv.reader(source, delimiter=delimiter, strict=True), 0
    for number in count(1):
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            yield Row(number, [], f"a quotation mark is out of place or never closed ({error})")
            continue
        check_limit(size := size + (len(cells) or 1), MAX_CELLS, "cells")
        if any(cells) and any(cells := [trimmed(cell) for cell in cells]):
            yield Row(number, cells)

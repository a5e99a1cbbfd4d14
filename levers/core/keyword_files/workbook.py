"""Reads the sheets of an XLSX workbook as text."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from levers.core.keyword_files.cells import trimmed
from levers.core.keyword_files.sheets import (
    MAX_CELLS,
    MAX_ROWS,
    MAX_UNPACKED_BYTES,
    Row,
    Sheet,
    Unreadable,
    check_limit,
)
from levers.core.validation import CompositionError

_AS_TYPED = ("General", "@", "0")
_MOST_DIGITS = 15  # Excel turns any further digit into a zero.
_RETYPE = "format the cell as Text and type it again"
_FORMULA = Unreadable("a formula has no saved result; open the file in a spreadsheet and save it")
_EMPTY_RESULT = Unreadable("a formula gives no text")

# It warns of the styles and extensions that it would lose in saving, and nothing here is saved.
warnings.filterwarnings("ignore", category=UserWarning, module=r"openpyxl\.")


def read_workbook(content: bytes) -> list[Sheet]:
    try:
        _check_size(content)
        sheets = list(_sheets(content, with_results=False))
        if any(cell is _FORMULA for sheet in sheets for row in sheet.rows for cell in row.cells):
            # openpyxl gives formulas or results, and a missing result looks like an empty cell.
            for sheet, results in zip(sheets, _sheets(content, with_results=True), strict=True):
                _fill_in(sheet, results)
    except CompositionError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise CompositionError(
            "The file is damaged, or is not an XLSX workbook. Save it as XLSX or as CSV UTF-8."
        ) from error
    return sheets


def _check_size(content: bytes) -> None:
    """Before any XML is parsed, which is slow. zipfile unpacks no more than a part declares."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()
        check_limit(sum(part.file_size for part in parts), MAX_UNPACKED_BYTES, "bytes unpacked")
        # The end tag, whatever its namespace prefix. A row with no cells has none.
        check_limit(sum(archive.read(part).count(b"row>") for part in parts), MAX_ROWS, "rows")


def _sheets(content: bytes, *, with_results: bool) -> Iterator[Sheet]:
    from openpyxl import load_workbook

    source, size = io.BytesIO(content), 0
    book = load_workbook(source, read_only=True, data_only=with_results, keep_links=False)
    with closing(book):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs declare a smaller range than they fill.
            rows = []
            for number, cells in enumerate(sheet.iter_rows(), 1):
                check_limit(size := size + (len(cells) or 1), MAX_CELLS, "cells")
                texts = [_text(cell, is_result=with_results) for cell in cells]
                if any(texts):
                    rows.append(Row(number, texts))
            yield Sheet(rows, sheet.title, sheet.sheet_state != "visible")


def _fill_in(sheet: Sheet, results: Sheet) -> None:
    saved = {row.number: row for row in results.rows}
    for row in sheet.rows:
        for column, cell in enumerate(row.cells):
            if cell is _FORMULA and row.number in saved:
                result = saved[row.number].cell(column)
                row.cells[column] = "" if result is _EMPTY_RESULT else result or _FORMULA
    sheet.rows[:] = [row for row in sheet.rows if any(row.cells)]


def _text(cell: Any, *, is_result: bool) -> str:
    value, kind = cell.value, cell.data_type
    if value is None:
        return _EMPTY_RESULT if is_result and kind == "str" else ""
    if kind == "f":
        return _FORMULA
    if kind == "e":
        return Unreadable(f"a cell shows the error {value}; {_RETYPE}")
    if kind == "d":
        return Unreadable(f"a cell was turned into the date or time {value}; {_RETYPE}")
    if kind == "b":
        return str(value).upper()
    if kind == "n":
        return _number(value, cell.number_format)
    return trimmed(value) or (_EMPTY_RESULT if is_result else "")


def _number(value: float, number_format: str) -> str:
    text = f"{value:.{_MOST_DIGITS}g}"
    if number_format in _AS_TYPED and "e" not in text:
        return text
    # `50%` is kept as 0.5, and `007` as 7.
    return Unreadable(f"a cell holds the number {text}, which may not be what it shows; {_RETYPE}")

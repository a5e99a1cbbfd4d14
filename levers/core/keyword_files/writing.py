"""Writes a keyword map with a row for each keyword."""

import csv
import io
from collections.abc import Iterator

from levers.core.composition import Composition
from levers.core.keyword_files.cells import FORMULA_SIGNS, escaped, guarded

_HEADER = ("tool", "keyword")
_TEXT_FORMAT = "@"


def write_csv(composition: Composition, *, bom: bool = False) -> bytes:
    """Excel needs the `bom` to read UTF-8, but scripts take it for part of the first heading."""
    text = io.StringIO()
    plain = csv.writer(text, lineterminator="\n")
    quoting = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
    plain.writerow(_HEADER)
    for tool, keyword in _rows(composition):
        # A spreadsheet that splits at one of these would start a cell, perhaps a formula, there.
        writer = quoting if ";" in tool or "\t" in tool else plain
        writer.writerow((guarded(tool), guarded(keyword)))
    return text.getvalue().encode("utf-8-sig" if bom else "utf-8")


def write_xlsx(composition: Composition) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import Cell, WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Keywords")
    sheet.freeze_panes = "A2"
    for letter in "AB":
        column = sheet.column_dimensions[letter]
        # So that `007` or `24/7`, typed into a new row, stays as typed.
        column.width, column.number_format = 36, _TEXT_FORMAT

    def text_cell(text: str) -> Cell:
        # The cell's type keeps it from being a formula, so it needs no apostrophe.
        cell = WriteOnlyCell(sheet, text if text[0] in FORMULA_SIGNS else guarded(text))
        cell.data_type, cell.number_format = "s", _TEXT_FORMAT
        return cell

    sheet.append(_HEADER)
    for row in _rows(composition):
        sheet.append([text_cell(text) for text in row])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _rows(composition: Composition) -> Iterator[tuple[str, str]]:
    for tool, keywords in composition.tool_trigger_keywords.items():
        name = escaped(tool)
        yield from ((name, escaped(keyword)) for keyword in keywords)

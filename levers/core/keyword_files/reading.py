"""Reads a keyword file, whichever kind it is."""

from collections.abc import Iterator
from dataclasses import dataclass

from levers.core.composition import Composition
from levers.core.keyword_files.columns import Header, find_header, imply_header
from levers.core.keyword_files.delimited import read_text
from levers.core.keyword_files.entries import Entries, listed
from levers.core.keyword_files.sheets import MAX_BYTES, Sheet, check_limit
from levers.core.keyword_files.workbook import read_workbook
from levers.core.validation import CompositionError

_ZIP = b"PK\x03\x04"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class KeywordFile:
    keywords: dict[str, list[str]]
    notes: list[str]  # What was ignored or assumed.

    def applied_to(self, composition: Composition) -> Composition:
        """The file replaces the whole map."""
        if composition.tool_trigger_keywords and not self.keywords:
            raise CompositionError(
                "The file holds no keywords, so it would erase the whole map. If you mean that, "
                "remove the keywords in the editor, or apply a composition file with none."
            )
        return composition.changed(tool_trigger_keywords=self.keywords)


def read_keyword_file(content: bytes) -> KeywordFile:
    """Raises CompositionError."""
    check_limit(len(content), MAX_BYTES, "bytes")
    if content.startswith(_COMPOUND_FILE):
        raise CompositionError(
            "The file is an old .xls workbook, or has a password. Save it as XLSX with no "
            "password, or as CSV UTF-8."
        )
    if content.startswith(_ZIP):
        return _read(read_workbook(content), [])
    sheet, encoding = read_text(content)
    return _read([sheet], list(_on_encoding(sheet, encoding)))


def _read(sheets: list[Sheet], notes: list[str]) -> KeywordFile:
    sheet, header = _choose([sheet for sheet in sheets if sheet.rows and not sheet.is_hidden])
    entries = Entries(sheet, header)
    entries.read()
    if others := [repr(other.name) for other in sheets if other.rows and other is not sheet]:
        notes.append(f"Ignored: {listed('sheet', others)}.")
    keywords = {tool: words for tool, words in entries.keywords.items() if words}
    return KeywordFile(keywords, [*notes, *entries.notes()])


def _choose(sheets: list[Sheet]) -> tuple[Sheet, Header]:
    if not sheets:
        raise CompositionError("The file is empty. It needs the header `tool,keyword`.")
    for find in (find_header, imply_header):
        found = [(sheet, header) for sheet in sheets if (header := find(sheet.rows))]
        filled = [(sheet, header) for sheet, header in found if sheet.rows[-1] != header.row]
        if len(filled) > 1:
            places = "; ".join(sheet.place(sheet.rows[0]) for sheet, _ in filled[:2])
            raise CompositionError(f"{places}: each starts a keyword table; keep one of the sheets")
        if found:
            return (filled or found)[0]
    first = sheets[0].rows[0]
    raise CompositionError(
        f"{sheets[0].place(first)}: no header was found, here or below; head one column `tool` "
        f"and another `keyword` ({first.fault or f'the row reads {first.cells[:5]!r:.120}'})"
    )


def _on_encoding(sheet: Sheet, encoding: str) -> Iterator[str]:
    """A code page is a guess, and only someone who knows the words can check it."""
    if encoding.lower().startswith("utf"):
        return
    samples = [
        f"{cell!r:.60} in row {row.number}"
        for row in sheet.rows
        for cell in row.cells
        if not cell.isascii()
    ]
    if samples:
        yield (
            f"The file is not Unicode, and was read as {encoding}. If these are garbled, save it "
            f"as XLSX or as CSV UTF-8: {listed('cell', samples)}."
        )

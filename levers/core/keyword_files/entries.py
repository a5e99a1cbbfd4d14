"""Turns the rows under a header into a keyword map."""

from collections import defaultdict
from collections.abc import Iterator

from pydantic import TypeAdapter, ValidationError

from levers.core.fields import KEYWORD_SEPARATOR, MOST_KEYWORDS, Keywords, Name
from levers.core.keyword_files.cells import ERROR_VALUE, keywords_in, name_in
from levers.core.keyword_files.columns import Header, keyword_columns
from levers.core.keyword_files.sheets import Row, Sheet, Unreadable, check_limit
from levers.core.validation import CompositionError, problems_in

_MOST_PROBLEMS = 20
_MOST_NAMED = 5
_NAME: TypeAdapter[str] = TypeAdapter(Name)
_KEYWORDS: TypeAdapter[list[str]] = TypeAdapter(Keywords)


class Entries:
    def __init__(self, sheet: Sheet, header: Header) -> None:
        self._sheet, self._header = sheet, header
        self._rows = [row for row in sheet.rows if row.number > header.row.number]
        self._filled = {i for row in self._rows for i, cell in enumerate(row.cells) if cell}
        self._columns = keyword_columns(header, self._filled)
        self._used = {*header.tools, *self._columns}
        self._count = 0
        # The tool that a blank tool cell stands for, and the row in which it may do so.
        self._above, self._next_row, self._is_repeated = "", 0, False
        self._rows_by_remark: dict[str, list[int]] = defaultdict(list)
        self.keywords: dict[str, list[str]] = {}

    def read(self) -> None:
        if len(self._header.tools) > 1:
            place = self._sheet.place(self._header.row)
            raise CompositionError(f"{place}: several columns name the tool; keep one")
        problems: list[str] = []
        for row in self._rows:
            try:
                self._add(row)
            except CompositionError as error:
                problems += (f"{self._sheet.place(row)}: {problem}" for problem in error.problems)
            if len(problems) > _MOST_PROBLEMS:
                raise CompositionError(*problems[:_MOST_PROBLEMS], "There are more problems.")
            check_limit(self._count, MOST_KEYWORDS, "keywords")
        if problems:
            raise CompositionError(*problems)

    def notes(self) -> Iterator[str]:
        header = self._header.row
        if not header.cells:
            yield "There is no header, so the first column was read as tools."
        if above := [str(row.number) for row in self._sheet.rows if row.number < header.number]:
            yield f"Ignored above the header: {listed('row', above)}."
        if unused := sorted(self._filled - self._used):
            names = [f"{header.cell(i)!r:.60}" if header.cell(i) else str(i + 1) for i in unused]
            yield f"Ignored: {listed('column', names)}."
        if header.cells and (unnamed := [str(i + 1) for i in self._columns if not header.cell(i)]):
            yield f"Read as keywords, though with no heading: {listed('column', unnamed)}."
        for remark, numbers in self._rows_by_remark.items():
            yield f"{remark}: {listed('row', [str(number) for number in numbers])}."
        if bare := [f"{tool!r:.60}" for tool, words in self.keywords.items() if not words]:
            yield f"Left out, for having no keywords: {listed('tool', bare)}."

    def _add(self, row: Row) -> None:
        if row.cells == self._header.row.cells and not row.fault:
            self._rows_by_remark["Ignored as a repeat of the header"].append(row.number)
            return
        cell, next_row = row.cell(self._header.tools[0]), self._next_row
        self._next_row = row.number + 1
        if cell:
            self._is_repeated, self._above = cell == self._above, cell
        elif row.number != next_row:
            self._above = ""
        self._check_cells(row)
        words = [
            word
            for column, text in enumerate(row.cells)
            if text and column in self._used and column not in self._header.tools
            for word in keywords_in(text)
        ]
        self._count += len(words)
        if cell or words:
            self._store(row, name_in(cell or self._tool_above(row, words)), words)

    def _check_cells(self, row: Row) -> None:
        if row.fault:
            raise CompositionError(row.fault)
        width = len(self._header.row.cells)
        for column, cell in enumerate(row.cells):
            if isinstance(cell, Unreadable) and column in self._used:
                raise CompositionError(cell)
            if column in self._used and ERROR_VALUE.match(cell):
                raise CompositionError(f"a cell shows the error {cell}; type it again as text")
        # Unquoted keywords push later cells to the right, so which is which cannot be told.
        if row.cell(width) and width not in self._used and self._header.row.cell(width - 1):
            raise CompositionError(
                f"{row.cell(width)!r:.60} is past the last heading; give its column one, or put "
                "quotation marks around a cell that holds several keywords"
            )

    def _tool_above(self, row: Row, words: list[str]) -> str:
        # Where rows repeat their tool, a blank is an omission and not a ditto.
        if not self._above or self._is_repeated:
            raise CompositionError(f"{words[0]!r:.60} has no tool; name it in this row")
        self._rows_by_remark["Given to the tool above"].append(row.number)
        return self._above

    def _store(self, row: Row, tool: str, words: list[str]) -> None:
        if KEYWORD_SEPARATOR.search(tool) or "\t" in tool or "\n" in tool:
            if not words:
                raise CompositionError(
                    f"{tool!r:.60} is all in one cell; separate its cells as the header does"
                )
            self._rows_by_remark["Read as one tool, though it looks like a list"].append(row.number)
        try:
            tool, words = _NAME.validate_python(tool), _KEYWORDS.validate_python(words)
        except ValidationError as error:
            # A keyword's position in the list means nothing to someone who is looking at a row.
            problems = (p.partition(": ")[2] if p[0] == "[" else p for p in problems_in(error))
            raise CompositionError(*problems) from None
        self.keywords.setdefault(tool, []).extend(words)


def listed(noun: str, names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return f"{noun}{'s' if len(names) > 1 else ''} {', '.join(names[:_MOST_NAMED])}{more}"

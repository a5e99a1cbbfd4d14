"""What a text file and a workbook are both read into, and how large they may be."""

from dataclasses import dataclass
from typing import NamedTuple

from levers.core.validation import CompositionError

MAX_BYTES = 10_000_000
MAX_UNPACKED_BYTES = 50_000_000
MAX_ROWS = 200_000
MAX_CELLS = 3_000_000  # Blank ones count: they take no room in a workbook, but take time to read.


class Unreadable(str):
    """Stands for a cell whose text cannot be known, and says why. Ignored columns may hold one."""


class Row(NamedTuple):
    number: int  # As a spreadsheet shows it.
    cells: list[str]
    fault: str = ""  # Why it could not be split into cells.

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]  # Without the blank ones.
    name: str = ""
    is_hidden: bool = False

    def place(self, row: Row) -> str:
        return f"sheet {self.name!r}, row {row.number}" if self.name else f"row {row.number}"


def check_limit(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise CompositionError(f"The file is past the limit of {limit:,} {unit}.")

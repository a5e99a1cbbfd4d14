"""Finds the header of a sheet, and which columns hold the tools and the keywords."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from levers.core.keyword_files.sheets import Row
from levers.core.matching import normalize

HEADER_WITHIN = 50  # Rows that are not blank.
# Headings are compared by their letters alone, so `Keyword 2` and `tool_name` match.
_NOT_A_LETTER = re.compile(r"\([^()]*\)|[\W\d_]")
_TOOL_HEADINGS = (  # The first that matches wins: beside `Tool`, `Name` is something else.
    re.compile(r"tool(name|id)?s?|herramientas?|outils?|werkzeuge?|ferramentas?|工具|ツール"),
    re.compile(r"function(name)?s?"),
    re.compile(r"(name|action)s?"),
)
_KEYWORD_HEADING = re.compile(
    r"(tool)?(trigger)?(keyword|keyphrase|phrase|term|synonym)(s|list)?|trigger(word)?s?"
    r"|palabras?claves?|mots?clés?|(stich|schlüssel)w(ort|örter)|palavras?chaves?|关键[词字]|キーワード"
)
_IDENTIFIER = re.compile(r"[\w.:/-]*", re.ASCII)
_JOINED_WORDS = re.compile(r"_|[a-z][A-Z]")


@dataclass(frozen=True)
class Header:
    """Where there is none, `row` has no cells and stands just above the first one."""

    row: Row
    tools: list[int]  # More than one is a fault of the file.
    keywords: list[int]


def find_header(rows: Sequence[Row]) -> Header | None:
    for row in rows[:HEADER_WITHIN]:
        headings = [_NOT_A_LETTER.sub("", normalize(cell)) if cell else "" for cell in row.cells]
        keywords = _matching(_KEYWORD_HEADING, headings)
        for pattern in _TOOL_HEADINGS:
            if keywords and (tools := _matching(pattern, headings)):
                return Header(row, tools, keywords)
    return None


def imply_header(rows: Sequence[Row]) -> Header | None:
    """Only where the first row cannot be a header in other words, or have its columns swapped."""
    if not rows or not all(_IDENTIFIER.fullmatch(row.cell(0)) for row in rows):
        return None
    tool, keyword = rows[0].cell(0), rows[0].cell(1)
    if _JOINED_WORDS.search(tool) and keyword and not _JOINED_WORDS.search(keyword):
        return Header(Row(rows[0].number - 1, []), [0], [1])
    return None


def keyword_columns(header: Header, filled: set[int]) -> list[int]:
    """Keywords run on through unnamed columns, up to a named or an empty one."""
    columns = []
    for column in header.keywords:
        columns.append(column)
        while (column := column + 1) in filled and not header.row.cell(column):
            columns.append(column)
    return columns


def _matching(pattern: re.Pattern[str], headings: list[str]) -> list[int]:
    return [column for column, text in enumerate(headings) if text and pattern.fullmatch(text)]

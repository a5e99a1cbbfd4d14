"""How a name is spelt in a cell, so that it stays text and is read back as it was."""

import re

from levers.core.fields import KEYWORD_SEPARATOR

FORMULA_SIGNS = "=+-@＝＋－＠"
_LIST_MARKS = "|،؛"  # People list keywords with these too, though a keyword may hold them.
_INVISIBLE = "\u200b\ufeff"  # They come with text that is pasted from a web page.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + _INVISIBLE
_SEPARATOR = re.compile(rf"{KEYWORD_SEPARATOR.pattern}|[\t\r\n{_LIST_MARKS}]")

# What XML cannot hold, what makes text look binary, and what reading would trim or split at.
_UNWRITABLE = rf"[\x01-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff{_INVISIBLE}{_LIST_MARKS}]"
# `_x001B_` is XLSX's own escape, so an underscore that would start one needs it too.
_TO_ESCAPE = re.compile(rf"{_UNWRITABLE}|_(?=x[0-9A-Fa-f]{{4}}(?:_|{_UNWRITABLE}))")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_ESCAPABLE = re.compile(f"{_UNWRITABLE}|_")
ERROR_VALUE = re.compile(r"#(?:NAME\?|N/A|(?:VALUE|REF|NUM|NULL|DIV/0)!)\Z")
_PRINTED_LIST = re.compile(r"""\[(['"].*['"])\]""", re.S)  # As pandas saves a list in a cell.
# Unguarded, a name could be taken for one of those, or `tool` for a repeat of the header.
_TO_GUARD = re.compile(rf"'*(?:[{re.escape(FORMULA_SIGNS)}]|tool\Z|\[['\"]|{ERROR_VALUE.pattern})")


def trimmed(cell: str) -> str:
    return cell.strip(_SPACES)


def escaped(name: str) -> str:
    return _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", name)


def guarded(text: str) -> str:
    """A spreadsheet computes no cell that starts with an apostrophe."""
    return f"'{text}" if _TO_GUARD.match(text) else text


def name_in(cell: str) -> str:
    """Undoes `escaped` and `guarded` and no more, so `'tis` and `zoom_x1000_in` stay as typed."""
    if cell.startswith("'") and _TO_GUARD.match(cell):
        cell = cell[1:]
    return _ESCAPE.sub(_unescaped, cell)


def keywords_in(cell: str) -> list[str]:
    parts = _SEPARATOR.split(cell)
    if printed := _PRINTED_LIST.fullmatch(cell):
        parts = [trimmed(part).strip("'\"") for part in _SEPARATOR.split(printed[1])]
    names = (name_in(trimmed(part)) for part in parts)
    return [name for name in names if name.strip()]


def _unescaped(escape: re.Match[str]) -> str:
    character = chr(int(escape[1], 16))
    return character if _ESCAPABLE.match(character) else escape[0]

"""The telling words of a text, for searching memories and tools."""

import re

from levers.core.matching import UNSPACED_RUN, Text

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_STEM_LETTERS = 6
STOP_WORDS = frozenset(
    Text.of(
        """a about all am an and any are as at be by can could did do does for from get had has
        have he her his how i if in is it its me my need no not of on one or our please s she so t
        that the their them there they this to tool us use want was we were what when where which
        who why will with would you your"""
    ).words
)
_EVERYDAY = STOP_WORDS - {"tool", "us", "t", "s"}


def is_everyday(keyword: str) -> bool:
    """Whether it would match nearly any English message."""
    stem = keyword.rstrip("*").casefold()
    return stem in _EVERYDAY or (len(stem) < min(3, len(keyword)) and stem.isascii())


def words_of_names(text: str) -> Text:
    """The text with `getInvoice` and `get_invoice` both read as two words."""
    return Text.of(_CAMEL_HUMP.sub(" ", text))


def terms_of(text: str) -> list[str]:
    """Distinct and in order. "Refunded" and "refunds" give the same term."""
    read = words_of_names(text)
    terms = [_stem(word) for word in read.words if word not in STOP_WORDS]
    for run in UNSPACED_RUN.findall(read.folded):
        terms += [run[start : start + 2] for start in range(max(1, len(run) - 1))]
    return list(dict.fromkeys(terms))


def _stem(word: str) -> str:
    if not word.isalpha():
        return word[:40]
    singular = word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s")
    return singular[:_STEM_LETTERS]

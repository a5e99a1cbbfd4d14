"""Shows where in a message its keywords were found."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby

import regex

from levers.core.matching import UNSPACED_RUN, WORD, KeywordMatcher, Text


def highlight(message: str, keywords: Iterable[str]) -> list[tuple[str, bool]]:
    """The message in pieces, each with whether a keyword matched it."""
    message = unicodedata.normalize("NFC", message)
    marked = [False] * len(message)
    for keyword in set(keywords):
        for start, end in _places(message, keyword):
            marked[start:end] = [True] * (end - start)
    runs = groupby(zip(message, marked, strict=True), key=lambda pair: pair[1])
    return [("".join(letter for letter, _ in run), is_match) for is_match, run in runs]


def _places(message: str, keyword: str) -> Iterator[tuple[int, int]]:
    text = Text.of(keyword.rstrip("*"))
    if not text.words or UNSPACED_RUN.search(text.folded):
        found = regex.finditer(regex.escape(text.folded), message, regex.I | regex.FULLCASE)
        yield from (match.span() for match in found)
        return
    # The matcher itself is asked about each run of words, so that the two cannot disagree.
    matcher, words = KeywordMatcher({"": [keyword]}), list(WORD.finditer(message))
    for first, last in zip(words, words[len(text.words) - 1 :], strict=False):
        if matcher.match(Text.of(message[first.start() : last.end()])):
            yield first.start(), last.end()

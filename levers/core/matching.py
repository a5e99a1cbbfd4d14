"""Finds keywords in text: whole words, phrases, `prefix*` and regular English plurals."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import regex

# These scripts put no space between words. Korean does, but glues particles onto them.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED_RUN = regex.compile(f"[{_UNSPACED}]+")
# Marks count, or Hindi and Arabic words would be cut at each vowel sign. An emoji's selector is a
# mark too, but belongs to no word.
_IN_A_WORD = regex.compile(rf"[\p{{L}}\p{{N}}\p{{Mn}}\p{{Mc}}--[{_UNSPACED}\p{{VS}}]]", regex.V1)
WORD = regex.compile(f"{_IN_A_WORD.pattern}+", regex.V1)
# No language stacks this many, and NFC takes quadratic time to sort them.
_PILE_OF_MARKS = regex.compile(r"\p{M}{31,}")
_SIBILANTS = ("s", "x", "z", "ch", "sh")

Matches = dict[str, tuple[str, ...]]
"""For each owner (a tool), its keywords that were found."""


def normalize(text: str) -> str:
    if not text.isascii():
        text = _PILE_OF_MARKS.sub("", text)
    return unicodedata.normalize("NFC", text.casefold())


class _SpaceOutNonWords(dict[int, int]):
    """A table for `str.translate`, which finds words several times faster than a pattern does."""

    def __missing__(self, code: int) -> int:
        self[code] = code if _IN_A_WORD.match(chr(code)) else ord(" ")
        return self[code]


_WORDS_ONLY = _SpaceOutNonWords()


@dataclass(slots=True)
class Text:
    """A message, normalised and split once for everything that reads it."""

    folded: str
    words: list[str]

    @classmethod
    def of(cls, text: str) -> "Text":
        folded = normalize(text)
        return cls(folded, folded.translate(_WORDS_ONLY).split())


def spellings(word: str) -> frozenset[str]:
    """The word with its regular English plural, or with its singular if it is a plural."""
    if not (word.isascii() and word.isalpha()) or len(word) < 2:
        return frozenset([word])
    plurals = {word + "es"} if word.endswith(_SIBILANTS) else {word + "s"}
    if word.endswith("o"):
        plurals.add(word + "es")
    if word.endswith("y") and word[-2] not in "aeiou":
        plurals.add(word[:-1] + "ies")
    return frozenset({word} | plurals | {form for form in _singulars(word) if len(form) > 2})


def _singulars(word: str) -> set[str]:
    if not word.endswith("s") or word.endswith(("ss", "us", "is")) or word == "news":
        return set()
    forms = {word[:-1]}
    if word.endswith("ies"):
        forms.add(word[:-3] + "y")
    if word.endswith("es") and word[:-2].endswith(_SIBILANTS):
        forms.add(word[:-2])
    return forms


@dataclass(frozen=True, slots=True)
class _Phrase:
    keyword: str
    words: tuple[frozenset[str], ...]
    prefix: str  # What the word after `words` must start with, for a keyword that ends in `*`.

    def starts_at(self, words: list[str], start: int) -> bool:
        end = start + len(self.words)
        if end + bool(self.prefix) > len(words):
            return False
        if self.prefix and not words[end].startswith(self.prefix):
            return False
        return all(word in forms for word, forms in zip(words[start:end], self.words, strict=True))


class KeywordMatcher:
    """A keyword map, indexed by first word so that matching costs the same for any size of map."""

    def __init__(self, keywords_by_owner: Mapping[str, Iterable[str]]) -> None:
        self._owners: dict[str, list[str]] = defaultdict(list)
        for owner, keywords in keywords_by_owner.items():
            for keyword in keywords:
                self._owners[keyword].append(owner)
        self._by_first_word: dict[str, list[_Phrase]] = {}
        self._by_prefix: dict[str, list[str]] = {}
        self._substrings: list[tuple[str, str]] = []
        for keyword in self._owners:
            self._index(keyword)
        # A word can only have a prefix whose first few letters it shares.
        self._stem_length = min(map(len, self._by_prefix), default=0)
        self._prefixes_by_stem: dict[str, list[str]] = {}
        for prefix in self._by_prefix:
            self._prefixes_by_stem.setdefault(prefix[: self._stem_length], []).append(prefix)

    def _index(self, keyword: str) -> None:
        text = Text.of(keyword.rstrip("*"))
        if not text.words or UNSPACED_RUN.search(text.folded):
            self._substrings.append((text.folded, keyword))
            return
        prefix = text.words.pop() if keyword.endswith("*") else ""
        if not text.words:
            self._by_prefix.setdefault(prefix, []).append(keyword)
            return
        phrase = _Phrase(keyword, tuple(map(spellings, text.words)), prefix)
        for form in phrase.words[0]:
            self._by_first_word.setdefault(form, []).append(phrase)

    def match(self, text: Text) -> Matches:
        matches: Matches = {}
        for keyword in sorted(self._keywords_in(text)) if self._owners else ():
            for owner in self._owners[keyword]:
                matches[owner] = (*matches.get(owner, ()), keyword)
        return matches

    def _keywords_in(self, text: Text) -> set[str]:
        found = {keyword for needle, keyword in self._substrings if needle in text.folded}
        if not self._by_first_word.keys().isdisjoint(text.words):
            for position, word in enumerate(text.words):
                for phrase in self._by_first_word.get(word, ()):
                    if phrase.keyword not in found and phrase.starts_at(text.words, position):
                        found.add(phrase.keyword)
        if stems := self._prefixes_by_stem:
            length = self._stem_length
            for word in {word for word in text.words if word[:length] in stems}:
                for prefix in filter(word.startswith, stems[word[:length]]):
                    found.update(self._by_prefix[prefix])
        return found

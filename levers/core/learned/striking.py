"""The terms that an operator has ruled out."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from levers.core.learned.words import PAIR, SIGN, terms_in
from levers.core.matching import Text

_Words = tuple[str, ...]


class Struck:
    """Each entry takes along what would stand in for it: its words, prefixes and pairs."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._terms = set(entries)
        for entry in [one for one in self._terms if PAIR not in one and not one.endswith("*")]:
            self._terms.update(term for term in terms_in(Text.of(entry)) if term[0] != SIGN)

    def __contains__(self, term: str) -> bool:
        terms = self._terms
        return term in terms or (PAIR in term and not terms.isdisjoint(term.split(PAIR)))


class Strikes(NamedTuple):
    """Hashable, so that it can be part of the key of a map's table."""

    by_tool: tuple[tuple[str, _Words], ...] = ()
    everywhere: _Words = ()

    @classmethod
    def of(cls, by_tool: Mapping[str, Iterable[str]], everywhere: Iterable[str]) -> Self:
        return cls(
            tuple(sorted((tool, tuple(them)) for tool, them in by_tool.items())), tuple(everywhere)
        )

    def for_each(self, tools: Iterable[str | None]) -> list[Struck]:
        own, shared = dict[str | None, _Words](self.by_tool), Struck(self.everywhere)
        return [Struck(own[tool] + self.everywhere) if tool in own else shared for tool in tools]

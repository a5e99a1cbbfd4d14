"""Turns a message and its conversation into rows of a map's table, for fitting and deciding."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Literal, Protocol

from msgspec import Struct

from levers.core.learned.schema import PLACES, Place
from levers.core.learned.words import PAIR, SIGN, terms_in
from levers.core.matching import Text
from levers.core.phrasing import Form, form_of

Kind = Place | Literal["called", "last_called"]
KINDS: tuple[Kind, ...] = (*PLACES, "called", "last_called")

# How much each part of the conversation counts beside the message. Stored weights assume these.
_EARLIER = (0.4, 0.24, 0.14)
_REPLY, _CALLED = 0.5, 0.25
_FORM_SIGNS = {form: SIGN + form.name.lower().replace("_", "-") for form in Form}
_OPENING = SIGN + "opening"
_LONGEST_ANSWER = 4  # Terms. So few may be a name or a place that the assistant asked for.


class Found(Struct, frozen=True, array_like=True):
    """The rows of a text's terms. They mean nothing without the map, so the ledger may keep it."""

    rows: tuple[int, ...] = ()
    strength: float = 0.0  # Of each. It falls with the length of the text.


NOTHING = Found()


class EarlierTurn(Protocol):
    @property
    def form(self) -> Form: ...
    @property
    def said(self) -> Found: ...
    @property
    def replied(self) -> Found: ...
    @property
    def called(self) -> frozenset[str]: ...


class Features(Struct):
    rows: list[int]  # The message's come first.
    strengths: list[float]
    from_message: int
    is_familiar: bool  # Whether the map has met text like this, and has read all that it needs.


class Vocabulary:
    def __init__(self, terms: Mapping[Kind, Iterable[str]]) -> None:
        self.entries = [(kind, term) for kind in KINDS for term in sorted(terms.get(kind, ()))]
        self.rows: dict[Kind, dict[str, int]] = {kind: {} for kind in KINDS}
        for row, (kind, term) in enumerate(self.entries):
            self.rows[kind][term] = row
        self._words = {term for term in self.rows["message"] if not term.startswith(SIGN)}
        self._has_pairs = any(PAIR in term for term in self._words)

    def find(self, place: Place, text: Text) -> Found:
        return self._found(place, terms_in(text))

    def _rows_of(self, kind: Kind, terms: Set[str]) -> tuple[int, ...]:
        """Sorted, since the order of a set differs between processes, and sums would with it."""
        rows = self.rows[kind]
        return tuple(sorted(map(rows.__getitem__, rows.keys() & terms)))

    def _found(self, place: Place, terms: set[str]) -> Found:
        known = self._rows_of(place, terms)
        return Found(known, len(terms) ** -0.5) if known else NOTHING

    def features(self, text: Text, earlier: Sequence[EarlierTurn]) -> Features:
        """`earlier` runs from the newest turn back."""
        terms = terms_in(text, pairs=self._has_pairs)
        is_answer = bool(earlier and text.folded.strip()) and len(terms) <= _LONGEST_ANSWER
        is_familiar = is_answer or not self._words.isdisjoint(terms)
        terms.add(_FORM_SIGNS[form_of(text)])
        if not earlier:
            terms.add(_OPENING)
        message = self._found("message", terms)
        rows, strengths = list(message.rows), [message.strength] * len(message.rows)
        if earlier:
            parts = [(earlier[0].replied, _REPLY)]
            for turn, share in zip(earlier, _EARLIER, strict=False):
                parts.append((turn.said, share))
                is_familiar &= turn.form is not Form.UNREAD
            calls = [turn.called for turn in earlier if turn.called]
            if calls:
                parts.append((self._calls("called", frozenset().union(*calls)), _CALLED))
                parts.append((self._calls("last_called", calls[0]), _CALLED))
            for found, share in parts:
                rows += found.rows
                strengths += [found.strength * share] * len(found.rows)
        return Features(rows, strengths, len(message.rows), is_familiar)

    def _calls(self, kind: Kind, tools: frozenset[str]) -> Found:
        return Found(self._rows_of(kind, tools), 1.0)


SIGNS_OF_A_MESSAGE = (*_FORM_SIGNS.values(), _OPENING)

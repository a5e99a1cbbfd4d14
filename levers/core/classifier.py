"""Labels a user message `knowledge`, `action` or `ambiguous`, with no model call."""

from collections.abc import Iterable, Set
from itertools import islice
from typing import Literal

from msgspec import Struct

from levers.core.conversation import REMEMBERED_TURNS
from levers.core.cues import Cue
from levers.core.matching import KeywordMatcher, Matches, Text
from levers.core.phrasing import Form, form_of

MIN_CONFIDENCE, UNSURE = 0.5, 0.3
Label = Literal["knowledge", "action", "ambiguous"]


class IntentVerdict(Struct, frozen=True):
    label: Label
    confidence: float
    matched_tool_keywords: Matches = {}
    inherited_tools: frozenset[str] = frozenset()
    possible_tools: frozenset[str] | None = None  # Those that a learned map cannot rule out.

    @property
    def wanted(self) -> frozenset[str]:
        return self.inherited_tools.union(self.matched_tool_keywords)

    @property
    def is_sure(self) -> bool:
        return self.label != "ambiguous" and self.confidence >= MIN_CONFIDENCE


def classify(
    text: Text | None, earlier: Iterable[Cue], matcher: KeywordMatcher, tools: Set[str]
) -> IntentVerdict:
    """Judge a message. `earlier` runs from the newest turn back, and is read only as needed."""
    if text is None:
        return IntentVerdict("ambiguous", 0.0)
    form, matches = form_of(text), matcher.match(text)
    if not matches and form is Form.QUESTION:
        return IntentVerdict("knowledge", 0.8)
    topic = _topic(form, bool(matches), earlier)
    if topic is None:
        # The turn may serve a request that no keyword covers, so no tool can be ruled out.
        is_action = bool(matches) or form is Form.REQUEST
        return IntentVerdict("action" if is_action else "ambiguous", UNSURE, matches)
    inherited = frozenset(topic & tools)
    if matches:
        return IntentVerdict("action", 0.9, matches, inherited)
    if inherited:
        return IntentVerdict("action", 0.7, {}, inherited)
    return IntentVerdict("ambiguous", UNSURE)


def _topic(form: Form, matched: bool, earlier: Iterable[Cue]) -> set[str] | None:
    """The tools of the turns that this one continues, or None if one of those is not understood."""
    if not matched and form is Form.REQUEST:
        return None
    topic: set[str] = set()
    for cue in islice(earlier, REMEMBERED_TURNS):
        if not (cue.is_open or form is Form.FOLLOW_UP or (form is Form.SHORT and not matched)):
            break
        topic |= cue.asked_for | cue.offered | cue.called
        form, matched = cue.form, bool(cue.asked_for or cue.called)
        if form is Form.UNREAD or (form is Form.REQUEST and not matched):
            return None
    return topic

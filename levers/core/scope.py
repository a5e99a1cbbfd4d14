"""L3: whether a message is the tenant's business. In doubt, it is."""

from collections.abc import Iterable
from enum import StrEnum

from levers.core.conversation import REMEMBERED_TURNS
from levers.core.cues import Cue, Matchers
from levers.core.matching import Text
from levers.core.phrasing import Form, is_courtesy, opens_a_subject
from levers.core.terms import words_of_names

# What a tool's name says about its kind, and not about its subject.
GENERIC_WORDS = Text.of(
    """add all and api call check context create current data delete details fetch find for from
    get hydrate info list look lookup make mcp new read remove run search send set show the tool
    update user with write"""
).words


class ScopeVerdict(StrEnum):
    UNDEFINED = "undefined"
    KEYWORD = "keyword"
    LEARNED = "learned"
    COURTESY = "courtesy"
    FOLLOW_UP = "follow_up"
    UNREADABLE = "unreadable"
    OFF_TOPIC = "off_topic"


def subjects_of(tool_names: Iterable[str]) -> set[str]:
    """`get_invoice` puts invoices in scope."""
    words = words_of_names(" ".join(tool_names)).words
    return {word for word in words if len(word) > 2}.difference(GENERIC_WORDS)


def judge_scope(text: Text | None, earlier: Iterable[Cue], matchers: Matchers) -> ScopeVerdict:
    if text is None or not any(map(str.isalpha, text.folded)):  # A picture, or just a number.
        return ScopeVerdict.UNREADABLE
    if matchers.has_scope_keyword(text):
        return ScopeVerdict.KEYWORD
    if matchers.learned_scope and matchers.learned_scope.is_in_scope(text):
        return ScopeVerdict.LEARNED
    if is_courtesy(text):
        return ScopeVerdict.COURTESY
    cues = list(earlier)
    if _has_been_in_scope(cues) and not opens_a_subject(text, was_asked=cues[0].is_open):
        return ScopeVerdict.FOLLOW_UP
    return ScopeVerdict.OFF_TOPIC


def _has_been_in_scope(cues: list[Cue]) -> bool:
    # A long run of answers can push the request that they serve out of memory.
    return len(cues) >= REMEMBERED_TURNS or any(
        cue.is_on_topic or cue.called or cue.form is Form.UNREAD for cue in cues
    )

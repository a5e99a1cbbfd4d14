"""What one turn means for later ones. It holds no text, so the ledger may keep it."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from levers.core.caching import cached_within
from levers.core.conversation import Exchange
from levers.core.learned.features import NOTHING, Found, Vocabulary
from levers.core.learned.rule import LearnedRule
from levers.core.matching import KeywordMatcher, Text
from levers.core.phrasing import Form, awaits_answer, form_of


@dataclass(frozen=True, eq=False)
class Matchers:
    tools: KeywordMatcher
    capabilities: KeywordMatcher
    scope: KeywordMatcher
    vocabulary: Vocabulary | None = None
    learned_scope: LearnedRule | None = None
    subjects: KeywordMatcher | None = None  # Of the request's tools, which are in scope too.
    subject_bytes: int = 0

    def has_scope_keyword(self, text: Text) -> bool:
        return bool(self.scope.match(text) or (self.subjects and self.subjects.match(text)))

    def finds_in_scope(self, text: Text) -> bool:
        learned = self.learned_scope
        return self.has_scope_keyword(text) or bool(learned and learned.is_in_scope(text))


class Cue(Struct, frozen=True, array_like=True, omit_defaults=True):
    form: Form
    asked_for: frozenset[str] = frozenset()  # tools whose keywords the user said
    offered: frozenset[str] = frozenset()  # tools whose keywords the assistant said
    called: frozenset[str] = frozenset()
    is_open: bool = True
    capabilities_asked_for: frozenset[str] = frozenset()
    capabilities_offered: frozenset[str] = frozenset()
    is_on_topic: bool = False
    said: Found = NOTHING  # For a learned map.
    replied: Found = NOTHING

    def answered(self, reply: str, called: Iterable[str], matchers: Matchers) -> "Cue":
        text = Text.of(reply)
        return replace(
            self,
            offered=frozenset(matchers.tools.match(text)),
            capabilities_offered=frozenset(matchers.capabilities.match(text)),
            called=self.called.union(called),
            is_open=awaits_answer(text),
            replied=matchers.vocabulary.find("reply", text) if matchers.vocabulary else NOTHING,
        )


def _read_cue(exchange: Exchange, matchers: Matchers) -> Cue:
    if exchange.user is None:
        asked = Cue(Form.UNREAD)
    else:
        text = Text.of(exchange.user)
        asked = Cue(
            form_of(text),
            frozenset(matchers.tools.match(text)),
            capabilities_asked_for=frozenset(matchers.capabilities.match(text)),
            is_on_topic=matchers.finds_in_scope(text),
            said=matchers.vocabulary.find("earlier", text) if matchers.vocabulary else NOTHING,
        )
    return asked.answered(exchange.reply, exchange.called, matchers)


def _bytes_held(exchange: Exchange, matchers: Matchers) -> int:
    """The matchers count too, as a client that varies its tools has new ones for each turn."""
    return 20_000 + 500 * len(exchange.called) + matchers.subject_bytes


# Each turn is read again by the six that follow it.
cue_of = cached_within(64_000_000, _bytes_held, _read_cue)

"""How each keyword has fared on a tenant's latest turns."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from django.db.models.fields.json import KT

from levers.core.conversation import REMEMBERED_TURNS
from levers.core.matching import KeywordMatcher, Text
from levers.models import Tenant

RECENT_TURNS = 2000
_ENOUGH_TURNS = 20
_BROAD_SHARE = 0.5


@dataclass
class KeywordRecord:
    turns: int = 0
    matched: Counter[str] = field(default_factory=Counter)  # By keyword.
    # By tool and keyword: the matches after which the model did call that tool.
    hits: Counter[tuple[str, str]] = field(default_factory=Counter)

    def is_too_broad(self, tool: str, keyword: str) -> bool:
        """It matches most turns, and mostly for nothing."""
        matched = self.matched[keyword]
        is_common = self.turns >= _ENOUGH_TURNS and matched > _BROAD_SHARE * self.turns
        return is_common and self.hits[tool, keyword] < _BROAD_SHARE * matched


def keyword_record(tenant: Tenant, keywords: Mapping[str, Sequence[str]]) -> KeywordRecord:
    """A call counts for a few turns back, as a request is often confirmed before it is served."""
    latest = tenant.turns.filter(situation__isnull=False).order_by("-at")[:RECENT_TURNS]
    matcher, record = KeywordMatcher(keywords), KeywordRecord()
    calls: dict[str, deque[list[str]]] = defaultdict(lambda: deque(maxlen=REMEMBERED_TURNS + 1))
    for conversation, message, called in latest.values_list(
        "conversation", KT("situation__message"), "called"
    ):
        calls[conversation].append(called)
        matches = matcher.match(Text.of(str(message or "")))
        record.turns += 1
        record.matched.update({keyword for found in matches.values() for keyword in found})
        for tool in matches.keys() & set().union(*calls[conversation]):
            record.hits.update((tool, keyword) for keyword in matches[tool])
    return record

"""Tells which examples seem to come from one person.

One person's conversations are alike, so they must not vouch for one another: neither for a map's
recall, nor for a word being common.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from scipy.cluster.hierarchy import DisjointSet

from telemetry.learning.examples import Example

_IDENTIFIER = re.compile(r"\b(?=\w*?\d)(?=\w*?[A-Za-z])\w{6,60}\b", re.ASCII)
_FEWEST_SOURCES = 20
_NO_COINCIDENCE = 80  # Characters of an opening message that two conversations share.


class People:
    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        self._conversations = list(dict.fromkeys(example.conversation for example in examples))
        # For each end user, identifier and opening message, the conversations that have it.
        self._users: dict[str, list[str]] = defaultdict(list)
        self._naming: dict[str, dict[str, None]] = defaultdict(dict)
        self._opening: dict[str, list[str]] = defaultdict(list)
        seen = set()
        for example in examples:
            message, conversation = example.situation.message or "", example.conversation
            for identifier in _IDENTIFIER.findall(message):
                self._naming[identifier][conversation] = None
            if conversation not in seen:
                seen.add(conversation)
                self._users[example.end_user].append(conversation)
                self._opening[message].append(conversation)
        self._users.pop("", None)

    def sources(self) -> list[int]:
        """For each example, a number that it shares with those that must be in its fold.

        What many conversations name or open with is a product or a stock phrase, and will come
        again. What a few share is a customer, or one conversation that was imported twice.
        """
        few, groups = max(8, len(self._conversations) // 100), DisjointSet(self._conversations)
        openings = self._opening.items()
        twins = [
            them for text, them in openings if len(them) <= few or len(text) >= _NO_COINCIDENCE
        ]
        named = [list(them) for them in self._naming.values() if len(them) <= few]
        for first, *others in filter(self._is_personal, [*self._users.values(), *twins]):
            for other in others:
                groups.merge(first, other)
        for first, *others in named:
            for other in others:
                # Identifiers would chain everyone together, by way of flights and products.
                if groups.subset_size(first) + groups.subset_size(other) <= 2 * few:
                    groups.merge(first, other)
        if groups.n_subsets < _FEWEST_SOURCES:
            return self._numbered({})
        return self._numbered({one: groups[one] for one in self._conversations})

    def voices(self) -> list[int]:
        """For each example, its end user, or else the identifier of it that is named most."""
        speakers = {}
        for them in (*sorted(self._naming.values(), key=len), *self._users.values()):
            if self._is_personal(list(them)):
                speakers.update(dict.fromkeys(them, next(iter(them))))
        return self._numbered(speakers)

    def _is_personal(self, conversations: list[str]) -> bool:
        """Some clients send one end user, or one template, for everyone."""
        return len(conversations) <= max(_FEWEST_SOURCES, len(self._conversations) // 2)

    def _numbered(self, names: dict[str, str]) -> list[int]:
        numbers: dict[str, int] = {}
        keys = (names.get(one.conversation, one.conversation) for one in self._examples)
        return [numbers.setdefault(key, len(numbers)) for key in keys]

"""Keywords from tools' names and descriptions, which are all that a new tenant has to go by."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from levers.core.learned.words import terms_in
from levers.core.matching import UNSPACED_RUN, Text, spellings
from levers.core.scope import GENERIC_WORDS
from levers.core.terms import words_of_names
from levers.core.tools import ToolDefinition

_MOST_KEYWORDS, _MOST_FROM_DESCRIPTION, _MOST_CHARS = 6, 4, 1000
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s")
# What descriptions say of any tool.
_FILLER = frozenset(GENERIC_WORDS).union(
    Text.of(
        """after allows any available based before between cannot certain etc function gets given
        helps including information like many only over particular provided provides related
        retrieve retrieves return returns several specific specified such two used uses using
        various via whole without"""
    ).words
)


def _subjects(text: str) -> list[str]:
    """In the order in which they are said."""
    read = words_of_names(text)
    terms = terms_in(read)
    words = [word for word in read.words if word in terms and len(word) > 2]
    for run in UNSPACED_RUN.findall(read.folded):
        words += [run[start : start + 2] for start in range(0, len(run) - 1, 2)]
    return [word for word in words if _FILLER.isdisjoint(spellings(word))]


def _distinct(words: Iterable[str]) -> list[str]:
    """A keyword matches its own plural."""
    kept: list[str] = []
    for word in words:
        if spellings(word).isdisjoint(kept):
            kept.append(word)
    return kept


def suggest_keywords(tools: Sequence[ToolDefinition]) -> dict[str, list[str]]:
    """The subjects of each tool's name, and of the first sentence that sets it apart."""
    sentences = [
        list(map(_subjects, _SENTENCE_END.split(t.description[:_MOST_CHARS]))) for t in tools
    ]
    tools_with = Counter(word for said in sentences for word in set().union(*said))
    few, suggestions = max(2, len(tools) // 10), {}
    for tool, said in zip(tools, sentences, strict=True):
        telling = ([word for word in sentence if tools_with[word] <= few] for sentence in said)
        first = next(filter(None, telling), [])[:_MOST_FROM_DESCRIPTION]
        suggestions[tool.name] = _distinct([*_subjects(tool.name), *first])[:_MOST_KEYWORDS]
    return {name: words for name, words in suggestions.items() if words}

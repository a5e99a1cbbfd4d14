"""What tools say about themselves, as terms. It is all that a new tenant has to go by."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from levers.core.learned.words import SIGN, terms_in
from levers.core.scope import subjects_of
from levers.core.terms import words_of_names
from levers.core.tools import ToolDefinition

IN_NAME, IN_DESCRIPTION, IN_PARAMETERS = 1.0, 0.7, 0.4
_MOST_CHARS = 2000
_MOST_SUGGESTED = 6


def _parameter_text(parameters: object) -> Iterator[str]:
    fields = parameters.get("properties") if isinstance(parameters, dict) else None
    for name, field in fields.items() if isinstance(fields, dict) else ():
        yield name
        if isinstance(field, dict):
            yield from (str(field[key]) for key in ("description", "enum") if key in field)


def described_terms(tool: ToolDefinition) -> dict[str, float]:
    """Each with how much its place in the definition counts."""
    parts = {
        IN_PARAMETERS: " ".join(_parameter_text(tool.parameters)),
        IN_DESCRIPTION: tool.description,
        IN_NAME: tool.name,
    }
    return {
        term: weight
        for weight, text in parts.items()
        for term in sorted(terms_in(words_of_names(text[:_MOST_CHARS])))
        if not term.startswith(SIGN)
    }


def distinctive_terms(described: Sequence[dict[str, float]]) -> list[dict[str, float]]:
    """For each tool, from 0 to 1: a term counts for less the more tools have it."""
    tools_with = Counter(term for terms in described for term in terms)
    outcomes = len(described) + 1
    return [
        {
            term: weight * math.log(outcomes / tools_with[term], outcomes)
            for term, weight in terms.items()
        }
        for terms in described
    ]


def suggest_keywords(tools: Sequence[ToolDefinition]) -> dict[str, list[str]]:
    """For each tool, the subjects in its name, then the words that set its description apart."""
    described = [described_terms(tool) for tool in tools]
    suggestions = {}
    for tool, places, scores in zip(tools, described, distinctive_terms(described), strict=True):
        words = [term for term in places if places[term] > IN_PARAMETERS and len(term) > 1]
        telling = subjects_of(word for word in words if not word.endswith("*") and word.isascii())
        telling |= {word for word in words if not (word.isascii() or word.endswith("*"))}
        chosen = [word for word in telling if places[word] == IN_NAME or scores[word] >= 0.4]
        chosen.sort(key=lambda word: (-places[word], -scores[word], word))
        # A keyword matches its own plural.
        distinct = [word for word in chosen if word.removesuffix("s") not in set(chosen) - {word}]
        suggestions[tool.name] = distinct[:_MOST_SUGGESTED]
    return {name: words for name, words in suggestions.items() if words}

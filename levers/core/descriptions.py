"""What tools say about themselves, as terms."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from levers.core.learned.words import SIGN, terms_in
from levers.core.terms import words_of_names
from levers.core.tools import ToolDefinition

IN_NAME, IN_DESCRIPTION, IN_PARAMETERS = 1.0, 0.7, 0.4
_MOST_CHARS = 2000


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

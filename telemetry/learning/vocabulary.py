"""Chooses the terms that a map may hold. It outlives the text, so none may be personal."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set

import regex

from levers.core.learned.features import SIGNS_OF_A_MESSAGE, Kind, Vocabulary
from levers.core.learned.schema import PLACES, Place
from levers.core.learned.words import terms_in
from levers.core.matching import Text
from telemetry.learning.examples import Example

FEWEST_SOURCES = 3
# A run with a digit, or one that `_`, `@`, `/` or `.` holds together: an id, a handle or a path.
_CODE = re.compile(r"(?<![\w@/.-])(?=[\w@/.-]*?(?:[\d_@/]|\.\w))[\w@/.-]++", re.ASCII)
_NAME = regex.compile(
    r"""
      (?<=[\p{L},:(]\ ?["'“]?) (?<!\b(?i:GERMAN)\ ) \b\p{Lu}\p{Ll}++
    | \b\p{Lu}\p{Ll}++ (?=\ \p{Lu}\p{Ll}|,)
    | (?<=\b(?i:name\ is|name's|i\ am|i'm|this\ is|mr\.?|mrs\.?|ms\.?|dr\.?)\ )
      \p{L}++ (?:\ \p{L}++)?
    """.replace("GERMAN", "d(?:er|ie|as|e[mns])|[dkms]?ein(?:e[mnrs]?)?|zu[mr]|[ai]m|alle"),
    regex.VERBOSE,
)


def without_names(text: str) -> str:
    """German capitalises every noun, so a word after one of its articles is no name."""
    return _NAME.sub(" ", _CODE.sub(" 0 a0 ", text))


def choose_vocabulary(
    examples: Sequence[Example],
    sources: Sequence[int],
    described: Set[str],
    most: int,
    *,
    pairs: bool,
) -> Vocabulary:
    """The words of the tools' own definitions, and the commonest of those that people said."""
    texts: dict[int, set[tuple[Place, str]]] = defaultdict(set)
    for example, source in zip(examples, sources, strict=True):
        texts[source].add(("message", example.situation.message or ""))
        if history := example.situation.history:
            texts[source].add(("reply", history[-1].reply))
    votes = {place: Counter[str]() for place in ("message", "reply")}
    for said in texts.values():
        for place, counter in votes.items():
            joined = "\n".join(text for where, text in said if where == place)
            counter.update(terms_in(Text.of(without_names(joined)), pairs=pairs) if joined else ())
    has_history = any(example.situation.history for example in examples)
    places = PLACES if has_history else PLACES[:1]
    counts = {place: votes.get(place, votes["message"]) for place in places}
    terms = _commonest(counts, described, most)
    terms["message"].update(SIGNS_OF_A_MESSAGE)
    called = {tool for one in examples for turn in one.situation.history for tool in turn.called}
    return Vocabulary(terms | {"called": called, "last_called": called})


def _commonest(
    counts: Mapping[Place, Counter[str]], described: Iterable[str], most: int
) -> dict[Kind, set[str]]:
    ranks = {
        (place, term): count
        for place, counter in counts.items()
        for term, count in counter.items()
        if count >= FEWEST_SOURCES
    }
    for place, counter in counts.items():
        # What a tool says of itself is all there is to go by while it is seldom called.
        bonus = 2 * FEWEST_SOURCES if place == "message" else 1
        ranks |= {(place, term): counter[term] + bonus for term in described}
    terms: dict[Kind, set[str]] = defaultdict(set)
    for place, term in sorted(ranks, key=lambda entry: (-ranks[entry], entry))[:most]:
        terms[place].add(term)
    return terms

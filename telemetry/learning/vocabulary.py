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
_OBJECTS = Text.of(
    """a all an it me my our some the these this us alle das den die ein eine einen mein meine mich
    mir el il la le les lo los mi mon questa questo un una une"""
).words
# Any word with a capital may be a name. Two kinds are not: a noun after a German article, and a
# verb that opens a sentence before its object.
_NAME = regex.compile(
    r"""
    \b (?=\p{Lu}) (?<!\b(?i:d(?:er|ie|as|e[mns])|[dkms]?ein(?:e[mnrs]?)?|zu[mr]|[ai]m|alle)\ )
    (?! (?<=(?:^|[.!?\n])\ ?) \p{Lu}\p{Ll}++\ (?:OBJECT)\b ) \p{L}++
    """.replace("OBJECT", "|".join(_OBJECTS)),
    regex.VERBOSE,
)
_INTRODUCTION = re.compile(
    r"\b(?:name is|name's|i am|i'm|this is|mrs?\.?|ms\.?|dr\.?) [^\W\d]+(?: [^\W\d]+)?", re.I
)


def without_names(text: str) -> str:
    return _NAME.sub(" ", _INTRODUCTION.sub(" ", _CODE.sub(" 0 a0 ", text)))


def choose_vocabulary(
    examples: Sequence[Example],
    voices: Sequence[int],
    described: Set[str],
    most: int,
    *,
    pairs: bool,
) -> Vocabulary:
    """The words of the tools' own definitions, and the commonest of those that people said."""
    texts: dict[int, set[tuple[Place, str]]] = defaultdict(set)
    for example, voice in zip(examples, voices, strict=True):
        texts[voice].add(("message", example.situation.message or ""))
        if history := example.situation.history:
            texts[voice].add(("reply", history[-1].reply))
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

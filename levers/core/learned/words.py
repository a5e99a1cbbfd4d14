"""The terms that a learned map can give a weight to."""

from functools import lru_cache
from itertools import pairwise

from levers.core.matching import UNSPACED_RUN, Text
from levers.core.terms import STOP_WORDS

PREFIX_LETTERS = 4
SIGN = "#"  # A term that starts with it is a trait of the text, and no word of it.
PAIR = "+"  # Joins two neighbouring words. They help a scope, and do nothing for routing.
_LONGEST_WORD = 30
_FUNCTION_WORDS = STOP_WORDS.union(
    Text.of(
        """also been being both but don doesn didn each either few having here hers herself him
        himself into isn itself just ll may might mine more most must myself nor onto other ours
        own re same shall should some such than theirs themselves then these those through too upon
        ve very were whether while whom whose within yet yours yourself
        al con de del el en la las lo los me mi para por que se su un una es
        au ce dans des du est et je le les ma mon pour qui sur une
        che di il nel nella della per sono gli
        auf das dem den der die ein eine einen es für ich im ist mein meine mir mit und von zu
        com da em meu minha os um uma
        на не что это по
        في من على إلى عن هل ما أن"""
    ).words
) | frozenset("的了我是吗在のはをにがでてすましたかとるいだ")
# These carry a little weight, but tell a reader nothing.
_UNTELLING = frozenset(
    Text.of(
        """above across after again against along among another anything around because before below
        between during else even ever every got however many much near next now off once only out
        over really since something still though together under until up well without"""
    ).words
)
_NEGATIONS = frozenset(["no", "not", "don"])
_QUESTION_MARKS = ("?", "？", "؟")


@lru_cache(maxsize=16_384)
def _terms_of_word(word: str) -> tuple[str, ...]:
    if word in _FUNCTION_WORDS:
        return ("#negation",) if word in _NEGATIONS else ()
    if not word.isalpha() and any(map(str.isnumeric, word)):
        return ("#number" if word.isnumeric() else "#code",)
    return tuple(with_prefix(word)) if len(word) > 1 else ()


def terms_in(text: Text, *, pairs: bool = False) -> set[str]:
    """Words, their first letters as `refu*`, and signs. Unspaced scripts give short runs."""
    terms = set[str]().union(
        *[_terms_of_word(word) for word in text.words if len(word) <= _LONGEST_WORD]
    )
    if pairs:
        terms.update(
            first + PAIR + second
            for first, second in pairwise(text.words)
            if (first in terms or second in terms) and first.isalpha() and second.isalpha()
        )
    if not text.folded.isascii():
        for run in UNSPACED_RUN.findall(text.folded):
            terms.update(set(run) - _FUNCTION_WORDS, map(str.__add__, run, run[1:]))
    if any(map(text.folded.__contains__, _QUESTION_MARKS)):
        terms.add("#question-mark")
    return terms


def with_prefix(word: str) -> set[str]:
    """A word and the term that would stand in for it."""
    return {word, word[:PREFIX_LETTERS] + "*"} if len(word) >= PREFIX_LETTERS else {word}


def for_reading(terms: list[str]) -> list[str]:
    """Without signs, and without a prefix whose word is there too."""
    covered = {word[:PREFIX_LETTERS] + "*" for word in terms if word.isalpha()}
    return [t for t in terms if not (t in covered or t in _UNTELLING or t.startswith(SIGN))]

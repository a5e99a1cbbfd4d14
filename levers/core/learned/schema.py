"""A learned map as plain data, as a version holds it."""

import hashlib
import math
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Annotated, Literal, Self, get_args

import msgspec
from pydantic import (
    AfterValidator,
    Field,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from levers.core.fields import Name
from levers.core.learned.words import for_reading
from levers.core.matching import normalize
from levers.core.validation import Schema

DEFAULT_RECALL = 0.99
# Set under the promised 1% of false refusals, so that chance does not take a sample past that.
SCOPE_RECALL = 0.993
IN_SCOPE = "ours"  # A scope is learned as a map with this one tool.
MOST_TOOLS, MOST_WEIGHTS, MOST_KEYWORDS = 2000, 100_000, 100_000
MOST_CELLS = 50_000_000  # A map decides as one table of terms by tools.
MOST_WEIGHT, TELLING_WEIGHT = 99.9, 1.0
# A tool is judged once it has been called this often, or offered in this many tool-using turns.
ENOUGH_CALLS, ENOUGH_OFFERS = 5, 200

# Where a term stands: in the message, in the user's earlier ones, or in the last reply.
Place = Literal["message", "earlier", "reply"]
PLACES: tuple[Place, ...] = get_args(Place)

# One string and not a mapping: a map has up to 100,000 weights, and a version is read, compared
# and copied far more often than it is taken apart. It also keeps the strongest terms first.
_PAIR = r"[^\s:\x00\x1c-\x1f]+:-?[0-9]{1,2}(?:\.[0-9])?"
_TERM = re.compile(r"([^\s:]+):")


def _naming_the_bad_pair(value: object, check: ValidatorFunctionWrapHandler) -> str:
    try:
        return str(check(value))
    except ValidationError:
        bad = next((pair for pair in str(value).split(" ") if not re.fullmatch(_PAIR, pair)), value)
        raise ValueError(f"{bad!r:.80} is not a term and its weight, such as refund:2.5") from None


Weighted = Annotated[
    str,
    StringConstraints(strip_whitespace=True, pattern=rf"^(?:{_PAIR}(?:\s+|$))*$"),
    WrapValidator(_naming_the_bad_pair),
]
Base64 = Annotated[str, StringConstraints(pattern=r"^(?:[A-Za-z0-9+/]{4})*$")]
Weight = Annotated[float, Field(ge=-MOST_WEIGHT, le=MOST_WEIGHT)]
Share = Annotated[float, Field(ge=0, le=1)]
Recall = Annotated[float, Field(ge=0.5, lt=1)]
Term = Annotated[Name, AfterValidator(normalize)]
Terms = Annotated[list[Term], AfterValidator(lambda terms: sorted(set(terms)))]
StruckOut = Annotated[
    dict[Name, Terms], AfterValidator(lambda struck: {k: v for k, v in struck.items() if v})
]


def weights_in(weighted: str) -> Iterator[tuple[str, float]]:
    for pair in weighted.split():
        term, _, weight = pair.partition(":")
        yield term, float(weight)


def as_weighted(weights: Iterable[tuple[str, float]]) -> str:
    ordered = sorted(weights, key=lambda pair: (-pair[1], pair[0]))
    return " ".join([f"{term}:{weight:.1f}" for term, weight in ordered])


class Leanings(Schema):
    """What speaks for and against one tool, in log-odds."""

    tokens: int = Field(default=1, ge=1, le=10**9)  # A larger tool must be likelier to be kept.
    base: Weight = 0
    message: Weighted = ""
    earlier: Weighted = ""
    reply: Weighted = ""
    called: dict[Name, Weight] = {}  # By a tool that was called in a remembered turn.
    last_called: dict[Name, Weight] = {}
    sure: list[Name] = []  # Nearly always said for it, so any one keeps it beside another request.
    keywords: list[Name] = []  # From its description. Any one keeps a tool that is seldom called.
    company: float = Field(default=1, ge=1, le=MOST_TOOLS)  # Tools called in each of its turns.
    meaning: Base64 = ""  # A signed byte for each dimension of the embedding.

    def telling_terms(self) -> list[str]:
        ranked = [term for term, weight in weights_in(self.message) if weight >= TELLING_WEIGHT]
        return for_reading(list(dict.fromkeys([*self.keywords, *ranked])))


class EmbeddingModel(Schema):
    name: Name
    digest: Name  # Of its files. The weights mean nothing to any other model.
    dimensions: int = Field(ge=1, le=8192)
    step: float = Field(gt=0, le=100)  # What 1 stands for in a tool's `meaning`.


class Weights(Schema):
    tools: Annotated[dict[Name, Leanings], Field(max_length=MOST_TOOLS)] = {}
    no_tool: Leanings = Leanings()
    embedding_model: EmbeddingModel | None = None

    @model_validator(mode="after")
    def _check_meanings(self) -> Self:
        size = 4 * math.ceil(self.embedding_model.dimensions / 3) if self.embedding_model else 0
        for name, leanings in [*self.tools.items(), ("no_tool", self.no_tool)]:
            if len(leanings.meaning) != size:
                raise ValueError(f"the `meaning` of {name} does not fit the `embedding_model`")
        return self

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        """Every gateway holds its table in memory."""
        outcomes = [*self.tools.values(), self.no_tool]
        texts = {place: [getattr(one, place) for one in outcomes] for place in PLACES}
        calls = [[one.called for one in outcomes], [one.last_called for one in outcomes]]
        weights = sum(text.count(":") for text in chain(*texts.values()))
        weights += sum(map(len, chain(*calls)))
        keywords = sum(len(one.sure) + len(one.keywords) for one in outcomes)
        if weights > MOST_WEIGHTS or keywords > MOST_KEYWORDS:
            raise ValueError(f"a map has at most {MOST_WEIGHTS:,} weights, and as many keywords")
        if weights * len(outcomes) > MOST_CELLS:
            terms = sum(len(set(_TERM.findall(" ".join(each)))) for each in texts.values())
            if (terms + sum(len(set(chain(*each))) for each in calls)) * len(outcomes) > MOST_CELLS:
                raise ValueError(f"a map's terms times its tools may come to {MOST_CELLS:,}")
        return self

    @cached_property
    def digest(self) -> str:
        """Without defaults, so that a later field leaves it as it is."""
        stated = msgspec.json.encode(self.model_dump(exclude_defaults=True), order="sorted")
        return hashlib.sha256(stated).hexdigest()[:16]

    def __hash__(self) -> int:
        return hash(self.digest)


class Point(Schema):
    """A cut-off, and what it gave on turns that the map was not fitted to."""

    target: Recall
    cutoff: float = Field(ge=-1000, le=1000)
    recall: Share
    saved: Share  # Of schema tokens; for a scope, the share of off-topic examples refused.


class LearnedMap(Schema):
    turns: int = Field(default=0, ge=0)
    tool_turns: int = Field(default=0, ge=0)
    misses_together: float = Field(default=1, ge=1, le=10**6)  # From one person, on average.
    curve: list[Point] = []
    weights: Weights
    fitted_to: Base64 = ""  # See `fingerprint`.

    def point_for(self, recall: float) -> Point | None:
        """None if the history was too short to vouch for that recall."""
        enough = (point for point in self.curve if point.target >= recall and self.weights.tools)
        return min(enough, key=lambda point: point.target, default=None)

    def turns_lacking_for(self, recall: float) -> int:
        """For a recall that has no point."""
        needed = math.ceil(round(self.misses_together * recall / (1 - recall), 6))
        return max(1, (needed if needed > self.tool_turns else ENOUGH_OFFERS) - self.tool_turns)


class Learned(Schema):
    """A learned map, and what the operator has made of it."""

    recall: Recall = DEFAULT_RECALL
    struck_out: StruckOut = {}
    map: LearnedMap

    @property
    def point(self) -> Point | None:
        return self.map.point_for(self.recall)

    def with_weights(self, weights: Weights) -> "Learned":
        return self.model_copy(update={"map": self.map.model_copy(update={"weights": weights})})

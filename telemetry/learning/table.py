"""Examples and tool definitions as matrices."""

from array import array
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from levers.core.cues import Matchers, cue_of
from levers.core.descriptions import IN_PARAMETERS, described_terms, distinctive_terms
from levers.core.learned.features import Vocabulary
from levers.core.learned.schema import MOST_CELLS, MOST_TOOLS, PLACES
from levers.core.matching import KeywordMatcher, Text
from levers.core.terms import words_of_names
from levers.core.tools import ToolDefinition
from telemetry.learning.examples import Example
from telemetry.learning.vocabulary import choose_vocabulary

Dense = NDArray[np.float32]
Sparse = csr_array  # Of float32.
Embed = Callable[[str], bytes]
_MOST_TERMS = 30_000


@dataclass(frozen=True)
class Definitions:
    """What is known before any traffic. Each matrix has a last column for "no tool"."""

    tools: Sequence[ToolDefinition]
    vocabulary: Vocabulary
    leanings: Sparse  # Terms by tools: how well each term of a definition tells its tool.
    is_public: NDArray[np.bool_]  # For each term, whether it came from no user's text.
    likeness: Dense  # Tools by tools. Each column sums to 1, or to 0.
    keywords: list[list[str]]  # For each tool, the terms that few others have.
    meanings: Dense | None  # Dimensions by tools.


@dataclass(frozen=True)
class Table:
    """A row for each example."""

    features: Sparse
    needed: Sparse  # By tools and "no tool". Each row sums to 1.
    offers: NDArray[np.intp]  # Which of `closed` is the example's.
    closed: Dense  # For each list of tools, minus infinity for those that it lacks.
    sources: NDArray[np.intp]
    meanings: NDArray[np.float16] | None

    def rows(self, chosen: NDArray[np.intp]) -> "Table":
        return replace(
            self,
            features=self.features[chosen],
            needed=self.needed[chosen],
            offers=self.offers[chosen],
            sources=self.sources[chosen],
            meanings=None if self.meanings is None else self.meanings[chosen],
        )


def tabulate(
    examples: Sequence[Example],
    sources: Sequence[int],
    voices: Sequence[int],
    tools: Sequence[ToolDefinition],
    embed: Embed | None,
    *,
    pairs: bool,
) -> tuple[Definitions, Table]:
    described = [described_terms(tool) for tool in tools]
    # Calls and signs have rows too.
    most = min(_MOST_TERMS, MOST_CELLS // (len(tools) + 1) - 2 * MOST_TOOLS - 100)
    vocabulary = choose_vocabulary(examples, voices, set().union(*described), most, pairs=pairs)
    columns = {tool.name: column for column, tool in enumerate(tools)}
    lists = {example.toolset.digest: example.toolset for example in examples}
    places = {digest: place for place, digest in enumerate(lists)}
    is_open = [[*map(one.names.__contains__, columns), True] for one in lists.values()]
    messages = [example.situation.message or "" for example in examples]
    table = Table(
        _features(examples, vocabulary),
        _needed(examples, columns),
        np.array([places[example.toolset.digest] for example in examples]),
        np.where(is_open, np.float32(0), np.float32(-np.inf)),
        np.array(sources),
        _embedded(messages, embed) if embed else None,
    )
    return _definitions(tools, described, vocabulary, embed), table


def _features(examples: Sequence[Example], vocabulary: Vocabulary) -> Sparse:
    nothing = KeywordMatcher({})
    matchers = Matchers(nothing, nothing, nothing, vocabulary)
    rows, strengths, ends = array("i"), array("f"), array("i", [0])
    for example in examples:
        earlier = [cue_of(exchange, matchers) for exchange in reversed(example.situation.history)]
        features = vocabulary.features(Text.of(example.situation.message or ""), earlier)
        rows.extend(features.rows)
        strengths.extend(features.strengths)
        ends.append(len(rows))
    parts = np.asarray(strengths), np.asarray(rows), np.asarray(ends)
    matrix = csr_array(parts, shape=(len(examples), len(vocabulary.entries)))
    matrix.sum_duplicates()
    return matrix


def _needed(examples: Sequence[Example], columns: Mapping[str, int]) -> Sparse:
    cells: dict[tuple[int, int], float] = {}
    for row, example in enumerate(examples):
        found = [columns[tool] for tool in example.needed if tool in columns] or [len(columns)]
        cells |= {(row, column): 1 / len(found) for column in found}
    return _sparse(cells, len(examples), len(columns) + 1)


def _sparse(cells: Mapping[tuple[int, int], float], height: int, width: int) -> Sparse:
    rows, columns = np.array(list(cells), np.int32).reshape(-1, 2).T
    values = np.array(list(cells.values()), np.float32)
    return csr_array((values, (rows, columns)), shape=(height, width))


def _embedded(texts: Sequence[str], embed: Embed) -> NDArray[np.float16]:
    with ThreadPoolExecutor(2) as threads:
        packed = b"".join(threads.map(embed, texts))
    return np.frombuffer(packed, np.float16).reshape(len(texts), -1)


def _definitions(
    tools: Sequence[ToolDefinition],
    described: Sequence[dict[str, float]],
    vocabulary: Vocabulary,
    embed: Embed | None,
) -> Definitions:
    cells = {
        (row, column): score
        for column, scores in enumerate(distinctive_terms(described))
        for place in PLACES
        for term, score in scores.items()
        if (row := vocabulary.rows[place].get(term)) is not None
    }
    leanings = _sparse(cells, len(vocabulary.entries), len(tools) + 1)
    tools_with = Counter(term for terms in described for term in terms)
    few = max(3, len(tools) // 10)
    return Definitions(
        tools,
        vocabulary,
        leanings,
        np.array([kind not in PLACES or term in tools_with for kind, term in vocabulary.entries]),
        _likeness(leanings[: len(vocabulary.rows["message"])]),
        [
            [
                term
                for term, place in terms.items()
                if place > IN_PARAMETERS and tools_with[term] <= few
            ]
            for terms in described
        ],
        _meanings(tools, embed) if embed else None,
    )


def _likeness(leanings: Sparse) -> Dense:
    products = (leanings.T @ leanings).toarray()
    lengths = np.sqrt(products.diagonal()) + 1e-9
    likeness: Dense = (products / lengths / lengths[:, None]) ** 2
    np.fill_diagonal(likeness, 0)
    likeness /= likeness.sum(axis=0) + 1e-9
    return likeness


def _meanings(tools: Sequence[ToolDefinition], embed: Embed) -> Dense:
    texts = [f"{' '.join(words_of_names(tool.name).words)}. {tool.description}" for tool in tools]
    vectors = _embedded(texts, embed).astype(np.float32)
    vectors -= vectors.mean(axis=0)  # What all the tools share tells none of them.
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    return np.pad(vectors.T, ((0, 0), (0, 1)))

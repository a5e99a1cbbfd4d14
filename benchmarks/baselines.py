"""The usual ways to choose tools, each calibrated on the history alone as a learned map is.

Each gets the better, on the history, of a threshold or the top k, and of the message alone or
with the two texts before it.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from benchmarks.data import Split, family_of, turns_in
from levers.embeddings import embedder

# Given the texts of history then test, it returns a score for each text and tool.
Method = Callable[[Split, Sequence[str]], np.ndarray]
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[^\W_]+")


def _descriptions(split: Split) -> list[str]:
    functions = (tool["function"] for tool in split.tools)
    return [f"{' '.join(_WORD.findall(f['name']))}. {f.get('description', '')}" for f in functions]


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


def bm25(split: Split, texts: Sequence[str]) -> np.ndarray:
    documents = [Counter(_words(text)) for text in _descriptions(split)]
    lengths = np.array([document.total() for document in documents])
    damping, weights = 1.2 * (0.25 + 0.75 * lengths / lengths.mean()), {}
    for word, having in Counter(word for document in documents for word in document).items():
        counts = np.array([document[word] for document in documents])
        rarity = math.log(1 + (len(documents) - having + 0.5) / (having + 0.5))
        weights[word] = rarity * counts * 2.2 / (counts + damping)
    nothing = np.zeros(len(documents))
    return np.array(
        [sum((weights.get(word, nothing) for word in _words(t)), nothing) for t in texts]
    )


@cache
def _vector(text: str) -> np.ndarray:
    return np.frombuffer(embedder()(text), np.float16)


def _vectors(texts: Sequence[str]) -> np.ndarray:
    return np.array(list(map(_vector, texts)), np.float32)


def nearest_description(split: Split, texts: Sequence[str]) -> np.ndarray:
    return np.asarray(_vectors(texts) @ _vectors(_descriptions(split)).T)


def nearest_example(split: Split, texts: Sequence[str]) -> np.ndarray:
    """A tool's description counts as an example. A turn's own family does not."""
    past = [(family_of(line), needed) for line in split.history for _, needed in turns_in([line])]
    families = np.unique([family for family, _ in past], return_inverse=True)[1]
    vectors, scores = _vectors(texts), nearest_description(split, texts)
    for column, tool in enumerate(split.sizes):
        rows = [row for row, (_, needed) in enumerate(past) if tool in needed]
        likeness = vectors @ vectors[rows].T
        likeness[: len(past)][families[:, None] == families[rows]] = -1
        scores[:, column] = np.maximum(scores[:, column], likeness.max(axis=1, initial=-1))
    return scores


METHODS: dict[str, Method] = {
    "BM25 on descriptions": bm25,
    "MiniLM on descriptions": nearest_description,
    "MiniLM on past examples": nearest_example,
}


def _text(messages: list[Any], count: int) -> str:
    said = [m["content"] for m in messages if m["role"] != "tool" and m.get("content")]
    return " ".join(reversed(said[-count:]))


def run(method: Method, split: Split, recalls: Sequence[float]) -> Iterator[list[set[str]]]:
    """For each recall, the tools kept in each turn of the test side."""
    past, names = list(turns_in(split.history)), np.array(list(split.sizes))
    turns, sizes = [*past, *turns_in(split.test)], np.array(list(split.sizes.values()))
    is_needed = np.array([np.isin(names, list(needed)) for _, needed in past])
    variants = [
        method(split, [_text(messages, count) for messages, _ in turns]) for count in (1, 3)
    ]
    variants += [scores.argsort(axis=1).argsort(axis=1) for scores in variants]

    def kept_by(scores: np.ndarray, recall: float) -> np.ndarray:
        least = np.where(is_needed, scores[: len(past)], np.inf).min(axis=1)[is_needed.any(axis=1)]
        allowed = math.floor((1 - recall) * (len(least) + 1)) - 1
        return np.asarray(scores >= (np.sort(least)[allowed] if allowed >= 0 else -np.inf))

    for recall in recalls:
        choices = (kept_by(scores, recall) for scores in variants)
        best = min(choices, key=lambda kept: (kept[: len(past)] @ sizes).sum())
        yield [set(names[kept].tolist()) for kept in best[len(past) :]]

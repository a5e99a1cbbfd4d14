"""Fits the weights: a softmax over the tools and "no tool", which starts from their definitions.

Recall is decided by the least likely of the tools that are needed, so each step after the descent
is there to keep an unusual request from being ruled out too firmly.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from telemetry.learning.table import Definitions, Dense, Sparse, Table
from telemetry.learning.vocabulary import FEWEST_SOURCES

_PASSES, _MOST_ROWS_SEEN, _FEWEST_STEPS, _LARGEST_BATCH = 6, 200_000, 100, 512
_RATE, _DAMPING, _BASE_RATE = 3.0, 15.0, 0.3
_DESCRIBED_IN_MESSAGE, _DESCRIBED_ELSEWHERE, _DESCRIBED_MEANING = 6.0, 1.5, 8.0
_COUNTED, _COUNT_DAMPING = 0.3, 50.0
_BORROWED = 0.3
_SELDOM_DESCRIBED, _SELDOM_BASE = 0.7, 1.5
_TEMPERATURE = 1.5


@dataclass
class Fitted:
    terms: Dense  # By tools.
    base: Dense
    meanings: Dense | None


def fit(definitions: Definitions, table: Table) -> Fitted:
    sources = _sources_saying(table)
    is_usable = (sources >= FEWEST_SOURCES) | definitions.is_public
    in_message = np.arange(len(sources)) < len(definitions.vocabulary.rows["message"])
    trust = np.where(in_message, _DESCRIBED_IN_MESSAGE, _DESCRIBED_ELSEWHERE).astype(np.float32)
    described = (definitions.leanings * trust[:, None]).tocoo()
    calls = table.needed.sum(axis=0)
    fitted = Fitted(
        described.toarray(),
        np.log((calls + 0.5) / calls.sum()),
        None if definitions.meanings is None else definitions.meanings * _DESCRIBED_MEANING,
    )
    rarity = np.log1p((len(np.unique(table.sources)) + 1) / (sources + 1)) / 3
    _descend(fitted, table, (_RATE * rarity * is_usable).astype(np.float32))
    _add_counts(fitted.terms, table)
    fitted.terms[~is_usable] = 0
    # A request for one tool often turns out to need another that is described like it.
    fitted.terms += _BORROWED * (fitted.terms @ definitions.likeness)
    # The less a tool was called, the more it gets the benefit of the doubt.
    doubt = np.append(1 / (1 + (table.needed > 0).sum(axis=0)[:-1]), 0).astype(np.float32)
    fitted.terms[described.coords] += _SELDOM_DESCRIBED * described.data * doubt[described.col]
    fitted.base += _SELDOM_BASE * doubt
    # A softmax sees only differences. Around the median, most weights are too small to store.
    fitted.terms -= np.median(fitted.terms, axis=1, keepdims=True)
    for weights in (fitted.terms, fitted.base, fitted.meanings):
        if weights is not None:
            weights /= _TEMPERATURE
    return fitted


def _sources_saying(table: Table) -> NDArray[np.intp]:
    count = len(table.sources)
    by_source = csr_array((np.ones(count, np.float32), (table.sources, np.arange(count))))
    return np.bincount((by_source @ table.features).indices, minlength=table.features.shape[1])


def _descend(fitted: Fitted, table: Table, rates: Dense) -> None:
    """AdaGrad, stopped early, with one step size for each term.

    A step size for each weight would push a tool down as far for a chance of one in a thousand
    as for one in two, which is what costs recall.
    """
    count = len(table.sources)
    passes = int(np.clip(_MOST_ROWS_SEEN // count, 2, _PASSES))
    size = int(np.clip(count * passes // _FEWEST_STEPS, 8, _LARGEST_BATCH))
    moved = np.full(len(rates), _DAMPING, np.float32)
    base_moved, meanings_moved = np.ones_like(fitted.base), np.full_like(fitted.base, _DAMPING)
    random = np.random.default_rng(0)
    for _ in range(passes):
        order = random.permutation(count)
        for start in range(0, count, size):
            batch = table.rows(order[start : start + size])
            rows, features = _compact(batch.features)
            odds = features @ fitted.terms[rows] + fitted.base + batch.closed[batch.offers]
            if fitted.meanings is not None and batch.meanings is not None:
                meanings = batch.meanings.astype(np.float32)
                odds += meanings @ fitted.meanings
            errors = np.exp(odds - odds.max(axis=1, keepdims=True))
            errors /= errors.sum(axis=1, keepdims=True)
            errors -= batch.needed.toarray()
            slope = features.T @ errors
            moved[rows] += np.einsum("ij,ij->i", slope, slope)
            slope *= (rates[rows] / np.sqrt(moved[rows]))[:, None]
            fitted.terms[rows] -= slope
            base_moved += (slope := errors.sum(axis=0)) ** 2
            fitted.base -= _BASE_RATE * slope / np.sqrt(base_moved)
            if fitted.meanings is not None:
                meanings_moved += 20 * ((slope := meanings.T @ errors) ** 2).mean(axis=0)
                fitted.meanings -= _RATE * slope / np.sqrt(meanings_moved)


def _compact(features: Sparse) -> tuple[NDArray[np.int32], Sparse]:
    """The terms that a batch has, and the batch over those alone."""
    rows, places = np.unique(features.indices, return_inverse=True)
    shape = features.shape[0], len(rows)
    return rows, csr_array((features.data, places, features.indptr), shape=shape)


def _add_counts(terms: Dense, table: Table) -> None:
    """Naive Bayes. The descent gives nothing to a word that always came with a more telling one."""
    counts = ((table.features > 0).astype(np.float32).T @ table.needed).tocoo()
    shares = (counts.sum(axis=0) + 1) / (counts.sum() + counts.shape[1])
    terms[counts.coords] += _COUNTED * np.log1p(counts.data / shares[counts.col] / _COUNT_DAMPING)

"""Measures how often the verdict and a rollout's recall detector are wrong, on seeded draws.

Usage: python -m benchmarks.detectors
"""

import random
from collections.abc import Iterable, Iterator

from benchmarks.tables import print_table
from telemetry import detectors
from telemetry.bounds import Sample

TARGET = 0.98
MONTH = 30 * 24 * 12  # One holdout conversation every five minutes.
Shape = tuple[float, int]  # The correlation of misses in a conversation, and its most turns.
SHAPES: list[Shape] = [(0, 1), (0, 8), (0.4, 8), (0.8, 2), (0.8, 20)]


def conversations(
    chance: random.Random, count: int, recall: float, shape: Shape = (0, 1)
) -> Iterator[tuple[int, int]]:
    """The turns and misses of each."""
    correlation, longest = shape
    for _ in range(count):
        turns, miss_rate = chance.randint(1, longest), 1 - recall
        if correlation:
            weight = 1 / correlation - 1
            miss_rate = chance.betavariate(miss_rate * weight, recall * weight)
        yield turns, sum(chance.random() < miss_rate for _ in range(turns))


def looks(found: Iterable[tuple[int, int]], every: int = 50) -> Iterator[Sample]:
    turns = misses = squares = 0
    for count, (size, missed) in enumerate(found, 1):
        turns, misses, squares = turns + size, misses + missed, squares + size * size
        if count % every == 0:
            yield Sample.clustered(1 - misses / turns, count, turns, squares)


def is_rolled_back(found: Iterable[tuple[int, int]]) -> bool:
    """At any look, as the evidence is the highest that it has been."""
    shares = (missed / turns for turns, missed in found)
    return detectors.miss_evidence(shares, TARGET) >= detectors.ALARM


def wrongly_ready(shape: Shape, runs: int) -> float:
    chance = random.Random(1)
    samples = [s for _ in range(runs) for s in looks(conversations(chance, 1500, 0.979, shape))]
    return sum((sample.lower or 0) >= TARGET for sample in samples) / len(samples)


def wrongly_rolled_back(shape: Shape, runs: int) -> float:
    chance = random.Random(2)
    return (
        sum(is_rolled_back(conversations(chance, MONTH, 0.99, shape)) for _ in range(runs)) / runs
    )


def rolled_back_in_time(shape: Shape, runs: int) -> float:
    chance = random.Random(3)

    def fall() -> list[tuple[int, int]]:
        return [*conversations(chance, 300, 0.99, shape), *conversations(chance, 150, 0.85, shape)]

    return sum(is_rolled_back(fall()) for _ in range(runs)) / runs


def main() -> None:
    measures = wrongly_ready, wrongly_rolled_back, rolled_back_in_time
    rows = ([*shape, *(f"{measure(shape, 1000):.1%}" for measure in measures)] for shape in SHAPES)
    heading = ["Correlation", "Most turns", "Wrongly ready", "Wrongly rolled back", "Fall caught"]
    print_table(heading, rows)


if __name__ == "__main__":
    main()

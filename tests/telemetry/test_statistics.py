"""Seeded simulations of what the bounds and the detectors promise."""

import random

import pytest

from telemetry import detectors
from telemetry.bounds import Sample, lower_bound

TARGET = 0.98


def conversations(chance, count, recall, correlation=0.0, longest=1):
    """Turns and misses of each. The correlation within a conversation is the given one."""
    for _ in range(count):
        turns, miss_rate = chance.randint(1, longest), 1 - recall
        if correlation:
            weight = 1 / correlation - 1
            miss_rate = chance.betavariate(miss_rate * weight, recall * weight)
        yield turns, sum(chance.random() < miss_rate for _ in range(turns))


def looks(found, every):
    turns = misses = squares = 0
    for count, (size, missed) in enumerate(found, 1):
        turns, misses, squares = turns + size, misses + missed, squares + size * size
        if count % every == 0:
            yield Sample.clustered(1 - misses / turns, count, turns, squares)


@pytest.mark.parametrize(
    ("correlation", "longest"), [(0, 1), (0, 8), (0.4, 8), (0.8, 2), (0.8, 20)]
)
def test_a_map_just_under_the_target_is_called_ready_in_at_most_one_look_in_twenty(
    correlation, longest
):
    chance = random.Random(1)
    runs = [conversations(chance, 1500, 0.979, correlation, longest) for _ in range(200)]
    ready = [[sample.lower >= TARGET for sample in looks(run, 50)] for run in runs]
    assert sum(map(sum, ready)) <= 0.05 * sum(map(len, ready))


def test_counting_turns_as_independent_would_break_that_promise():
    chance, ready = random.Random(1), []
    for _ in range(200):
        samples = looks(conversations(chance, 300, 0.979, 0.8, 20), 50)
        ready += [lower_bound(sample.share, sample.turns) >= TARGET for sample in samples]
    assert sum(ready) > 0.1 * len(ready)


def test_a_good_map_is_proven_by_about_as_many_turns_as_were_asked_for():
    needed = Sample.clustered(0.995, 100, 100, 100).turns_to_settle(TARGET)
    sizes = [100 + needed - 1, 100 + needed]
    assert [lower_bound(0.995, size) >= TARGET for size in sizes] == [False, True]
    assert Sample.clustered(0.995, 100, 400, 1600).turns_to_settle(TARGET) == 4 * needed
    assert Sample.clustered(TARGET, 100, 100, 100).turns_to_settle(TARGET) is None


def shares(*arguments):
    return [missed / turns for turns, missed in conversations(*arguments)]


@pytest.mark.parametrize(("correlation", "longest"), [(0, 1), (0.8, 4)])
def test_a_healthy_month_is_rolled_back_in_at_most_one_run_in_twenty(correlation, longest):
    # One holdout conversation between looks, every five minutes. The highest point of the whole
    # run is at least that of any look.
    chance, month = random.Random(2), 30 * 24 * 12
    runs = [shares(chance, month, 0.99, correlation, longest) for _ in range(60)]
    assert sum(detectors.miss_evidence(run, TARGET) >= detectors.ALARM for run in runs) <= 3


@pytest.mark.parametrize(("correlation", "longest"), [(0, 1), (0, 6), (0.8, 4)])
def test_a_fall_to_85_percent_is_caught_within_150_conversations(correlation, longest):
    chance, caught = random.Random(3), 0
    for _ in range(400):
        run = shares(chance, 300, 0.99, correlation, longest)
        run += shares(chance, 150, 0.85, correlation, longest)
        caught += detectors.miss_evidence(run, TARGET) >= detectors.ALARM
    assert caught >= 380


def test_a_slight_fall_is_caught_in_the_end():
    assert detectors.miss_evidence(shares(random.Random(4), 3000, 0.955), TARGET) > detectors.ALARM


@pytest.mark.parametrize("share", [0.1, 0.5, 0.95])
def test_arms_that_differ_only_by_chance_are_seldom_told_apart(share):
    chance, alarms = random.Random(5), 0
    for _ in range(40):
        costs, failures, fired = ([], []), ([], []), False
        for count in range(1, 2001):
            arm = chance.random() >= share
            costs[arm].append(chance.lognormvariate(-4, 1.2))
            failures[arm].append(chance.random() < 0.02)
            if count % 100 == 0:
                fired |= detectors.costs_more(*costs) or detectors.fails_more(*failures)
        alarms += fired
    assert alarms <= 1


def test_a_dearer_or_more_failing_arm_is_told_and_a_better_one_is_not():
    chance = random.Random(6)
    usual = [chance.lognormvariate(-4, 1) for _ in range(900)]
    dear = [2 * chance.lognormvariate(-4, 1) for _ in range(100)]
    assert (detectors.costs_more(dear, usual), detectors.costs_more(usual, dear)) == (True, False)
    sound, failing = [False] * 890 + [True] * 10, [False] * 85 + [True] * 15
    assert (detectors.fails_more(failing, sound), detectors.fails_more(sound, failing)) == (
        True,
        False,
    )

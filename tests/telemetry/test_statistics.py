"""Seeded simulations of what the bounds and the detectors promise."""

import random

import pytest

from benchmarks.detectors import (
    SHAPES,
    TARGET,
    conversations,
    is_rolled_back,
    looks,
    rolled_back_in_time,
    wrongly_ready,
    wrongly_rolled_back,
)
from telemetry import detectors
from telemetry.bounds import Sample, lower_bound


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_a_map_just_under_the_target_is_called_ready_in_at_most_one_look_in_twenty(shape):
    assert wrongly_ready(shape, runs=200) <= 0.05


def test_counting_turns_as_independent_would_break_that_promise():
    chance, ready = random.Random(1), []
    for _ in range(200):
        samples = looks(conversations(chance, 300, 0.979, (0.8, 20)))
        ready += [lower_bound(sample.share, sample.turns) >= TARGET for sample in samples]
    assert sum(ready) > 0.1 * len(ready)


def test_a_good_map_is_proven_by_about_as_many_turns_as_were_asked_for():
    needed = Sample.clustered(0.995, 100, 100, 100).turns_to_settle(TARGET)
    sizes = [100 + needed - 1, 100 + needed]
    assert [lower_bound(0.995, size) >= TARGET for size in sizes] == [False, True]
    assert Sample.clustered(0.995, 100, 400, 1600).turns_to_settle(TARGET) == 4 * needed
    assert Sample.clustered(TARGET, 100, 100, 100).turns_to_settle(TARGET) is None


@pytest.mark.parametrize("shape", [(0, 1), (0.8, 4)], ids=str)
def test_a_healthy_month_is_rolled_back_in_at_most_one_run_in_twenty(shape):
    assert wrongly_rolled_back(shape, runs=60) <= 0.05


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_a_fall_to_85_percent_is_caught_within_150_conversations(shape):
    assert rolled_back_in_time(shape, runs=400) >= 0.95


def test_a_slight_fall_is_caught_in_the_end():
    assert is_rolled_back(conversations(random.Random(4), 3000, 0.955))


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

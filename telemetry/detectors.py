"""Tells when a guarded rollout has gone wrong. Each test can be run any number of times.

A conversation is one observation, because its turns are not independent.
"""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean, variance

# The evidence needed, as a log likelihood ratio: about 22,000 to 1. Lower finds a fall sooner, and
# rolls back more healthy rollouts.
ALARM = 10.0
_LEAST_PER_ARM = 30
_COST_MARGIN = 1.05


def miss_evidence(miss_shares: Iterable[float], target: float) -> float:
    """The highest point of two CUSUM charts: one for a sharp fall in recall, one for a slight.

    Each share is that of a conversation's tool-using turns, oldest first.
    """
    allowed, shares, highest = 1 - target, list(miss_shares), 0.0
    for fallen in (allowed + 0.08 * target, min(2 * allowed, (1 + allowed) / 2)):
        miss, hit, level = math.log(fallen / allowed), math.log((1 - fallen) / target), 0.0
        for share in shares:
            level = max(0.0, level + share * miss + (1 - share) * hit)
            highest = max(highest, level)
    return highest


def fails_more(enforced: Sequence[bool], holdout: Sequence[bool]) -> bool:
    """Each value is whether a conversation had a failed call."""
    if min(len(enforced), len(holdout)) < _LEAST_PER_ARM or fmean(enforced) <= fmean(holdout):
        return False
    apart = _log_likelihood(enforced) + _log_likelihood(holdout)
    return apart - _log_likelihood([*enforced, *holdout]) >= ALARM


def _log_likelihood(outcomes: Sequence[bool]) -> float:
    counts = sum(outcomes), len(outcomes) - sum(outcomes)
    return sum(count * math.log(count / len(outcomes)) for count in counts if count)


def costs_more(enforced: Sequence[float], holdout: Sequence[float]) -> bool:
    """Each value is a conversation's cost. The test is on logarithms, as a few are very dear."""
    arms = [[math.log(cost) for cost in arm if cost > 0] for arm in (enforced, holdout)]
    if min(map(len, arms)) < _LEAST_PER_ARM or fmean(enforced) <= _COST_MARGIN * fmean(holdout):
        return False
    gap = fmean(arms[0]) - fmean(arms[1])
    noise = max(map(variance, arms)) * sum(1 / len(arm) for arm in arms)
    return gap > 0 and gap * gap >= 2 * ALARM * noise


def is_spike(count: int, expected: float) -> bool:
    """For a count that would otherwise be about Poisson."""
    return count >= 20 and count >= 3 * expected + 5 * math.sqrt(expected)

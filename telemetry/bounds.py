"""Confidence bounds on a share, from turns that come in conversations."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.95)  # Each bound is one-sided.
_MOST_NEEDED = 10**5


@dataclass(frozen=True)
class Sample:
    share: float | None = None
    size: float = 0  # What the turns are worth as independent ones.
    turns: int = 0
    conversations: int = 0
    doubted: int = 0  # More turns, which the lower bound alone takes to be misses.

    @classmethod
    def clustered(
        cls, share: float | None, conversations: int, turns: int, squares: int, doubted: int = 0
    ) -> "Sample":
        """`squares` is the sum of each conversation's number of turns, squared.

        Misses cluster, so the turns of one conversation are taken to be fully correlated. Kish's
        formula then gives the effective size, which a few long conversations cannot inflate.
        """
        if share is None or not turns:
            return cls()
        return cls(share, turns * turns / squares, turns, conversations, doubted)

    @property
    def lower(self) -> float | None:
        return None if self.share is None else self._lower_at(self.share, self.size)

    @property
    def upper(self) -> float | None:
        return None if self.share is None else upper_bound(self.share, self.size)

    def turns_to_settle(self, target: float) -> int | None:
        """How many more would put both bounds on one side, if they went as these have."""
        share = 1.0 if self.share is None else self.share

        def is_settled(size: int) -> bool:
            return self._lower_at(share, size) >= target or upper_bound(share, size) < target

        needed = bisect_left(range(1, _MOST_NEEDED), True, key=is_settled) + 1
        if needed >= _MOST_NEEDED:
            return None
        return max(1, math.ceil((needed - self.size) * self._turns_per_unit))

    @property
    def _turns_per_unit(self) -> float:
        return self.turns / self.size if self.size else 1

    def _lower_at(self, share: float, size: float) -> float:
        turns = size * self._turns_per_unit
        return lower_bound(share * turns / (turns + self.doubted), size)


def lower_bound(share: float, size: float) -> float:
    """Wilson's, with the continuity correction. Without it, a short run of luck proves too much."""
    share = max(0.0, share - 0.5 / size)
    centre = share + _Z * _Z / (2 * size)
    spread = _Z * math.sqrt(share * (1 - share) / size + _Z * _Z / (4 * size * size))
    return max(0.0, (centre - spread) / (1 + _Z * _Z / size))


def upper_bound(share: float, size: float) -> float:
    return 1 - lower_bound(1 - share, size)

"""Finds the cut-off for each recall, from turns decided by maps that had not seen them."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from levers.core.learned.schema import Point

# Cut-offs lie on a grid, so that what each would save can be summed without keeping every turn.
_LOWEST, _STEP, _STEPS = -40.0, 0.01, 4001
_WORST_SHARE, _NEXT_TO_NOTHING = 0.05, 0.0005


def _steps(worth: ArrayLike) -> np.ndarray:
    """The highest step of the grid that would keep each. The last keeps it at any cut-off."""
    # Rounded down with a margin, or a sum that differs in its last bit could fall under it.
    places = (np.asarray(worth, float) - _LOWEST - 1e-4) / _STEP
    return np.asarray(places.clip(0, _STEPS - 1), np.intp)


class Calibration:
    def __init__(self) -> None:
        self._needs: list[tuple[float, int]] = []
        self._costs, self._total = np.zeros(_STEPS), 0.0

    def note_need(self, worth: float, source: int) -> None:
        """A turn that is missed unless something of that worth is kept."""
        self._needs.append((worth, source))

    def note_costs(self, worth: ArrayLike, costs: ArrayLike, total: float) -> None:
        """What withholding each would save, out of the turn's `total`."""
        np.add.at(self._costs, _steps(worth), costs)
        self._total += total

    @property
    def tool_turns(self) -> int:
        return len(self._needs)

    @property
    def misses_together(self) -> float:
        """How many of the hardest turns come from the same person as any one of them.

        A few people cannot show how the next one differs, so it is at least a third of one's turns.
        """
        hardest = sorted(self._needs)[: math.ceil(len(self._needs) * _WORST_SHARE)]
        counts = Counter(source for worth, source in hardest if worth < math.inf).values()
        seen = sum(count * count for count in counts) / sum(counts) if counts else 1
        people = len({source for _, source in self._needs})
        return round(max(seen, len(self._needs) / people / 3), 2)

    def curve(self, targets: Iterable[float]) -> list[Point]:
        """Conformal: it allows for one more person, whose turns are missed as others' are."""
        needs, together = np.sort(_steps([worth for worth, _ in self._needs])), self.misses_together
        saved, points = np.cumsum([0, *self._costs]) / (self._total or 1), []
        for target in sorted(set(targets)):
            allowed = math.floor(round((1 - target) * (len(needs) + together) - together, 6))
            if allowed >= 0:
                # As low as costs next to nothing: a cut-off that hugs a clean history is brittle.
                step = int(np.searchsorted(saved, saved[needs[allowed]] - _NEXT_TO_NOTHING))
                points.append(
                    Point(
                        target=target,
                        cutoff=round(_LOWEST + step * _STEP, 2) if step else -1000,
                        recall=round(float(np.mean(needs >= step)), 4),
                        saved=round(float(saved[step]), 4),
                    )
                )
        return points

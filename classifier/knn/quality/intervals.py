"""Intervals: conformal bounds that hold the true number for 95% of items like the samples."""

from dataclasses import dataclass

import numpy as np

from classifier.knn.quality.conformal import MIN_SAMPLES, MISSED_ONE_IN, allowed_misses

# Parts of an interval's scale: the same for all, by the size of the value, and by the voters' spread.
_MIXES = [(0.75, 0, 0.25), (0.5, 0, 0.5), (0.2, 0, 0.8), (0.25, 0.25, 0.5)]
_MIXES += [(0.02, 0.73, 0.25), (0.02, 0.48, 0.5), (0.02, 0.18, 0.8)]
_CHECKS = 5
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Intervals:
    """From `below` scales under the value to `above` scales over it.

    The scale is `base` + `by_size` x the value's size + `by_spread` x the voters' spread.
    """

    base: float
    by_size: float
    by_spread: float
    below: float = 1.0
    above: float = 1.0
    never_negative: bool = False

    def scales(self, values: np.ndarray, spreads: np.ndarray) -> np.ndarray:
        return self.base + self.by_size * abs(values) + self.by_spread * spreads

    def around(self, values: np.ndarray, spreads: np.ndarray) -> np.ndarray:
        """[item, low or high]. The value is always inside."""
        scales = self.scales(values, spreads)
        low = values - self.below * scales
        if self.never_negative:
            low = np.maximum(low, np.minimum(values, 0))
        return np.column_stack([low, values + self.above * scales])


def calibrate_intervals(
    truth: np.ndarray, values: np.ndarray, spreads: np.ndarray, units: np.ndarray
) -> tuple[Intervals, float] | None:
    """From samples that were left out. None if they are too few to say.

    Also gives the coverage: the share of them inside an interval that was calibrated without their unit.
    """
    if len(truth) < MIN_SAMPLES:
        return None
    checks, covered = np.unique(units, return_inverse=True)[1] % _CHECKS, 0
    for check in np.unique(checks):
        held = checks == check
        rest = held if held.all() else ~held
        intervals = _calibrated(truth[rest], values[rest], spreads[rest], units[rest])
        low, high = intervals.around(values[held], spreads[held]).T
        covered += int(np.count_nonzero((low <= truth[held]) & (truth[held] <= high)))
    return _calibrated(truth, values, spreads, units), covered / len(truth)


def _calibrated(truth: np.ndarray, values: np.ndarray, spreads: np.ndarray, units: np.ndarray) -> Intervals:
    """With the mix whose intervals are narrowest, counting what they miss by against them."""
    usual = np.array([1, abs(values).mean(), spreads.mean()])
    rates, misses = 1 / np.where(usual > 0, usual, np.inf), allowed_misses(units)

    def with_mix(mix: tuple[float, float, float]) -> Intervals:
        base, by_size, by_spread = (mix * rates).tolist()
        errors = np.sort((truth - values) / Intervals(base, by_size, by_spread).scales(values, spreads))
        below, above = -errors[max(misses // 2, 1) - 1], errors[-max(misses - misses // 2, 1)]
        below, above = (max(float(each), 0) * (1 + _ROUNDING) for each in (below, above))
        return Intervals(base, by_size, by_spread, below, above, bool(truth.min() >= 0))

    def cost(intervals: Intervals) -> float:
        low, high = intervals.around(values, spreads).T
        return float(np.mean(high - low + 2 * MISSED_ONE_IN * abs(truth - np.clip(truth, low, high))))

    return min(map(with_mix, _MIXES), key=cost)

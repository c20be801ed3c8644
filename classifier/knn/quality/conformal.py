"""Plausible labels: a conformal set, which holds the true label for 95% of items like the samples."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

MISSED_ONE_IN = 20
MIN_PER_LABEL = MISSED_ONE_IN - 1  # the fewest for which the 95% bound exists
MIN_SAMPLES = 40
MAX_PLAUSIBLE = 100
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Calibration:
    """The least support at which a label is plausible: its own where it has one, or else `default`.

    A label's support is its share of the vote. With no share it is minus the sum of the squared shares,
    so that a label with no voter is ruled out sooner by a united vote than by a divided one.
    """

    default: float
    by_label: dict[int, float]


def calibrate(
    truth: np.ndarray, truth_share: np.ndarray, square_sum: np.ndarray, units: np.ndarray
) -> Calibration | None:
    """From the votes of samples that were left out, each array (n,). None if they are too few to say.

    `units` are those of `Split.units`.
    """
    if len(truth) < MIN_SAMPLES:
        return None
    support = np.where(truth_share > 0, truth_share, -square_sum)
    counts = np.bincount(truth)
    rare = counts[truth] < MIN_PER_LABEL
    rare |= np.count_nonzero(rare) < MIN_PER_LABEL

    def least_support(chosen: np.ndarray) -> float:
        least = float(np.sort(support[chosen])[allowed_misses(units[chosen]) - 1]) - _ROUNDING
        # Many samples from only a few groups or stretches of time may all have been lucky.
        few_units = not chosen.all() and len(np.unique(units[chosen])) < MIN_PER_LABEL
        return min(least, least_support(np.ones_like(chosen))) if few_units else least

    common = np.flatnonzero(counts >= MIN_PER_LABEL).tolist()
    return Calibration(least_support(rare), {label: least_support(truth == label) for label in common})


def allowed_misses(units: np.ndarray) -> int:
    """How many of these samples may lie on or beyond the bound. `units` are those of `Split.units`."""
    count, unit_count = len(units), len(np.unique(units))
    # A new unit is missed as a whole, so a standard error of the rate over units is held back.
    held_back = count * np.sqrt((MISSED_ONE_IN - 1) * (1 / unit_count - 1 / count)) / MISSED_ONE_IN
    return max((count + 1) // MISSED_ONE_IN - round(held_back), 1)


class PlausibleLabels:
    """A calibration made ready for the labels that a dataset has now."""

    def __init__(self, calibration: Calibration, labels: Iterable[int]):
        self._own, self._default, present = calibration.by_label, calibration.default, set(labels)
        # Of the labels that share the default, any more than these would make the set too large.
        others = sorted(present - self._own.keys())[: MAX_PLAUSIBLE + 1]
        least = [(self._least(label), label) for label in [*(present & self._own.keys()), *others]]
        self._needing_no_voter = sorted(each for each in least if each[0] < 0)

    def _least(self, label: int) -> float:
        return self._own.get(label, self._default)

    def __call__(self, labels: Sequence[int], shares: Sequence[float]) -> list[int] | None:
        """For one vote, winner first. None when the set is too large to say anything."""
        plausible = [labels[0]]
        plausible += [labels[at] for at in range(1, len(labels)) if shares[at] >= self._least(labels[at])]
        if self._needing_no_voter:
            support = -sum(share * share for share in shares)
            for needed, label in self._needing_no_voter:
                if needed > support or len(plausible) > MAX_PLAUSIBLE:
                    break
                if label not in labels:
                    plausible.append(label)
        return plausible if len(plausible) <= MAX_PLAUSIBLE else None

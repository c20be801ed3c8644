"""The terms of scores. Each row is summed alone and in one order, so equal rows score equally."""

import math
from typing import NamedTuple

import numpy as np

from classifier.knn.kernels.compiler import kernel, step


class TermArrays(NamedTuple):
    places: np.ndarray  # [term], among all the terms
    columns: np.ndarray  # [term]
    nominal: np.ndarray  # [term]
    starts: np.ndarray  # [term + 1], into `points` and `amounts`
    points: np.ndarray  # [point], ascending within a term
    amounts: np.ndarray  # [point, score]
    shares: np.ndarray  # [term, score], of the variance


@step
def _last_not_above(points: np.ndarray, low: int, high: int, value: float) -> int:
    """A place from `low` up to `high`, which is excluded. It is `low` if all are above the value."""
    while high - low > 1:
        middle = (low + high) // 2
        if points[middle] <= value:
            low = middle
        else:
            high = middle
    return low


@kernel
def add_terms(terms: TermArrays, values: np.ndarray, sums: np.ndarray, missing: np.ndarray) -> None:
    """Add the terms to `sums[row, place or 0, score]`, and the shares of blanks to `missing[row, score]`."""
    points, amounts = terms.points, terms.amounts
    for row in range(len(values)):
        for term in range(len(terms.columns)):
            value, stop = values[row, terms.columns[term]], terms.starts[term + 1]
            if math.isnan(value):
                for score in range(sums.shape[2]):
                    missing[row, score] += terms.shares[term, score]
                continue
            at = _last_not_above(points, terms.starts[term], stop, value)
            if terms.nominal[term] and (at == stop or points[at] != value):
                continue
            after, share = at, 0.0
            if value > points[at] and at + 1 < stop:
                after, share = at + 1, (value - points[at]) / (points[at + 1] - points[at])
            slot = min(terms.places[term], sums.shape[1] - 1)
            for score in range(sums.shape[2]):
                rise = amounts[after, score] - amounts[at, score]
                sums[row, slot, score] += amounts[at, score] + share * rise

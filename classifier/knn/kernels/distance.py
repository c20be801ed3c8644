"""The definition of a distance, in float64. Every distance in an answer comes from here.

    gap = min(|item - sample| * factor, cap)

`factor` is weight / scale, or 0 for a feature that is left out. Only nominal features have a cap, their
weight: unequal codes differ by at least 1. Where the sample is blank, sqrt((item - mean)² + variance)
stands for the difference; a nominal feature is given a variance of 1, which reaches the cap.
"""

import math
from typing import Any

import numpy as np

from classifier.knn.kernels.compiler import kernel, step
from classifier.knn.kernels.vectors import (
    filled,
    greater,
    if_blank,
    largest,
    lesser,
    load,
    load_first,
    multiply_add,
    root,
    store,
    total,
)

EUCLIDEAN, MANHATTAN, CHEBYSHEV = range(3)
LANES = 8
COUNTS_AS_ZERO = 1e-150

# The rows of a ruler, which holds what the settings and the stored values say about each feature.
RULER_ROWS = 6
FACTOR, CAP, LOW, MEAN_ABOVE_LOW, VARIANCE, WEIGHT = range(RULER_ROWS)
# The rows of an item's terms, after FACTOR and CAP.
TERM_ROWS = 4
VALUE, TYPICAL = 2, 3


@step
def set_terms(terms: np.ndarray, seat: int, items: np.ndarray, item: int, ruler: np.ndarray) -> bool:
    """Fill `terms[seat]` for measuring from an item. False if it gives no value of positive weight."""
    width = items.shape[1]
    zero = filled(0.0, LANES)
    weights = zero
    for start in range(0, width, LANES):
        given = load_first(items, (item, start), LANES, width - start)
        value = if_blank(given, zero, given)
        off_mean = value - load(ruler, (LOW, start), LANES) - load(ruler, (MEAN_ABOVE_LOW, start), LANES)
        typical = root(off_mean * off_mean + load(ruler, (VARIANCE, start), LANES))
        store(terms, (seat, FACTOR, start), if_blank(given, zero, load(ruler, (FACTOR, start), LANES)))
        store(terms, (seat, CAP, start), load(ruler, (CAP, start), LANES))
        store(terms, (seat, VALUE, start), value)
        store(terms, (seat, TYPICAL, start), typical)
        weights = weights + if_blank(given, zero, load(ruler, (WEIGHT, start), LANES))
    return total(weights) > 0


@step
def _gaps(terms: np.ndarray, seat: int, values: np.ndarray, row: int, start: int) -> Any:
    stored = load_first(values, (row, start), LANES, values.shape[1] - start)
    apart = abs(stored - load(terms, (seat, VALUE, start), LANES))
    apart = if_blank(stored, load(terms, (seat, TYPICAL, start), LANES), apart)
    return lesser(apart * load(terms, (seat, FACTOR, start), LANES), load(terms, (seat, CAP, start), LANES))


@step
def accumulate(metric: int, sums: Any, gaps: Any) -> Any:
    if metric == EUCLIDEAN:
        return multiply_add(gaps, gaps, sums)
    if metric == MANHATTAN:
        return sums + gaps
    return greater(gaps, sums)


@step
def distance_to(metric: int, terms: np.ndarray, seat: int, values: np.ndarray, row: int) -> float:
    sums = filled(0.0, LANES)
    start = 0
    while start < values.shape[1]:
        sums = accumulate(metric, sums, _gaps(terms, seat, values, row, start))
        start += LANES
    distance = largest(sums) if metric == CHEBYSHEV else total(sums)
    if metric == EUCLIDEAN:
        distance = math.sqrt(distance)
    return distance if distance >= COUNTS_AS_ZERO else 0.0


@kernel
def measure_gaps(
    items: np.ndarray, values: np.ndarray, ruler: np.ndarray, terms: np.ndarray, gaps: np.ndarray
) -> None:
    """Fill `gaps[row, feature]` from the first item to each row of values."""
    seat = np.int64(0)
    set_terms(terms, seat, items, seat, ruler)
    for row in range(len(values)):
        for start in range(0, values.shape[1], LANES):
            store(gaps, (row, start), _gaps(terms, seat, values, row, start))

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
    any_blank,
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

# The rows of `params`, which holds what the settings and the stored values say about each feature.
PARAM_ROWS = 6
FACTOR, CAP, LOW, MEAN_ABOVE_LOW, VARIANCE, WEIGHT = range(PARAM_ROWS)


@step
def gives_a_value(params: np.ndarray, item: np.ndarray) -> bool:
    """Whether the item has a value for any feature of positive weight."""
    for column in range(len(item)):  # noqa: SIM110 (numba compiles no generator expression)
        if params[WEIGHT, column] > 0 and not math.isnan(item[column]):
            return True
    return False


@step
def typical_difference(params: np.ndarray, column: int, given: Any) -> Any:
    """From a vector of an item's values, which starts at this column, to blanks."""
    off_mean = given - load(params, (LOW, column), given) - load(params, (MEAN_ABOVE_LOW, column), given)
    return root(off_mean * off_mean + load(params, (VARIANCE, column), given))


@step
def _gaps(params: np.ndarray, item: np.ndarray, values: np.ndarray, row: int, start: int) -> Any:
    given = load_first(item, (start,), LANES, len(item) - start)
    apart = abs(load_first(values, (row, start), LANES, len(item) - start) - given)
    if any_blank(apart):
        apart = if_blank(given, 0.0, if_blank(apart, typical_difference(params, start, given), apart))
    return lesser(apart * load(params, (FACTOR, start), LANES), load(params, (CAP, start), LANES))


@step
def distance_to(metric: int, params: np.ndarray, item: np.ndarray, values: np.ndarray, row: int) -> float:
    sums = filled(0.0, LANES)
    start = 0
    while start < len(item):
        gaps = _gaps(params, item, values, row, start)
        if metric == EUCLIDEAN:
            sums = multiply_add(gaps, gaps, sums)
        else:
            sums = sums + gaps if metric == MANHATTAN else greater(gaps, sums)
        start += LANES
    distance = largest(sums) if metric == CHEBYSHEV else total(sums)
    if metric == EUCLIDEAN:
        distance = math.sqrt(distance)
    return distance if distance >= COUNTS_AS_ZERO else 0.0


@kernel
def measure_gaps(params: np.ndarray, item: np.ndarray, values: np.ndarray, gaps: np.ndarray) -> None:
    """Fill `gaps[row, padded feature]`."""
    for row in range(len(values)):
        for start in range(0, len(item), LANES):
            store(gaps, (row, start), _gaps(params, item, values, row, start))

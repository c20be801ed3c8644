"""The definition of a distance, in float64. Every distance in an answer comes from here.

    gap = min(|item - sample| * factor, cap)

`factor` is weight / scale, or 0 for a feature that is left out. Only nominal features have a cap, their
weight: unequal codes differ by at least 1. Where the sample is blank, sqrt((item - mean)² + variance)
stands for the difference; a nominal feature is given a variance of 1, which reaches the cap. The columns of
a block make one gap, the root of the sum of their squares.

Under cosine, each row is scaled and brought to unit length, and the distance is half the square of theirs.
That is 1 less the cosine, with no loss of precision at small angles.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from classifier.knn.kernels.compiler import kernel, step, subroutine
from classifier.knn.kernels.reductions import any_blank, largest, total
from classifier.knn.kernels.vectors import (
    filled,
    greater,
    if_blank,
    lesser,
    load,
    load_first,
    multiply_add,
    root,
    store,
    zero_within,
)

EUCLIDEAN, MANHATTAN, CHEBYSHEV, COSINE = range(4)
LANES = 8
COUNTS_AS_ZERO = 1e-150
# Rounding leaves this much between the directions of a row and its multiple, or a value and an equal mean.
ROUNDING = 1e-12

# The rows of `params`, which holds what the settings and the stored values say about each feature.
# Under cosine, a scaled value is (value - ORIGIN - CENTRE) * FACTOR.
PARAM_ROWS = 8
FACTOR, CAP, LOW, MEAN_ABOVE_LOW, VARIANCE, WEIGHT, ORIGIN, CENTRE = range(PARAM_ROWS)
START, STOP, IS_BLOCK = range(3)


class GapRules(NamedTuple):
    metric: int
    params: np.ndarray  # [row, feature], with a whole vector of zeros after the last feature
    runs: np.ndarray  # [run, START or STOP or IS_BLOCK]; columns that are in no run have no weight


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
def _gaps(params: np.ndarray, item: np.ndarray, sample: np.ndarray, start: int, count: int) -> Any:
    given = load_first(item, (start,), LANES, count)
    apart = abs(given - load_first(sample, (start,), LANES, count))
    if any_blank(apart):
        apart = if_blank(given, 0.0, if_blank(apart, typical_difference(params, start, given), apart))
    return lesser(apart * load(params, (FACTOR, start), LANES), load(params, (CAP, start), LANES))


@step
def _run_gap(
    metric: int, params: np.ndarray, item: np.ndarray, sample: np.ndarray, start: int, stop: int
) -> float:
    """The gaps of these columns, combined. A Euclidean sum is left squared."""
    sums = filled(0.0, LANES)
    # The usual case has a loop of its own, which reads whole vectors and tests no metric.
    while metric == EUCLIDEAN and start + LANES <= stop:
        gaps = _gaps(params, item, sample, start, np.int64(LANES))
        sums = multiply_add(gaps, gaps, sums)
        start += LANES
    while start < stop:
        gaps = _gaps(params, item, sample, start, stop - start)
        if metric == EUCLIDEAN:
            sums = multiply_add(gaps, gaps, sums)
        else:
            sums = sums + gaps if metric == MANHATTAN else greater(gaps, sums)
        start += LANES
    return largest(sums) if metric == CHEBYSHEV else total(sums)


@step
def _scaled(params: np.ndarray, item: np.ndarray, row: np.ndarray, start: int) -> Any:
    """A row's values as cosine takes them: a blank is the mean, and what the item leaves blank is 0."""
    value, origin = load_first(row, (start,), LANES, len(row) - start), load(params, (ORIGIN, start), LANES)
    mean = load(params, (LOW, start), LANES) - origin + load(params, (MEAN_ABOVE_LOW, start), LANES)
    centre = load(params, (CENTRE, start), LANES)
    centred = zero_within(if_blank(value, mean, value - origin) - centre, centre * ROUNDING)
    given = load_first(item, (start,), LANES, len(item) - start)
    return if_blank(given, 0.0, centred * load(params, (FACTOR, start), LANES))


@step
def _inverse_length(rules: GapRules, item: np.ndarray, row: np.ndarray) -> float:
    """0 for a row that has no direction."""
    squares = filled(0.0, LANES)
    for run in rules.runs:
        for start in range(run[START], run[STOP], LANES):
            scaled = _scaled(rules.params, item, row, start)
            squares = multiply_add(scaled, scaled, squares)
    length = math.sqrt(total(squares))
    return 1 / length if length >= COUNTS_AS_ZERO else 0.0


@step
def _cosine_gaps(
    params: np.ndarray, item: np.ndarray, sample: np.ndarray, start: int, inverses: tuple[float, float]
) -> Any:
    """A row with no direction is at right angles to every row that has one."""
    apart = (
        _scaled(params, item, item, start) * inverses[0] - _scaled(params, item, sample, start) * inverses[1]
    )
    return apart * apart * (0.5 if inverses[0] > 0 and inverses[1] > 0 else 1.0)


@subroutine
def _cosine_distance(rules: GapRules, item: np.ndarray, sample: np.ndarray) -> float:
    inverses = _inverse_length(rules, item, item), _inverse_length(rules, item, sample)
    if (inverses[0] > 0) != (inverses[1] > 0):
        return 1.0
    sums = filled(0.0, LANES)
    for run in rules.runs:
        for start in range(run[START], run[STOP], LANES):
            sums = sums + _cosine_gaps(rules.params, item, sample, start, inverses)
    return total(sums) if total(sums) >= ROUNDING * ROUNDING else 0.0


@step
def distance_to(rules: GapRules, item: np.ndarray, sample: np.ndarray) -> float:
    if rules.metric == COSINE:
        return _cosine_distance(rules, item, sample)
    distance = 0.0
    for run in range(np.uint64(len(rules.runs))):
        is_block, start, stop = rules.runs[run, IS_BLOCK], rules.runs[run, START], rules.runs[run, STOP]
        gap = _run_gap(EUCLIDEAN if is_block else rules.metric, rules.params, item, sample, start, stop)
        if is_block:
            gap = math.sqrt(gap)
        distance = max(distance, gap) if rules.metric == CHEBYSHEV else distance + gap
    if rules.metric == EUCLIDEAN:
        distance = math.sqrt(distance)
    return distance if distance >= COUNTS_AS_ZERO else 0.0


@kernel
def measure_gaps(rules: GapRules, item: np.ndarray, values: np.ndarray, gaps: np.ndarray) -> None:
    """Fill `gaps[row, padded feature]`, with a gap for each column of a block."""
    for row in range(len(values)):
        sample = values[row]
        if rules.metric == COSINE:
            inverses = _inverse_length(rules, item, item), _inverse_length(rules, item, sample)
            for start in range(0, len(item), LANES):
                store(gaps, (row, start), _cosine_gaps(rules.params, item, sample, start, inverses))
        else:
            for start in range(0, len(item), LANES):
                store(gaps, (row, start), _gaps(rules.params, item, sample, start, len(item) - start))


@kernel
def scale_rows(params: np.ndarray, item: np.ndarray, values: np.ndarray, scaled: np.ndarray) -> None:
    """Fill `scaled[row, padded feature]` with the rows as cosine takes them, given this item's blanks."""
    for row in range(len(values)):
        for start in range(0, len(item), LANES):
            store(scaled, (row, start), _scaled(params, item, values[row], start))

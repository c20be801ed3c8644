"""Count, range, mean and squared deviations of each feature, by block of rows.

An edit recomputes its block and merges them all. Nothing is ever subtracted from a running sum, so a
huge value leaves no trace once it is deleted.
"""

from typing import Any

import numpy as np

from classifier.knn.kernels.compiler import kernel, step
from classifier.knn.kernels.distance import LANES
from classifier.knn.kernels.vectors import filled, greater, if_blank, lesser, load, load_first, store

MOMENT_ROWS = 5
COUNT, LOW, HIGH, MEAN_ABOVE_LOW, SQUARES = range(MOMENT_ROWS)


@kernel
def summarise_blocks(values: np.ndarray, block_rows: int, moments: np.ndarray) -> None:
    """Fill `moments[block, moment, feature]`, whose last axis is padded to whole vectors."""
    width = values.shape[1]
    zero = filled(0.0, LANES)
    for block in range(len(moments)):
        first, stop = block * block_rows, min((block + 1) * block_rows, len(values))
        for start in range(0, width, LANES):
            count, low, high, mean, squares = zero, zero + np.inf, zero - np.inf, zero, zero
            for row in range(first, stop):
                value = load_first(values, (row, start), LANES, width - start)
                count = count + if_blank(value, 0.0, 1.0)
                low, high = lesser(value, low), greater(value, high)
            for row in range(first, stop):
                value = load_first(values, (row, start), LANES, width - start)
                mean = mean + if_blank(value, 0.0, value - low)
            mean = mean / greater(count, 1.0)
            for row in range(first, stop):
                value = load_first(values, (row, start), LANES, width - start)
                deviation = if_blank(value, 0.0, value - low - mean)
                squares = squares + deviation * deviation
            store(moments, (block, COUNT, start), count)
            store(moments, (block, LOW, start), low)
            store(moments, (block, HIGH, start), high)
            store(moments, (block, MEAN_ABOVE_LOW, start), mean)
            store(moments, (block, SQUARES, start), squares)


@kernel
def merge_blocks(moments: np.ndarray, merged: np.ndarray) -> None:
    """Fill `merged[moment, feature]`. A feature with no values gets 0 throughout."""
    zero = filled(0.0, LANES)
    for start in range(0, moments.shape[2], LANES):
        count, low, high, mean, squares = zero, zero + np.inf, zero - np.inf, zero, zero
        for block in range(len(moments)):
            count = count + load(moments, (block, COUNT, start), LANES)
            low = lesser(load(moments, (block, LOW, start), LANES), low)
            high = greater(load(moments, (block, HIGH, start), LANES), high)
        # An empty feature has infinite ends, and infinity less itself is NaN.
        low, high = if_blank(low - low, 0.0, low), if_blank(high - high, 0.0, high)
        for block in range(len(moments)):
            mean = mean + _mean_above(moments, block, start, low) * load(
                moments, (block, COUNT, start), LANES
            )
        mean = mean / greater(count, 1.0)
        for block in range(len(moments)):
            shift = _mean_above(moments, block, start, low) - mean
            between = shift * shift * load(moments, (block, COUNT, start), LANES)
            squares = squares + load(moments, (block, SQUARES, start), LANES) + between
        store(merged, (COUNT, start), count)
        store(merged, (LOW, start), low)
        store(merged, (HIGH, start), high)
        store(merged, (MEAN_ABOVE_LOW, start), mean)
        store(merged, (SQUARES, start), squares)


@step
def _mean_above(moments: np.ndarray, block: int, start: int, low: Any) -> Any:
    """A block's mean less `low`; 0 where the block has no values."""
    rise = load(moments, (block, LOW, start), LANES) - low
    return if_blank(rise - rise, 0.0, rise + load(moments, (block, MEAN_ABOVE_LOW, start), LANES))

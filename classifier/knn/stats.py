"""What the stored values say about each feature."""

from dataclasses import dataclass

import numpy as np

from classifier.knn.arrays import frozen, round_up
from classifier.knn.kernels.distance import LANES
from classifier.knn.kernels.moments import MOMENT_ROWS, merge_blocks, summarise_blocks
from classifier.lazy import lazy


@dataclass(frozen=True)
class Stats:
    """Arrays [feature], over the values that are not blank. All are 0 for a feature that has none."""

    count: np.ndarray
    low: np.ndarray
    high: np.ndarray
    mean_above_low: np.ndarray
    variance: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return self.low + self.mean_above_low

    @lazy
    def constant(self) -> np.ndarray:
        return is_constant(self.low, self.high)


def is_constant(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Where the spread is no more than rounding: 0.3 and 0.1 + 0.2 are the same value."""
    spread = high - low
    return (spread < 1e-40) | (spread <= 1e-14 * np.maximum(high, -low))


def block_rows(width: int) -> int:
    """Rows in a block: few enough that an edit reads about 256 kB, yet leaving few blocks to merge."""
    return max(512, 32_768 // max(width, LANES))


def summarise(values: np.ndarray) -> np.ndarray:
    """The moments of each block of rows: [block, moment, padded feature]."""
    count, width = values.shape
    rows = block_rows(width)
    moments = np.empty((-(-count // rows), MOMENT_ROWS, round_up(width, LANES)))
    summarise_blocks(frozen(values, np.float64), rows, moments)
    return moments


def merge(moments: np.ndarray, width: int) -> Stats:
    merged = np.empty(moments.shape[1:])
    merge_blocks(frozen(moments, np.float64), merged)
    count, low, high, mean_above_low, squares = frozen(merged, np.float64)[:, :width]
    return Stats(count.astype(np.int64), low, high, mean_above_low, squares / np.maximum(count, 1))

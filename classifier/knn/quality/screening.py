"""One read through every sample, for identical samples and extreme values."""

from dataclasses import dataclass

import numpy as np

from classifier.knn.quality.extremes import fences
from classifier.knn.samples import Samples

_CELLS_AT_ONCE = 4_000_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Screening:
    """Arrays by sample, in order of id."""

    ids: np.ndarray
    labels: np.ndarray
    copy_set: np.ndarray  # the same number for samples with the same values
    extreme_column: np.ndarray  # of the sample's most extreme value, or -1
    extremity: np.ndarray  # how far that value lies outside its fences, in fence widths


def screen(samples: Samples, weights: np.ndarray) -> Screening:
    """Extreme values are sought only in features that count. Scores, which `weights` lack, are not."""
    weights = np.pad(weights, (0, len(samples.nominal) - len(weights)))
    ids, step = samples.ids(), max(1, _CELLS_AT_ONCE // len(weights))
    low, high = fences(samples.take(samples.pick(min(step, 20_000)))[0], ~samples.numeric | (weights == 0))
    suspects = np.flatnonzero((samples.stats.low < low) | (samples.stats.high > high))
    labels, prints = np.empty(len(ids), np.int32), np.empty(len(ids), np.uint64)
    column, extremity = np.full(len(ids), -1, np.int32), np.zeros(len(ids))
    for start in range(0, len(ids), step):
        rows = slice(start, start + step)
        values, labels[rows] = samples.take(ids[rows])
        prints[rows] = _fingerprints(values)
        if len(suspects):
            values, below, above = values[:, suspects], low[suspects], high[suspects]
            outside = np.fmax(np.maximum(below - values, values - above) / (above - below), 0)
            extremity[rows] = outside.max(axis=1)
            column[rows] = np.where(extremity[rows] > 0, suspects[outside.argmax(axis=1)], -1)
    return Screening(ids, labels, np.unique(prints, return_inverse=True)[1], column, extremity)


def _fingerprints(values: np.ndarray) -> np.ndarray:
    """64 bits for each row. Adding 0 makes -0 into 0. No value is infinite, so that stands for a blank."""
    bits = np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)
    bits += np.arange(1, values.shape[1] + 1, dtype=np.uint64) * _MIXER
    for _ in range(2):
        bits ^= bits >> np.uint64(32)
        bits *= _MIXER
    return (bits ^ bits >> np.uint64(29)).sum(axis=1)

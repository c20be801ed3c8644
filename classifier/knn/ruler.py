"""Turns settings, weights and stored values into the numbers that gaps are measured with."""

import numpy as np

from classifier.knn.arrays import frozen, round_up
from classifier.knn.kernels import distance
from classifier.knn.stats import Stats


def make_ruler(stats: Stats, nominal: np.ndarray, scaling: str, weights: np.ndarray) -> np.ndarray:
    """[row, padded feature], with the rows that `kernels.distance` names."""
    width = len(nominal)
    ruler = np.zeros((distance.RULER_ROWS, round_up(width, distance.LANES)))
    rows = ruler[:, :width]
    rows[distance.FACTOR] = weights / np.where(nominal, 1.0, _scales(stats, scaling))
    rows[distance.CAP] = np.where(nominal, weights, np.inf)
    rows[distance.LOW] = stats.low
    rows[distance.MEAN_ABOVE_LOW] = stats.mean_above_low
    rows[distance.VARIANCE] = np.where(nominal, 1.0, stats.variance)
    rows[distance.WEIGHT] = weights
    return frozen(ruler, np.float64)


def _scales(stats: Stats, scaling: str) -> np.ndarray:
    """Infinite for a feature that is left out."""
    if scaling == "none":
        return np.where(stats.count > 0, 1.0, np.inf)
    spread = np.sqrt(stats.variance) if scaling == "standard" else stats.high - stats.low
    return np.where(stats.constant, np.inf, spread)

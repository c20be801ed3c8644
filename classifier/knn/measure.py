"""How to measure and search one set of samples under one metric, scaling and set of weights."""

from functools import cached_property

import numpy as np

from classifier.knn.arrays import aligned, frozen, round_up
from classifier.knn.index import Index
from classifier.knn.kernels import distance
from classifier.knn.settings import METRICS, Settings
from classifier.knn.sketches import NO_SKETCH
from classifier.knn.stats import Stats


class Measure:
    def __init__(
        self, stats: Stats, nominal: np.ndarray, index: Index | None, settings: Settings, weights: np.ndarray
    ):
        self._stats, self._index = stats, index
        self.metric = METRICS.index(settings.metric)
        self.params = _gap_params(stats, nominal, settings.scaling, weights)
        self.direct = index.direct if index else NO_SKETCH
        self.best = index.sketch_for(self.metric, self.params) if index else NO_SKETCH

    @cached_property
    def index_suits(self) -> bool:
        return self._index is not None and self._index.suits(self.metric, self.params, self._stats)


def _gap_params(stats: Stats, nominal: np.ndarray, scaling: str, weights: np.ndarray) -> np.ndarray:
    """[row, padded feature], with the rows that `kernels.distance` names."""
    width = len(nominal)
    params = np.zeros((distance.PARAM_ROWS, round_up(width, distance.LANES)))
    rows = params[:, :width]
    rows[distance.FACTOR] = weights / np.where(nominal, 1.0, _scales(stats, scaling))
    rows[distance.CAP] = np.where(nominal, weights, np.inf)
    rows[distance.LOW] = stats.low
    rows[distance.MEAN_ABOVE_LOW] = stats.mean_above_low
    rows[distance.VARIANCE] = np.where(nominal, 1.0, stats.variance)
    rows[distance.WEIGHT] = weights
    return frozen(aligned(params), np.float64)


def _scales(stats: Stats, scaling: str) -> np.ndarray:
    """Infinite for a feature that is left out."""
    if scaling == "none":
        return np.where(stats.count > 0, 1.0, np.inf)
    spread = np.sqrt(stats.variance) if scaling == "standard" else stats.high - stats.low
    return np.where(stats.constant, np.inf, spread)

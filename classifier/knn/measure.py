"""How to measure and search one set of samples under one metric, scaling and set of weights."""

import numpy as np

from classifier.kinds.base import CODE, NUMBER
from classifier.knn import columns, cosine
from classifier.knn.arrays import aligned, frozen, round_up
from classifier.knn.blocks import NO_BLOCKS
from classifier.knn.index import Index, build_index, telling_factors
from classifier.knn.kernels import distance
from classifier.knn.kernels.distance import COSINE, EUCLIDEAN, FACTOR, IS_BLOCK, MANHATTAN, GapRules
from classifier.knn.kernels.sketch import Sketch
from classifier.knn.settings import METRICS, Settings, check_metric
from classifier.knn.sketches import NO_SKETCH
from classifier.knn.stats import Stats, merge, summarise
from classifier.lazy import lazy

# Of the directions under cosine. Past the first the index is no help; past the second a new one would pay.
_USELESS_DRIFT, _COSTLY_DRIFT = 1.0, 0.02


class Measure:
    """`rules` give the distances. The index bounds them under `bounding`, to within `drift`."""

    def __init__(
        self, stats: Stats, types: np.ndarray, index: Index | None, settings: Settings, weights: np.ndarray
    ):
        check_metric(settings.metric, types, weights)
        self._stats, self._types, self._index = stats, types, index
        self.metric = METRICS.index(settings.metric)
        self.params = _gap_params(stats, types, settings.scaling, weights)
        runs = columns.runs(types, weights, blocks_apart=self.metric != EUCLIDEAN)
        self.rules = GapRules(self.metric, self.params, runs)
        self.bounding = _bounding(self.rules)
        self.drift, self.direct, self.best = 0.0, NO_SKETCH, NO_SKETCH
        self.blocks = index.blocks if index else NO_BLOCKS
        if index and index.of_directions == (self.metric == COSINE):
            if self.metric == COSINE:
                self.drift = cosine.drift(index.cosine_params, self.params, index.shortest)
            if self.drift < _USELESS_DRIFT:
                self.direct = index.direct
                self.best = index.sketch_for(self.bounding.metric, self.bounding.params)

    @lazy
    def index_suits(self) -> bool:
        index = self._index
        if index is None or index.of_directions != (self.metric == COSINE):
            return False
        if self.metric != COSINE:
            return index.suits(self.metric, self.params, self._stats)
        # A row next to the centre is unsteady in any index, so it is no reason to build another.
        least = np.maximum(index.shortest, max(0.01 * index.shortest[-1], 1e-90))
        return (
            self.drift < _COSTLY_DRIFT
            or cosine.drift(index.cosine_params, self.params, least) < _COSTLY_DRIFT
        )

    def is_tight(self, sketch: Sketch) -> bool:
        """Whether the sketch's bounds take in every gap, and so come close to the distances."""
        return len(sketch.leaves) > 0 and sketch.leaves.shape[1] >= self._axes_needed

    @lazy
    def _axes_needed(self) -> float:
        if self.metric == COSINE or len(self.blocks.spans) or self.rules.runs[:, IS_BLOCK].any():
            return np.inf
        return int(np.count_nonzero(telling_factors(self.params, self._stats)))

    @lazy
    def weighted(self) -> np.ndarray:
        """The columns of positive weight."""
        return np.flatnonzero(self.params[distance.WEIGHT])

    def indexed_form(self, values: np.ndarray) -> np.ndarray:
        """The rows as the index takes them."""
        return cosine.directions(self.params, values)[0] if self.metric == COSINE else values

    def build_index(self, values: np.ndarray, stats: Stats) -> tuple[Index, np.ndarray]:
        """The index that suits these rows, whose stats these are, and the order in which it needs them."""
        if self.metric != COSINE:
            return build_index(values, self._types, stats, self.metric, self.params)
        units, lengths = cosine.directions(self.params, values)
        stats = merge(summarise(units), len(self._types))
        index, order = build_index(units, self._types, stats, EUCLIDEAN, self.bounding.params)
        return index.for_cosine(self.params, cosine.shortest(values[:, self._measured], lengths)), order

    @property
    def _measured(self) -> np.ndarray | slice:
        weighted = self.params[FACTOR, : len(self._types)] > 0
        return slice(None) if weighted.all() else weighted


def _gap_params(stats: Stats, types: np.ndarray, scaling: str, weights: np.ndarray) -> np.ndarray:
    """[row, padded feature], with the rows that `kernels.distance` names."""
    width, nominal = len(types), types == CODE
    params = np.zeros((distance.PARAM_ROWS, round_up(width, distance.LANES) + distance.LANES))
    rows = params[:, :width]
    rows[FACTOR] = weights / np.where(nominal, 1.0, _scales(stats, types, scaling))
    rows[distance.CAP] = np.where(nominal, weights, np.inf)
    rows[distance.LOW] = stats.low
    rows[distance.MEAN_ABOVE_LOW] = stats.mean_above_low
    rows[distance.VARIANCE] = np.where(nominal, 1.0, stats.variance)
    rows[distance.WEIGHT] = weights
    if scaling != "none":
        rows[distance.ORIGIN] = stats.low
    if scaling == "standard":
        rows[distance.CENTRE] = stats.mean_above_low
    return frozen(aligned(params), np.float64)


def _scales(stats: Stats, types: np.ndarray, scaling: str) -> np.ndarray:
    """Infinite for a feature that is left out."""
    unscaled = np.where(stats.count > 0, 1.0, np.inf)
    if scaling == "none":
        return unscaled
    spread = np.sqrt(stats.variance) if scaling == "standard" else stats.high - stats.low
    return np.where(types == NUMBER, np.where(stats.constant, np.inf, spread), unscaled)


def _bounding(rules: GapRules) -> GapRules:
    """Rules that take each column alone, and give no greater distance than these do."""
    blocks = rules.runs[rules.runs[:, IS_BLOCK] > 0].tolist() if rules.metric == MANHATTAN else []
    if rules.metric != COSINE and not blocks:
        return rules
    params = aligned(rules.params)
    if rules.metric == COSINE:
        params[FACTOR] = params[FACTOR] > 0
        return GapRules(EUCLIDEAN, frozen(params, np.float64), rules.runs)
    # The sum of m numbers is at most √m times the root of the sum of their squares.
    for start, stop, _ in blocks:
        params[FACTOR, start:stop] /= np.sqrt(stop - start)
    return rules._replace(params=frozen(params, np.float64))

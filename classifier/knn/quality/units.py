"""Between the engine's values and weights, and those of the learner, which extreme values do not sway."""

import numpy as np

from classifier.kinds.base import BLOCK_REST, BLOCK_START, NUMBER
from classifier.knn.quality.block_basis import wide_blocks
from classifier.knn.quality.extremes import fences
from classifier.knn.samples import Samples
from classifier.knn.scores import Scores
from classifier.knn.settings import MAX_WEIGHT, MIN_WEIGHT

# If extreme values stretch a feature's standard deviation this many times, weights that made up for it would
# be wrong as soon as those values were corrected. Such weights are given for unscaled values instead.
RUINED_SCALE = 10
NEGLIGIBLE_SHARE = 0.01
# How many typical distances it adds to be of another group, where a feature names the groups.
OTHER_GROUP = 3
FAINT = 0.001  # the weight of a feature that is of use only in the scores
_WIDEST_VALUE = 1e4


class Units:
    """The learner has the `varying` columns, and a weight for each of their parts, which `places` numbers."""

    def __init__(self, samples: Samples, values: np.ndarray, usable: np.ndarray, parts: np.ndarray | None):
        """`values` are those to learn from. By default each block, and each other column, is a part."""
        width = len(usable)
        stats, types = samples.stats, samples.types[:width]
        owners = np.cumsum(types != BLOCK_REST) - 1
        self.usable, self.parts = usable, owners if parts is None else parts
        self.varying = usable & (np.bincount(owners, ~stats.constant[:width]) > 0)[owners]
        self._features, self.places = np.unique(self.parts[self.varying], return_inverse=True)
        wide_parts = self.parts[[block.start for block in wide_blocks(types)]]
        self.wide = np.isin(self._features, wide_parts)  # [part]: whether it is a text or a vector
        # A circle, such as a date's day of the week, counts only once it has shown that it should.
        self._circles = (types >= BLOCK_START) & ~np.isin(self.parts, wide_parts)
        self._numeric = numeric = types[self.varying] == NUMBER
        self._given = ~np.isnan(values[:, self.varying])
        self._centre, spread = np.zeros(len(numeric)), np.ones(len(numeric))
        self._centre[numeric], spread[numeric] = _ordinary_moments(
            values[:, self.varying & (types == NUMBER)]
        )
        deviation = np.where(numeric, np.sqrt(stats.variance[:width][self.varying]), 1)
        spread = np.where(spread <= 1e-14 * abs(self._centre), deviation, spread)
        ruined = (deviation > RUINED_SCALE * spread).any()
        self.scaling = "none" if ruined else "standard"
        scales = np.ones_like(deviation) if ruined else deviation
        # A part has one weight, so all its columns must be converted by one factor.
        self._factors = np.bincount(self.places, scales / spread) / np.bincount(self.places)
        self._spread = scales / self._factors[self.places]

    def part_of(self, column: int) -> int:
        """Of one that is varying."""
        return int(self._features.searchsorted(self.parts[column]))

    def scaled(self, values: np.ndarray) -> np.ndarray:
        widest = np.where(self._numeric, _WIDEST_VALUE, np.inf)
        return np.clip((values[:, self.varying] - self._centre) / self._spread, -widest, widest)

    def weights(self, learned: np.ndarray, naming: np.ndarray) -> np.ndarray:
        """For every column, to three digits, and around 1. A feature that does not vary yet stays at 1."""
        factors = self._converted(learned, naming)
        by_part = np.where(factors > 0, rounded_weights(factors / self.middle(learned, naming)), 0)
        return self._by_column(by_part) * (self.varying | ~self._circles)

    def middle(self, learned: np.ndarray, naming: np.ndarray) -> float:
        """What `weights` divides by."""
        factors = self._converted(learned, naming)
        factors = factors[factors > 0]
        return float(factors.mean() if self.scaling == "standard" else np.sqrt(factors.min() * factors.max()))

    def equal_weights(self, counted: np.ndarray) -> np.ndarray:
        """For every column: 1 for the `counted` parts, apart from circles where there is anything else."""
        weights = self._by_column(counted)
        return weights * ~self._circles if weights[self.varying & ~self._circles].any() else weights

    def revived(self, weights: np.ndarray, scores: Scores | None = None) -> np.ndarray:
        """With a faint weight for each usable feature that has none, or only for those in the `scores`.

        At 0 a feature would be ignored in the scores too.
        """
        needed = self.usable if scores is None else np.isin(self.parts, self.parts[scores.columns])
        return np.where(needed & (weights == 0), FAINT if self.scaling == "standard" else MIN_WEIGHT, weights)

    def _by_column(self, by_part: np.ndarray) -> np.ndarray:
        weights = np.ones(len(self.usable))
        weights[self._features] = by_part
        return weights[self.parts] * self.usable

    def _converted(self, learned: np.ndarray, naming: np.ndarray) -> np.ndarray:
        kept = self._worth_keeping(learned) | naming
        return np.where(naming, OTHER_GROUP * learned.sum(), learned) * self._factors * kept

    def _worth_keeping(self, learned: np.ndarray) -> np.ndarray:
        """All but the negligible features, unless some sample has nothing else to go on."""
        order = np.argsort(learned, kind="stable")
        kept = np.ones(len(learned), np.bool_)
        kept[order[learned[order].cumsum() < NEGLIGIBLE_SHARE * learned.sum()]] = False
        stranded = self._given.any(axis=1) & ~self._given[:, kept[self.places]].any(axis=1)
        return kept | stranded.any()


def rounded_weights(weights: np.ndarray) -> np.ndarray:
    """To three digits, and within the range that a weight may have."""
    return np.array([float(f"{weight:.3g}") for weight in np.clip(weights, MIN_WEIGHT, MAX_WEIGHT).tolist()])


def _ordinary_moments(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of each column, extreme values aside."""
    low, high = fences(numbers, np.zeros(numbers.shape[1], np.bool_))
    ordinary = (numbers >= low) & (numbers <= high)
    counts = np.maximum(ordinary.sum(axis=0), 1)
    centre = np.sum(numbers, axis=0, where=ordinary) / counts
    return centre, np.sqrt(np.sum((numbers - centre) ** 2, axis=0, where=ordinary) / counts)

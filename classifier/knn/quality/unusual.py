"""Whether an item is much farther from its neighbours than samples are from theirs."""

import numpy as np

from classifier.kinds.base import BLOCK_REST
from classifier.knn.answers import classify
from classifier.knn.kernels import distance
from classifier.knn.quality.block_basis import wide_blocks
from classifier.knn.quality.importance import typical_gaps
from classifier.knn.samples import Samples
from classifier.knn.settings import Settings

MUCH_FARTHER = 1.5
# Texts and vectors are hardly ever farther apart than a typical pair is. So where they make up most of the
# distance, the limit is midway to that distance, yet at least this many times the samples' reach.
LEAST_FARTHER = 1.1
LONELIEST_SHARE = 0.02
MAX_PICKED = 300
MIN_PICKED = 64
MAX_GAPS = 1e9
FIRST_MEASURED = 24

# A threshold outlasts edits to one sample in this many, while the features' scales and means hardly move.
SAMPLES_PER_EDIT = 2000
DRIFT = 0.05

ODD_DEVIATIONS = 2.5
NAMED_FEATURES = 3
_NORM_ORDERS = {"manhattan": 1, "euclidean": 2, "chebyshev": np.inf, "cosine": 1}


class UnusualThreshold:
    """The reach past which an item is unusual: 1.5 times one that only 2% of samples exceed.

    Measuring a few samples gives a reach that the full measure cannot fall below, which clears most items.
    The rest of the samples are measured when an item first passes it.
    """

    def __init__(self, samples: Samples, settings: Settings, weights: np.ndarray, least_reach: float = 0):
        """`least_reach` is from `reaches_apart`, where a sample's nearest are its own relatives."""
        self._settings, self._weights = settings, weights
        self._ceiling = _ceiling(samples, settings, weights)
        self._least = least_reach and self._beyond(least_reach * typical_distance(samples, settings, weights))
        self._count, self._stats = len(samples), samples.stats
        affordable = int(np.clip(MAX_GAPS / (len(samples) * len(weights)), MIN_PICKED, MAX_PICKED))
        self._picked = min(len(samples), affordable)
        self._skipped = int(self._picked * LONELIEST_SHARE)
        self._whole = self._picked <= FIRST_MEASURED
        self._limit = max(self._least, self._measure(samples, FIRST_MEASURED))

    def fits(self, samples: Samples, edits: int) -> bool:
        """Whether it still serves for `samples`, which came of this many edits since it was made."""
        if max(edits, abs(len(samples) - self._count)) * SAMPLES_PER_EDIT > self._count:
            return False
        then, now = self._stats, samples.stats
        spread, span = np.sqrt(then.variance), then.high - then.low
        steady = np.maximum(abs(np.sqrt(now.variance) - spread), abs(now.mean - then.mean)) <= DRIFT * spread
        if self._settings.scaling == "range":
            steady &= abs(now.high - now.low - span) <= DRIFT * span
        return bool((steady | ~samples.numeric | (self._weights == 0)).all())

    def unusual(self, samples: Samples, reach: np.ndarray) -> np.ndarray:
        """Which of the items with this reach (their k-th distance) are unusual."""
        whole = self._whole
        beyond = reach > self._limit
        if whole or not beyond.any():
            return beyond
        self._limit = max(self._least, self._measure(samples, self._picked))
        self._whole = True
        return reach > self._limit

    def _measure(self, samples: Samples, count: int) -> float:
        if len(samples) < 2:
            return np.inf
        ids = np.random.default_rng(0).permutation(samples.pick(self._picked))[:count]
        any_rank = np.arange(len(samples.label_counts))
        answers = classify(
            samples, samples.take(ids)[0], self._settings, self._weights, any_rank, show=0, leave_out=ids
        )
        reach = float(np.sort(np.where(answers.labels >= 0, answers.reach, 0))[-1 - self._skipped])
        if reach > 0 or count < self._picked:
            return self._beyond(reach)
        # Where nearly every sample has k copies, their reach is no guide: any new value would be unusual.
        return typical_distance(samples, self._settings, self._weights) / 2

    def _beyond(self, reach: float) -> float:
        return float(np.clip((reach + self._ceiling) / 2, LEAST_FARTHER * reach, MUCH_FARTHER * reach))


def _ceiling(samples: Samples, settings: Settings, weights: np.ndarray) -> float:
    """The typical distance, if texts and vectors make up most of it. Other features have no ceiling."""
    wide = [block.start for block in wide_blocks(samples.types) if weights[block.start]]
    if not wide:
        return np.inf
    apart = typical_gaps(samples, settings, weights, np.arange(len(weights)))
    order = _NORM_ORDERS[settings.metric]
    leading = np.linalg.norm(apart[wide], order) > np.linalg.norm(np.delete(apart, wide), order)
    return float(np.linalg.norm(apart, order)) if leading else np.inf


def typical_distance(samples: Samples, settings: Settings, weights: np.ndarray) -> float:
    apart = typical_gaps(samples, settings, weights, np.arange(len(weights)))
    return float(np.linalg.norm(apart, _NORM_ORDERS[settings.metric]))


def reaches_apart(
    samples: Samples, settings: Settings, weights: np.ndarray, reach: np.ndarray
) -> list[float]:
    """For each row of reach [k, sample], that which only 2% exceed, in typical distances between samples.

    In that unit it holds roughly under other settings too, so an answer need not know the split.
    """
    far = np.quantile(np.nan_to_num(reach), 1 - LONELIEST_SHARE, axis=1)
    return (far / (typical_distance(samples, settings, weights) or 1)).tolist()


def odd_features(
    samples: Samples, items: np.ndarray, settings: Settings, weights: np.ndarray
) -> list[list[int]]:
    """For each of items[m, d], the few columns that are far from the samples' own values, farthest first.

    A block goes by its first column.
    """
    stats, starts = samples.stats, np.flatnonzero(samples.types != BLOCK_REST)
    offsets = np.sqrt(np.add.reduceat((items - stats.mean) ** 2, starts, axis=1))
    spreads, nominal = np.sqrt(np.add.reduceat(stats.variance, starts)), samples.nominal[starts]
    # Nearly all of a block's values are about its spread away from their mean.
    limits = np.where(samples.numeric[starts], ODD_DEVIATIONS, LEAST_FARTHER) * spreads
    odd = np.where(nominal, items[:, starts] < 0, offsets > limits)
    factors = samples.gap_params(settings, weights)[distance.FACTOR, starts]
    parts = np.where(odd, np.where(nominal, 1, offsets) * factors, 0)
    order = np.argsort(-parts, axis=1, kind="stable")[:, :NAMED_FEATURES]
    top = np.take_along_axis(parts, order, axis=1)
    named = top > top[:, :1] / 4
    return [features[chosen].tolist() for features, chosen in zip(starts[order], named, strict=True)]

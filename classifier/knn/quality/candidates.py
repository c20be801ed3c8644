"""The ways of measuring distance that tuning tries."""

from dataclasses import dataclass

import numpy as np

from classifier.knn.quality.extremes import fences
from classifier.knn.quality.folds import FOLDS
from classifier.knn.quality.learner import learn_weights
from classifier.knn.samples import Samples
from classifier.knn.settings import MAX_WEIGHT, MIN_WEIGHT
from classifier.knn.threads import in_chunks

# If extreme values stretch a feature's standard deviation this many times, weights that made up for it would
# be wrong as soon as those values were corrected. Such weights are given for unscaled values instead.
RUINED_SCALE = 10
NEGLIGIBLE_SHARE = 0.01
_WIDEST_VALUE = 1e4


@dataclass(frozen=True)
class Candidate:
    metric: str
    scaling: str
    weights: np.ndarray
    fold_weights: tuple[np.ndarray, ...]  # each made without that fold


def candidates(
    samples: Samples,
    pool: Samples,
    folds: np.ndarray,
    usable: np.ndarray,
    places: np.ndarray,
    *,
    balanced: bool,
) -> list[Candidate]:
    """The favourite is first and the default last. `pool` is the part of `samples` to learn from."""
    values, labels = pool.take(pool.ids())
    units = _Units(samples, values, usable, places)
    scaled, nominal = units.scaled(values), pool.nominal[units.varying]
    learned = np.empty((FOLDS, units.places.max() + 1))

    def learn(fold: int, _stop: int) -> None:
        others = folds != fold
        learned[fold] = learn_weights(
            scaled[others], labels[others], nominal, units.places, balanced=balanced, seed=fold
        )

    in_chunks(learn, FOLDS, 1)

    def from_learned(metric: str, power: float) -> Candidate:
        # The mean of the folds' weights did better than weights learned from all the samples at once.
        final, *by_fold = (units.weights(row**power) for row in (learned.mean(axis=0), *learned))
        return Candidate(metric, units.scaling, final, tuple(by_fold))

    def plain(metric: str, scaling: str) -> Candidate:
        return Candidate(metric, scaling, usable * 1.0, (usable * 1.0,) * FOLDS)

    return [
        from_learned("manhattan", 1),
        from_learned("euclidean", 0.5),
        plain("manhattan", "range"),
        plain("euclidean", "range"),
        plain("euclidean", "standard"),
    ]


class _Units:
    """Converts to the learner's units, which extreme values do not sway, and its weights back."""

    def __init__(self, samples: Samples, values: np.ndarray, usable: np.ndarray, places: np.ndarray):
        stats, self._usable, self._all_places = samples.stats, usable, places
        self.varying = usable & ~stats.constant
        self._features, self.places = np.unique(places[self.varying], return_inverse=True)
        values, nominal = values[:, self.varying], samples.nominal[self.varying]
        low, high = fences(values, nominal)
        ordinary = (values >= low) & (values <= high)
        counts = np.maximum(ordinary.sum(axis=0), 1)
        centre = np.sum(values, axis=0, where=ordinary) / counts
        spread = np.sqrt(np.sum((values - centre) ** 2, axis=0, where=ordinary) / counts)
        deviation = np.where(nominal, 1, np.sqrt(stats.variance[self.varying]))
        self._centre = np.where(nominal, 0, centre)
        self._spread = np.where(nominal | (spread <= 1e-14 * abs(centre)), deviation, spread)
        self._widest = np.where(nominal, np.inf, _WIDEST_VALUE)
        self._given = ~np.isnan(values)
        ruined = (deviation > RUINED_SCALE * self._spread).any()
        self.scaling = "none" if ruined else "standard"
        scales = np.ones_like(deviation) if ruined else deviation
        # A feature has one weight, so all its columns must be converted by one factor.
        self._factors = np.bincount(self.places, scales / self._spread) / np.bincount(self.places)
        self._spread = scales / self._factors[self.places]

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return np.clip((values[:, self.varying] - self._centre) / self._spread, -self._widest, self._widest)

    def weights(self, learned: np.ndarray) -> np.ndarray:
        """For every column, to three digits, and around 1. A feature that does not vary yet stays at 1."""
        kept = self._worth_keeping(learned)
        factors = (learned * self._factors)[kept]
        middle = factors.mean() if self.scaling == "standard" else np.sqrt(factors.min() * factors.max())
        weights = np.ones(len(self._usable))
        weights[self._features] = 0
        weights[self._features[kept]] = [
            float(f"{weight:.3g}") for weight in np.clip(factors / middle, MIN_WEIGHT, MAX_WEIGHT)
        ]
        return weights[self._all_places] * self._usable

    def _worth_keeping(self, learned: np.ndarray) -> np.ndarray:
        """All but the negligible features, unless some sample has nothing else to go on."""
        order = np.argsort(learned, kind="stable")
        kept = np.ones(len(learned), np.bool_)
        kept[order[learned[order].cumsum() < NEGLIGIBLE_SHARE * learned.sum()]] = False
        stranded = self._given.any(axis=1) & ~self._given[:, kept[self.places]].any(axis=1)
        return kept | stranded.any()

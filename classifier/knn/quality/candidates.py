"""The ways of measuring distance that tuning tries."""

from dataclasses import dataclass, replace

import numpy as np

from classifier.knn.kernels.nearest import GROUP
from classifier.knn.quality.extremes import fences
from classifier.knn.quality.importance import typical_gaps
from classifier.knn.quality.label_scores import fit_label_scores, with_total, without_idle
from classifier.knn.quality.learner import learn_weights
from classifier.knn.quality.similarity import pairs_within
from classifier.knn.samples import Samples
from classifier.knn.scores import NO_SCORES, Scores
from classifier.knn.settings import MAX_WEIGHT, MIN_WEIGHT, VOTES, Settings
from classifier.knn.split import FOLDS, Split
from classifier.knn.threads import in_chunks

# If extreme values stretch a feature's standard deviation this many times, weights that made up for it would
# be wrong as soon as those values were corrected. Such weights are given for unscaled values instead.
RUINED_SCALE = 10
NEGLIGIBLE_SHARE = 0.01
# How many typical distances it adds to be of another group, where a feature names the groups.
OTHER_GROUP = 3
# The scores' part in a typical distance, against that of all the features.
STRENGTHS = (0.8, 4)
# The weight of a feature that is of use only in the scores. At 0 it would be ignored there too.
FAINT = 0.001
_WIDEST_VALUE = 1e4


@dataclass(frozen=True)
class Candidate:
    metric: str
    scaling: str
    weights: np.ndarray
    fold_weights: tuple[np.ndarray, ...]  # each made without that fold
    votes: tuple[str, ...] = VOTES
    scores: Scores = NO_SCORES
    fold_scores: tuple[Scores, ...] = (NO_SCORES,) * FOLDS


def candidates(
    samples: Samples,
    pool: Samples,
    split: Split,
    folds: np.ndarray,
    usable: np.ndarray,
    places: np.ndarray,
    *,
    balanced: bool,
) -> list[Candidate]:
    """The favourite is first. `pool` is the part of `samples` to learn from."""
    ids = pool.ids()
    values, labels = pool.take(ids)
    units = _Units(samples, values, usable, places)
    scaled, nominal = units.scaled(values), pool.nominal[units.varying]
    relations = split.both_ways().relations(ids)
    training = [split.training(ids, folds == fold) for fold in range(FOLDS)]
    if split.kind == "time":
        training.append(np.ones(len(ids), np.bool_))  # No fold learns from the latest samples.
    learned = np.ones((len(training), units.places.max() + 1))

    def learn(fold: int, _stop: int) -> None:
        rows = training[fold]
        if np.count_nonzero(rows) > 1:
            related = relations[rows] if len(relations) else relations
            given = scaled[rows], labels[rows], nominal, units.places, related
            learned[fold] = learn_weights(*given, balanced=balanced, seed=fold)

    in_chunks(learn, len(training), 1)
    # The mean of the folds' weights did better than weights learned from all the samples at once.
    overall = learned[-FOLDS:].mean(axis=0)
    naming = np.zeros(learned.shape[1], np.bool_)
    if split.groups is not None:
        for column in np.flatnonzero(nominal):
            naming[units.places[column]] = _names_groups(scaled[:, column], labels, relations[:, GROUP])

    def from_learned(metric: str, power: float) -> Candidate:
        final, *by_fold = (units.weights(row**power, naming) for row in (overall, *learned[:FOLDS]))
        return Candidate(
            metric, units.scaling, final, tuple(by_fold), ("distance",) if naming.any() else VOTES
        )

    def plain(metric: str, scaling: str) -> Candidate:
        return Candidate(metric, scaling, usable * 1.0, (usable * 1.0,) * FOLDS)

    found = [from_learned("manhattan", 1), from_learned("euclidean", 0.5)]
    if naming.any():
        return found
    return [*found, plain("manhattan", "range"), plain("euclidean", "range"), plain("euclidean", "standard")]


def with_scores(
    base: Candidate,
    pool: Samples,
    split: Split,
    folds: np.ndarray,
    usable: np.ndarray,
    places: np.ndarray,
    *,
    balanced: bool,
) -> list[Candidate]:
    """A Manhattan candidate with scores added, at each strength. Empty if no score tells the labels apart."""
    if base.votes != VOTES:
        return []  # A feature names the groups, and scores would outweigh it.
    learned, faint = [*base.fold_weights, base.weights], FAINT if base.scaling == "standard" else MIN_WEIGHT
    revived = [np.where(usable & (each == 0), faint, each) for each in learned]
    plain, settings = np.ones(len(usable)), Settings(metric=base.metric, scaling=base.scaling)
    gaps = typical_gaps(pool, settings, plain, np.arange(len(usable)))
    fitted = fit_label_scores(pool, split, folds, revived, balanced=balanced)
    if not fitted or not fitted[-1]:
        return []
    fitted = [without_idle(scores, own == 0) for scores, own in zip(fitted, learned, strict=True)]
    *fold_weights, weights = (
        np.where(np.isin(places, places[scores.columns]), raised, own)
        for scores, raised, own in zip(fitted, revived, learned, strict=True)
    )

    def at(strength: float) -> Candidate:
        *by_fold, final = map(with_total, fitted, strength * (learned @ gaps))
        return replace(
            base, weights=weights, fold_weights=tuple(fold_weights), scores=final, fold_scores=tuple(by_fold)
        )

    return [at(strength) for strength in STRENGTHS]


def _names_groups(codes: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> bool:
    """Whether a nominal column tells a sample's group, and with it the label.

    Such a feature is of no use for a new group, and the best there is for one that comes back. With a large
    weight and a vote by distance, it decides for a known value and leaves a new one to the other features.
    """
    first, second = pairs_within(codes)
    same = (groups[first] == groups[second]) & (labels[first] == labels[second])
    return len(first) >= len(codes) / 4 and bool(same.mean() > 0.9)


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

    def weights(self, learned: np.ndarray, naming: np.ndarray) -> np.ndarray:
        """For every column, to three digits, and around 1. A feature that does not vary yet stays at 1."""
        kept = self._worth_keeping(learned) | naming
        learned = np.where(naming, OTHER_GROUP * learned.sum(), learned)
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

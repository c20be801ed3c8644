"""Chooses the settings and weights under which the plain vote does best."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from classifier.knn.answers import classify_variants
from classifier.knn.quality.candidates import Candidate, candidates
from classifier.knn.quality.folds import FOLDS, FoldChoice, TunedSettings, folds_of
from classifier.knn.quality.learner import draw_order, label_masses
from classifier.knn.samples import Samples
from classifier.knn.settings import VOTES, Settings

MIN_SAMPLES = 30
KS = (1, 2, 3, 4, 5, 7, 9, 12, 15, 20, 25, 31, 40, 50, 70, 100)

# Work is bounded by counting it, never by the clock, so that the result repeats.
MAX_POOL = 100_000
MAX_POOL_CELLS = 8_000_000
MAX_ITEMS = 6000
FIRST_ROUND_ITEMS = 1000  # candidates are compared on these; only the winner is tried on all the items
MAX_GAPS = 8e9  # for each candidate

# Accuracy is a noisy judge, so it is smoothed over neighbouring k and a little Brier score is taken off.
BRIER_PART = 0.25
# Picking the best of many near-equal candidates mostly picks luck, and cost 0.2 points in trials. So the
# favourite gives way only to one that beats it by this many standard errors.
CLEAR_LEAD = 1.5

Progress = Callable[[float], object]


@dataclass(frozen=True)
class _Trial:
    """One candidate's results, as arrays [variant, item]."""

    right: np.ndarray
    brier: np.ndarray


def tune(
    samples: Samples,
    settings: Settings,
    weights: np.ndarray,
    label_rank: np.ndarray,
    *,
    places: np.ndarray | None = None,
    balanced: bool = False,
    progress: Progress = lambda share: None,
) -> TunedSettings:
    """Aim for accuracy, or for balanced accuracy if `balanced`. Features whose weight is 0 stay out.

    `places` gives each column's feature, whose columns get one weight. By default each is its own.
    Where there is too little to learn from, the given settings and weights are kept, with a small k.
    """
    usable, counts = weights > 0, samples.label_counts[samples.label_counts > 0]
    if len(samples) < MIN_SAMPLES or len(counts) < 2 or samples.stats.constant[usable].all():
        return TunedSettings(replace(settings, k=3 if len(samples) > 3 and counts.min() > 1 else 1), weights)

    ids = samples.pick(max(MIN_SAMPLES, min(MAX_POOL, MAX_POOL_CELLS // len(usable))))
    pool = Samples.from_arrays(*samples.take(ids), ids, samples.nominal)
    first_id, last_id = samples.ids()[[0, -1]].tolist()
    folds = _deal(ids, first_id)
    places = np.arange(len(weights)) if places is None else places
    tried = candidates(samples, pool, folds, usable, places, balanced=balanced)
    progress(0.4)

    favourite = tried[0]
    pool = pool.indexed(Settings(metric=favourite.metric, scaling=favourite.scaling), favourite.weights)
    validation = _Validation(pool, folds, label_rank, balanced)
    first_round = []
    for candidate in tried:
        first_round.append(validation.run(candidate, validation.variants(candidate), FIRST_ROUND_ITEMS))
        progress(0.4 + 0.4 * len(first_round) / len(tried))

    @cache
    def final(place: int) -> _Trial:
        if validation.size <= FIRST_ROUND_ITEMS:
            return first_round[place]
        return validation.run(tried[place], validation.variants(tried[place]), validation.size)

    def choose(without: int | None) -> tuple[Candidate, Settings]:
        place = _best_candidate(first_round, validation.masses(without, FIRST_ROUND_ITEMS))
        variant, _ = _best_variant(final(place), validation.masses(without, validation.size))
        return tried[place], validation.variants(tried[place])[variant]

    winner, chosen = choose(None)
    by_fold = tuple(
        FoldChoice(fold_settings, candidate.fold_weights[fold], winner.fold_weights[fold])
        for fold, (candidate, fold_settings) in enumerate(map(choose, range(FOLDS)))
    )
    untuned = None
    if validation.size == len(samples):
        untuned = float(validation.run(tried[-1], [Settings()], validation.size).right.mean())
    return TunedSettings(chosen, winner.weights, by_fold, first_id, last_id, untuned)


def _deal(ids: np.ndarray, first_id: int) -> np.ndarray:
    """The fold of each id. If deletions have left them all in one fold, a few are lent to the others."""
    folds = folds_of(ids, first_id)
    if np.bincount(folds).max() > len(ids) - FOLDS * 2:
        folds[: FOLDS * 2] = np.arange(FOLDS * 2) % FOLDS
    return folds


class _Validation:
    """Leave-one-out on the real vote, each sample under weights that were learned without its fold.

    The items are in random order, so the first few are a fair sample of them.
    """

    def __init__(self, pool: Samples, folds: np.ndarray, label_rank: np.ndarray, balanced: bool):
        ids = pool.ids()
        values, labels = pool.take(ids)
        self.size = min(len(ids), MAX_ITEMS, int(MAX_GAPS / values.size))
        rows = draw_order(labels, balanced, np.random.default_rng(0))[: self.size]
        self._ids, self._values, self._labels = ids[rows], values[rows], labels[rows]
        self._folds, self._pool, self._label_rank, self._balanced = folds[rows], pool, label_rank, balanced

    def variants(self, candidate: Candidate) -> list[Settings]:
        ks = [k for k in KS if k <= len(self._pool) // 2]
        return [
            Settings(k, candidate.metric, candidate.scaling, vote, self._balanced)
            for vote in VOTES
            for k in ks
        ]

    def run(self, candidate: Candidate, variants: list[Settings], count: int) -> _Trial:
        folds = self._folds[:count]
        right, brier = np.zeros((2, len(variants), len(folds)))
        for fold, weights in enumerate(candidate.fold_weights):
            rows = np.flatnonzero(folds == fold)
            ballots = classify_variants(
                self._pool, self._values[rows], variants, weights, self._label_rank, leave_out=self._ids[rows]
            )
            right[:, rows] = ballots.label == self._labels[rows]
            brier[:, rows] = ballots.squared_shares - 2 * ballots.own_share + 1
        return _Trial(right, brier)

    def masses(self, without: int | None, count: int) -> np.ndarray:
        """How much each of the first `count` items counts. Those of the fold `without` do not."""
        judges = self._folds[:count] != without
        masses = np.zeros(len(judges))
        masses[judges] = label_masses(self._labels[:count][judges], self._balanced)
        return masses / masses.sum()


def _best_candidate(trials: list[_Trial], masses: np.ndarray) -> int:
    scores = [_best_variant(trial, masses)[1] for trial in trials]
    return int(np.argmax([_sure_lead(each - scores[0], masses) for each in scores]))


def _best_variant(trial: _Trial, masses: np.ndarray) -> tuple[int, np.ndarray]:
    """Its place among the variants, and its score on each item. Of equals, the middle k is the safest."""
    accuracy, brier = (
        (each * masses).sum(axis=1).reshape(len(VOTES), -1) for each in (trial.right, trial.brier)
    )
    padded = np.pad(accuracy, ((0, 0), (1, 1)), mode="edge")
    scores = (padded[:, :-2] + accuracy + padded[:, 2:]) / 3 - BRIER_PART * brier
    level = scores >= scores.max() - 1e-9
    vote = int(level.any(axis=1).argmax())
    places = vote * scores.shape[1] + np.flatnonzero(level[vote])
    place = int(places[len(places) // 2])
    return place, trial.right[place] - BRIER_PART * trial.brier[place]


def _sure_lead(differences: np.ndarray, masses: np.ndarray) -> float:
    lead = np.sum(differences * masses)
    return float(lead - CLEAR_LEAD * np.sqrt(np.sum((masses * (differences - lead)) ** 2)))

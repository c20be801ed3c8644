"""Chooses the settings and weights under which the plain vote does best."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from classifier.knn.answers import classify_variants
from classifier.knn.quality.candidates import Candidate, candidates
from classifier.knn.quality.folds import FOLDS, Rehearsal, Tuning, folds_of
from classifier.knn.quality.learner import draw_order, label_masses
from classifier.knn.samples import Samples
from classifier.knn.settings import VOTES, Settings

MIN_SAMPLES = 30
KS = (1, 2, 3, 4, 5, 7, 9, 12, 15, 20, 25, 31, 40, 50, 70, 100)

# Work is bounded by counting it, never by the clock, so that the result repeats.
MAX_POOL = 100_000
MAX_POOL_CELLS = 8_000_000
MAX_ITEMS = 6000
MAX_GAPS = 8e9  # for each candidate

# Accuracy is a noisy judge, so it is smoothed over neighbouring k and a little Brier score is taken off.
BRIER_PART = 0.25
# Picking the best of many near-equal candidates mostly picks luck, and cost 0.2 points in trials. So the
# favourite gives way only to one that beats it by this many standard errors.
CLEAR_LEAD = 1.5

Progress = Callable[[float], object]


@dataclass(frozen=True)
class _Trial:
    """One candidate's results, as arrays [vote, k, item]."""

    right: np.ndarray
    brier: np.ndarray


def tune(
    samples: Samples,
    settings: Settings,
    weights: np.ndarray,
    label_rank: np.ndarray,
    *,
    balanced: bool = False,
    progress: Progress = lambda share: None,
) -> Tuning:
    """Aim for accuracy, or for balanced accuracy if `balanced`. Features whose weight is 0 stay out.

    Where there is too little to learn from, the given settings and weights are kept, with a small k.
    """
    usable, counts = weights > 0, samples.label_counts[samples.label_counts > 0]
    if len(samples) < MIN_SAMPLES or len(counts) < 2 or samples.stats.constant[usable].all():
        return Tuning(replace(settings, k=3 if len(samples) > 3 and counts.min() > 1 else 1), weights)

    ids = samples.pick(max(MIN_SAMPLES, min(MAX_POOL, MAX_POOL_CELLS // len(usable))))
    pool = Samples.from_arrays(*samples.take(ids), ids, samples.nominal)
    first_id, last_id = samples.ids()[[0, -1]].tolist()
    folds = _deal(ids, first_id)
    tried = candidates(samples, pool, folds, usable, balanced=balanced)
    progress(0.4)

    contest = _Contest(pool, folds, label_rank, balanced)
    trials = []
    for candidate in tried:
        trials.append(contest.run(candidate))
        progress(0.4 + 0.6 * len(trials) / len(tried))

    winner, chosen = contest.choose(tried, trials, without=None)
    rehearsals = []
    for fold in range(FOLDS):
        candidate, fold_settings = contest.choose(tried, trials, without=fold)
        rehearsals.append(Rehearsal(fold_settings, candidate.fold_weights[fold], winner.fold_weights[fold]))
    untuned = contest.accuracy(Settings(), tried[-1], trials[-1]) if contest.size == len(samples) else None
    return Tuning(chosen, winner.weights, tuple(rehearsals), first_id, last_id, untuned)


def _deal(ids: np.ndarray, first_id: int) -> np.ndarray:
    """The fold of each id. If deletions have left them all in one fold, a few are lent to the others."""
    folds = folds_of(ids, first_id)
    if np.bincount(folds).max() > len(ids) - FOLDS * 2:
        folds[: FOLDS * 2] = np.arange(FOLDS * 2) % FOLDS
    return folds


class _Contest:
    """Leave-one-out on the real vote, each sample under weights that were learned without its fold."""

    def __init__(self, pool: Samples, folds: np.ndarray, label_rank: np.ndarray, balanced: bool):
        ids = pool.ids()
        values, labels = pool.take(ids)
        count = min(MAX_ITEMS, int(MAX_GAPS / values.size))
        rows = np.sort(draw_order(labels, balanced, np.random.default_rng(0))[:count])
        self._ids, self._values, self._labels, self._folds = (
            ids[rows],
            values[rows],
            labels[rows],
            folds[rows],
        )
        self._pool, self._label_rank, self._balanced = pool, label_rank, balanced
        self.size = len(rows)
        self._ks = [k for k in KS if k <= len(pool) // 2]

    def _variants(self, candidate: Candidate) -> list[Settings]:
        metric, scaling = candidate.metric, candidate.scaling
        return [Settings(k, metric, scaling, vote, self._balanced) for vote in VOTES for k in self._ks]

    def run(self, candidate: Candidate) -> _Trial:
        variants = self._variants(candidate)
        right, brier = np.zeros((2, len(variants), len(self._ids)))
        for fold, weights in enumerate(candidate.fold_weights):
            here = self._folds == fold
            ballots = classify_variants(
                self._pool, self._values[here], variants, weights, self._label_rank, leave_out=self._ids[here]
            )
            right[:, here] = ballots.labels == self._labels[here]
            brier[:, here] = ballots.squared_shares - 2 * ballots.own_share + 1
        shape = (len(VOTES), len(self._ks), -1)
        return _Trial(right.reshape(shape), brier.reshape(shape))

    def accuracy(self, settings: Settings, candidate: Candidate, trial: _Trial) -> float | None:
        variants = self._variants(candidate)
        right = trial.right.reshape(len(variants), -1)
        return float(right[variants.index(settings)].mean()) if settings in variants else None

    def choose(
        self, tried: list[Candidate], trials: list[_Trial], *, without: int | None
    ) -> tuple[Candidate, Settings]:
        judges = self._folds != without
        masses = np.zeros(len(judges))
        masses[judges] = label_masses(self._labels[judges], self._balanced)
        masses /= masses.sum()
        bests = [_best_variant(trial, masses) for trial in trials]
        leads = [_sure_lead(scores - bests[0][1], masses) for _, scores in bests]
        winner = int(np.argmax(leads))
        return tried[winner], self._variants(tried[winner])[bests[winner][0]]


def _best_variant(trial: _Trial, masses: np.ndarray) -> tuple[int, np.ndarray]:
    """Its place among the variants, and its score on each item. Of equals, the middle one is the safest."""
    accuracy = np.pad(np.einsum("vki,i->vk", trial.right, masses), ((0, 0), (1, 1)), mode="edge")
    smoothed = (accuracy[:, :-2] + accuracy[:, 1:-1] + accuracy[:, 2:]) / 3
    scores = smoothed - BRIER_PART * np.einsum("vki,i->vk", trial.brier, masses)
    level = scores >= scores.max() - 1e-9
    vote = int(level.any(axis=1).argmax())
    places = np.flatnonzero(level[vote])
    k = int(places[len(places) // 2])
    return vote * scores.shape[1] + k, trial.right[vote, k] - BRIER_PART * trial.brier[vote, k]


def _sure_lead(differences: np.ndarray, masses: np.ndarray) -> float:
    lead = np.sum(differences * masses)
    return float(lead - CLEAR_LEAD * np.sqrt(np.sum((masses * (differences - lead)) ** 2)))

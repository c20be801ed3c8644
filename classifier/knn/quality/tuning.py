"""Chooses the settings and weights under which the plain vote does best."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from classifier.knn.answers import classify_variants
from classifier.knn.quality.candidates import Candidate, candidates
from classifier.knn.quality.folds import Comparison, FoldChoice, TunedSettings, choices_by_fold
from classifier.knn.quality.learner import draw_order, label_masses
from classifier.knn.quality.metrics import margin_of_mean
from classifier.knn.samples import Samples
from classifier.knn.settings import Settings
from classifier.knn.split import FOLDS, ROWS, Split

MIN_SAMPLES = 30
KS = (1, 2, 3, 4, 5, 7, 9, 12, 15, 20, 25, 31, 40, 50, 70, 100)

# Work is bounded by counting it, never by the clock, so that the result repeats.
MAX_POOL = 100_000
MAX_POOL_CELLS = 8_000_000
MAX_ITEMS = 6000
FIRST_ROUND_ITEMS = 1000  # candidates are compared on these; only the winner is tried on all the items
MAX_GAPS = 8e9  # for each candidate

# Accuracy is a noisy judge, so it is smoothed over neighbouring k and the Brier score is taken off.
BRIER_PART = 1.0
# Picking the best of many near-equal candidates mostly picks luck, and cost 0.2 points in trials. So the
# favourite gives way only to one that beats it by this many standard errors.
CLEAR_LEAD = 1.5
# People read the neighbours. So k comes down, as far as READABLE_K, while that costs less than this.
SMALL_LOSS = 0.003
READABLE_K = 5

Progress = Callable[[float], object]


@dataclass(frozen=True)
class _Trial:
    """One candidate's results, as arrays [variant, item]."""

    right: np.ndarray
    brier: np.ndarray
    variants: list[Settings]


def tune(
    samples: Samples,
    settings: Settings,
    weights: np.ndarray,
    label_rank: np.ndarray,
    *,
    usable: np.ndarray | None = None,
    places: np.ndarray | None = None,
    split: Split = ROWS,
    earlier: TunedSettings | None = None,
    balanced: bool = False,
    progress: Progress = lambda share: None,
) -> TunedSettings:
    """Aim for accuracy, or for balanced accuracy if `balanced`.

    Only the `usable` columns count: by default, those with a weight. `places` gives each column's feature,
    whose columns get one weight. The result is compared with the given settings and weights, which came of
    the tuning `earlier`, if any. Where there is too little to learn from they are kept, with a small k.
    """
    usable = weights > 0 if usable is None else usable
    counts = samples.label_counts[samples.label_counts > 0]
    if len(samples) < MIN_SAMPLES or len(counts) < 2 or samples.stats.constant[usable].all():
        return TunedSettings(replace(settings, k=3 if len(samples) > 3 and counts.min() > 1 else 1), weights)

    ids = samples.pick(max(MIN_SAMPLES, min(MAX_POOL, MAX_POOL_CELLS // len(usable))))
    pool = Samples.from_arrays(*samples.take(ids), ids, samples.nominal)
    first_id, last_id = samples.ids()[[0, -1]].tolist()
    folds = _spread(split.folds(ids, first_id, last_id), split)
    places = np.arange(len(weights)) if places is None else places
    tried = candidates(samples, pool, split, folds, usable, places, balanced=balanced)
    progress(0.4)

    favourite = tried[0]
    pool = pool.indexed(Settings(metric=favourite.metric, scaling=favourite.scaling), favourite.weights)
    validation = _Validation(pool, split, folds, label_rank, balanced)
    first_round = []
    for candidate in tried:
        first_round.append(validation.run(candidate, FIRST_ROUND_ITEMS))
        progress(0.4 + 0.4 * len(first_round) / len(tried))

    @cache
    def final(place: int) -> _Trial:
        if validation.size <= FIRST_ROUND_ITEMS:
            return first_round[place]
        return validation.run(tried[place], validation.size)

    def choose(without: int | None) -> tuple[int, int]:
        """A candidate and its variant."""
        place = _best_candidate(first_round, validation.masses(without, FIRST_ROUND_ITEMS))
        return place, _best_variant(final(place), validation.masses(without, validation.size))[0]

    place, variant = choose(None)
    winner, chosen = tried[place], final(place).variants[variant]
    by_fold, after = [], np.zeros(validation.size)
    for fold, (place, variant) in enumerate(map(choose, range(FOLDS))):
        trial, held_out = final(place), validation.folds == fold
        by_fold.append(
            FoldChoice(trial.variants[variant], tried[place].fold_weights[fold], winner.fold_weights[fold])
        )
        after[held_out] = trial.right[variant, held_out]
    before = validation.right_under(settings, weights, earlier)
    untuned = None
    if validation.size == len(samples):
        is_default = settings == Settings() and np.array_equal(weights, usable)
        untuned = float((before if is_default else validation.right_under(Settings(), usable * 1.0)).mean())
    comparison = validation.compare(before, after)
    return TunedSettings(chosen, winner.weights, tuple(by_fold), first_id, last_id, untuned, comparison)


def _spread(folds: np.ndarray, split: Split) -> np.ndarray:
    """If deletions have left nearly all the rows in one fold, a few are lent to the others."""
    if split.kind == "rows" and np.bincount(folds).max() > len(folds) - FOLDS * 2:
        folds[: FOLDS * 2] = np.arange(FOLDS * 2) % FOLDS
    return folds


class _Validation:
    """The real vote on each sample, by those that the split allows, under weights learned without its fold.

    The items are in random order, so the first few are a fair sample of them.
    """

    def __init__(
        self, pool: Samples, split: Split, folds: np.ndarray, label_rank: np.ndarray, balanced: bool
    ):
        ids = pool.ids()
        values, labels = pool.take(ids)
        rows = draw_order(labels, balanced, np.random.default_rng(0))
        rows = rows[folds[rows] >= 0][: min(MAX_ITEMS, int(MAX_GAPS / values.size))]
        self.size, self.folds = len(rows), folds[rows]
        self._ids, self._values, self._labels = ids[rows], values[rows], labels[rows]
        self._pool, self._split, self._label_rank, self._balanced = pool, split, label_rank, balanced

    def run(self, candidate: Candidate, count: int) -> _Trial:
        """Every k and vote, on the first `count` items."""
        variants = [
            Settings(k, candidate.metric, candidate.scaling, vote, self._balanced)
            for vote in candidate.votes
            for k in KS
            if k <= len(self._pool) // 2
        ]
        folds = self.folds[:count]
        right, brier = np.zeros((2, len(variants), len(folds)))
        for fold, weights in enumerate(candidate.fold_weights):
            rows = np.flatnonzero(folds == fold)
            votes = self._vote(rows, variants, weights)
            right[:, rows] = votes.label == self._labels[rows]
            brier[:, rows] = votes.squared_shares - 2 * votes.own_share + 1
        return _Trial(right, brier, variants)

    def right_under(
        self, settings: Settings, weights: np.ndarray, tuning: TunedSettings | None = None
    ) -> np.ndarray:
        """Which items an evaluation of these settings and weights would get right."""
        right = np.zeros(self.size)
        for rows, choice in choices_by_fold(self._ids, settings, weights, tuning, self._split):
            right[rows] = self._vote(rows, [choice.settings], choice.weights).label[0] == self._labels[rows]
        return right

    def compare(self, before: np.ndarray, after: np.ndarray) -> Comparison:
        masses = self.masses(None, self.size)
        margin = margin_of_mean(after - before, self._split.units(self._ids), masses)
        return Comparison(float(before @ masses), float(after @ masses), margin)

    def masses(self, without: int | None, count: int) -> np.ndarray:
        """How much each of the first `count` items counts. Those of the fold `without` do not."""
        judges = self.folds[:count] != without
        judges |= not judges.any()
        masses = np.zeros(len(judges))
        masses[judges] = label_masses(self._labels[:count][judges], self._balanced)
        return masses / masses.sum()

    def _vote(self, rows: np.ndarray, variants: list[Settings], weights: np.ndarray) -> np.recarray:
        items, ids = self._values[rows], self._ids[rows]
        return classify_variants(
            self._pool, items, variants, weights, self._label_rank, leave_out=ids, split=self._split
        )


def _best_candidate(trials: list[_Trial], masses: np.ndarray) -> int:
    scores = [_best_variant(trial, masses)[1] for trial in trials]
    return int(np.argmax([_sure_lead(each - scores[0], masses) for each in scores]))


def _best_variant(trial: _Trial, masses: np.ndarray) -> tuple[int, np.ndarray]:
    """Its place among the variants, and its score on each item."""
    ks = np.unique([variant.k for variant in trial.variants])
    accuracy, brier = (
        (each * masses).sum(axis=1).reshape(-1, len(ks)) for each in (trial.right, trial.brier)
    )
    padded = np.pad(accuracy, ((0, 0), (1, 1)), mode="edge")
    scores = (padded[:, :-2] + accuracy + padded[:, 2:]) / 3 - BRIER_PART * brier
    # Of equals, the one nearest READABLE_K is taken, since a vote of one or two is easily swayed.
    best_k = ks[(scores >= scores.max() - 1e-9).any(axis=0)].max()
    near_best = (scores >= scores.max() - SMALL_LOSS) & (ks >= min(best_k, READABLE_K))
    column = int(near_best.any(axis=0).argmax())
    place = int(scores[:, column].round(9).argmax()) * len(ks) + column
    return place, trial.right[place] - BRIER_PART * trial.brier[place]


def _sure_lead(differences: np.ndarray, masses: np.ndarray) -> float:
    lead = np.sum(differences * masses)
    return float(lead - CLEAR_LEAD * np.sqrt(np.sum((masses * (differences - lead)) ** 2)))

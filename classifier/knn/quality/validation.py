"""Tries tuning's candidates: the real vote on each sample, under weights learned without its fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from classifier.knn.estimates import with_numbers
from classifier.knn.quality.candidates import Candidate
from classifier.knn.quality.folds import Comparison, TunedSettings, choices_by_fold
from classifier.knn.quality.labelled import all_weights
from classifier.knn.quality.learner import draw_order, label_masses
from classifier.knn.quality.metrics import margin_of_mean
from classifier.knn.quality.pool import Pool
from classifier.knn.quality.predictor import Predictor
from classifier.knn.scores import NO_SCORES, Scores
from classifier.knn.settings import Settings
from classifier.knn.split import FOLDS

MAX_ITEMS = 6000
MAX_GAPS = 8e9  # for each candidate


@dataclass(frozen=True)
class Trial:
    """One candidate's results, as arrays [variant, item].

    For a number, `brier` is the absolute error as a share of that of guessing, and `right` is its negative.
    """

    right: np.ndarray
    brier: np.ndarray
    variants: list[Settings]
    is_error: bool


class Validation:
    """A sample is judged by those that the split allows. The items are in random order."""

    def __init__(self, pool: Pool, label_rank: np.ndarray | None, favourite: Candidate, balanced: bool):
        """Without a `label_rank`, the pool's labels are numbers."""
        samples, self._numeric = pool.samples, pool.numbers is not None
        rows = draw_order(pool.codes, balanced, np.random.default_rng(0))
        rows = rows[pool.folds[rows] >= 0][: min(MAX_ITEMS, int(MAX_GAPS / pool.values.size))]
        self.size, self.folds, self._most_k = len(rows), pool.folds[rows], len(samples) // 2
        self._ids, self._codes = pool.ids[rows], pool.codes[rows]
        self._split, self._balanced = pool.split, balanced
        if pool.numbers is not None:
            samples, self._median = with_numbers(samples, pool.numbers), np.median(pool.numbers)
            self._guessing = float(abs(pool.numbers - self._median).mean()) or 1.0
        samples = samples.indexed(favourite.settings, all_weights(samples, favourite.weights[-1], NO_SCORES))
        self._predictor = Predictor(samples, NO_SCORES, label_rank, pool.texts_of, kept=FOLDS)

    def run(self, candidate: Candidate, count: int, ks: Sequence[int]) -> Trial:
        """Each k and vote, on the first `count` items."""
        variants = [
            Settings(k, candidate.metric, candidate.scaling, vote, self._balanced)
            for vote in candidate.votes
            for k in ks
            if candidate.least_k <= k <= self._most_k
        ]
        folds = self.folds[:count]
        right, brier = np.zeros((2, len(variants), len(folds)))
        for fold in range(FOLDS):
            rows, measure = np.flatnonzero(folds == fold), (candidate.weights[fold], candidate.scores[fold])
            right[:, rows], brier[:, rows] = self._judge(rows, variants, *measure)
        return Trial(right, brier, variants, self._numeric)

    def right_under(
        self,
        settings: Settings,
        weights: np.ndarray,
        scores: Scores = NO_SCORES,
        tuning: TunedSettings | None = None,
    ) -> np.ndarray:
        """How right an evaluation of these settings and weights would get each item."""
        right = np.zeros(self.size)
        for rows, choice in choices_by_fold(self._ids, settings, weights, scores, tuning, self._split):
            right[rows] = self._judge(rows, [choice.settings], choice.weights, choice.scores)[0][0]
        return right

    def compare(self, before: np.ndarray, after: np.ndarray) -> Comparison:
        masses, most = self.masses(None, self.size), 1.0
        if self._numeric:
            before, after = abs(before) * self._guessing, abs(after) * self._guessing
            most = float(abs(after - before).max())
        margin = margin_of_mean(after - before, self._split.units(self._ids), masses, most)
        return Comparison(float(before @ masses), float(after @ masses), margin, self._numeric)

    def masses(self, without: int | None, count: int) -> np.ndarray:
        """How much each of the first `count` items counts. Those of the fold `without` do not."""
        judges = self.folds[:count] != without
        judges |= not judges.any()
        masses = np.zeros(len(judges))
        masses[judges] = label_masses(self._codes[:count][judges], self._balanced)
        return masses / masses.sum()

    def _judge(
        self, rows: np.ndarray, variants: list[Settings], weights: np.ndarray, scores: Scores
    ) -> tuple[np.ndarray, np.ndarray]:
        """`right` and `brier`, as a Trial has them. An item with no answer is taken to guess the median."""
        ids = self._ids[rows]
        truth = self._predictor.truth(ids)
        found = self._predictor.predict(ids, variants, weights, scores, self._split).records
        if self._numeric:
            errors = abs(np.nan_to_num(found.value, nan=self._median) - truth) / self._guessing
            return -errors, errors
        return found.label == truth, found.squared_shares - 2 * found.own_share + 1

"""Tries tuning's candidates: the real vote on each sample, under weights learned without its fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from classifier.knn.answers import classify_variants
from classifier.knn.estimates import ONE_LABEL, means_by_variant, numbers_of, with_numbers
from classifier.knn.ngrams import TextsOf
from classifier.knn.quality.candidates import Candidate
from classifier.knn.quality.folds import Comparison, Rescorer, TunedSettings, choices_by_fold
from classifier.knn.quality.learner import draw_order, label_masses
from classifier.knn.quality.metrics import margin_of_mean
from classifier.knn.samples import Samples
from classifier.knn.scores import NO_SCORES, Scores
from classifier.knn.settings import Settings
from classifier.knn.split import FOLDS, Split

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

    def __init__(
        self,
        pool: Samples,
        numbers: np.ndarray | None,
        label_rank: np.ndarray | None,
        favourite: Candidate,
        split: Split,
        folds: np.ndarray,
        balanced: bool,
        texts: TextsOf,
    ):
        """Give either the `numbers` of the `pool`, or the `label_rank` of its labels."""
        ids, self._numeric = pool.ids(), numbers is not None
        values, labels = pool.take(ids)
        rows = draw_order(labels, balanced, np.random.default_rng(0))
        rows = rows[folds[rows] >= 0][: min(MAX_ITEMS, int(MAX_GAPS / values.size))]
        self.size, self.folds, self._most_k = len(rows), folds[rows], len(pool) // 2
        self._ids, self._labels = ids[rows], labels[rows]
        self._label_rank = ONE_LABEL if label_rank is None else label_rank
        self._split, self._balanced, self._texts = split, balanced, texts
        if numbers is not None:
            pool, self._median = with_numbers(pool, numbers), np.median(numbers)
            self._guessing = float(abs(numbers - self._median).mean()) or 1.0
        settings = Settings(metric=favourite.metric, scaling=favourite.scaling)
        pool = pool.indexed(settings, np.pad(favourite.weights, (0, int(self._numeric))))
        self._rescorer = Rescorer(pool, NO_SCORES, FOLDS, texts=texts, numeric=self._numeric)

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
        for fold, measure in enumerate(zip(candidate.fold_weights, candidate.fold_scores, strict=True)):
            rows = np.flatnonzero(folds == fold)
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
        masses[judges] = label_masses(self._labels[:count][judges], self._balanced)
        return masses / masses.sum()

    def _judge(
        self, rows: np.ndarray, variants: list[Settings], weights: np.ndarray, scores: Scores
    ) -> tuple[np.ndarray, np.ndarray]:
        """`right` and `brier`, as a Trial has them. An item with no answer is taken to guess the median."""
        ids, (pool, weights) = self._ids[rows], self._rescorer.under(variants[0], weights, scores)
        if self._numeric:
            values = means_by_variant(pool, ids, variants, weights, scores, self._split, self._texts).value
            errors = abs(np.nan_to_num(values, nan=self._median) - numbers_of(pool, ids)) / self._guessing
            return -errors, errors
        votes = classify_variants(
            pool, pool.take(ids)[0], variants, weights, self._label_rank, leave_out=ids, split=self._split
        )
        return votes.label == self._labels[rows], votes.squared_shares - 2 * votes.own_share + 1

"""Each sample's number is predicted from those that the split allows, as an item's would be."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from classifier.knn.estimates import means_by_variant, numbers_of
from classifier.knn.kernels.means import MEAN
from classifier.knn.ngrams import TextsOf, no_texts
from classifier.knn.quality.evaluation import examined, in_batches, ks_shown, measures_alike
from classifier.knn.quality.folds import Rescorer, TunedSettings, choices_by_fold
from classifier.knn.quality.intervals import Intervals, calibrate_intervals
from classifier.knn.quality.metrics import Errors
from classifier.knn.quality.number_doubts import NumberReview, review_numbers
from classifier.knn.quality.tuning import Progress
from classifier.knn.samples import Samples
from classifier.knn.scores import NO_SCORES, Scores
from classifier.knn.settings import Settings
from classifier.knn.split import ROWS, Split


@dataclass(frozen=True)
class NumberPredictions:
    """Arrays by examined sample. A value is NaN where the sample has nothing to go on."""

    ids: np.ndarray
    truth: np.ndarray
    units: np.ndarray
    values: np.ndarray
    spreads: np.ndarray
    values_by_all: np.ndarray  # with related samples voting too
    ks: list[int]
    by_k: np.recarray  # MEAN[k, sample]
    review: NumberReview
    intervals: Intervals | None
    coverage: float | None

    @cached_property
    def errors(self) -> Errors | None:
        answered = ~np.isnan(self.values)
        given = self.truth[answered], self.values[answered], self.units[answered]
        return Errors.of(*given) if answered.any() else None

    @property
    def error_by_k(self) -> list[float]:
        return [self._error_of(values) for values in self.by_k.value]

    @property
    def rows_error(self) -> float:
        return self._error_of(self.values_by_all)

    def _error_of(self, values: np.ndarray) -> float:
        errors = abs(values - self.truth)[~np.isnan(values)]
        return float(errors.sum() / max(len(errors), 1))


def evaluate_numbers(
    samples: Samples,
    settings: Settings,
    weights: np.ndarray,
    *,
    scores: Scores = NO_SCORES,
    split: Split = ROWS,
    tuning: TunedSettings | None = None,
    texts: TextsOf = no_texts,
    progress: Progress = lambda share: None,
) -> NumberPredictions:
    """Needs two samples, which have the columns of the `scores` and then their label.

    Settings, weights and scores from `tuning` are replaced by those of each sample's fold.
    """
    picked, ids = examined(samples, len(weights), split)
    ks, rescorer = ks_shown(samples, settings), Rescorer(samples, scores, texts=texts, numeric=True)
    variants = [replace(settings, k=k) for k in ks]

    def run(
        rows: np.ndarray, variants: list[Settings], weights: np.ndarray, scores: Scores, split: Split
    ) -> np.recarray:
        under, all_weights = rescorer.under(variants[0], weights, scores)
        return means_by_variant(under, ids[rows], variants, all_weights, scores, split, texts)

    means, by_all, done = np.recarray((len(ks) + 1, len(ids)), MEAN), np.empty(len(ids)), 0
    for rows, choice in in_batches(choices_by_fold(ids, settings, weights, scores, tuning, split)):
        own, final = (choice.weights, choice.scores), (choice.final_weights, choice.final_scores)
        if measures_alike(choice, settings):
            means[:, rows] = run(rows, [*variants, choice.settings], *own, split)
        else:
            means[:-1, rows] = run(rows, variants, *final, split)
            means[-1:, rows] = run(rows, [choice.settings], *own, split)
        related = split.kind != "rows"
        by_all[rows] = run(rows, [choice.settings], *own, ROWS).value[0] if related else means.value[-1, rows]
        done += len(rows)
        progress(done / len(ids))

    truth, units, values, spreads = (
        numbers_of(samples, ids),
        split.units(ids),
        means[-1].value,
        means[-1].spread,
    )
    answered = ~np.isnan(values)
    calibrated = calibrate_intervals(*(each[answered] for each in (truth, values, spreads, units)))
    review = review_numbers(samples, picked, settings, weights, scores, split, texts)
    by_k = means[:-1].view(np.recarray)
    return NumberPredictions(
        ids, truth, units, values, spreads, by_all, ks, by_k, review, *(calibrated or (None, None))
    )

"""The figures of an evaluation that predicts numbers."""

import numpy as np

from classifier.knn.quality.predictions import NumberPredictions
from classifier.services.quality.results import AccuracyAtK, Baseline, Figures, Prediction

MAX_PREDICTIONS = 500


def add_number_figures(figures: Figures, predictions: NumberPredictions) -> None:
    (answered,) = np.nonzero(~np.isnan(predictions.answered))
    figures.unanswered = len(predictions.ids) - len(answered)
    if (errors := predictions.errors) is None:
        figures.judged = False
        return
    figures.mean_absolute_error, figures.margin = errors.mean_absolute_error, errors.margin
    figures.median_absolute_error, figures.r2 = errors.median_absolute_error, errors.r2
    figures.baseline = Baseline(value=errors.median, mean_absolute_error=errors.baseline)
    figures.rows_error = None if figures.split == "rows" else predictions.figure(predictions.answered_by_all)
    figures.by_k = [
        AccuracyAtK(k, mean_absolute_error=predictions.figure(values))
        for k, values in zip(predictions.ks, predictions.by_k.value, strict=True)
    ]
    shown = np.sort(np.random.default_rng(0).permutation(answered)[:MAX_PREDICTIONS])
    columns = (predictions.ids, predictions.truth, predictions.answered)
    figures.predictions = list(map(Prediction, *(column[shown].tolist() for column in columns)))
    if intervals := predictions.intervals:
        low, high = intervals.around(predictions.answered[answered], predictions.spreads[answered]).T
        figures.coverage, figures.interval_width = predictions.coverage, float(np.median(high - low))

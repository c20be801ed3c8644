"""Evaluating a dataset honestly, and calibrating its answers by the result."""

from typing import NamedTuple

import numpy as np

from classifier.knn.quality.evaluation import Predictions, evaluate
from classifier.knn.quality.folds import TunedSettings
from classifier.knn.quality.labelled import Labelled
from classifier.knn.quality.trust import Trust
from classifier.knn.quality.tuning import Progress, refit_by_fold
from classifier.knn.quality.unusual import reaches_apart
from classifier.knn.scores import Scores
from classifier.knn.settings import Settings
from classifier.knn.split import Split


class Assessment(NamedTuple):
    predictions: Predictions
    trust: Trust[int] | None  # None if the samples are too few


def assess(
    data: Labelled,
    settings: Settings,
    weights: np.ndarray,
    scores: Scores,
    split: Split,
    tuning: TunedSettings | None = None,
    progress: Progress = lambda share: None,
) -> Assessment:
    """Needs two samples, which have the columns of the `scores`. `tuning` is the one in force, if any."""
    samples = data.samples
    if scores and not (tuning and tuning.by_fold and tuning.scores):
        tuning = refit_by_fold(samples, settings, weights, scores, split)
    predictions = evaluate(
        samples,
        settings,
        weights,
        data.label_rank,
        scores=scores,
        split=split,
        tuning=tuning,
        progress=progress,
    )
    if (calibration := predictions.calibration) is None:
        return Assessment(predictions, None)
    trust = Trust(len(samples), default=calibration.default, by_label=list(calibration.by_label.items()))
    # Samples lie nearer to their relatives, and under scores fitted to them, than new items do.
    if split.kind != "rows" or scores:
        reaches = reaches_apart(samples, settings, scores.extend_weights(weights), predictions.by_k.reach)
        trust.reaches = list(zip(predictions.ks, reaches, strict=True))
    return Assessment(predictions, trust)

"""Evaluating a dataset honestly, and calibrating its answers by the result."""

from typing import NamedTuple

import numpy as np

from classifier.knn.quality.evaluation import evaluate
from classifier.knn.quality.folds import TunedSettings
from classifier.knn.quality.labelled import Labelled, all_weights
from classifier.knn.quality.predictions import AnyPredictions, NumberPredictions
from classifier.knn.quality.split_finding import given_split
from classifier.knn.quality.trust import Trust
from classifier.knn.quality.tuning import Progress, refit_by_fold
from classifier.knn.quality.unusual import reaches_apart
from classifier.knn.scores import Scores
from classifier.knn.settings import Settings
from classifier.knn.split import ROWS, Split


class Assessment(NamedTuple):
    predictions: AnyPredictions
    trust: Trust[int] | None  # None if the samples are too few


class Later(NamedTuple):
    """What items can expect that are later than all the samples, by the date feature at `place`."""

    place: int
    figure: float  # the accuracy, or the mean absolute error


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
    samples, predictions = data.samples, _predict(data, settings, weights, scores, split, tuning, progress)
    trust = Trust[int](len(samples))
    if isinstance(predictions, NumberPredictions):
        trust.interval = predictions.intervals
    elif calibration := predictions.calibration:
        trust.default, trust.by_label = calibration.default, list(calibration.by_label.items())
    if trust.interval is None and trust.default is None:
        return Assessment(predictions, None)
    # Samples lie nearer to their relatives, and under scores fitted to them, than new items do.
    if split.kind != "rows" or scores:
        reaches = reaches_apart(
            samples, settings, all_weights(samples, weights, scores), predictions.by_k.reach
        )
        trust.reaches = list(zip(predictions.ks, reaches, strict=True))
    return Assessment(predictions, trust)


def assess_later(
    data: Labelled, settings: Settings, weights: np.ndarray, scores: Scores, split: Split
) -> Later | None:
    """Where a date counts, a sample has neighbours from just before and after it, as a later item has not.

    None if no date counts, or if the `split` is for later items already. It goes by the heaviest date.
    """
    by_place = {place: weights[data.layout.columns(place)].max() for place in data.dates}
    if split.kind == "time" or not any(by_place.values()):
        return None
    place = max(by_place, key=by_place.__getitem__)
    times = data.columns(data.samples.ids(), [data.layout.starts[place]])[:, 0]
    if (ahead := given_split(data, groups=split.groups, times=times)) is ROWS:
        return None
    predictions = _predict(data, settings, weights, scores, ahead, None, lambda share: None)
    if np.isnan(predictions.answered).all():
        return None
    return Later(place, predictions.figure(predictions.answered))


def _predict(
    data: Labelled,
    settings: Settings,
    weights: np.ndarray,
    scores: Scores,
    split: Split,
    tuning: TunedSettings | None,
    progress: Progress,
) -> AnyPredictions:
    given = data.samples, settings, weights
    if len(scores) and not (tuning and tuning.by_fold and len(tuning.scores)):
        tuning = refit_by_fold(*given, scores, split, numeric=data.numeric, texts=data.texts)
    return evaluate(
        *given,
        data.label_rank,
        scores=scores,
        split=split,
        tuning=tuning,
        texts=data.texts,
        progress=progress,
    )

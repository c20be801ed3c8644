"""Evaluating a dataset honestly, and calibrating its answers by the result."""

from functools import partial
from typing import NamedTuple

import numpy as np

from classifier.knn.quality.evaluation import Predictions, evaluate
from classifier.knn.quality.folds import TunedSettings
from classifier.knn.quality.labelled import Labelled
from classifier.knn.quality.number_evaluation import NumberPredictions, evaluate_numbers
from classifier.knn.quality.split_finding import given_split
from classifier.knn.quality.trust import Trust
from classifier.knn.quality.tuning import Progress, refit_by_fold
from classifier.knn.quality.unusual import reaches_apart
from classifier.knn.scores import Scores
from classifier.knn.settings import Settings
from classifier.knn.split import ROWS, Split


class Assessment(NamedTuple):
    predictions: Predictions | NumberPredictions
    trust: Trust[int] | None  # None if the samples are too few


class Later(NamedTuple):
    """What items can expect that are later than all the samples, by the date feature at `place`."""

    place: int
    accuracy: float | None = None
    error: float | None = None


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
        all_weights = np.pad(scores.extend_weights(weights), (0, int(data.numeric)))
        reaches = reaches_apart(samples, settings, all_weights, predictions.by_k.reach)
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
    if isinstance(predictions, Predictions):
        return Later(place, accuracy=float(np.mean(predictions.answered == predictions.truth)))
    return Later(place, error=predictions.errors.mean_absolute_error) if predictions.errors else None


def _predict(
    data: Labelled,
    settings: Settings,
    weights: np.ndarray,
    scores: Scores,
    split: Split,
    tuning: TunedSettings | None,
    progress: Progress,
) -> Predictions | NumberPredictions:
    given = data.samples, settings, weights
    if len(scores) and not (tuning and tuning.by_fold and len(tuning.scores)):
        tuning = refit_by_fold(*given, scores, split, numeric=data.numeric, texts=data.texts)
    run = evaluate_numbers if data.label_rank is None else partial(evaluate, label_rank=data.label_rank)
    return run(*given, scores=scores, split=split, tuning=tuning, texts=data.texts, progress=progress)

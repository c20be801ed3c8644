"""Which features matter: each one's part in the distance between two samples."""

import numpy as np

from classifier.knn.answers import feature_gaps, gaps
from classifier.knn.estimates import numbers_of
from classifier.knn.quality.extremes import fences
from classifier.knn.quality.labelled import all_weights
from classifier.knn.samples import Samples
from classifier.knn.scores import NO_SCORES, Scores
from classifier.knn.settings import Settings

_ROWS = 400
_ITEMS = 16


def typical_gaps(samples: Samples, settings: Settings, weights: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The mean weighted gap [feature] between two samples, extreme values aside."""
    values = samples.take(samples.pick(_ROWS))[0]
    values = np.clip(values, *_ordinary_range(values, ~samples.numeric))
    items = values[:: -(-len(values) // _ITEMS)]
    pairs = (gaps(samples, item, values, settings, weights) for item in items)
    return np.mean([feature_gaps(each, settings.metric, starts).mean(axis=0) for each in pairs], axis=0)


def importance(
    samples: Samples, settings: Settings, weights: np.ndarray, starts: np.ndarray, scores: Scores = NO_SCORES
) -> np.ndarray:
    """Shares [feature] that sum to 1, or are all 0 if the samples are all alike.

    A score's share goes to the features that make it up. Adjusting a number counts for as much as the whole
    distance, if the adjustments vary as widely as the number does.
    """
    width = len(weights)
    with_scores = np.concatenate([starts, width + np.arange(len(scores))])
    apart = typical_gaps(samples, settings, all_weights(samples, weights, scores), with_scores)
    own, of_scores = np.split(apart, [len(starts)])
    if scores.unit:
        of_scores[0] += (own.sum() + of_scores.sum()) * _adjusted_share(samples, scores)
    parts = own + np.add.reduceat(scores.make_up(width) @ of_scores, starts)
    return parts / (parts.sum() or 1)


def _adjusted_share(samples: Samples, scores: Scores) -> float:
    numbers = numbers_of(samples, samples.pick(_ROWS))
    numbers = np.log(numbers[numbers > 0]) if scores.logarithmic else numbers
    return float(scores.unit / max(numbers.std() if len(numbers) else 0, scores.unit))


def _ordinary_range(values: np.ndarray, exempt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = fences(values, exempt)
    ordinary = (values >= low) & (values <= high)
    return values.min(0, where=ordinary, initial=np.inf), values.max(0, where=ordinary, initial=-np.inf)

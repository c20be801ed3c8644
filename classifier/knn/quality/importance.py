"""Which features matter: each one's part in the distance between two samples."""

import numpy as np

from classifier.knn.answers import feature_gaps, gaps
from classifier.knn.quality.extremes import fences
from classifier.knn.samples import Samples
from classifier.knn.scores import NO_SCORES, Scores
from classifier.knn.settings import Settings

_ROWS = 400
_ITEMS = 16


def typical_gaps(samples: Samples, settings: Settings, weights: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The mean weighted gap [feature] between two samples, extreme values aside."""
    values = samples.take(samples.pick(_ROWS))[0]
    values = np.clip(values, *_ordinary_range(values, samples.nominal))
    items = values[:: -(-len(values) // _ITEMS)]
    pairs = (gaps(samples, item, values, settings, weights) for item in items)
    return np.mean([feature_gaps(each, settings.metric, starts).mean(axis=0) for each in pairs], axis=0)


def importance(
    samples: Samples, settings: Settings, weights: np.ndarray, starts: np.ndarray, scores: Scores = NO_SCORES
) -> np.ndarray:
    """Shares [feature] that sum to 1, or are all 0 if the samples are all alike.

    A score's share goes to the features that make it up.
    """
    width = len(weights)
    with_scores = np.concatenate([starts, width + np.arange(len(scores))])
    parts = typical_gaps(samples, settings, scores.extend_weights(weights), with_scores)
    parts = parts[: len(starts)] + np.add.reduceat(scores.make_up(width) @ parts[len(starts) :], starts)
    return parts / (parts.sum() or 1)


def _ordinary_range(values: np.ndarray, nominal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = fences(values, nominal)
    ordinary = (values >= low) & (values <= high)
    return values.min(0, where=ordinary, initial=np.inf), values.max(0, where=ordinary, initial=-np.inf)

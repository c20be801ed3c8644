"""Samples are dealt into three folds, so that each can be judged by settings that it had no part in."""

from dataclasses import dataclass

import numpy as np

from classifier.knn.settings import Settings

FOLDS = 3
_GOLDEN = 0.6180339887498949


@dataclass(frozen=True)
class FoldChoice:
    """What tuning chose when it saw none of one fold's samples."""

    settings: Settings
    weights: np.ndarray
    final_weights: np.ndarray  # those of the candidate that won in the end, learned without this fold


@dataclass(frozen=True)
class TunedSettings:
    """What tuning chose. `by_fold` is empty if the samples were too few to tune on."""

    settings: Settings
    weights: np.ndarray
    by_fold: tuple[FoldChoice, ...] = ()
    first_id: int = 0
    last_id: int = 0
    untuned_accuracy: float | None = None  # under the default settings, if tried on every sample


def folds_of(ids: np.ndarray, first_id: int) -> np.ndarray:
    """Steps of the golden ratio deal evenly, whether a file is sorted by label or cycles through them."""
    return ((ids - first_id) * _GOLDEN % 1 * FOLDS).astype(np.int64)

"""Samples are dealt into three folds, so that each can be judged by settings that it had no part in."""

from dataclasses import dataclass

import numpy as np

from classifier.knn.settings import Settings

FOLDS = 3
_GOLDEN = 0.6180339887498949


@dataclass(frozen=True)
class Rehearsal:
    """Tuning as it came out without one fold."""

    settings: Settings
    weights: np.ndarray
    stand_in_weights: np.ndarray  # the final weights' counterpart, which may not be what this rehearsal chose


@dataclass(frozen=True)
class Tuning:
    """What tuning chose. It has no rehearsals if the samples were too few to tune on."""

    settings: Settings
    weights: np.ndarray
    rehearsals: tuple[Rehearsal, ...] = ()
    first_id: int = 0
    last_id: int = 0
    untuned_accuracy: float | None = (
        None  # under the default settings, where tuning tried them on every sample
    )


def folds_of(ids: np.ndarray, first_id: int) -> np.ndarray:
    """Steps of the golden ratio deal evenly, whether a file is sorted by label or cycles through them."""
    return ((ids - first_id) * _GOLDEN % 1 * FOLDS).astype(np.int64)

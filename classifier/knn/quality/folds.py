"""What tuning chose, with and without each fold, so that no sample is judged by settings it helped choose."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from classifier.knn.scores import NO_SCORES, Scores
from classifier.knn.settings import Settings
from classifier.knn.split import Split


@dataclass(frozen=True)
class FoldChoice:
    """What tuning chose when it saw none of one fold's samples."""

    settings: Settings
    weights: np.ndarray
    final_weights: np.ndarray  # those of the candidate that won in the end, learned without this fold
    scores: Scores = NO_SCORES
    final_scores: Scores = NO_SCORES


@dataclass(frozen=True)
class Comparison:
    """The goal's measure before and after tuning, on the same samples. `margin` is that of the difference."""

    before: float
    after: float
    margin: float
    is_error: bool = False

    @property
    def gain(self) -> float:
        """Positive if tuning did better."""
        return self.before - self.after if self.is_error else self.after - self.before


@dataclass(frozen=True)
class TunedSettings:
    """What tuning chose. `by_fold` is empty if the samples were too few to tune on."""

    settings: Settings
    weights: np.ndarray
    by_fold: tuple[FoldChoice, ...] = ()
    first_id: int = 0
    last_id: int = 0
    untuned_accuracy: float | None = None  # under the default settings, if tried on every sample
    comparison: Comparison | None = None
    scores: Scores = NO_SCORES
    ids: np.ndarray | None = None  # of all the samples then, which the folds go by


def choices_by_fold(
    ids: np.ndarray,
    settings: Settings,
    weights: np.ndarray,
    scores: Scores,
    tuning: TunedSettings | None,
    split: Split,
) -> Iterator[tuple[np.ndarray, FoldChoice]]:
    """Places in `ids`, with the settings, weights and scores that those samples had no part in choosing.

    Whatever has been changed since `tuning` is taken as it is.
    """
    present = FoldChoice(settings, weights, weights, scores, scores)
    if tuning is None or not tuning.by_fold:
        yield np.arange(len(ids)), present
        return
    folds = split.folds(ids, tuning.first_id, tuning.last_id, tuning.ids)
    as_tuned = weights == tuning.weights
    yield np.flatnonzero(folds < 0), present
    untouched = as_tuned.all() and settings == tuning.settings and len(scores) == len(tuning.scores)
    for fold, choice in enumerate(tuning.by_fold):
        unseen = np.where(as_tuned, choice.final_weights, weights)
        refitted = choice.final_scores.on(unseen > 0) if scores else NO_SCORES
        changed = FoldChoice(settings, unseen, unseen, refitted, refitted)
        yield np.flatnonzero(folds == fold), choice if untouched else changed

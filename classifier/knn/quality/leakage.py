"""Leakage: what makes accuracy look better than it will be on new items."""

from dataclasses import dataclass

import numpy as np

from classifier.knn.quality.evaluation import Predictions
from classifier.knn.quality.screening import Screening
from classifier.knn.samples import Samples
from classifier.knn.split import ROWS, Split

NOTICEABLE = 0.01
GIVE_AWAY_ERROR = 0.02
MIN_REST = 30
_EXAMINED = 2000


@dataclass(frozen=True)
class Duplicates:
    share: float
    accuracy_without: float | None  # on the samples that have no copy; None if they are too few to say


def leaking_duplicates(
    predictions: Predictions, screening: Screening, split: Split = ROWS
) -> Duplicates | None:
    """Leaving a sample out is no test while its copy stays in."""
    copies = screening.copy_set * (int(screening.labels.max()) + 1) + screening.labels
    _, firsts, copy_of = np.unique(copies, return_index=True, return_inverse=True)
    # A copy in the sample's own group, or from its own time, was left out with it.
    units = split.units(screening.ids)
    copied = np.bincount(copy_of, units != units[firsts][copy_of]) > 0
    copied = copied[copy_of[np.searchsorted(screening.ids, predictions.ids)]]
    right, share = predictions.answered == predictions.truth, float(copied.mean())
    if np.count_nonzero(~copied) < MIN_REST:
        return Duplicates(share, None) if share > 0.5 else None
    without = float(right[~copied].mean())
    luck = share * right.std() / np.sqrt(np.count_nonzero(~copied))
    return Duplicates(share, without) if right.mean() - without > max(NOTICEABLE, 2 * luck) else None


def give_aways(samples: Samples, weights: np.ndarray) -> list[int]:
    """Columns that count and that tell the label almost unaided, such as a row number in a sorted file.

    With the samples sorted by such a column, the label changes hardly more often than it must.
    """
    values, labels = samples.take(np.random.default_rng(0).permutation(samples.pick(_EXAMINED)))
    shares = np.bincount(labels) / len(labels)
    allowed = min(GIVE_AWAY_ERROR, (1 - np.sum(shares**2)) / 10)
    found = []
    for column in np.flatnonzero(weights > 0).tolist():
        order = np.argsort(values[:, column], kind="stable")
        steps, changes = np.diff(values[order, column]), np.diff(labels[order]) != 0
        if samples.nominal[column]:
            pairs, needed = steps == 0, 0
        else:
            pairs, needed = ~np.isnan(steps), int(np.count_nonzero(shares)) - 1
        tested = pairs.sum() - needed
        if tested >= len(labels) / 2 and max(0, changes[pairs].sum() - needed) < allowed * tested:
            found.append(column)
    return found

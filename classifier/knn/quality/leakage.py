"""Leakage: what makes accuracy look better than it will be on new items."""

from dataclasses import dataclass

import numpy as np

from classifier.kinds.base import BLOCK_START
from classifier.knn.quality.predictions import NumberPredictions, Predictions
from classifier.knn.quality.screening import Screening
from classifier.knn.samples import Samples
from classifier.knn.split import ROWS, Split

NOTICEABLE = 0.01
NOTICEABLE_SHARE = 0.05  # of a number's error
GIVE_AWAY_ERROR = 0.02
MIN_REST = 30
_EXAMINED, _EXAMINED_CELLS = (200, 2000), 8_000_000


@dataclass(frozen=True)
class Duplicates:
    share: float
    # On the samples that have no copy, and for a number its error. None if they are too few to say.
    accuracy_without: float | None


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
    marks = predictions.marks(predictions.answered)
    marks, copied = marks[~np.isnan(marks)], copied[~np.isnan(marks)]
    share, rest = float(copied.sum() / max(len(copied), 1)), marks[~copied]
    if len(rest) < MIN_REST:
        return Duplicates(share, None) if share > 0.5 else None
    luck, without = share * marks.std() / np.sqrt(len(rest)), float(rest.mean())
    if isinstance(predictions, NumberPredictions):
        flattery, noticeable = without - marks.mean(), NOTICEABLE_SHARE * marks.mean()
    else:
        flattery, noticeable = marks.mean() - without, NOTICEABLE
    return Duplicates(share, without) if flattery > max(noticeable, 2 * luck) else None


def give_aways(samples: Samples, weights: np.ndarray) -> list[int]:
    """Columns that count and that tell the label almost unaided, such as a row number in a sorted file.

    With the samples sorted by such a column, the label changes hardly more often than it must.
    """
    values, labels = _examined(samples)
    shares = np.bincount(labels) / len(labels)
    allowed = min(GIVE_AWAY_ERROR, (1 - np.sum(shares**2)) / 10)
    return _orderly(samples, weights, values, labels, 1, int(np.count_nonzero(shares)) - 1, allowed)


def number_give_aways(samples: Samples, weights: np.ndarray) -> list[int]:
    """The same where the label is a number, such as a price in another currency. It goes by its rank."""
    values = _examined(samples)[0]
    order = np.unique(values[:, -1], return_inverse=True)[1]
    allowed = GIVE_AWAY_ERROR * abs(np.diff(order)).mean()
    return _orderly(samples, weights, values, order, len(order), int(order.max()), allowed)


def _examined(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    count = int(np.clip(_EXAMINED_CELLS // len(samples.types), *_EXAMINED))
    return samples.take(np.random.default_rng(0).permutation(samples.pick(count)))


def _orderly(
    samples: Samples,
    weights: np.ndarray,
    values: np.ndarray,
    labels: np.ndarray,
    widest: int,
    climb: int,
    allowed: float,
) -> list[int]:
    """Columns along which the label's mean step is under `allowed`, past the `climb` that any order needs.

    A step counts for `widest` at most.
    """
    found, boundaries = [], climb if widest == 1 else 0
    for column in np.flatnonzero((weights > 0) & (samples.types[: len(weights)] < BLOCK_START)).tolist():
        order = np.argsort(values[:, column], kind="stable")
        steps, changes = np.diff(values[order, column]), np.minimum(abs(np.diff(labels[order])), widest)
        pairs, ordered = (steps == 0, False) if samples.nominal[column] else (~np.isnan(steps), True)
        tested = pairs.sum() - ordered * boundaries
        if tested >= len(labels) / 2 and max(0, changes[pairs].sum() - ordered * climb) < allowed * tested:
            found.append(column)
    return found

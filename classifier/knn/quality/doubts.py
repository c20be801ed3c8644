"""Samples that deserve a second look, most doubtful first."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from classifier.knn.quality.evaluation import Predictions
from classifier.knn.quality.screening import Screening

# Identical samples cannot all be wrong, so a conflict ranks below a sample that its neighbours reject.
CONFLICT_PART = 0.5


class Suspect(NamedTuple):
    id: int
    label: int
    suggested: int
    score: float  # from 0 to 1
    reason: str  # "neighbours", "identical" or "extreme"
    column: int = -1  # the one with the extreme value


def doubts(predictions: Predictions, screening: Screening) -> Iterator[Suspect]:
    """Each sample comes once. One that is both outvoted and in conflict is put down to the conflict."""
    usual = _usual_shares(predictions, int(screening.labels.max()) + 1)
    suggested, scores = _conflicts(screening, usual)
    in_conflict = scores > 0

    # Support is compared with what the label's samples usually get, so being rare is no cause for doubt.
    # A divided vote counts for less, since that sample may only lie on a border.
    rows, review = np.searchsorted(screening.ids, predictions.ids), predictions.review
    shortfall = usual[predictions.truth] - review.own_share
    outvoted = (review.label != predictions.truth) & (review.label >= 0) & (shortfall > review.own_share)
    scores[rows] = np.maximum(scores[rows], shortfall * review.squared_shares * outvoted)
    suggested[rows] = np.where(outvoted & ~in_conflict[rows], review.label, suggested[rows])

    # A value just past the fence may be the end of a long tail; one far past it is surely a mistake.
    columns = screening.extreme_column
    scores = np.where(columns >= 0, 1 - 0.5 / (1 + screening.extremity), scores)
    rows = np.flatnonzero(scores > 0)
    for row in rows[np.argsort(-scores[rows], kind="stable")].tolist():
        reason = "extreme" if columns[row] >= 0 else "identical" if in_conflict[row] else "neighbours"
        labels = int(screening.labels[row]), int(suggested[row])
        yield Suspect(int(screening.ids[row]), *labels, float(scores[row]), reason, int(columns[row]))


def _usual_shares(predictions: Predictions, label_count: int) -> np.ndarray:
    totals = np.bincount(predictions.truth, predictions.review.own_share, label_count)
    return totals / np.maximum(np.bincount(predictions.truth, minlength=label_count), 1)


def _conflicts(screening: Screening, usual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For samples whose identical twins have another label at least as often: that label, and a score."""
    suggested, scores = screening.labels.copy(), np.zeros(len(screening.ids))
    sizes = np.bincount(screening.copy_set)
    rows = np.flatnonzero(sizes[screening.copy_set] > 1)
    # A cell is the samples of one set of copies that have one label.
    cells, cell_of, counts = np.unique(
        screening.copy_set[rows] * len(usual) + screening.labels[rows],
        return_inverse=True,
        return_counts=True,
    )
    sets, labels = np.divmod(cells, len(usual))
    order = np.lexsort((-counts, sets))
    first = np.searchsorted(sets, sets)
    largest, second = order[first], order.take(first + 1, mode="clip")
    rival = np.where(largest == np.arange(len(cells)), second, largest)
    opposed = (sets[rival] == sets) & (labels[rival] != labels) & (counts[rival] >= counts)
    against = counts[rival] / (counts[rival] + counts - 1)
    scores[rows] = (opposed * CONFLICT_PART * against * np.maximum(usual[labels], 0.1))[cell_of]
    suggested[rows] = np.where(opposed, labels[rival], labels)[cell_of]
    return suggested, scores

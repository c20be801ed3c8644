"""Samples that deserve a second look, most doubtful first."""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import merge

import numpy as np

from classifier.knn.quality.evaluation import Predictions
from classifier.knn.quality.screening import Screening

# Identical samples cannot all be wrong, so a conflict ranks below a sample that its neighbours reject.
CONFLICT_PART = 0.5


@dataclass(frozen=True)
class Suspect:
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
    rows = np.searchsorted(screening.ids, predictions.ids)
    shortfall = usual[predictions.truth] - predictions.review_share
    outvoted = (predictions.reviewed != predictions.truth) & (predictions.reviewed >= 0)
    outvoted &= shortfall > predictions.review_share
    scores[rows] = np.maximum(scores[rows], shortfall * predictions.review_unity * outvoted)
    suggested[rows] = np.where(outvoted & ~in_conflict[rows], predictions.reviewed, suggested[rows])
    scores[screening.extreme_column >= 0] = 0

    def doubt(row: int, score: float, reason: str) -> Suspect:
        label, column = int(screening.labels[row]), int(screening.extreme_column[row])
        return Suspect(int(screening.ids[row]), label, int(suggested[row]), float(score), reason, column)

    # A value just past the fence may be the end of a long tail; one far past it is surely a mistake.
    wildness = np.where(screening.extreme_column >= 0, 1 - 0.5 / (1 + screening.extremity), 0)
    return merge(
        (doubt(row, wildness[row], "extreme") for row in _ranked(wildness)),
        (
            doubt(row, scores[row], "identical" if in_conflict[row] else "neighbours")
            for row in _ranked(scores)
        ),
        key=lambda doubt: -doubt.score,
    )


def _ranked(scores: np.ndarray) -> list[int]:
    rows = np.flatnonzero(scores > 0)
    return rows[np.argsort(-scores[rows], kind="stable")].tolist()


def _usual_shares(predictions: Predictions, label_count: int) -> np.ndarray:
    totals = np.bincount(predictions.truth, predictions.review_share, label_count)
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

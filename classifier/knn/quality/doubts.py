"""Samples that deserve a second look, most doubtful first."""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import merge

import numpy as np

from classifier.knn.quality.evaluation import Evaluation
from classifier.knn.quality.survey import Survey

# Identical samples cannot all be wrong, so a conflict ranks below a sample that its neighbours reject.
CONFLICT_PART = 0.5


@dataclass(frozen=True)
class Doubt:
    id: int
    label: int
    suggested: int
    score: float  # from 0 to 1
    reason: str  # "neighbours", "identical" or "extreme"
    feature: int = -1  # the one with the extreme value


def doubts(evaluation: Evaluation, survey: Survey) -> Iterator[Doubt]:
    """Each sample comes once. One that is both outvoted and in conflict is put down to the conflict."""
    usual = _usual_shares(evaluation, int(survey.labels.max()) + 1)
    suggested, scores = _conflicts(survey, usual)
    in_conflict = scores > 0

    # Support is compared with what the label's samples usually get, so being rare is no cause for doubt.
    # A divided vote counts for less, since that sample may only lie on a border.
    rows = np.searchsorted(survey.ids, evaluation.ids)
    shortfall = usual[evaluation.truth] - evaluation.review_share
    outvoted = (evaluation.reviewed != evaluation.truth) & (evaluation.reviewed >= 0)
    outvoted &= shortfall > evaluation.review_share
    scores[rows] = np.maximum(scores[rows], shortfall * evaluation.review_unity * outvoted)
    suggested[rows] = np.where(outvoted & ~in_conflict[rows], evaluation.reviewed, suggested[rows])
    scores[survey.extreme_feature >= 0] = 0

    def doubt(row: int, score: float, reason: str) -> Doubt:
        label, feature = int(survey.labels[row]), int(survey.extreme_feature[row])
        return Doubt(int(survey.ids[row]), label, int(suggested[row]), float(score), reason, feature)

    # A value just past the fence may be the end of a long tail; one far past it is surely a mistake.
    wildness = np.where(survey.extreme_feature >= 0, 1 - 0.5 / (1 + survey.extremity), 0)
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


def _usual_shares(evaluation: Evaluation, label_count: int) -> np.ndarray:
    totals = np.bincount(evaluation.truth, evaluation.review_share, label_count)
    return totals / np.maximum(np.bincount(evaluation.truth, minlength=label_count), 1)


def _conflicts(survey: Survey, usual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For samples whose identical twins have another label at least as often: that label, and a score."""
    suggested, scores = survey.labels.copy(), np.zeros(len(survey.ids))
    sizes = np.bincount(survey.group)
    rows = np.flatnonzero(sizes[survey.group] > 1)
    # A camp is the samples of one group that have one label.
    camps, camp_of, counts = np.unique(
        survey.group[rows] * len(usual) + survey.labels[rows], return_inverse=True, return_counts=True
    )
    groups, labels = np.divmod(camps, len(usual))
    order = np.lexsort((-counts, groups))
    first = np.searchsorted(groups, groups)
    largest, second = order[first], order.take(first + 1, mode="clip")
    rival = np.where(largest == np.arange(len(camps)), second, largest)
    opposed = (groups[rival] == groups) & (labels[rival] != labels) & (counts[rival] >= counts)
    against = counts[rival] / (counts[rival] + counts - 1)
    scores[rows] = (opposed * CONFLICT_PART * against * np.maximum(usual[labels], 0.1))[camp_of]
    suggested[rows] = np.where(opposed, labels[rival], labels)[camp_of]
    return suggested, scores

"""Samples that deserve a second look, most doubtful first."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from classifier.knn.quality.screening import Screening


class Suspect(NamedTuple):
    id: int
    label: float  # its code, or the number itself
    suggested: float
    score: float  # from 0 to 1
    reason: str  # "neighbours", "identical" or "extreme"
    column: int = -1  # the one with the extreme value


def ranked(
    screening: Screening, labels: np.ndarray, suggested: np.ndarray, scores: np.ndarray, identical: np.ndarray
) -> Iterator[Suspect]:
    """Arrays go by the screened samples. An extreme value is the likelier cause, if there is one."""
    # A value just past the fence may be the end of a long tail; one far past it is surely a mistake.
    columns = screening.extreme_column
    scores = np.where(columns >= 0, 1 - 0.5 / (1 + screening.extremity), scores)
    rows = np.flatnonzero(scores > 0)
    for row in rows[np.argsort(-scores[rows], kind="stable")].tolist():
        reason = "extreme" if columns[row] >= 0 else "identical" if identical[row] else "neighbours"
        own, other = labels[row].item(), (labels if reason == "extreme" else suggested)[row].item()
        yield Suspect(int(screening.ids[row]), own, other, float(scores[row]), reason, int(columns[row]))

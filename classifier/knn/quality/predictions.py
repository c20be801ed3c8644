"""What an evaluation predicted for each sample that it examined."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from classifier.knn.quality.conformal import Calibration
from classifier.knn.quality.doubts import Review
from classifier.knn.quality.intervals import Intervals
from classifier.knn.quality.metrics import Errors
from classifier.knn.quality.number_doubts import NumberReview
from classifier.lazy import lazy


@dataclass(frozen=True)
class Predictions(ABC):
    """Arrays by examined sample. One that has no value to go on is answered with label -1, or with NaN."""

    ids: np.ndarray
    truth: np.ndarray
    units: np.ndarray
    answered: np.ndarray
    answered_by_all: np.ndarray  # with related samples voting too
    ks: list[int]
    by_k: np.recarray  # [k, sample]: OUTCOME for labels, and MEAN for a number

    @abstractmethod
    def marks(self, answers: np.ndarray) -> np.ndarray:
        """For each answer, whether it is right or else how far off. NaN for one that does not count."""

    def figure(self, answers: np.ndarray) -> float:
        """Their accuracy, or their mean absolute error."""
        marks = self.marks(answers)
        marks = marks[~np.isnan(marks)]
        return float(marks.sum() / max(len(marks), 1))


@dataclass(frozen=True)
class LabelPredictions(Predictions):
    rare_shares: dict[int, np.ndarray]  # each rare label's share of the vote
    review: Review
    calibration: Calibration | None

    def marks(self, answers: np.ndarray) -> np.ndarray:
        return answers == self.truth


@dataclass(frozen=True)
class NumberPredictions(Predictions):
    spreads: np.ndarray
    review: NumberReview
    intervals: Intervals | None
    coverage: float | None

    def marks(self, answers: np.ndarray) -> np.ndarray:
        return abs(answers - self.truth)

    @lazy
    def errors(self) -> Errors | None:
        given = ~np.isnan(self.answered)
        return Errors.of(self.truth[given], self.answered[given], self.units[given]) if given.any() else None


AnyPredictions = LabelPredictions | NumberPredictions

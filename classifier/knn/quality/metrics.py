"""The usual measures of a classifier, from true and answered labels."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Metrics:
    """The arrays are by label code. An answer of -1 is wrong, and goes to no label."""

    sampled: np.ndarray
    answered: np.ndarray
    right: np.ndarray

    @classmethod
    def of(cls, truth: np.ndarray, answers: np.ndarray) -> "Metrics":
        size = int(max(truth.max(), answers.max())) + 1
        groups = (truth, answers[answers >= 0], truth[truth == answers])
        return cls(*(np.bincount(group, minlength=size) for group in groups))

    @property
    def accuracy(self) -> float:
        return float(self.right.sum() / self.sampled.sum())

    @property
    def balanced_accuracy(self) -> float:
        present = self.sampled > 0
        return float(np.mean(self.right[present] / self.sampled[present]))

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval for the accuracy (Agresti and Coull's, which is never 0)."""
        count = self.sampled.sum() + 4
        share = (self.right.sum() + 2) / count
        return float(1.96 * np.sqrt(share * (1 - share) / count))

    def recall(self, label: int) -> float | None:
        return float(self.right[label] / self.sampled[label]) if self.sampled[label] else None

    def precision(self, label: int) -> float | None:
        return float(self.right[label] / self.answered[label]) if self.answered[label] else None

"""The usual measures of a classifier or a predicted number, from the truth and the answers."""

from dataclasses import dataclass

import numpy as np

from classifier.knn.stats import is_constant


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

    def recall(self, label: int) -> float | None:
        return float(self.right[label] / self.sampled[label]) if self.sampled[label] else None

    def precision(self, label: int) -> float | None:
        return float(self.right[label] / self.answered[label]) if self.answered[label] else None


@dataclass(frozen=True)
class Errors:
    mean_absolute_error: float
    margin: float
    median_absolute_error: float
    r2: float | None  # None if the true numbers are all the same
    median: float
    baseline: float  # the mean absolute error of always guessing the median

    @classmethod
    def of(cls, truth: np.ndarray, values: np.ndarray, units: np.ndarray) -> "Errors":
        errors, median = abs(values - truth), float(np.median(truth))
        margin = margin_of_mean(errors, units, np.full(len(errors), 1 / len(errors)), float(errors.max()))
        r2 = None if is_constant(truth.min(), truth.max()) else float(1 - np.mean(errors**2) / truth.var())
        baseline = float(abs(truth - median).mean())
        return cls(float(errors.mean()), margin, float(np.median(errors)), r2, median, baseline)


def margin_of_mean(values: np.ndarray, units: np.ndarray, masses: np.ndarray, most: float = 1.0) -> float:
    """Half the width of the 95% interval for a mean, where the values of one unit go together."""
    totals = np.bincount(np.unique(units, return_inverse=True)[1], masses * (values - values @ masses))
    freedom = len(totals) - 1
    if not freedom:
        return most
    student = 1.96 + 2.4 / freedom + 3 / freedom**2  # within 3% of the quantile, from two degrees on
    return min(most, float(student * np.sqrt(np.sum(totals**2) * len(totals) / freedom)))


def accuracy_margin(right: np.ndarray, units: np.ndarray) -> float:
    """Agresti and Coull's, which is never 0, and wider where the samples of one unit go together."""
    count, unit_count = len(right) + 4, len(np.unique(units))
    share = (right.sum() + 2) / count
    margin = float(1.96 * np.sqrt(share * (1 - share) / count))
    if unit_count == len(right):
        return margin
    # Even with no mistake at all, few units show little.
    return max(
        margin, 2 / (unit_count + 4), margin_of_mean(right * 1.0, units, np.full(len(right), 1 / len(right)))
    )


def ranking(shares: np.ndarray, has_label: np.ndarray) -> tuple[float, float]:
    """How well a label's shares of the vote rank its samples: the AUC, and the precision of the top tenth.

    Samples with the same share count alike, so the order of the rows plays no part.
    """
    _, level, sizes = np.unique(-shares.round(9), return_inverse=True, return_counts=True)
    hits = np.bincount(level, has_label)
    misses = sizes - hits
    auc = np.sum(misses * (hits.cumsum() - hits / 2)) / (hits.sum() * misses.sum())
    tenth = len(shares) / 10
    taken = np.clip(tenth - (sizes.cumsum() - sizes), 0, sizes)
    return float(auc), float(np.sum(taken * hits / sizes) / tenth)

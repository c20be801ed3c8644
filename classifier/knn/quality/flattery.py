"""What makes accuracy look better than it will be on new items."""

from dataclasses import dataclass

import numpy as np

from classifier.knn.quality.evaluation import Evaluation
from classifier.knn.quality.survey import Survey
from classifier.knn.samples import Samples

NOTICEABLE = 0.01
GIVE_AWAY_ERROR = 0.02
_EXAMINED = 2000


@dataclass(frozen=True)
class Duplicates:
    share: float
    accuracy_without: float | None  # on the samples that have no copy; None if all have one


def flattering_duplicates(evaluation: Evaluation, survey: Survey) -> Duplicates | None:
    """Leaving a sample out is no test while its copy stays in."""
    copies = survey.group * (int(survey.labels.max()) + 1) + survey.labels
    _, copy_of, counts = np.unique(copies, return_inverse=True, return_counts=True)
    copied = counts[copy_of[np.searchsorted(survey.ids, evaluation.ids)]] > 1
    right = evaluation.answered == evaluation.truth
    if copied.all():
        return Duplicates(1.0, None)
    without = float(right[~copied].mean())
    return Duplicates(float(copied.mean()), without) if right.mean() - without > NOTICEABLE else None


def give_aways(samples: Samples, weights: np.ndarray) -> list[int]:
    """Features that count and that tell the label almost unaided, such as a row number in a sorted file.

    With the samples sorted by such a feature, the label changes hardly more often than it must.
    """
    values, labels = samples.take(np.random.default_rng(0).permutation(samples.pick(_EXAMINED)))
    shares = np.bincount(labels) / len(labels)
    allowed = min(GIVE_AWAY_ERROR, (1 - np.sum(shares**2)) / 10)
    found = []
    for feature in np.flatnonzero(weights > 0).tolist():
        order = np.argsort(values[:, feature], kind="stable")
        steps, changes = np.diff(values[order, feature]), np.diff(labels[order]) != 0
        if samples.nominal[feature]:
            pairs, needed = steps == 0, 0
        else:
            pairs, needed = ~np.isnan(steps), int(np.count_nonzero(shares)) - 1
        tested = pairs.sum() - needed
        if tested >= len(labels) / 2 and max(0, changes[pairs].sum() - needed) < allowed * tested:
            found.append(feature)
    return found

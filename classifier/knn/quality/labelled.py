"""All that tuning and evaluating need to know of a dataset, whether the site or a Python class holds it."""

from dataclasses import dataclass

import numpy as np

from classifier.kinds.layout import Layout
from classifier.knn.ngrams import TextsOf, no_texts
from classifier.knn.samples import Samples
from classifier.knn.scores import Scores

MIN_SAMPLES = 30  # to tune on, or to judge by
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class Labelled:
    """`samples` has the features' columns, then those of any scores, and last a label that is a number."""

    samples: Samples
    layout: Layout
    label_rank: np.ndarray | None  # None if the label is a number
    texts: TextsOf = no_texts

    @property
    def numeric(self) -> bool:
        return self.label_rank is None

    @property
    def dates(self) -> list[int]:
        """The places of the date features. The first column of each is the time elapsed."""
        return [place for place in self.layout.converted if self.layout.kinds[place].parts[-1]]

    def columns(self, ids: np.ndarray, columns: np.ndarray | list[int]) -> np.ndarray:
        """[sample, column], without ever holding all the columns of all the samples."""
        step = max(1, _CELLS_AT_ONCE // len(self.samples.types))
        parts = np.split(ids, range(step, len(ids), step))
        return np.concatenate([self.samples.take(part)[0].take(columns, axis=1) for part in parts])


def labels_of(samples: Samples, ids: np.ndarray, *, numeric: bool) -> np.ndarray:
    """Their codes, or the numbers themselves."""
    rows = samples.rows_of(ids)
    return samples.column(rows, -1) if numeric else samples.labels_at(rows)


def can_be_judged(samples: Samples, *, numeric: bool) -> bool:
    """Whether there are enough samples, of two labels or values at least."""
    varies = not samples.stats.constant[-1] if numeric else np.count_nonzero(samples.label_counts) > 1
    return bool(len(samples) >= MIN_SAMPLES and varies)


def all_weights(samples: Samples, weights: np.ndarray, scores: Scores) -> np.ndarray:
    """For every column of the samples: the features' `weights`, those of the scores, and 0 for the rest."""
    return np.pad(scores.extend_weights(weights), (0, len(samples.types) - len(weights) - len(scores)))

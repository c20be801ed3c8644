"""The samples that tuning learns from, dealt into folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from classifier.kinds.base import Texts
from classifier.knn.estimates import numbers_of
from classifier.knn.model import held_texts
from classifier.knn.ngrams import TextsOf
from classifier.knn.quality.basis import USUAL_CURVES, Curves
from classifier.knn.quality.labelled import MIN_SAMPLES
from classifier.knn.quality.ridge import Fit, Fold, fit_ridge
from classifier.knn.samples import Samples
from classifier.knn.split import FOLDS, Split
from classifier.knn.threads import one_blas_thread
from classifier.lazy import lazy

# Work is bounded by counting it, never by the clock, so that the result repeats.
MAX_POOL = 100_000
MAX_POOL_CELLS = 8_000_000


@dataclass(frozen=True, eq=False)
class Pool:
    """`samples` has only the features' columns. Arrays go by its ids."""

    samples: Samples
    split: Split
    folds: np.ndarray
    texts: Texts = field(default_factory=dict)
    numbers: np.ndarray | None = None  # the labels, if they are numbers

    @classmethod
    def of(cls, samples: Samples, width: int, split: Split, texts: TextsOf, *, numeric: bool) -> "Pool":
        ids, all_ids = samples.pick(max(MIN_SAMPLES, min(MAX_POOL, MAX_POOL_CELLS // width))), samples.ids()
        values, labels = samples.take(ids)
        folds = split.folds(ids, int(all_ids[0]), int(all_ids[-1]), all_ids)
        # If deletions have left nearly all the rows in one fold, a few are lent to the others.
        if split.kind == "rows" and np.bincount(folds).max() > len(folds) - FOLDS * 2:
            folds[: FOLDS * 2] = np.arange(FOLDS * 2) % FOLDS
        part = Samples.from_arrays(values[:, :width], labels, ids, samples.types[:width])
        return cls(part, split, folds, texts(ids), numbers_of(samples, ids) if numeric else None)

    @property
    def types(self) -> np.ndarray:
        return self.samples.types

    @lazy
    def ids(self) -> np.ndarray:
        return self.samples.ids()

    @lazy
    def values(self) -> np.ndarray:
        return self.samples.take(self.ids)[0]

    @lazy
    def codes(self) -> np.ndarray:
        """Those of the labels. All are 0 if the labels are numbers."""
        return self.samples.labels_at(self.samples.rows_of(self.ids))

    @lazy
    def training(self) -> list[np.ndarray]:
        """For each fold, the rows that may be learned from if it is to test the result."""
        return [self.split.training(self.ids, self.folds == fold) for fold in range(FOLDS)]

    def texts_of(self, ids: np.ndarray) -> Texts:
        """Any thread may ask, as it may not ask a database."""
        return held_texts(self.ids, self.texts, ids)

    def fit_ridge(
        self, targets: np.ndarray, weights: Sequence[np.ndarray], curves: Curves = USUAL_CURVES
    ) -> list[Fit] | None:
        """A fit without each fold, and last one to all the rows, with the `weights` listed likewise."""
        folds = [Fold(self.training[fold], self.folds == fold, weights[fold]) for fold in range(FOLDS)]
        units = self.split.units(self.ids)
        with one_blas_thread():
            return fit_ridge(self.values, self.types, targets, folds, weights[-1], units, self.texts, curves)

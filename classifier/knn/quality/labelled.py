"""All that tuning and evaluating need to know of a dataset, whether the site or a Python class holds it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from classifier.kinds.base import Texts
from classifier.kinds.layout import Layout
from classifier.knn.samples import Samples

_CELLS_AT_ONCE = 4_000_000


def no_texts(ids: np.ndarray) -> Texts:
    return {}


@dataclass(frozen=True, eq=False)
class Labelled:
    """`samples` has the features' columns, then those of any scores, and last a label that is a number."""

    samples: Samples
    layout: Layout
    label_rank: np.ndarray | None  # None if the label is a number
    texts: Callable[[np.ndarray], Texts] = no_texts

    @property
    def numeric(self) -> bool:
        return self.label_rank is None

    @property
    def dates(self) -> list[int]:
        """The places of the date features. The first column of each is the time elapsed."""
        return [place for place in self.layout.converted if self.layout.kinds[place].parts[-1]]

    def columns(self, ids: np.ndarray, columns: np.ndarray | list[int]) -> np.ndarray:
        """[sample, column], without ever holding all the columns of all the samples."""
        return np.concatenate([values.take(columns, axis=1) for values, _ in self._in_parts(ids)])

    def labels(self, ids: np.ndarray) -> np.ndarray:
        """Their codes, or the numbers themselves."""
        if self.numeric:
            return self.columns(ids, [-1])[:, 0]
        return np.concatenate([labels for _, labels in self._in_parts(ids)])

    def _in_parts(self, ids: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        step = max(1, _CELLS_AT_ONCE // len(self.samples.nominal))
        return map(self.samples.take, np.split(ids, range(step, len(ids), step)))

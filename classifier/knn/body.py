"""The large arrays of a set of samples, which all its edited versions share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from classifier.knn.arrays import frozen, remembered
from classifier.knn.filters import Filter
from classifier.knn.index import Index
from classifier.knn.stats import summarise
from classifier.knn.subsets import Subsets
from classifier.lazy import lazy

_ARRAYS = ("values", "labels", "ids", "by_id", "types", "moments", "label_counts", "distinct_rows")
_DISTINCT = "distinct."


@dataclass(frozen=True, eq=False)
class Body:
    """Rows lie in the order of the index, if there is one."""

    values: np.ndarray  # [row, feature]
    labels: np.ndarray  # [row]
    ids: np.ndarray  # [row]
    by_id: np.ndarray  # the rows in ascending order of id
    types: np.ndarray  # [feature]
    moments: np.ndarray  # [block, moment, padded feature]
    label_counts: np.ndarray  # [label]
    index: Index | None
    intact: Callable[[], bool] | None = None  # for arrays mapped from a file
    # Where most rows are copies, values and label alike: one of each, and which that is for every row.
    distinct: "Body | None" = None
    distinct_rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    _code_counts: dict[int, np.ndarray] = field(default_factory=dict)
    _subsets: dict[Filter, Subsets] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        labels: np.ndarray,
        ids: np.ndarray,
        by_id: np.ndarray,
        types: np.ndarray,
        index: Index | None = None,
    ) -> "Body":
        return cls(
            values=frozen(values, np.float64),
            labels=frozen(labels, np.int32),
            ids=frozen(ids, np.int64),
            by_id=frozen(by_id, np.int64),
            types=frozen(types, np.int8),
            moments=frozen(summarise(values), np.float64),
            label_counts=frozen(np.bincount(labels), np.int64),
            index=index,
        )

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any], intact: Callable[[], bool]) -> "Body":
        """The reverse of `arrays`."""
        index = Index.from_arrays(arrays) if "factors" in arrays else None
        inner = {name.removeprefix(_DISTINCT): arrays[name] for name in arrays if name.startswith(_DISTINCT)}
        distinct = cls.from_arrays(inner, intact) if inner else None
        return cls(**{name: arrays[name] for name in _ARRAYS}, index=index, intact=intact, distinct=distinct)

    def arrays(self) -> dict[str, np.ndarray]:
        inner = self.distinct.arrays() if self.distinct else {}
        arrays = {name: getattr(self, name) for name in _ARRAYS} | (self.index.arrays() if self.index else {})
        return arrays | {_DISTINCT + name: array for name, array in inner.items()}

    @lazy
    def copies(self) -> np.ndarray:
        """How many rows each of `distinct` stands for."""
        return np.bincount(self.distinct_rows)

    def ranks(self, ids: np.ndarray) -> np.ndarray:
        """How many stored ids are below each of these."""
        return self.ids.searchsorted(ids, sorter=self.by_id)

    def rows_of(self, ids: np.ndarray) -> np.ndarray:
        """The row of each id, or -1."""
        if not len(self.ids):
            return np.full(len(ids), -1)
        rows = self.by_id.take(self.ranks(ids), mode="clip")
        return np.where(self.ids[rows] == ids, rows, -1)

    def code_counts(self, column: int) -> np.ndarray:
        if column not in self._code_counts:
            self._code_counts[column] = np.bincount(codes_in(self.values[:, column]))
        return self._code_counts[column]

    def subsets(self, where: Filter) -> Subsets:
        return remembered(self._subsets, where, lambda: Subsets(where, self.values, self.labels))


def codes_in(column: np.ndarray) -> np.ndarray:
    return column[column >= 0].astype(np.int64)

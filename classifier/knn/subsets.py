"""The samples that pass a filter, in subsets that agree on its `same` columns. An item searches one."""

from typing import NamedTuple

import numpy as np

from classifier.knn import sketches
from classifier.knn.arrays import frozen
from classifier.knn.filters import Filter
from classifier.knn.kernels.sketch import FAN, Sketch
from classifier.knn.kernels.split import ROW_BITS
from classifier.knn.kernels.steps import LEAF
from classifier.knn.kernels.subsets import NO_SUBSET, UNQUALIFIED
from classifier.lazy import lazy

# Subsets get a sketch of their own if they have, on average, no more than this share of the samples.
_SPARSE_SHARE = 1 / 32
_MOST_PACKED_CELLS = 1 << 22
# Packing this many samples takes about as long as it saves one item.
_PACKED_PER_ITEM = 16


class Tree(NamedTuple):
    """The last fields of a `Selection`."""

    masks: np.ndarray
    firsts: np.ndarray
    rows: np.ndarray = frozen([], np.int64)


class Subsets:
    def __init__(self, where: Filter, values: np.ndarray, labels: np.ndarray):
        rows = np.flatnonzero(where.allows(values, labels))
        subsets = np.zeros(len(rows), np.int64)
        # For each column: its values, and the pairs of a subset so far and one of those values.
        self._keys: list[tuple[int, np.ndarray, np.ndarray]] = []
        for column in where.same:
            distinct, places = np.unique(values[rows, column], return_inverse=True)
            pairs, subsets = np.unique(subsets * len(distinct) + places, return_inverse=True)
            self._keys.append((column, distinct, pairs))
        by_row = np.full(len(labels), UNQUALIFIED, np.int32)
        by_row[rows] = subsets
        self.by_row = frozen(by_row, np.int32)
        self.sizes = np.bincount(subsets)
        self._packed: dict[bool, tuple[Sketch, Tree]] = {}

    def of_items(self, items: np.ndarray) -> np.ndarray:
        """Each item's subset, or NO_SUBSET."""
        subsets, found = np.zeros(len(items), np.int64), np.full(len(items), len(self.sizes) > 0)
        for column, distinct, pairs in self._keys if len(self.sizes) else ():
            places = distinct.searchsorted(items[:, column])
            wanted = subsets * len(distinct) + places
            subsets = pairs.searchsorted(wanted)
            found &= distinct.take(places, mode="clip") == items[:, column]
            found &= pairs.take(subsets, mode="clip") == wanted
        return np.where(found, subsets, NO_SUBSET)

    def count(self, subsets: np.ndarray, without: np.ndarray) -> np.ndarray:
        """How many rows each of these has, apart from the rows `without`."""
        if not len(self.sizes):
            return np.zeros(len(subsets), np.int64)
        counts = np.where(subsets >= 0, self.sizes.take(subsets, mode="clip"), 0)
        if len(without):
            gone = np.sort(self.by_row[without])
            counts -= gone.searchsorted(subsets, "right") - gone.searchsorted(subsets)
        return counts

    def index_for(self, sketch: Sketch, items: int) -> tuple[Sketch, Tree]:
        """The sketch to search for that many items, given the body's, and where the subsets lie in it.

        In the body's own, the boxes around a sparse subset are mostly of other samples, and rule little out.
        """
        if not len(sketch.leaves) or len(sketch.coarse):
            return sketch, self.tree
        rotated = len(sketch.rotation) > 0
        if rotated not in self._packed and self._worth_packing(sketch, items):
            subsets, rows = self._members()
            tree = _tree(subsets, np.arange(len(rows)), len(rows))._replace(rows=frozen(rows, np.int64))
            self._packed[rotated] = sketches.of_rows(sketch, rows), tree
        return self._packed.get(rotated) or (sketch, self.tree)

    def _worth_packing(self, sketch: Sketch, items: int) -> bool:
        count = self.sizes.sum()
        if not 0 < count <= items * _PACKED_PER_ITEM or count * sketch.leaves.shape[1] > _MOST_PACKED_CELLS:
            return False
        return bool(self.sizes.mean() <= _SPARSE_SHARE * len(self.by_row))

    @lazy
    def tree(self) -> Tree:
        """Where the subsets lie in the body's index."""
        return _tree(*self._members(), len(self.by_row))

    def _members(self) -> tuple[np.ndarray, np.ndarray]:
        """The subset and the row of each sample that qualifies, by subset and then row."""
        rows = np.flatnonzero(self.by_row >= 0)
        if len(self.sizes) <= 1:
            return self.by_row[rows], rows
        keys = np.sort(self.by_row[rows].astype(np.int64) << 32 | rows)
        return keys >> 32, keys & ROW_BITS


def _tree(subsets: np.ndarray, children: np.ndarray, count: int) -> Tree:
    """For members at these places in a sketch of `count` samples."""
    masks: list[np.ndarray] = []
    firsts: list[np.ndarray] = []
    fan = LEAF
    # From the leaves up. As in the index, there is at least one level of nodes.
    while count > 1 or len(masks) < 2:
        parents, lanes = children // fan, (children & (fan - 1)).astype(np.uint64)
        is_first = np.ones(len(parents), np.bool_)
        is_first[1:] = (parents[1:] != parents[:-1]) | (subsets[1:] != subsets[:-1])
        starts = np.flatnonzero(is_first)
        masks.insert(0, np.bitwise_or.reduceat(np.uint64(1) << lanes, starts))
        firsts.insert(0, starts)
        subsets, children, fan, count = subsets[starts], parents[starts], FAN, -(-count // fan)
    ends = np.cumsum([len(level) for level in masks])
    return Tree(
        frozen(np.concatenate(masks), np.uint64),
        frozen(np.concatenate([level + end for level, end in zip(firsts, ends, strict=True)]), np.int64),
    )

"""The samples that pass a filter, in subsets that agree on its `same` columns. An item searches one."""

from functools import cached_property

import numpy as np

from classifier.knn.arrays import frozen
from classifier.knn.filters import Filter
from classifier.knn.kernels.sketch import FAN
from classifier.knn.kernels.steps import LEAF
from classifier.knn.kernels.subsets import NO_SUBSET, UNQUALIFIED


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

    @cached_property
    def tree(self) -> tuple[np.ndarray, np.ndarray]:
        """The `masks` and `firsts` of a `Selection`."""
        rows = np.flatnonzero(self.by_row >= 0)
        if len(self.sizes) > 1:
            keys = np.sort(self.by_row[rows].astype(np.int64) << 32 | rows)
            subsets, children = keys >> 32, keys & 0xFFFFFFFF
        else:
            subsets, children = self.by_row[rows], rows
        masks: list[np.ndarray] = []
        firsts: list[np.ndarray] = []
        fan, count = LEAF, len(self.by_row)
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
        return (
            frozen(np.concatenate(masks), np.uint64),
            frozen(np.concatenate([level + end for level, end in zip(firsts, ends, strict=True)]), np.int64),
        )

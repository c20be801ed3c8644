"""Finds rows that repeat, as a survey's do. Each ties with all its copies, which makes its search slow."""

from typing import NamedTuple

import numpy as np

from classifier.knn.arrays import frozen
from classifier.knn.kernels.repeats import number_rows

_PROBED_ROWS = 256


class Repeats(NamedTuple):
    firsts: np.ndarray  # [distinct row] the first of its copies
    numbers: np.ndarray  # [row] which distinct row it is


def find(rows: np.ndarray, labels: np.ndarray | None = None, *, share: float = 1) -> Repeats | None:
    """Rows are copies if they are equal bit for bit. None if more than that share of them is distinct."""
    most = int(share * len(rows))
    labels = frozen(np.zeros(len(rows), np.int32) if labels is None else labels, np.int32)
    table = np.full(2 << most.bit_length(), -1, np.int32)
    firsts, numbers = np.empty(most, np.int64), np.empty(len(rows), np.int32)
    count = number_rows(frozen(rows, np.float64).view(np.uint64), labels, table, numbers, firsts)
    return Repeats(firsts[:count], numbers) if count >= 0 else None


def often_repeat(values: np.ndarray, columns: np.ndarray) -> bool:
    """Whether a few rows, evenly spread, often have the same values in these columns."""
    return find(values[:: max(1, len(values) // _PROBED_ROWS)].take(columns, axis=1), share=0.95) is not None


def spread_copies(rows: np.ndarray, numbers: np.ndarray, most: int) -> np.ndarray:
    """Marks at most that many copies of each row, evenly spread in the order of their numbers."""
    repeats = find(rows)
    assert repeats
    order = np.lexsort((numbers, repeats.numbers))
    distinct = repeats.numbers[order]
    ranks, sizes = np.arange(len(rows)) - distinct.searchsorted(distinct), np.bincount(distinct)[distinct]
    # The copies are cut into `most` equal parts, and the one in the middle of each is kept.
    kept = np.empty(len(rows), np.bool_)
    kept[order] = (ranks * most + sizes // 2) // sizes != ((ranks + 1) * most + sizes // 2) // sizes
    return kept

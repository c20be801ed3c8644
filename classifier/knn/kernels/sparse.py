"""Products with a sparse matrix. Each row is summed alone and in one order, so equal rows come out equal."""

from typing import NamedTuple

import numpy as np

from classifier.knn.arrays import frozen
from classifier.knn.kernels.compiler import kernel


class Sparse(NamedTuple):
    """Rows of a matrix, as the keys or columns that each one has and its values there."""

    starts: np.ndarray  # int64 [row + 1]
    keys: np.ndarray  # uint32 [entry]
    values: np.ndarray  # float32 [entry]

    @property
    def blank(self) -> np.ndarray:
        return self.starts[1:] == self.starts[:-1]


def sparse_rows(block: np.ndarray) -> Sparse:
    """From [row, column]. A blank row has no entries."""
    given, width = ~np.isnan(block[:, 0]), block.shape[1]
    keys = np.tile(np.arange(width, dtype=np.uint32), np.count_nonzero(given))
    return Sparse(np.append(0, given.cumsum()) * width, keys, block[given].astype(np.float32).ravel())


def product(rows: Sparse, dense: np.ndarray) -> np.ndarray:
    """`rows @ dense`. Columns past the end of `dense` are passed over."""
    sums = np.zeros((len(rows.starts) - 1, dense.shape[1]), np.float32)
    _multiply(rows, frozen(dense, np.float32), sums, False)
    return sums


def transposed_product(rows: Sparse, dense: np.ndarray, width: int) -> np.ndarray:
    """`rows.T @ dense`, for the first `width` columns of the rows."""
    sums = np.zeros((width, dense.shape[1]), np.float32)
    _multiply(rows, frozen(dense, np.float32), sums, True)
    return sums


@kernel
def _multiply(rows: Sparse, dense: np.ndarray, sums: np.ndarray, transposed: bool) -> None:
    width = len(sums) if transposed else len(dense)
    for row in range(len(rows.starts) - 1):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            column, value = np.int64(rows.keys[entry]), rows.values[entry]
            if column < width:
                source, target = (row, column) if transposed else (column, row)
                for at in range(dense.shape[1]):
                    sums[target, at] += value * dense[source, at]

"""What the types and weights of the columns say about which of them are measured together."""

from functools import lru_cache

import numpy as np

from classifier.kinds.base import BLOCK_REST, BLOCK_START
from classifier.knn.arrays import frozen
from classifier.knn.kernels.distance import LANES


def blocks(types: np.ndarray) -> list[slice]:
    """The columns of each block."""
    ends = np.append(np.flatnonzero(types != BLOCK_REST), len(types))
    places = np.flatnonzero(types[ends[:-1]] == BLOCK_START)
    return [slice(*pair) for pair in zip(ends[places].tolist(), ends[places + 1].tolist(), strict=True)]


def runs(types: np.ndarray, weights: np.ndarray, *, blocks_apart: bool) -> np.ndarray:
    """The stretches of columns that have a weight, as `GapRules` has them."""
    return _runs(types.tobytes(), (weights > 0).tobytes(), blocks_apart)


@lru_cache(maxsize=64)
def _runs(type_bytes: bytes, weighted: bytes, blocks_apart: bool) -> np.ndarray:
    types, columns = np.frombuffer(type_bytes, np.int8), np.flatnonzero(np.frombuffer(weighted, np.bool_))
    block = (np.cumsum(types == BLOCK_START) * (types >= BLOCK_START) * blocks_apart)[columns]
    # Reading through a few columns of no weight is quicker than starting another run.
    cuts = np.flatnonzero((np.diff(block) != 0) | (np.diff(columns) > LANES)) + 1
    parts = zip(np.split(columns, cuts), np.split(block, cuts), strict=True)
    table = [(part[0], part[-1] + 1, own[0] > 0) for part, own in parts if len(part)]
    return frozen(np.reshape(table, (-1, 3)), np.int64)

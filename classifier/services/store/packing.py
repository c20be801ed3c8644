"""A sample's values as stored: little-endian float64, one for each feature slot."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

STORED = np.dtype("<f8")


def pack(values: NDArray[np.float64], slots: NDArray[np.intp]) -> list[bytes]:
    """values [n, d], whose columns belong in `slots` [d], to n stored rows."""
    by_slot = np.full((len(values), slots.max(initial=0) + 1), np.nan, STORED)
    by_slot[:, slots] = values
    return by_slot.view(f"V{by_slot.shape[1] * STORED.itemsize}").ravel().tolist()


def unpack(rows: Sequence[bytes | memoryview], slots: NDArray[np.intp]) -> NDArray[np.float64]:
    """n stored rows to their values [n, d] in `slots` [d]. A row older than a feature is blank there."""
    width = int(slots.max(initial=0)) + 1
    size = width * STORED.itemsize
    if set(map(len, rows)) != {size}:
        blanks = np.full(width, np.nan, STORED).tobytes()
        rows = [bytes(row[:size]) + blanks[len(row) :] for row in rows]
    by_slot = np.frombuffer(b"".join(rows), STORED).reshape(len(rows), width)
    return by_slot.take(slots, axis=1).astype(np.float64, copy=False)


def cell_bytes(number: float) -> bytes:
    return np.array(number, STORED).tobytes()


def cell_number(cell: bytes | memoryview) -> float:
    return float(np.frombuffer(cell, STORED)[0])


def with_cells(row: bytes | memoryview, numbers: Mapping[int, float]) -> bytes:
    """A stored row with other numbers, by slot. Slots past its end stay blank."""
    cells = np.frombuffer(row, STORED).copy()
    for slot, number in numbers.items():
        cells[slot : slot + 1] = number
    return cells.tobytes()

"""A sample's values as stored: little-endian float64, one for each feature slot, and texts as JSON."""

from collections.abc import Mapping, Sequence

import numpy as np
import orjson
from numpy.typing import NDArray

STORED = np.dtype("<f8")


def pack(values: NDArray[np.float64], slots: NDArray[np.intp]) -> list[bytes]:
    """values [n, d], whose columns belong in `slots` [d], to n stored rows."""
    return pack_array(values, slots).tolist()


def pack_array(values: NDArray[np.float64], slots: NDArray[np.intp]) -> NDArray[np.void]:
    """As `pack`, with the rows in one buffer, which may be that of `values`."""
    width = slots.max(initial=0) + 1
    if np.array_equal(slots, np.arange(width)):
        by_slot = np.ascontiguousarray(values, STORED)
    else:
        by_slot = np.full((len(values), width), np.nan, STORED)
        by_slot[:, slots] = values
    return by_slot.view(f"V{width * STORED.itemsize}").ravel()


def unpack(rows: Sequence[bytes | memoryview], slots: NDArray[np.intp]) -> NDArray[np.float64]:
    """n stored rows to their values [n, d] in `slots` [d]. A row older than a feature is blank there."""
    width = int(slots.max(initial=0)) + 1
    size = width * STORED.itemsize
    if set(map(len, rows)) != {size}:
        blanks = np.full(width, np.nan, STORED).tobytes()
        rows = [bytes(row[:size]) + blanks[len(row) :] for row in rows]
    by_slot = np.frombuffer(b"".join(rows), STORED).reshape(len(rows), width)
    return by_slot.take(slots, axis=1).astype(np.float64, copy=False)


def pack_texts(texts: Mapping[int, Sequence[str | None]], count: int) -> list[str | None]:
    """`count` texts for each slot, to `count` stored rows."""
    return [with_texts(None, {slot: each[row] for slot, each in texts.items()}) for row in range(count)]


def unpack_texts(rows: Sequence[str | None], slots: Sequence[int]) -> list[list[str | None]]:
    """The texts of n stored rows: [slot, n]."""
    parsed = [orjson.loads(row or "{}") for row in rows] if slots else []
    return [[texts.get(key) for texts in parsed] for key in map(str, slots)]


def with_texts(row: str | None, texts: Mapping[int, str | None]) -> str | None:
    """A stored row with other texts, by slot. The same texts always give the same row."""
    if not texts:
        return row
    merged = (orjson.loads(row) if row else {}) | {str(slot): text for slot, text in texts.items()}
    filled = {slot: text for slot, text in merged.items() if text}
    return orjson.dumps(filled, option=orjson.OPT_SORT_KEYS).decode() if filled else None


def cell_bytes(number: float) -> bytes:
    return np.array(number, STORED).tobytes()


def cell_number(cell: bytes | memoryview) -> float:
    return float(np.frombuffer(cell, STORED)[0])


def with_cells(row: bytes | memoryview, slots: NDArray[np.intp], number: float) -> bytes:
    """A stored row with this number in these slots. Those past its end stay blank."""
    cells = np.frombuffer(row, STORED).copy()
    cells[slots[slots < len(cells)]] = number
    return cells.tobytes()

"""Questions about every cell of a column, answered as arrays. Arrow's patterns take linear time."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classifier.values import MAX_TEXT


def flags(booleans: pa.ChunkedArray) -> np.ndarray:
    return (booleans.fill_null(False) if booleans.null_count else booleans).to_numpy(zero_copy_only=False)


def matches(cells: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(cells, pattern))


def may_hold(cells: pa.ChunkedArray, text: str) -> bool:
    """False only if no cell holds it. A look at the bytes is many times as fast as asking each cell."""
    return any(text.encode() in bytes(chunk.buffers()[2] or b"") for chunk in cells.chunks)


def has_text(cells: pa.ChunkedArray) -> np.ndarray:
    return flags(pc.not_equal(pc.utf8_trim_whitespace(cells), ""))


def empty_as_null(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.equal(cells, ""), None, cells)


def floats(cells: pa.ChunkedArray) -> np.ndarray:
    """NaN for a null."""
    return np.require(pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False), requirements="W")


def without_markers(cells: pa.ChunkedArray, markers: Iterable[str]) -> pa.ChunkedArray:
    """Trimmed cells, emptied where they are a marker in any case."""
    starts = pc.utf8_lower(pc.utf8_slice_codeunits(cells, 0, MAX_TEXT + 1))
    blank = pc.is_in(starts, pa.array([marker.lower() for marker in markers if marker], pa.string()))
    return pc.if_else(blank, "", cells) if pc.any(blank).as_py() else cells

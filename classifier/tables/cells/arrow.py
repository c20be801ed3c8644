"""Questions about every cell of a column, answered as arrays. Arrow's patterns take linear time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def flags(booleans: pa.ChunkedArray) -> np.ndarray:
    return pc.fill_null(booleans, False).to_numpy(zero_copy_only=False)


def matches(cells: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(cells, pattern))


def has_text(cells: pa.ChunkedArray) -> np.ndarray:
    return flags(pc.not_equal(pc.utf8_trim_whitespace(cells), ""))


def floats(cells: pa.ChunkedArray) -> np.ndarray:
    """NaN for a null."""
    return np.require(pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False), requirements="W")

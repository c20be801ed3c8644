"""Finds rows that repeat, as a survey's do. Each ties with all its copies, which makes its search slow."""

import numpy as np

_PROBED_ROWS = 256


def _hashes(rows: np.ndarray) -> np.ndarray:
    bits = rows.view(np.uint64)
    # Whole numbers differ only in their high bits, which a product alone would not spread.
    return (bits ^ (bits >> np.uint64(32))) @ np.cumprod(
        np.full(rows.shape[1], 0x9E3779B97F4A7C15, np.uint64)
    )


def often_repeat(values: np.ndarray, columns: np.ndarray) -> bool:
    """Whether a few rows, evenly spread, often have the same values in these columns."""
    probed = values[:: max(1, len(values) // _PROBED_ROWS)].take(columns, axis=1)
    return len(set(_hashes(probed).tolist())) < 0.95 * len(probed)


def first_copies(rows: np.ndarray) -> np.ndarray:
    """For each row, the place of one that is equal to it bit for bit: nearly always the first."""
    rows = np.ascontiguousarray(rows, np.float64)
    _, firsts, places = np.unique(_hashes(rows), return_index=True, return_inverse=True)
    bits = rows.view(np.uint64)
    return np.where((bits == bits[firsts[places]]).all(axis=1), firsts[places], np.arange(len(rows)))


def spread_copies(rows: np.ndarray, numbers: np.ndarray, most: int) -> np.ndarray:
    """Marks at most that many copies of each row, evenly spread in the order of their numbers."""
    firsts = first_copies(rows)
    order = np.lexsort((numbers, firsts))
    sorted_firsts = firsts[order]
    ranks, sizes = (
        np.arange(len(rows)) - sorted_firsts.searchsorted(sorted_firsts),
        np.bincount(firsts)[sorted_firsts],
    )
    # The copies are cut into `most` equal parts, and the one in the middle of each is kept.
    kept = np.empty(len(rows), np.bool_)
    kept[order] = (ranks * most + sizes // 2) // sizes != ((ranks + 1) * most + sizes // 2) // sizes
    return kept

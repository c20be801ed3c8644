"""The order of the rows in an index that has wide blocks.

A leaf's blocks are read if any one of its samples passes the bound on the other axes, so its samples should
be alike. Halving by one axis at a time cannot sort out many scores, each of which is high for one label.
"""

import numpy as np

_PROBED_PAIRS = 4096


def tightest_order(places: np.ndarray, caps: np.ndarray, tree_order: np.ndarray) -> np.ndarray:
    """The tree's order, or that by leading axis if it keeps like rows much closer together.

    `caps[axis]` is the gap between nominal values, or infinite.
    """
    numeric = np.isinf(caps)
    if not numeric.any():
        return tree_order
    other = _by_leading_axis(places[:, numeric])
    return other if 2 * _usual_gap(places, caps, other) < _usual_gap(places, caps, tree_order) else tree_order


def _by_leading_axis(places: np.ndarray) -> np.ndarray:
    """By the axis on which each row lies farthest out, and then along it. Rows with blanks come last."""
    leading = np.abs(places).argmax(axis=1)
    along = places[np.arange(len(places)), leading]
    return np.lexsort((along, leading, np.isnan(along)))


def _usual_gap(places: np.ndarray, caps: np.ndarray, order: np.ndarray) -> float:
    """The median squared distance from a row to the next."""
    starts = np.arange(0, len(order) - 1, 1 + len(order) // _PROBED_PAIRS)
    gaps = np.minimum(np.abs(places[order[starts]] - places[order[starts + 1]]), caps)
    return float(np.median(np.nansum(gaps**2, axis=1)))

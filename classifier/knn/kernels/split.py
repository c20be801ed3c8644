"""Orders the rows so that each leaf, and each node above it, holds samples that lie close together."""

import numpy as np

from classifier.knn.kernels.compiler import kernel, step
from classifier.knn.kernels.sketch import FAN
from classifier.knn.kernels.steps import LEAF
from classifier.knn.kernels.vectors import filled, if_blank, lesser, load_first, store

SCORE_LANES = 16
ROW_BITS = 0xFFFFFFFF
_PAIRS = 64


@step
def _scatter(number: int, count: int) -> int:
    """A fixed, arbitrary number below `count`."""
    return (((number * 2654435761 + 12345) & ROW_BITS) * count) >> 32


@step
def _widest_axis(places: np.ndarray, caps: np.ndarray, entries: np.ndarray, scores: np.ndarray) -> int:
    """The axis on which pairs of these rows are farthest apart."""
    axes, count = places.shape[1], len(entries)
    for start in range(0, axes, SCORE_LANES):
        sums = filled(np.float32(0), SCORE_LANES)
        cap = load_first(caps, (0, start), SCORE_LANES, axes - start)
        factor = load_first(caps, (1, start), SCORE_LANES, axes - start)
        for pair in range(_PAIRS):
            first = pair * count // _PAIRS
            second = entries[_scatter(pair, count)] & ROW_BITS
            one = load_first(places, (entries[first] & ROW_BITS, start), SCORE_LANES, axes - start)
            apart = abs(one - load_first(places, (second, start), SCORE_LANES, axes - start))
            apart = if_blank(apart, 0.0, lesser(apart * factor, cap))
            sums = sums + apart
        store(scores, (start,), sums)
    widest = 0
    for axis in range(axes):
        if scores[axis] > scores[widest]:
            widest = axis
    return widest


@step
def _partition(entries: np.ndarray, middle: int) -> None:
    """Move the `middle` smallest entries, which are all different, to the front."""
    low, high, turn = 0, len(entries), 0
    while high - low > 1:
        turn += 1
        chosen = low + _scatter(turn, high - low)
        pivot = entries[chosen]
        entries[chosen] = entries[high - 1]
        smaller = low
        for place in range(low, high - 1):
            entry = entries[place]
            entries[place] = entries[smaller]
            entries[smaller] = entry
            smaller += entry < pivot
        entries[high - 1] = entries[smaller]
        entries[smaller] = pivot
        if smaller < middle:
            low = smaller + 1
        else:
            high = smaller


@kernel
def split_rows(
    places: np.ndarray,
    bits: np.ndarray,
    caps: np.ndarray,
    entries: np.ndarray,
    scores: np.ndarray,
    stops: np.ndarray,
) -> None:
    """Halve the rows again and again, at whole nodes. An entry is a sort key above a row's number.

    `bits` is `places` seen as integers; `caps` holds each axis's cap and factor; `stops` is a stack.
    """
    start, depth = 0, 0
    stops[0] = len(entries)
    while depth >= 0:
        count = stops[depth] - start
        if count <= LEAF:
            start = stops[depth]
            depth -= 1
            continue
        part = entries[start : stops[depth]]
        axis = _widest_axis(places, caps, part, scores)
        for place in range(count):
            row = part[place] & ROW_BITS
            key = np.int64(bits[row, axis])
            part[place] = ((key ^ 0x7FFFFFFF if key < 0 else key) << 32) | row
        node = LEAF
        while node * FAN < count:
            node *= FAN
        middle = (count + node) // (2 * node) * node
        _partition(part, middle)
        depth += 1
        stops[depth] = start + middle

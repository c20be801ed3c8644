"""A sketch is a float32 copy of the samples, which gives lower bounds on distances and nothing else.

A row x is placed at z = (x - centre) / spread, clamped, and then either rotated or left as it is. Each
step can only shorten a difference, as can leaving features out. So, in exact arithmetic, the bound b
between an item and a sample at distance D obeys b <= gain * D.

Rounding, with u = 2^-24 and A axes:

- Storing the two places moves them by at most u(|z_item| + |z_sample|) <= u(2|z_item| + b).
- The subtraction, the factor, the square and the A additions raise a sum by at most (A + 8)u of itself.
- The float64 steps (placing, rotating, and D itself) err by under 1e-9 of |z_item| + b.
- A rotation onto fewer axes keeps the length of what is left over as one more. It comes from a difference
  of squares, right to 1e-10 |z|², so it is right to 1e-5 |z|.
- Nothing overflows: places are clamped to 1e13, and factors are at most 1. Underflow adds under 1e-18.

`limit_for` allows more than all of these together, so a sample whose computed bound is past the limit is
out of reach. A box is no farther than any sample in it, and its sum rounds in the same way.
"""

import math
from typing import NamedTuple

import numpy as np

from classifier.knn.kernels.compiler import kernel, step
from classifier.knn.kernels.distance import CAP, COUNTS_AS_ZERO, EUCLIDEAN, FACTOR, LANES, TYPICAL
from classifier.knn.kernels.vectors import (
    filled,
    greater,
    if_blank,
    lesser,
    load,
    load_first,
    multiply_add,
    store,
    total,
)

LEAF = 64
FAN = 16
ROTATION_LANES = 64
CLAMP = 1e13
LOWS, HIGHS, NO_BLANKS = range(3)

# The rows of a probe, after FACTOR and CAP: an item's terms in the sketch's units.
PROBE_ROWS = 4
PLACE = 2
# A fourth metric for bounds: Euclidean with every factor 1, which saves a third of the arithmetic.
EVEN = 3
_NEARLY_EVEN = 1.02

GAUGE = np.dtype([("gain", "f8"), ("slack", "f8"), ("limit", "f4"), ("form", "i4")], align=True)
_UNDERFLOW = 1e-18
_NO_LIMIT = 1e38


class Sketch(NamedTuple):
    leaves: np.ndarray  # [leaf, axis, lane]; sample `row` is in lane row % LEAF of leaf row // LEAF
    boxes: np.ndarray  # [node, side, axis, child]; NO_BLANKS is 0 for a child with a blank, else infinite
    level_starts: np.ndarray  # the first node of each level, from the parents of leaves up to the root
    centre: np.ndarray  # [padded feature]
    spread: np.ndarray  # [padded feature], infinite for a feature that is not sketched
    columns: np.ndarray  # the features that are sketched; unless rotated, one for each axis
    rotation: np.ndarray  # [feature, padded axis], or empty
    plain: int  # the axes before this one are numeric, with no blanks


@step
def _place(sketch: Sketch, values: np.ndarray, row: int, work: np.ndarray, place: np.ndarray) -> float:
    """Fill `place[axis]` for one row, using work[2, padded feature]. Gives |z|, if rotated."""
    width, rotated = values.shape[1], len(sketch.rotation) > 0
    squares = filled(0.0, LANES)
    for start in range(0, width, LANES):
        value = load_first(values, (row, start), LANES, width - start)
        z = (value - load(sketch.centre, (start,), LANES)) / load(sketch.spread, (start,), LANES)
        z = if_blank(z, filled(0.0, LANES) if rotated else z, greater(lesser(z, CLAMP), -CLAMP))
        store(work, (0, start), z)
        squares = multiply_add(z, z, squares)
    if not rotated:
        for axis in range(len(place)):
            place[axis] = work[0, sketch.columns[axis]]
        return 0.0
    kept = filled(0.0, ROTATION_LANES)
    for start in range(0, sketch.rotation.shape[1], ROTATION_LANES):
        sums = filled(0.0, ROTATION_LANES)
        for column in range(width):
            sums = multiply_add(load(sketch.rotation, (column, start), ROTATION_LANES), work[0, column], sums)
        store(work, (1, start), sums)
        kept = multiply_add(sums, sums, kept)
    for axis in range(len(place)):
        place[axis] = work[1, axis]
    if len(place) < len(sketch.columns):
        left_over = total(squares) - total(kept)
        place[len(place) - 1] = math.sqrt(left_over) if left_over > 0 else 0.0
    return math.sqrt(total(squares))


@kernel
def place_rows(sketch: Sketch, values: np.ndarray, work: np.ndarray, places: np.ndarray) -> None:
    for row in range(len(values)):
        _place(sketch, values, row, work, places[row])


@step
def aim(
    sketch: Sketch,
    metric: int,
    items: np.ndarray,
    item: int,
    terms: np.ndarray,
    work: np.ndarray,
    probe: np.ndarray,
    gauge: np.void,
) -> None:
    """Fill an item's probe and gauge from its terms. A rotated sketch bounds only Euclidean distances."""
    size = _place(sketch, items, item, work, probe[PLACE])
    # What one unit of the sketch is worth now: the scales and weights may have moved since it was made.
    least, most = np.inf, 0.0
    for column in sketch.columns:
        worth = terms[FACTOR, column] * sketch.spread[column]
        least = worth if worth < least else least
        most = worth if worth > most else most
    axes, rotated = probe.shape[1], len(sketch.rotation) > 0
    even = rotated or (metric == EUCLIDEAN and sketch.plain == axes and 0 < most <= _NEARLY_EVEN * least)
    gain = 1 / least if even else 1 / most
    for axis in range(0 if rotated else axes):
        column = sketch.columns[axis]
        if math.isnan(probe[PLACE, axis]):
            probe[PLACE, axis] = 0.0
        factor = 1.0 if even else terms[FACTOR, column] * sketch.spread[column] * gain
        probe[FACTOR, axis] = factor if factor > _UNDERFLOW else 0.0
        size += abs(probe[PLACE, axis]) * np.float64(probe[FACTOR, axis])
        if axis >= sketch.plain:
            cap, typical = terms[CAP, column] * gain, terms[TYPICAL, column] / sketch.spread[column]
            probe[CAP, axis] = cap if cap < CLAMP else CLAMP
            probe[TYPICAL, axis] = typical if typical < CLAMP else CLAMP
    blur = 2.0**-15 if axes < len(sketch.columns) else 2.0**-22
    gauge.gain = gain * (1 + blur + (axes + 8) * 2.0**-23)
    gauge.slack = size * blur + 2 * COUNTS_AS_ZERO * gain + _UNDERFLOW
    gauge.form = EVEN if even else metric
    gauge.limit = _NO_LIMIT


@step
def limit_for(gauge: np.void, reach: float) -> float:
    """The largest sum that a sample within reach can have in the sketch."""
    if reach < 0:
        return -1.0
    limit = reach * gauge.gain + gauge.slack
    if gauge.form == EVEN or gauge.form == EUCLIDEAN:
        limit *= limit
    return limit if limit < _NO_LIMIT else _NO_LIMIT

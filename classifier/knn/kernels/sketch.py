"""A sketch is a float32 copy of the samples, which gives lower bounds on distances and nothing else.

A row x is placed at z = (x - centre) / spread, clamped, and then either rotated or left as it is. Each
step can only shorten a difference, as can leaving features out. So, in exact arithmetic, the bound b
between an item and a sample at distance D obeys b <= gain * D.

Rounding, with u = 2^-24, and A axes and wide blocks:

- Storing the two places moves them by at most u(|z_item| + |z_sample|) <= u(2|z_item| + b).
- The subtraction, the factor, the square and the A additions raise a sum by at most (A + 8)u of itself.
- The float64 steps (placing, rotating, and D itself) err by under 1e-9 of |z_item| + b.
- A rotation onto fewer axes keeps the length of what is left over as one more. It comes from a difference
  of squares, right to 1e-10 |z|², so it is right to 1e-5 |z|.
- Coarse leaves round each place to a whole step, and `step_slack` is taken off for that. Where they
  stand in for the float32 leaves, half a step on each axis is added to the limit instead.
- Nothing overflows: places are clamped to 1e13, and factors are at most 1. Underflow adds under 1e-18.

`set_limit` allows more than all of these together, so a sample whose computed bound is past the limit is
out of reach. A box is no farther than any sample in it, and its sum rounds in the same way.
"""

import math
from typing import NamedTuple

import numpy as np

from classifier.knn.kernels.compiler import Record, kernel, step
from classifier.knn.kernels.distance import CAP, COUNTS_AS_ZERO, EUCLIDEAN, FACTOR, LANES, typical_difference
from classifier.knn.kernels.reductions import largest, smallest, total
from classifier.knn.kernels.steps import MAX_STEPS, squared_steps, step_slack
from classifier.knn.kernels.vectors import (
    filled,
    greater,
    if_blank,
    lesser,
    load,
    load_first,
    multiply_add,
    store,
)

FAN = 16
ROTATION_LANES, ROTATED_ROWS = 16, 3
PLACED_TOGETHER = 8 * ROTATED_ROWS
CLAMP = 1e13
LOWS, HIGHS, NO_BLANKS = range(3)

# The rows of a query, after FACTOR and CAP: an item and the gap parameters, in the sketch's units.
QUERY_ROWS = 4
PLACE, TYPICAL = 2, 3
# One more metric for bounds: Euclidean with every factor 1, which saves a third of the arithmetic.
EVEN = 4
_NEARLY_EVEN = 1.02

CUTOFF = np.dtype(
    [
        ("gain", "f8"),
        ("slack", "f8"),
        ("worth", "f8"),
        ("limit", "f4"),
        ("coarse_limit", "u4"),
        ("form", "i4"),
        ("coarse", "?"),
    ],
    align=True,
)
_UNDERFLOW = 1e-18
NO_LIMIT = 1e38
# Neighbours only a few steps away are told apart by the float32 leaves.
FINE_ENOUGH = 30
# A little more, for the rounding of the float32 sums that it is part of.
_HALF_STEP = 0.51
# Well above the rounding of any sum.
_GUESS_MARGIN = 1.0001
_WELL_INSIDE = 0.95


class Sketch(NamedTuple):
    """If it has coarse leaves and no blanks, it may do without the others: `leaves` then has no lanes."""

    leaves: np.ndarray  # [leaf, axis, lane]; sample `row` is in lane row % LEAF of leaf row // LEAF
    boxes: np.ndarray  # [node, side, axis, child]; NO_BLANKS is 0 for a child with a blank, else infinite
    level_starts: np.ndarray  # the first node of each level, from the parents of leaves up to the root
    centre: np.ndarray  # [padded feature]
    spread: np.ndarray  # [padded feature], infinite for a feature that is not sketched
    columns: np.ndarray  # the features that are sketched; unless rotated, one for each axis
    rotation: np.ndarray  # [block of axes, place in `columns`, axis in the block], or empty
    plain: int  # the axes before this one are numeric, with no blanks
    numeric: int  # the axes from this one on are nominal
    dividing: int  # the axes from this one on do little to tell leaves apart
    has_blanks: np.ndarray  # [leaf] on a numeric axis; blanks sort last, so most leaves have none
    coarse: np.ndarray  # [leaf, word, lane] the leaves as whole steps, or empty
    steps_per_unit: float
    stride: int  # of the words


@step
def children_below(sketch: Sketch, level: int) -> int:
    """How many nodes or leaves there are on the level below."""
    return len(sketch.leaves) if level == 0 else sketch.level_starts[level] - sketch.level_starts[level - 1]


@kernel
def place_rows(sketch: Sketch, values: np.ndarray, work: np.ndarray, places: np.ndarray) -> None:
    fill_places(sketch, values, work, places)


@step
def fill_places(sketch: Sketch, values: np.ndarray, work: np.ndarray, places: np.ndarray) -> None:
    """Fill `places[row, axis]`. A blank stays one, unless rotated.

    `work[2, row, padded feature]` starts as 0, and has room for a multiple of ROTATED_ROWS.
    """
    width, rotated = values.shape[1], len(sketch.rotation) > 0
    for first in range(0, len(values), work.shape[1]):
        count = min(work.shape[1], len(values) - first)
        for row in range(count):
            for start in range(0, width, LANES):
                value = load_first(values, (first + row, start), LANES, width - start)
                z = (value - load(sketch.centre, (start,), LANES)) / load(sketch.spread, (start,), LANES)
                z = if_blank(z, filled(0.0, LANES) if rotated else z, greater(lesser(z, CLAMP), -CLAMP))
                store(work, (0, row, start), z)
        _rotate(sketch, work, count)
        for row in range(count):
            if rotated:
                _keep_rotated(sketch, work[0, row], work[1, row], places[first + row])
            else:
                for axis in range(places.shape[1]):
                    places[first + row, axis] = work[0, row, np.uint64(sketch.columns[axis])]


@step
def _rotate(sketch: Sketch, work: np.ndarray, count: int) -> None:
    """A few rows at a time share each load of the rotation. Their sums fill 12 of AVX2's registers."""
    for block in range(len(sketch.rotation)):
        for row in range(np.uint64(0), np.uint64(count), np.uint64(ROTATED_ROWS)):
            rows = work[0, row:]
            first = second = third = filled(0.0, ROTATION_LANES)
            for number in range(sketch.rotation.shape[1]):
                column = np.uint64(sketch.columns[number])
                directions = load(sketch.rotation, (block, number, 0), ROTATION_LANES)
                first = multiply_add(directions, rows[0, column], first)
                second = multiply_add(directions, rows[1, column], second)
                third = multiply_add(directions, rows[2, column], third)
            for ahead, sums in enumerate((first, second, third)):
                store(work, (1, np.int64(row) + ahead, block * ROTATION_LANES), sums)


@step
def _keep_rotated(sketch: Sketch, given: np.ndarray, rotated: np.ndarray, place: np.ndarray) -> None:
    for axis in range(len(place)):
        place[axis] = rotated[axis]
    if len(place) < len(sketch.columns):
        left_over = _squared_length(given) - _squared_length(rotated)
        place[len(place) - 1] = math.sqrt(left_over) if left_over > 0 else 0.0


@step
def _squared_length(padded: np.ndarray) -> float:
    squares = filled(0.0, LANES)
    for start in range(0, len(padded), LANES):
        squares = multiply_add(load(padded, (start,), LANES), load(padded, (start,), LANES), squares)
    return total(squares)


@step
def _worth(sketch: Sketch, params: np.ndarray, item: np.ndarray, column: int) -> float:
    """The weighted gap that one unit of the sketch stands for now: scales and weights may have moved."""
    return 0.0 if math.isnan(item[column]) else params[FACTOR, column] * sketch.spread[column]


@step
def _worth_range(sketch: Sketch, params: np.ndarray, item: np.ndarray) -> tuple[float, float]:
    """The least and the most `_worth` of the features that are sketched."""
    least, most = filled(np.inf, LANES), filled(0.0, LANES)
    for start in range(0, min(len(item), len(sketch.spread)), LANES):
        given, spread = (
            load_first(item, (start,), LANES, len(item) - start),
            load(sketch.spread, (start,), LANES),
        )
        # The difference makes an infinite spread NaN, which is passed over.
        worth = if_blank(given, 0.0, load(params, (FACTOR, start), LANES)) * spread + (spread - spread)
        least, most = lesser(worth, least), greater(worth, most)
    return smallest(least), largest(most)


@step
def only_coarse(sketch: Sketch) -> bool:
    return sketch.leaves.shape[2] == 0


@step
def prepare_query(
    sketch: Sketch,
    metric: int,
    params: np.ndarray,
    item: np.ndarray,
    place: np.ndarray,
    query: np.ndarray,
    cutoff: Record,
    block_worth: float,
) -> float:
    """Fill an item's query and cutoff. A rotated sketch bounds only Euclidean distances.

    Gives the gain, which turns a weighted gap into the units of the bounds. If the item has no gap on any
    axis, it is set by `block_worth`, a gap that is typical of the wide blocks.
    """
    least, most = _worth_range(sketch, params, item)
    axes, rotated = len(place), len(sketch.rotation) > 0
    even = rotated or (metric == EUCLIDEAN and sketch.numeric == axes and 0 < most <= _NEARLY_EVEN * least)
    gain = 1 / least if even else 1 / (most if most > 0 else block_worth)
    size, farthest = 0.0, np.float32(0)
    for axis in range(axes):
        column = np.uint32(sketch.columns[axis])
        factor = 1.0 if even else _worth(sketch, params, item, column) * gain
        query[FACTOR, axis] = min(factor, 1.0) if factor > _UNDERFLOW else 0.0
        query[PLACE, axis] = 0.0 if math.isnan(place[axis]) else place[axis]
        size += abs(query[PLACE, axis]) * np.float64(query[FACTOR, axis])
        farthest = max(farthest, abs(query[PLACE, axis]))
        if axis >= sketch.plain:
            cap = params[CAP, column] * gain
            typical = (
                total(typical_difference(params, column, filled(item[column], 1))) / sketch.spread[column]
            )
            query[CAP, axis] = cap if cap < CLAMP else CLAMP
            query[TYPICAL, axis] = typical if typical < CLAMP else CLAMP
    blur = 2.0**-15 if axes < len(sketch.columns) else 2.0**-22
    cutoff.gain = gain * (1 + blur + (len(item) + 8) * 2.0**-23)
    cutoff.slack = size * blur + 2 * COUNTS_AS_ZERO * gain + _UNDERFLOW
    if only_coarse(sketch) and not even:
        cutoff.slack += _HALF_STEP * axes / sketch.steps_per_unit
    cutoff.worth = most * _GUESS_MARGIN
    cutoff.form = EVEN if even else metric
    # Near the clamp, steps tell little apart.
    inside = only_coarse(sketch) or farthest * sketch.steps_per_unit < _WELL_INSIDE * MAX_STEPS
    cutoff.coarse, cutoff.coarse_limit = len(sketch.coarse) > 0 and even and inside, 0
    return gain


@step
def set_limit(sketch: Sketch, cutoff: Record, reach: float) -> None:
    """Set the largest sum that a sample within reach can have, in the leaves and in the coarse leaves."""
    limit = reach * cutoff.gain + cutoff.slack
    if cutoff.coarse:
        steps = limit * sketch.steps_per_unit + step_slack(sketch.numeric)
        too_close = steps < FINE_ENOUGH * step_slack(sketch.numeric) and not only_coarse(sketch)
        cutoff.coarse_limit = 0 if too_close else squared_steps(steps)
    if cutoff.form == EVEN or cutoff.form == EUCLIDEAN:
        limit *= limit
    cutoff.limit = -1.0 if reach < 0 else limit if limit < NO_LIMIT else NO_LIMIT


@step
def goes_by_steps(sketch: Sketch, cutoff: Record, leaf: int) -> bool:
    """Whether an item's bounds in this leaf are sums of whole steps."""
    return cutoff.coarse_limit > 0 and not sketch.has_blanks[leaf]


@step
def likely_distance(cutoff: Record, bound: float) -> float:
    """The most that a sample's distance can be, unless it was clamped or the sketch leaves out a gap."""
    apart = math.sqrt(np.float32(bound)) if cutoff.form == EVEN or cutoff.form == EUCLIDEAN else bound
    return (apart + cutoff.slack) * cutoff.worth

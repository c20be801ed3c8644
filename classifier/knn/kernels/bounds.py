"""Lower bounds from an item to every sample of a leaf, or every box of a node, at once.

Euclidean bounds are left squared. `kernels.sketch` says why they can be trusted.
"""

from typing import Any

import numpy as np

from classifier.knn.kernels.compiler import step
from classifier.knn.kernels.distance import CAP, CHEBYSHEV, EUCLIDEAN, FACTOR, MANHATTAN
from classifier.knn.kernels.reductions import any_within
from classifier.knn.kernels.sketch import (
    EVEN,
    FAN,
    HIGHS,
    LOWS,
    NO_BLANKS,
    PLACE,
    TYPICAL,
    Sketch,
    only_coarse,
)
from classifier.knn.kernels.steps import LEAF, MAX_STEPS
from classifier.knn.kernels.vectors import (
    TWO_SUMS,
    filled,
    greater,
    half_as_floats,
    if_blank,
    if_unequal,
    lesser,
    load,
    multiply_add,
)

_STRIDE = 4
_AXES_BETWEEN_CHECKS = 16


@step
def add_gaps(form: int, sums: Any, apart: Any, factor: float) -> Any:
    if form == EVEN:
        return multiply_add(apart, apart, sums)
    if form == MANHATTAN:
        return multiply_add(abs(apart), factor, sums)
    gaps = apart * factor
    return greater(abs(gaps), sums) if form == CHEBYSHEV else multiply_add(gaps, gaps, sums)


@step
def _join(form: int, sums: Any, others: Any) -> Any:
    return greater(sums, others) if form == CHEBYSHEV else sums + others


@step
def _add_capped(form: int, sums: Any, apart: Any, query: np.ndarray, axis: int) -> Any:
    return add_gaps(form, sums, lesser(apart * query[FACTOR, axis], query[CAP, axis]), np.float32(1))


@step
def _add_axis(form: int, sums: Any, sketch: Sketch, leaf: int, query: np.ndarray, axis: int) -> Any:
    # In this order the subtraction reads from memory, and needs no register for the leaf.
    apart = filled(query[PLACE, np.uint64(axis)], LEAF) - load(sketch.leaves, (leaf, axis, 0), LEAF)
    return add_gaps(form, sums, apart, query[FACTOR, np.uint64(axis)])


@step
def _plain_bounds(form: int, sketch: Sketch, leaf: int, axes: int, query: np.ndarray, limit: float) -> Any:
    """Sums over the first axes, which are numbers with no blanks. Cut short once all are past the limit."""
    sums = others = filled(np.float32(0), LEAF)
    axis = 0
    while axis + _STRIDE <= axes:
        for ahead in range(_STRIDE):
            sums = _add_axis(form, sums, sketch, leaf, query, axis + ahead)
            if TWO_SUMS:
                sums, others = others, sums
        axis += _STRIDE
        if axis % _AXES_BETWEEN_CHECKS == 0:
            both = _join(form, sums, others) if TWO_SUMS else sums
            if not any_within(both, limit):
                return both
    while axis < axes:
        sums = _add_axis(form, sums, sketch, leaf, query, axis)
        axis += 1
    return _join(form, sums, others) if TWO_SUMS else sums


@step
def _coarse_bounds(form: int, sketch: Sketch, leaf: int, query: np.ndarray) -> Any:
    """The item is clamped as the samples were, which can only shorten a difference."""
    sums, unit = filled(np.float32(0), LEAF), np.float32(1 / sketch.steps_per_unit)
    most, per_segment = np.float32(MAX_STEPS) * unit, np.uint32(sketch.stride - 1)
    for axis in range(query.shape[1]):
        pair = np.uint32(axis >> 1)
        words = load(sketch.coarse, (leaf, pair + pair // per_segment + 1, 0), LEAF)
        place = min(max(query[PLACE, axis], -most), most)
        apart = multiply_add(half_as_floats(words, np.int32(axis & 1)), unit, -place)
        sums = add_gaps(form, sums, apart, query[FACTOR, axis])
    return sums


@step
def leaf_bounds(form: int, sketch: Sketch, leaf: int, query: np.ndarray, limit: float) -> Any:
    if only_coarse(sketch):
        return _coarse_bounds(form, sketch, leaf, query)
    # Each form gets a copy of the loop, with no test of the form inside it.
    if form == EVEN and not sketch.has_blanks[leaf]:
        return _plain_bounds(np.int32(EVEN), sketch, leaf, sketch.numeric, query, limit)
    if form == MANHATTAN:
        return _bounds(np.int32(MANHATTAN), sketch, leaf, query, limit)
    if form == CHEBYSHEV:
        return _bounds(np.int32(CHEBYSHEV), sketch, leaf, query, limit)
    return _bounds(np.int32(EUCLIDEAN), sketch, leaf, query, limit)


@step
def _bounds(form: int, sketch: Sketch, leaf: int, query: np.ndarray, limit: float) -> Any:
    plain = sketch.plain if sketch.has_blanks[leaf] else sketch.numeric
    sums = _plain_bounds(form, sketch, leaf, plain, query, limit)
    for other in range(np.uint64(plain), np.uint64(sketch.numeric)):
        apart = filled(query[PLACE, other], LEAF) - load(sketch.leaves, (leaf, other, 0), LEAF)
        sums = _add_capped(form, sums, if_blank(apart, query[TYPICAL, other], abs(apart)), query, other)
    # Unequal codes reach the cap, and so does a blank sample.
    for nominal in range(np.uint64(sketch.numeric), np.uint64(query.shape[1])):
        gap = min(query[FACTOR, nominal], query[CAP, nominal])
        term = gap * gap if form == EUCLIDEAN else gap
        codes = load(sketch.leaves, (leaf, nominal, 0), LEAF)
        sums = _join(form, sums, if_unequal(codes, query[PLACE, nominal], term))
    return sums


@step
def outside(sketch: Sketch, node: int, axis: int, at: float) -> Any:
    """The step from a place on one axis into each of a node's boxes."""
    place = filled(at, FAN)
    lows, highs = (
        load(sketch.boxes, (node, LOWS, axis, 0), FAN),
        load(sketch.boxes, (node, HIGHS, axis, 0), FAN),
    )
    return greater(lesser(place, highs), lows) - place


@step
def box_bounds(form: int, sketch: Sketch, node: int, query: np.ndarray) -> Any:
    if form == EVEN:
        return _box_bounds(np.int32(EVEN), sketch, node, query)
    return _box_bounds(form, sketch, node, query)


@step
def _box_bounds(form: int, sketch: Sketch, node: int, query: np.ndarray) -> Any:
    sums = others = filled(np.float32(0), FAN)
    for axis in range(np.uint64(sketch.plain)):
        sums, others = (
            others,
            add_gaps(form, sums, outside(sketch, node, axis, query[PLACE, axis]), query[FACTOR, axis]),
        )
    for axis in range(np.uint64(sketch.plain), np.uint64(query.shape[1])):
        to_blank = load(sketch.boxes, (node, NO_BLANKS, axis, 0), FAN) + query[TYPICAL, axis]
        apart = lesser(abs(outside(sketch, node, axis, query[PLACE, axis])), to_blank)
        sums, others = others, _add_capped(form, sums, apart, query, axis)
    return _join(form, sums, others)

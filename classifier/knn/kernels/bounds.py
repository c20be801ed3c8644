"""Lower bounds from an item to every sample of a leaf, or every box of a node, at once.

Euclidean bounds are left squared. `kernels.sketch` says why they can be trusted.
"""

from typing import Any

import numpy as np

from classifier.knn.kernels.compiler import step
from classifier.knn.kernels.distance import CAP, CHEBYSHEV, EUCLIDEAN, FACTOR, MANHATTAN
from classifier.knn.kernels.sketch import (
    EVEN,
    FAN,
    HIGHS,
    LEAF,
    LOWS,
    NO_BLANKS,
    PLACE,
    TYPICAL,
    Sketch,
    step_slack,
)
from classifier.knn.kernels.vectors import (
    add_squared_steps,
    any_within,
    as_floats,
    filled,
    greater,
    if_blank,
    lesser,
    load,
    multiply_add,
    root,
)

_STRIDE = 4
COARSE_STRIDE = 4
_PAIRS_BETWEEN_CHECKS = 16
_AXES_BETWEEN_CHECKS = 16


@step
def _add(form: int, sums: Any, apart: Any, factor: float) -> Any:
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
    return _add(form, sums, lesser(apart * query[FACTOR, axis], query[CAP, axis]), np.float32(1))


@step
def _add_axis(form: int, sums: Any, sketch: Sketch, leaf: int, query: np.ndarray, axis: int) -> Any:
    apart = load(sketch.leaves, (leaf, axis, 0), LEAF) - query[PLACE, np.uint64(axis)]
    return _add(form, sums, apart, query[FACTOR, np.uint64(axis)])


@step
def _plain_bounds(form: int, sketch: Sketch, leaf: int, query: np.ndarray, limit: float) -> Any:
    """Sums over the plain axes, cut short once every sample is past the limit."""
    # Two running sums, because an addition takes twice as long to finish as an axis takes to load.
    sums = others = filled(np.float32(0), LEAF)
    axis = 0
    while axis + _STRIDE <= sketch.plain:
        for ahead in range(0, _STRIDE, 2):
            sums = _add_axis(form, sums, sketch, leaf, query, axis + ahead)
            others = _add_axis(form, others, sketch, leaf, query, axis + ahead + 1)
        axis += _STRIDE
        if axis % _AXES_BETWEEN_CHECKS == 0 and not any_within(_join(form, sums, others), limit):
            return _join(form, sums, others)
    while axis < sketch.plain:
        sums = _add_axis(form, sums, sketch, leaf, query, axis)
        axis += 1
    return _join(form, sums, others)


@step
def leaf_bounds(form: int, sketch: Sketch, leaf: int, query: np.ndarray, limit: float) -> Any:
    # Each form gets a copy of the loop, with no test of the form inside it.
    if form == EVEN:
        return _plain_bounds(np.int32(EVEN), sketch, leaf, query, limit)
    if form == EUCLIDEAN:
        return _bounds(np.int32(EUCLIDEAN), sketch, leaf, query, limit)
    if form == MANHATTAN:
        return _bounds(np.int32(MANHATTAN), sketch, leaf, query, limit)
    return _bounds(np.int32(CHEBYSHEV), sketch, leaf, query, limit)


@step
def _bounds(form: int, sketch: Sketch, leaf: int, query: np.ndarray, limit: float) -> Any:
    sums = _plain_bounds(form, sketch, leaf, query, limit)
    for other in range(np.uint64(sketch.plain), np.uint64(query.shape[1])):
        stored = load(sketch.leaves, (leaf, other, 0), LEAF)
        apart = if_blank(stored, query[TYPICAL, other], abs(stored - query[PLACE, other]))
        sums = _add_capped(form, sums, apart, query, other)
    return sums


@step
def _coarse_sums(sketch: Sketch, leaf: int, place: np.ndarray, most: int) -> Any:
    """They are exact, or else wrap round to something smaller. Cut short once all are past `most`."""
    sums = others = filled(np.uint32(0), LEAF)
    pair = 0
    while pair < len(place):
        for ahead in range(0, COARSE_STRIDE, 2):
            at = np.uint64(pair + ahead)
            sums = add_squared_steps(sums, load(sketch.coarse, (leaf, at, 0), LEAF), place[at])
            at = np.uint64(pair + ahead + 1)
            others = add_squared_steps(others, load(sketch.coarse, (leaf, at, 0), LEAF), place[at])
        pair += COARSE_STRIDE
        if pair % _PAIRS_BETWEEN_CHECKS == 0 and not any_within(sums + others, most):
            break
    return sums + others


@step
def coarse_bounds(sketch: Sketch, leaf: int, place: np.ndarray, most: int) -> tuple[bool, Any]:
    """Whether any sample is within `most`, and if so EVEN bounds: a little looser, in half the time."""
    sums = _coarse_sums(sketch, leaf, place, most)
    if not any_within(sums, most):
        return False, filled(np.float32(0), LEAF)
    apart = greater(root(as_floats(sums)) - step_slack(sketch), 0.0) * (1 / sketch.steps_per_unit)
    return True, apart * apart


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
    sums = others = filled(np.float32(0), FAN)
    for axis in range(np.uint64(sketch.plain)):
        sums, others = (
            others,
            _add(form, sums, outside(sketch, node, axis, query[PLACE, axis]), query[FACTOR, axis]),
        )
    for axis in range(np.uint64(sketch.plain), np.uint64(query.shape[1])):
        to_blank = load(sketch.boxes, (node, NO_BLANKS, axis, 0), FAN) + query[TYPICAL, axis]
        apart = lesser(abs(outside(sketch, node, axis, query[PLACE, axis])), to_blank)
        sums, others = others, _add_capped(form, sums, apart, query, axis)
    return _join(form, sums, others)

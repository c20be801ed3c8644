"""Builds sketches: see `kernels.sketch` for what they are."""

import numpy as np

from classifier.knn.arrays import aligned_empty, frozen, round_up
from classifier.knn.kernels.sketch import (
    CLAMP,
    FAN,
    HIGHS,
    LEAF,
    LOWS,
    NO_BLANKS,
    ROTATION_LANES,
    Sketch,
    place_rows,
)
from classifier.knn.kernels.split import ROW_BITS, SCORE_LANES, split_rows
from classifier.knn.threads import in_chunks

NO_SKETCH = Sketch(
    leaves=frozen(np.empty((0, 0, LEAF)), np.float32),
    boxes=frozen(np.empty((0, 3, 0, FAN)), np.float32),
    level_starts=frozen([], np.int64),
    centre=frozen([], np.float64),
    spread=frozen([], np.float64),
    columns=frozen([], np.int64),
    rotation=frozen(np.empty((0, 0)), np.float64),
    plain=0,
)
_CHUNK_CELLS = 1 << 19
_FAR = 1000 * CLAMP


def outline(
    centre: np.ndarray,
    spread: np.ndarray,
    columns: np.ndarray,
    *,
    plain: int,
    axes: int,
    rotation: np.ndarray = NO_SKETCH.rotation,
) -> Sketch:
    """A sketch with no samples yet: it says only how rows are placed."""
    used = np.full(len(spread), np.inf)
    used[columns] = spread[columns]
    return NO_SKETCH._replace(
        leaves=frozen(np.empty((0, axes, LEAF)), np.float32),
        centre=frozen(centre, np.float64),
        spread=frozen(used, np.float64),
        columns=frozen(columns, np.int64),
        rotation=frozen(rotation, np.float64),
        plain=plain,
    )


def work_space(sketch: Sketch) -> np.ndarray:
    return np.empty((2, len(sketch.centre) + ROTATION_LANES))


def place(sketch: Sketch, values: np.ndarray) -> np.ndarray:
    """Where the rows lie: float32[row, axis]."""
    values = frozen(values, np.float64)
    places = np.empty((len(values), sketch.leaves.shape[1]), np.float32)

    def work(start: int, stop: int) -> None:
        place_rows(sketch, values[start:stop], work_space(sketch), places[start:stop])

    in_chunks(work, len(values), _CHUNK_CELLS // max(values.shape[1], 1))
    return places


def tree_order(places: np.ndarray, caps: np.ndarray) -> np.ndarray:
    """The order to store the rows in. `caps[axis]` is the gap between nominal values, or infinite."""
    entries = np.arange(len(places))
    if places.shape[1]:
        limits = frozen([caps, np.where(np.isinf(caps), 1, caps)], np.float32)
        scores = np.empty(round_up(places.shape[1], SCORE_LANES), np.float32)
        split_rows(places, places.view(np.int32), limits, entries, scores, np.empty(64, np.int64))
    return entries & ROW_BITS


def fill(sketch: Sketch, places: np.ndarray, order: np.ndarray) -> Sketch:
    """The sketch with these rows in its leaves, and the boxes around them."""
    count, axes = -(-len(order) // LEAF), places.shape[1]
    leaves = aligned_empty((count, axes, LEAF), np.float32)
    sides = np.empty((count, 3, axes), np.float32)
    by_leaf = np.pad(order, (0, count * LEAF - len(order)), mode="edge").reshape(count, LEAF)

    def work(start: int, stop: int) -> None:
        rows = places.take(by_leaf[start:stop].T, axis=0)
        leaves[start:stop] = rows.transpose(1, 2, 0)
        sides[start:stop, LOWS] = np.fmin.reduce(rows, initial=_FAR)
        sides[start:stop, HIGHS] = np.fmax.reduce(rows, initial=-_FAR)
        sides[start:stop, NO_BLANKS] = np.where(np.isnan(rows).any(axis=0), 0, np.inf)

    in_chunks(work, count, max(1, _CHUNK_CELLS // (4 * LEAF * max(axes, 1))))
    levels = _levels(sides)
    starts = np.cumsum([0, *map(len, levels)])
    boxes = np.concatenate(levels, out=aligned_empty((starts[-1], 3, axes, FAN), np.float32))
    return sketch._replace(
        leaves=frozen(leaves, np.float32),
        boxes=frozen(boxes, np.float32),
        level_starts=frozen(starts[:-1], np.int64),
    )


def _levels(sides: np.ndarray) -> list[np.ndarray]:
    """The nodes above boxes[child, side, axis], a level at a time. Missing children are empty, and far away."""
    count = -(-len(sides) // FAN)
    padded = np.empty((count * FAN, *sides.shape[1:]), np.float32)
    padded[:] = np.array([[_FAR], [-_FAR], [np.inf]])
    padded[: len(sides)] = sides
    children = padded.reshape(count, FAN, *sides.shape[1:])
    nodes = children.transpose(0, 2, 3, 1)
    if count == 1:
        return [nodes]
    around = children.min(axis=1)
    around[:, HIGHS] = children[:, :, HIGHS].max(axis=1)
    return [nodes, *_levels(around)]

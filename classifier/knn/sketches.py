"""Builds sketches: see `kernels.sketch` for what they are."""

import numpy as np

from classifier.knn.arrays import aligned_empty, frozen, round_up
from classifier.knn.kernels.sketch import (
    CLAMP,
    FAN,
    HIGHS,
    LOWS,
    NO_BLANKS,
    PLACED_TOGETHER,
    ROTATION_LANES,
    Sketch,
    place_rows,
)
from classifier.knn.kernels.split import ROW_BITS, SCORE_LANES, split_rows
from classifier.knn.kernels.steps import LEAF
from classifier.knn.threads import in_chunks

NO_SKETCH = Sketch(
    leaves=frozen(np.empty((0, 0, LEAF)), np.float32),
    boxes=frozen(np.empty((0, 3, 0, FAN)), np.float32),
    level_starts=frozen([], np.int64),
    centre=frozen([], np.float64),
    spread=frozen([], np.float64),
    columns=frozen([], np.int64),
    rotation=frozen(np.empty((0, 0, ROTATION_LANES)), np.float64),
    plain=0,
    numeric=0,
    dividing=0,
    has_blanks=frozen([], np.bool_),
    coarse=frozen(np.empty((0, 0, LEAF)), np.uint32),
    steps_per_unit=0.0,
    stride=0,
)
_CHUNK_CELLS = 1 << 19
_FAR = 1000 * CLAMP


def outline(
    centre: np.ndarray,
    spread: np.ndarray,
    columns: np.ndarray,
    *,
    plain: int,
    numeric: int,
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
        numeric=numeric,
    )


def place(sketch: Sketch, values: np.ndarray) -> np.ndarray:
    """Where the rows lie: float32[row, axis]. `values` must be frozen."""
    places = np.empty((len(values), sketch.leaves.shape[1]), np.float32)

    def work(start: int, stop: int) -> None:
        place_rows(sketch, values[start:stop], placing_room(len(sketch.centre)), places[start:stop])

    if places.size:
        cells = 1 + 8 * len(sketch.centre) + sketch.rotation.size // 8
        in_chunks(work, len(values), 1 + _CHUNK_CELLS // cells)
    return places


def placing_room(padded_features: int) -> np.ndarray:
    """What placing rows works in."""
    return np.zeros((2, PLACED_TOGETHER, padded_features + ROTATION_LANES))


def tree_order(places: np.ndarray, caps: np.ndarray | float = np.inf) -> np.ndarray:
    """The order to store the rows in. `caps[axis]` is the gap between nominal values, or infinite."""
    entries = np.arange(len(places))
    if places.shape[1]:
        caps = np.broadcast_to(caps, places.shape[1])
        limits = frozen(np.minimum([caps, np.where(np.isinf(caps), 1, caps)], _FAR), np.float32)
        scores = np.empty(round_up(places.shape[1], SCORE_LANES), np.float32)
        split_rows(places, places.view(np.int32), limits, entries, scores, np.empty(64, np.int64))
    order = entries & ROW_BITS
    # Samples that tie in a leaf then come by id, which is how they are kept.
    order[: len(order) // LEAF * LEAF].reshape(-1, LEAF).sort()
    return order


def rows_by_leaf(order: np.ndarray) -> np.ndarray:
    """[leaf, lane]. The last row fills the lanes that are left."""
    return np.pad(order, (0, -len(order) % LEAF), mode="edge").reshape(-1, LEAF)


def fill(sketch: Sketch, places: np.ndarray, order: np.ndarray) -> Sketch:
    """The sketch with these rows in its leaves, and the boxes around them."""
    count, axes = -(-len(order) // LEAF), places.shape[1]
    leaves = aligned_empty((count, axes, LEAF), np.float32)
    sides = np.empty((count, 3, axes), np.float32)
    by_leaf = rows_by_leaf(order)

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
        dividing=_dividing_axes(sides),
        has_blanks=frozen((sides[:, NO_BLANKS, : sketch.numeric] == 0).any(axis=1), np.bool_),
        boxes=frozen(boxes, np.float32),
        level_starts=frozen(starts[:-1], np.int64),
    )


def _dividing_axes(sides: np.ndarray) -> int:
    """Rows are divided on their widest axis, so one on which nearly all leaves are narrow was hardly used."""
    widths = sides[:, HIGHS] - sides[:, LOWS]
    often_wide = (2 * widths >= widths.max(axis=1, keepdims=True, initial=0)).mean(axis=0) > 0.1
    return int(np.flatnonzero(often_wide).max(initial=-1)) + 1


def of_rows(sketch: Sketch, rows: np.ndarray) -> Sketch:
    """A sketch of these rows alone, in this order, from one that has no coarse leaves."""
    return fill(sketch, sketch.leaves[rows // LEAF, :, rows % LEAF], np.arange(len(rows)))


def _levels(sides: np.ndarray) -> list[np.ndarray]:
    """The nodes above sides[child, side, axis], a level at a time. A missing child is empty and far away."""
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

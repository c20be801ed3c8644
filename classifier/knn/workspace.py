"""The memory that the search kernel works in."""

import threading
from typing import NamedTuple

import numpy as np

from classifier.knn.arrays import aligned_empty
from classifier.knn.kernels.blocks import BLOCK_QUERY
from classifier.knn.kernels.group import MAX_LEVELS, Group, Shortlist
from classifier.knn.kernels.queue import DIGIT_BITS
from classifier.knn.kernels.shortlist import CHOSEN, COLUMNS, LISTED, LISTED_AT_ONCE
from classifier.knn.kernels.sketch import CUTOFF, FAN, QUERY_ROWS
from classifier.knn.kernels.steps import LEAF, StepSums
from classifier.knn.kernels.vote import TALLY
from classifier.knn.sketches import placing_room

_MOST_KEPT_CELLS = 1 << 19
_kept = threading.local()


class Sizes(NamedTuple):
    slots: int
    room: int  # for an item's nearest samples, with their ties
    padded_features: int
    axes: int
    blocks: int
    labels: int


class Workspace(NamedTuple):
    group: Group
    found: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # most of a `Found`
    tally: np.ndarray


def workspace(sizes: Sizes) -> Workspace:
    """A thread keeps its last one, unless that is large: making it takes as long as a small search."""
    if getattr(_kept, "sizes", None) == sizes:
        return _kept.workspace
    slots, room = sizes.slots, sizes.room
    found = (
        np.empty((slots, room)),
        np.empty((slots, room), np.int64),
        np.empty((slots, room), np.int64),
        np.empty(slots, np.int64),
        np.empty(slots),
        np.empty(slots, np.int64),
    )
    made = Workspace(_group(sizes), found, np.zeros(sizes.labels + 1, TALLY))
    if slots * (room + sizes.axes) + made.group.placing.size <= _MOST_KEPT_CELLS:
        _kept.sizes, _kept.workspace = sizes, made
    return made


def _group(sizes: Sizes) -> Group:
    slots, axes, blocks = sizes.slots, sizes.axes, sizes.blocks
    return Group(
        queries=np.empty((slots, QUERY_ROWS, axes), np.float32),
        block_queries=np.empty((slots, blocks), BLOCK_QUERY),
        cutoffs=np.empty(slots, CUTOFF),
        bounds=aligned_empty((MAX_LEVELS, slots + 1, FAN), np.float32),
        lanes=aligned_empty((slots, LEAF), np.float32),
        keys=np.empty(slots, np.int64),
        rows=np.empty(slots, np.int64),
        distances=np.empty(slots),
        homes=np.empty(slots, np.int64),
        path=np.empty((MAX_LEVELS, 3), np.int64),
        interested=np.empty(slots, np.uint32),
        work=StepSums(
            np.empty(slots, np.uint32), np.empty(slots, np.uint32), aligned_empty((slots, LEAF), np.uint32)
        ),
        shortlist=Shortlist(
            least=aligned_empty((slots, COLUMNS), np.float32),
            counts=np.empty(slots, np.int64),
            bounds=aligned_empty((slots, LISTED + 2 * LISTED_AT_ONCE), np.float32),
            places=np.empty((slots, LISTED + LISTED_AT_ONCE), np.int32),
            chosen=np.empty(slots * LISTED, CHOSEN),
        ),
        placing=placing_room(sizes.padded_features),
        digit_starts=np.empty(1 << DIGIT_BITS, np.int64),
    )

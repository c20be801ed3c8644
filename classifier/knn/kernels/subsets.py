"""Keeps a search to the samples that qualify.

Each subset of the samples has an entry for every node and leaf of the index that holds one of them, with a
bit for each child or lane that does. The entry of the root has the subset's own number.
"""

from typing import NamedTuple

import numpy as np

from classifier.knn.kernels.compiler import step
from classifier.knn.kernels.machine import bit_count
from classifier.knn.kernels.steps import LEAF

UNQUALIFIED, NO_SUBSET = -1, -2
BODY, TAIL = range(2)
EVERY_LANE = np.uint64(2**64 - 1)


class Selection(NamedTuple):
    """All are empty if there is no filter. The body and the tail number their subsets apart."""

    wanted: np.ndarray  # [item, BODY or TAIL] a subset, or NO_SUBSET
    in_body: np.ndarray  # [row] a subset, or UNQUALIFIED
    in_tail: np.ndarray  # [row of the tail]
    masks: np.ndarray  # [entry]
    firsts: np.ndarray  # [entry] that of its first child; the others follow
    rows: np.ndarray  # [leaf * LEAF + lane] if the sketch holds only the samples that qualify, else empty


@step
def subset_of(selection: Selection, item: int, part: int) -> int:
    return selection.wanted[item, part] if len(selection.wanted) else 0


@step
def mask_of(selection: Selection, entry: int) -> np.uint64:
    return selection.masks[entry] if len(selection.wanted) else EVERY_LANE


@step
def row_at(selection: Selection, leaf: int, lane: int) -> int:
    place = leaf * LEAF + lane
    return selection.rows[np.uint64(place)] if len(selection.rows) else place


@step
def child_entry(selection: Selection, entry: int, lane: int) -> int:
    if not len(selection.wanted):
        return 0
    return selection.firsts[entry] + bit_count(selection.masks[entry] & ~(EVERY_LANE << np.uint64(lane)))

"""Items that lie close together are searched as a group, so that a leaf is fetched once for them all."""

import math
from typing import NamedTuple

import numpy as np

from classifier.knn.kernels.compiler import Record, step
from classifier.knn.kernels.distance import COSINE, GapRules
from classifier.knn.kernels.sketch import Sketch, set_limit
from classifier.knn.kernels.steps import StepSums
from classifier.knn.kernels.subsets import Selection

MAX_LEVELS = 8
NO_HOME = -1
NODE, FLOOR, ENTRY = range(3)


class ItemBatch(NamedTuple):
    rules: GapRules
    bounding: GapRules  # under which the sketch bounds distances
    drift: float  # how far a direction may be from that in the sketch, under cosine
    items: np.ndarray  # [item, feature]
    indexed: np.ndarray  # [item, feature] as the index takes them
    places: np.ndarray  # [item, axis], filled in by the search
    coarse: np.ndarray  # [item, word] the places as whole steps, likewise; or empty
    blocks: np.ndarray  # [item, word] the wide blocks as whole steps, or empty
    left_out: np.ndarray  # [item] rows to ignore, or empty
    selection: Selection
    guessed: int  # the reach is guessed from the bounds of this many samples; 0 for no guessing


class Shortlist(NamedTuple):
    """The samples that each slot has yet to measure."""

    least: np.ndarray  # [slot, column] the least bound seen
    counts: np.ndarray  # [slot]
    bounds: np.ndarray  # [slot, entry]
    places: np.ndarray  # [slot, entry] in the sketch
    chosen: np.ndarray  # CHOSEN[any], those that are measured in the end


class Group(NamedTuple):
    """Working space. An item's place in the group is its slot."""

    queries: np.ndarray  # [slot, row, axis]
    block_queries: np.ndarray  # BLOCK_QUERY[slot, block]
    cutoffs: np.ndarray  # CUTOFF[slot]
    bounds: np.ndarray  # [level, slot, child]; one slot more than there are, for the least of them
    lanes: np.ndarray  # [slot, lane] the bounds in the leaf being visited
    keys: np.ndarray  # [slot] that of the lane to measure next
    rows: np.ndarray  # [slot] the sample just measured
    distances: np.ndarray  # [slot] to that sample
    homes: np.ndarray  # [slot] a leaf near the item; or NO_HOME, in every slot
    path: np.ndarray  # [level, NODE or FLOOR or ENTRY]
    interested: np.ndarray  # the slots for which the child being visited is within the limit
    work: StepSums
    shortlist: Shortlist
    placing: np.ndarray  # for `fill_places`
    digit_starts: np.ndarray  # for sorting the queue


@step
def limit_to_reach(sketch: Sketch, batch: ItemBatch, cutoff: Record, reach: float) -> None:
    if batch.rules.metric == COSINE and reach >= 0:
        reach = math.sqrt(2 * reach) + batch.drift
    set_limit(sketch, cutoff, reach)

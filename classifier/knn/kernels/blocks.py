"""Lower bounds on the gaps of wide blocks, such as texts and embeddings.

No tree can rule out much on so many axes, so they are kept apart from the sketch, as whole steps alone. A
block has one weight and one kind of gap, so those serve every metric and every set of weights.
"""

import math
from typing import NamedTuple

import numpy as np

from classifier.knn.kernels.bounds import add_gaps
from classifier.knn.kernels.compiler import Record, step
from classifier.knn.kernels.distance import CHEBYSHEV, EUCLIDEAN, FACTOR, LANES, typical_difference
from classifier.knn.kernels.group import Group
from classifier.knn.kernels.sketch import EVEN
from classifier.knn.kernels.steps import (
    ANY_SUM,
    LEAF,
    least_steps,
    squared_steps,
    step_slack,
    sum_steps,
)
from classifier.knn.kernels.subsets import EVERY_LANE
from classifier.knn.kernels.vectors import (
    any_within,
    filled,
    lesser,
    load,
    load_first,
    only,
    smallest,
    store,
    total,
)

# 128 axes of a leaf fill half of the nearest cache.
BLOCK_STRIDE = 65
FIRST_COLUMN, STOP_COLUMN, FIRST_WORD, STOP_WORD = range(4)
# What a step, and a blank sample, are worth to an item in the units of the sketch.
BLOCK_QUERY = np.dtype([("step", "f4"), ("blank", "f4")])
# Squares of these, times the most steps there can be, still fit in float32.
_LEAST_WORTH, _MOST_WORTH = 1e-18, 1e12
# For the float32 arithmetic here, which errs by a few times 2^-24.
_ALLOWANCE = 1 - 2.0**-20


class Blocks(NamedTuple):
    leaves: np.ndarray  # [leaf, word, lane]
    present: np.ndarray  # [leaf, block] a bit for each lane that is not blank
    spans: np.ndarray  # [block, FIRST_COLUMN and so on]
    centre: np.ndarray  # [feature]
    steps_per_unit: np.ndarray  # [block]


@step
def step_worth(blocks: Blocks, params: np.ndarray, item: np.ndarray, block: int) -> float:
    """The weighted gap that one step stands for."""
    column = blocks.spans[block, FIRST_COLUMN]
    return 0.0 if math.isnan(item[column]) else params[FACTOR, column] / blocks.steps_per_unit[block]


@step
def prepare_blocks(
    blocks: Blocks, params: np.ndarray, item: np.ndarray, gain: float, query: np.ndarray
) -> None:
    """Fill an item's BLOCK_QUERY[block]. `gain` turns a weighted gap into the units of the sketch."""
    for block in range(len(blocks.spans)):
        first, stop = blocks.spans[block, FIRST_COLUMN], blocks.spans[block, STOP_COLUMN]
        worth = step_worth(blocks, params, item, block) * gain * _ALLOWANCE
        squares = 0.0
        for start in range(first, stop, LANES):
            typical = typical_difference(params, start, load_first(item, (start,), LANES, stop - start))
            gaps = typical * load_first(params, (FACTOR, start), LANES, stop - start)
            squares += total(gaps * gaps)
        blank = math.sqrt(squares) * gain * _ALLOWANCE
        query[block].step = min(worth, _MOST_WORTH) if worth > _LEAST_WORTH else 0.0
        query[block].blank = min(blank, _MOST_WORTH)


@step
def _most_steps(cutoff: Record, query: Record, so_far: float, axes: int, any_blank: bool) -> np.uint32:
    """The largest sum that a sample within the limit can have, if its bound is at least `so_far`."""
    limit = max(np.float64(cutoff.limit) - (0.0 if cutoff.form == CHEBYSHEV else so_far), 0.0)
    if cutoff.form == EVEN or cutoff.form == EUCLIDEAN:
        limit = math.sqrt(limit)
    if any_blank and query.blank <= limit:
        return np.uint32(ANY_SUM)
    return squared_steps(limit / query.step + step_slack(axes))


@step
def add_block(
    blocks: Blocks,
    leaf: int,
    block: int,
    places: np.ndarray,
    members: np.ndarray,
    group: Group,
    count: int,
) -> int:
    """Add a block's gaps to the bounds of the interested slots. Gives how many still are interested."""
    span, present, work = blocks.spans[block], blocks.present[leaf, block], group.work
    axes = span[STOP_COLUMN] - span[FIRST_COLUMN]
    kept = waiting = 0
    for turn in range(count):
        slot = group.interested[turn]
        query = group.block_queries[slot, block]
        if query.step > 0:
            so_far = smallest(load(group.lanes, (slot, 0), LEAF))
            work.most[slot] = _most_steps(group.cutoffs[slot], query, so_far, axes, present != EVERY_LANE)
            work.slots[waiting] = slot
            waiting += 1
        else:
            group.interested[kept] = slot
            kept += 1
    words = span[FIRST_WORD], span[STOP_WORD], np.int64(BLOCK_STRIDE)
    for turn in range(sum_steps(blocks.leaves[leaf], places, words, members, work, waiting)):
        slot = work.slots[turn]
        query, cutoff = group.block_queries[slot, block], group.cutoffs[slot]
        gaps = least_steps(work, slot, axes) * query.step
        if present != EVERY_LANE:
            gaps = lesser(only(gaps, present), only(filled(query.blank, LEAF), ~present))
        bounds = add_gaps(cutoff.form, load(group.lanes, (slot, 0), LEAF), gaps, np.float32(1))
        store(group.lanes, (slot, 0), bounds)
        group.interested[kept] = slot
        kept += any_within(bounds, cutoff.limit)
    return kept

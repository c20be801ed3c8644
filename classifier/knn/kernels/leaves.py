"""Searches one leaf for a group of items: bounds all its samples, and measures those that pass."""

import numpy as np

from classifier.knn.kernels.blocks import Blocks, add_block
from classifier.knn.kernels.bounds import leaf_bounds
from classifier.knn.kernels.compiler import step
from classifier.knn.kernels.distance import distance_to
from classifier.knn.kernels.group import Group, ItemBatch, limit_to_reach
from classifier.knn.kernels.machine import bit_count, prefetch
from classifier.knn.kernels.nearest import CACHED_CELLS, Found, SampleArrays, offer, prefetch_row
from classifier.knn.kernels.reductions import LANE_BITS, any_within, as_keys, last_key, next_key
from classifier.knn.kernels.shortlist import list_leaf
from classifier.knn.kernels.sketch import Sketch, goes_by_steps
from classifier.knn.kernels.steps import LEAF, least_steps, sum_steps
from classifier.knn.kernels.subsets import EVERY_LANE, Selection, row_at
from classifier.knn.kernels.vectors import filled, load, only, store

_NARROW = 6
# The processor fetches the rest of a longer leaf unasked.
_PREFETCHED_AXES = 12
# If no more of a leaf's samples qualify, measuring them is quicker than bounding them all.
_FEW_LANES = 2


@step
def prefetch_bounds(sketch: Sketch, leaf: int) -> None:
    """Start fetching what bounding a leaf reads first."""
    if len(sketch.coarse):
        for ahead in range(0, min(sketch.coarse.shape[1], _PREFETCHED_AXES) * LEAF, 16):
            prefetch(sketch.coarse, (leaf, 0, ahead))
    else:
        for ahead in range(0, min(sketch.leaves.shape[1], _PREFETCHED_AXES) * LEAF, 16):
            prefetch(sketch.leaves, (leaf, 0, ahead))


@step
def _prefetch_values(samples: SampleArrays, leaf: int) -> None:
    """On a narrow table, waiting for rows one at a time took as long as all the arithmetic."""
    width = samples.values.shape[1]
    if width <= _NARROW and samples.values.size > CACHED_CELLS:
        for ahead in range(0, LEAF * width, 8):
            prefetch(samples.values, (leaf * LEAF, ahead))
        for ahead in range(0, LEAF + 1, 16):
            prefetch(samples.labels, (leaf * LEAF + ahead,))


@step
def _prefetch_row(samples: SampleArrays, selection: Selection, leaf: int, key: int) -> None:
    if samples.values.shape[1] > _NARROW or len(selection.rows):
        prefetch_row(samples, row_at(selection, leaf, key & LANE_BITS))


@step
def _bound_axes(
    sketch: Sketch, batch: ItemBatch, members: np.ndarray, group: Group, count: int, leaf: int
) -> int:
    """Fill `group.lanes` for the interested slots. Gives how many still are interested."""
    work, kept, waiting = group.work, np.uint64(0), np.uint64(0)
    for turn in range(np.uint64(count)):
        slot = group.interested[turn]
        cutoff = group.cutoffs[slot]
        if goes_by_steps(sketch, cutoff, leaf):
            work.slots[waiting], work.most[slot] = slot, cutoff.coarse_limit
            waiting += np.uint64(1)
        else:
            bounds = leaf_bounds(cutoff.form, sketch, leaf, group.queries[slot], cutoff.limit)
            store(group.lanes, (slot, 0), bounds)
            group.interested[kept] = slot
            kept += np.uint64(any_within(bounds, cutoff.limit))
    if waiting:
        words = np.int64(0), sketch.coarse.shape[1], sketch.stride
        for turn in range(
            sum_steps(sketch.coarse[leaf], batch.coarse, words, members, work, np.int64(waiting))
        ):
            group.interested[kept] = slot = work.slots[turn]
            kept += np.uint64(1)
            apart = least_steps(work, slot, sketch.numeric) * (1 / sketch.steps_per_unit)
            store(group.lanes, (slot, 0), apart * apart)
    return np.int64(kept).item()


@step
def _bound_leaf(
    sketch: Sketch,
    blocks: Blocks,
    batch: ItemBatch,
    members: np.ndarray,
    group: Group,
    count: int,
    leaf: int,
    mask: np.uint64,
) -> int:
    if bit_count(mask) <= _FEW_LANES and not batch.guessed:
        for turn in range(count):
            store(group.lanes, (group.interested[turn], 0), filled(np.float32(0), LEAF))
        return count
    count = _bound_axes(sketch, batch, members, group, count, leaf)
    for block in range(len(blocks.spans)):
        count = add_block(blocks, leaf, block, batch.blocks, members, group, count)
    return count


@step
def _choose_first(
    samples: SampleArrays, selection: Selection, group: Group, count: int, leaf: int, mask: np.uint64
) -> int:
    """Find and fetch each interested slot's most promising sample. Gives how many still are interested."""
    if bit_count(mask) > _FEW_LANES and not len(selection.rows):
        _prefetch_values(samples, leaf)
    kept = np.uint64(0)
    for turn in range(np.uint64(count)):
        slot = group.interested[turn]
        bounds = load(group.lanes, (slot, 0), LEAF)
        keys = as_keys(bounds if mask == EVERY_LANE else only(bounds, mask))
        store(group.lanes, (slot, 0), keys)
        group.keys[slot] = key = next_key(keys, 0)
        _prefetch_row(samples, selection, leaf, key)
        group.interested[kept] = slot
        kept += np.uint64(key <= last_key(group.cutoffs[slot].limit))
    return np.int64(kept).item()


@step
def _measure_chosen(
    samples: SampleArrays, batch: ItemBatch, members: np.ndarray, group: Group, count: int, leaf: int
) -> None:
    """Measure one sample for each interested slot, and choose its next."""
    for turn in range(np.uint64(count)):
        slot = group.interested[turn]
        key, item = group.keys[slot], batch.items[np.uint64(members[slot])]
        group.rows[slot] = row = row_at(batch.selection, leaf, key & LANE_BITS)
        group.keys[slot] = after = next_key(load(group.lanes, (slot, 0), LEAF), key + 1)
        wanted = after <= last_key(group.cutoffs[slot].limit)
        _prefetch_row(samples, batch.selection, leaf, after if wanted else key)
        group.distances[slot] = distance_to(batch.rules, item, samples.values[np.uint64(row)])


@step
def _offer_measured(
    samples: SampleArrays, sketch: Sketch, batch: ItemBatch, group: Group, found: Found, count: int
) -> int:
    """Gives how many slots have another sample within their limit."""
    kept = np.uint64(0)
    for turn in range(np.uint64(count)):
        slot = group.interested[turn]
        cutoff, reach = group.cutoffs[slot], found.reach[slot]
        offer(samples, found, slot, group.distances[slot], group.rows[slot])
        if found.reach[slot] != reach:
            limit_to_reach(sketch, batch, cutoff, found.reach[slot])
        group.interested[kept] = slot
        kept += np.uint64(group.keys[slot] <= last_key(cutoff.limit))
    return np.int64(kept).item()


@step
def search_leaf(
    samples: SampleArrays,
    sketch: Sketch,
    blocks: Blocks,
    batch: ItemBatch,
    members: np.ndarray,
    group: Group,
    found: Found,
    count: int,
    leaf: int,
    mask: np.uint64,
) -> None:
    """Measure the samples whose bounds pass, most promising first, since each tightens the limit.

    The slots take turns, so that the processor has other distances to work on while it waits for one.
    """
    count = _bound_leaf(sketch, blocks, batch, members, group, count, leaf, mask)
    if count and batch.guessed:
        count = list_leaf(sketch, batch, group, found, count, leaf, mask)
    if count:
        count = _choose_first(samples, batch.selection, group, count, leaf, mask)
    while count:
        _measure_chosen(samples, batch, members, group, count, leaf)
        count = _offer_measured(samples, sketch, batch, group, found, count)

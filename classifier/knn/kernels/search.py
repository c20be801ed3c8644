"""Finds each item's nearest samples and holds its vote."""

import math

import numpy as np

from classifier.knn.kernels.blocks import Blocks, add_block, prepare_blocks, step_worth
from classifier.knn.kernels.bounds import box_bounds, leaf_bounds, outside
from classifier.knn.kernels.compiler import Record, kernel, step
from classifier.knn.kernels.distance import COSINE, distance_to, gives_a_value
from classifier.knn.kernels.group import ENTRY, FLOOR, NODE, Group, ItemBatch
from classifier.knn.kernels.nearest import Found, SampleArrays, drop_out_of_reach, offer
from classifier.knn.kernels.sketch import FAN, NO_LIMIT, Sketch, prepare_query, set_limit
from classifier.knn.kernels.steps import LEAF, MAX_STEPS, least_steps, sum_steps
from classifier.knn.kernels.subsets import BODY, EVERY_LANE, TAIL, Selection, child_entry, mask_of, subset_of
from classifier.knn.kernels.vectors import (
    LANE_BITS,
    any_within,
    beyond,
    bit_count,
    filled,
    if_blank,
    last_key,
    lesser,
    load,
    multiply_add,
    next_key,
    only,
    prefetch,
    store,
)
from classifier.knn.kernels.vote import Poll, Results, decide

_NARROW = 6
# The processor fetches the rest of a longer row unasked.
_PREFETCHED_COLUMNS = 96
# If no more of a leaf's samples qualify, measuring them is quicker than bounding them all.
_FEW_LANES = 2
_LOCATING_AXES = 32


@step
def _children(sketch: Sketch, level: int) -> int:
    """How many nodes or leaves there are on the level below."""
    return len(sketch.leaves) if level == 0 else sketch.level_starts[level] - sketch.level_starts[level - 1]


@step
def _open_node(
    sketch: Sketch, group: Group, slots: int, interested: int, level: int, node: int, mask: np.uint64
) -> None:
    least = filled(np.float32(np.inf), FAN)
    for slot in range(slots):
        store(group.bounds, (level, slot, 0), least)
    for turn in range(interested):
        slot = group.interested[turn]
        cutoff = group.cutoffs[slot]
        bounds = box_bounds(cutoff.form, sketch, sketch.level_starts[level] + node, group.queries[slot])
        store(group.bounds, (level, slot, 0), bounds)
        least = lesser(beyond(bounds, cutoff.limit), least)
    store(group.bounds, (level, slots, 0), least if mask == EVERY_LANE else only(least, mask))
    group.path[level, NODE], group.path[level, FLOOR] = node, 0


@step
def _list_interested(group: Group, slots: int, level: int, lane: int) -> int:
    count, bounds = np.uint64(0), group.bounds[np.uint64(level)]
    for slot in range(np.uint64(slots)):
        group.interested[count] = slot
        count += np.uint64(bounds[slot, np.uint64(lane)] <= group.cutoffs[slot].limit)
    return int(count)


@step
def _prefetch_leaf(samples: SampleArrays, leaf: int) -> None:
    """On a narrow table, waiting for rows one at a time took as long as all the arithmetic."""
    width = samples.values.shape[1]
    if width <= _NARROW:
        for ahead in range(0, LEAF * width, 8):
            prefetch(samples.values, (leaf * LEAF, ahead))
        for ahead in range(0, LEAF + 1, 16):
            prefetch(samples.labels, (leaf * LEAF + ahead,))


@step
def _prefetch_row(samples: SampleArrays, leaf: int, key: int) -> None:
    if samples.values.shape[1] > _NARROW:
        for ahead in range(0, min(samples.values.shape[1] + 7, _PREFETCHED_COLUMNS), 8):
            prefetch(samples.values, (leaf * LEAF + (key & LANE_BITS), ahead))


@step
def _set_limit(sketch: Sketch, batch: ItemBatch, cutoff: Record, reach: float) -> None:
    if batch.rules.metric == COSINE and reach >= 0:
        reach = math.sqrt(2 * reach) + batch.drift
    set_limit(sketch, cutoff, reach)


@step
def _bound_axes(
    sketch: Sketch, batch: ItemBatch, members: np.ndarray, group: Group, count: int, leaf: int
) -> int:
    """Fill `group.lanes` for the interested slots. Gives how many still are interested."""
    work, kept, waiting = group.work, np.uint64(0), np.uint64(0)
    for turn in range(np.uint64(count)):
        slot = group.interested[turn]
        cutoff = group.cutoffs[slot]
        if cutoff.coarse_limit and not sketch.has_blanks[leaf]:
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
    if bit_count(mask) <= _FEW_LANES:
        for turn in range(count):
            store(group.lanes, (group.interested[turn], 0), filled(np.float32(0), LEAF))
        return count
    count = _bound_axes(sketch, batch, members, group, count, leaf)
    for block in range(len(blocks.spans)):
        count = add_block(blocks, leaf, block, batch.blocks, members, group, count)
    return count


@step
def _choose_first(samples: SampleArrays, group: Group, count: int, leaf: int, mask: np.uint64) -> None:
    """Find each interested slot's most promising sample, and fetch it while the others are measured."""
    if bit_count(mask) > _FEW_LANES:
        _prefetch_leaf(samples, leaf)
    for turn in range(np.uint64(count)):
        slot = group.interested[turn]
        if mask != EVERY_LANE:
            store(group.lanes, (slot, 0), only(load(group.lanes, (slot, 0), LEAF), mask))
        group.keys[slot] = key = next_key(load(group.lanes, (slot, 0), LEAF), 0)
        _prefetch_row(samples, leaf, key)


@step
def _measure_leaf(
    samples: SampleArrays,
    sketch: Sketch,
    batch: ItemBatch,
    members: np.ndarray,
    group: Group,
    found: Found,
    slot: int,
    leaf: int,
) -> None:
    """Measure the samples whose bounds pass, most promising first, since each tightens the limit."""
    cutoff, item, key = group.cutoffs[slot], batch.items[np.uint64(members[slot])], np.int64(group.keys[slot])
    while key <= last_key(cutoff.limit):
        row = np.uint64(leaf * LEAF + (key & LANE_BITS))
        key = next_key(load(group.lanes, (slot, 0), LEAF), key + 1)
        if key <= last_key(cutoff.limit):
            _prefetch_row(samples, leaf, key)
        if row < np.uint64(len(samples.ids)):
            reach = found.reach[slot]
            offer(samples, found, slot, distance_to(batch.rules, item, samples.values[row]), np.int64(row))
            if found.reach[slot] != reach:
                _set_limit(sketch, batch, cutoff, found.reach[slot])


@step
def _search_tree(
    samples: SampleArrays,
    sketch: Sketch,
    blocks: Blocks,
    batch: ItemBatch,
    members: np.ndarray,
    group: Group,
    found: Found,
) -> None:
    """Depth first, and nearest child first."""
    slots = interested = len(members)
    levels = level = len(sketch.level_starts)
    child, entry = 0, subset_of(batch.selection, members[0], BODY)
    while entry >= 0:
        if interested and level > 0:
            level -= 1
            _open_node(sketch, group, slots, interested, level, child, mask_of(batch.selection, entry))
            group.path[level, ENTRY] = entry
        elif interested:
            mask = mask_of(batch.selection, entry)
            passed = _bound_leaf(sketch, blocks, batch, members, group, interested, child, mask)
            if passed:
                _choose_first(samples, group, passed, child, mask)
            for turn in range(passed):
                _measure_leaf(samples, sketch, batch, members, group, found, group.interested[turn], child)
        key = next_key(load(group.bounds, (level, slots, 0), FAN), group.path[level, FLOOR])
        while key > last_key(np.float32(NO_LIMIT)) or (
            not interested and key > _last_key_wanted(group, slots)
        ):
            level += 1
            if level == levels:
                return
            key = next_key(load(group.bounds, (level, slots, 0), FAN), group.path[level, FLOOR])
        group.path[level, FLOOR] = key + 1
        lane = key & LANE_BITS
        child = group.path[level, NODE] * FAN + lane
        entry = child_entry(batch.selection, group.path[level, ENTRY], lane)
        interested = _list_interested(group, slots, level, lane) if child < _children(sketch, level) else 0


@step
def _last_key_wanted(group: Group, slots: int) -> int:
    key = -1
    for slot in range(slots):
        key = max(key, last_key(group.cutoffs[slot].limit))
    return key


@step
def _scan(samples: SampleArrays, batch: ItemBatch, item: int, found: Found, slot: int, part: int) -> None:
    """Measure every sample of the BODY or the TAIL that qualifies."""
    values, first = (samples.values, 0) if part == BODY else (samples.tail_values, len(samples.ids))
    subsets = batch.selection.in_body if part == BODY else batch.selection.in_tail
    wanted = subset_of(batch.selection, item, part)
    for row in range(len(values)):
        if not len(subsets) or subsets[row] == wanted:
            offer(samples, found, slot, distance_to(batch.rules, batch.items[item], values[row]), first + row)


@step
def _start_item(
    sketch: Sketch, blocks: Blocks, batch: ItemBatch, group: Group, found: Found, slot: int, item: int
) -> None:
    cutoff = group.cutoffs[slot]
    metric, params, given = batch.bounding.metric, batch.bounding.params, batch.items[item]
    worth = 0.0
    for block in range(len(blocks.spans)):
        worth = max(worth, MAX_STEPS * step_worth(blocks, batch.rules.params, given, block))
    gain = prepare_query(
        sketch, metric, params, given, batch.places[item], group.queries[slot], cutoff, worth
    )
    prepare_blocks(blocks, batch.rules.params, given, gain, group.block_queries[slot])
    found.entries[slot] = 0
    found.reach[slot] = np.inf if gives_a_value(batch.rules.params, batch.items[item]) else -1.0
    found.left_out[slot] = batch.left_out[item] if len(batch.left_out) else -1
    _set_limit(sketch, batch, cutoff, found.reach[slot])
    group.interested[slot] = slot


@step
def _count_alike(selection: Selection, waiting: np.ndarray) -> int:
    """Items go down the tree together only if the same samples qualify for them."""
    count, subset = 1, subset_of(selection, waiting[0], BODY)
    while count < len(waiting) and subset_of(selection, waiting[count], BODY) == subset:
        count += 1
    return count


@kernel
def answer_items(
    samples: SampleArrays,
    sketch: Sketch,
    blocks: Blocks,
    batch: ItemBatch,
    order: np.ndarray,
    group: Group,
    found: Found,
    poll: Poll,
    tally: np.ndarray,
    results: Results,
) -> int:
    """Answer the items listed in `order`. Gives how many ran out of room for ties, and are unfinished."""
    unfinished = start = 0
    while start < len(order):
        waiting = order[start : start + len(found.entries)]
        members = waiting[: _count_alike(batch.selection, waiting)]
        for slot in range(np.uint32(len(members))):
            soon = order[np.uint64(min(start + slot + 8, len(order) - 1))]
            prefetch(batch.items, (soon, 0))
            prefetch(batch.places, (soon, 0))
            prefetch(results.outcomes, (soon, 0))
            prefetch(results.outcomes, (soon + 1, 0))
            _start_item(sketch, blocks, batch, group, found, slot, members[slot])
        if len(sketch.leaves):
            _search_tree(samples, sketch, blocks, batch, members, group, found)
        for slot in range(np.uint32(len(members))):
            for part in range(TAIL if len(sketch.leaves) else BODY, TAIL + 1):
                _scan(samples, batch, members[slot], found, slot, part)
            unfinished += found.entries[slot] < 0
            drop_out_of_reach(found, slot)
            decide(samples, found, slot, poll, tally, results, members[slot])
        start += len(members)
    return unfinished


@kernel
def locate_places(sketch: Sketch, places: np.ndarray, leaves: np.ndarray) -> None:
    """Fill `leaves` with one that is near each place, by always taking the nearest child."""
    for number in range(len(places)):
        leaves[number] = 0
    # A level at a time, so that the processor can work on several places at once.
    for level in range(len(sketch.level_starts) - 1, -1, -1):
        for number in range(len(places)):
            node, sums = leaves[number], filled(np.float32(0), FAN)
            for axis in range(min(places.shape[1], _LOCATING_AXES)):
                apart = outside(sketch, sketch.level_starts[level] + node, axis, places[number, axis])
                sums = if_blank(apart, sums, multiply_add(apart, apart, sums))
            leaves[number] = min(node * FAN + (next_key(sums, 0) & LANE_BITS), _children(sketch, level) - 1)

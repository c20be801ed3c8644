"""Finds each item's nearest samples and holds its vote."""

import math

import numpy as np

from classifier.knn.kernels.blocks import Blocks, add_block, prepare_blocks, step_worth
from classifier.knn.kernels.bounds import box_bounds, leaf_bounds, outside
from classifier.knn.kernels.compiler import Record, kernel, step
from classifier.knn.kernels.distance import COSINE, distance_to, gives_a_value
from classifier.knn.kernels.group import ENTRY, FLOOR, NODE, Group, ItemBatch, Queue
from classifier.knn.kernels.nearest import Found, SampleArrays, drop_out_of_reach, offer
from classifier.knn.kernels.sketch import FAN, NO_LIMIT, Sketch, prepare_query, set_limit
from classifier.knn.kernels.steps import LEAF, MAX_STEPS, least_steps, sum_steps
from classifier.knn.kernels.subsets import (
    BODY,
    EVERY_LANE,
    TAIL,
    Selection,
    child_entry,
    mask_of,
    row_at,
    subset_of,
)
from classifier.knn.kernels.vectors import (
    LANE_BITS,
    any_within,
    as_keys,
    beyond,
    bit_count,
    fetch_add,
    filled,
    if_blank,
    last_key,
    lesser,
    load,
    next_key,
    only,
    prefetch,
    store,
)
from classifier.knn.kernels.vote import Poll, Results, decide

_NARROW = 6
# The processor fetches the rest of a longer row unasked.
_PREFETCHED_COLUMNS = 96
# Values as few as this stay in the cache.
_CACHED_CELLS = 1 << 16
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
    store(group.bounds, (level, slots, 0), as_keys(least if mask == EVERY_LANE else only(least, mask)))
    group.path[level, NODE], group.path[level, FLOOR] = node, 0


@step
def _list_interested(group: Group, slots: int, level: int, lane: int) -> int:
    count, bounds = np.uint64(0), group.bounds[np.uint64(level)]
    for slot in range(np.uint64(slots)):
        group.interested[count] = slot
        count += np.uint64(bounds[slot, np.uint64(lane)] <= group.cutoffs[slot].limit)
    return np.int64(count).item()


@step
def _prefetch_leaf(samples: SampleArrays, leaf: int) -> None:
    """On a narrow table, waiting for rows one at a time took as long as all the arithmetic."""
    width = samples.values.shape[1]
    if width <= _NARROW and samples.values.size > _CACHED_CELLS:
        for ahead in range(0, LEAF * width, 8):
            prefetch(samples.values, (leaf * LEAF, ahead))
        for ahead in range(0, LEAF + 1, 16):
            prefetch(samples.labels, (leaf * LEAF + ahead,))


@step
def _prefetch_row(samples: SampleArrays, selection: Selection, leaf: int, key: int) -> None:
    width = samples.values.shape[1]
    if (width > _NARROW or len(selection.rows)) and samples.values.size > _CACHED_CELLS:
        row = row_at(selection, leaf, key & LANE_BITS)
        for ahead in range(0, min(width + 7, _PREFETCHED_COLUMNS), 8):
            prefetch(samples.values, (row, ahead))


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
def _choose_first(
    samples: SampleArrays, selection: Selection, group: Group, count: int, leaf: int, mask: np.uint64
) -> int:
    """Find and fetch each interested slot's most promising sample. Gives how many still are interested."""
    if bit_count(mask) > _FEW_LANES and not len(selection.rows):
        _prefetch_leaf(samples, leaf)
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
            _set_limit(sketch, batch, cutoff, found.reach[slot])
        group.interested[kept] = slot
        kept += np.uint64(group.keys[slot] <= last_key(cutoff.limit))
    return np.int64(kept).item()


@step
def _search_leaf(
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
    if count:
        count = _choose_first(samples, batch.selection, group, count, leaf, mask)
    while count:
        _measure_chosen(samples, batch, members, group, count, leaf)
        count = _offer_measured(samples, sketch, batch, group, found, count)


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
    child, entry = np.int64(0), subset_of(batch.selection, members[0], BODY)
    while entry >= 0:
        if interested and level > 0:
            level -= 1
            _open_node(sketch, group, slots, interested, level, child, mask_of(batch.selection, entry))
            group.path[level, ENTRY] = entry
        elif interested:
            spare = max((child + 1) * LEAF - len(samples.ids), 0)
            mask = mask_of(batch.selection, entry) & (EVERY_LANE >> np.uint64(spare))
            _search_leaf(samples, sketch, blocks, batch, members, group, found, interested, child, mask)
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


@step
def _prefetch_item(batch: ItemBatch, results: Results, item: int) -> None:
    prefetch(batch.items, (item, 0))
    prefetch(batch.places, (item, 0))
    prefetch(results.outcomes, (item, 0))
    prefetch(results.outcomes, (item + 1, 0))
    prefetch(results.votes, (item, 0))


@kernel
def answer_items(
    samples: SampleArrays,
    sketch: Sketch,
    blocks: Blocks,
    batch: ItemBatch,
    queue: Queue,
    group: Group,
    found: Found,
    poll: Poll,
    tally: np.ndarray,
    results: Results,
) -> int:
    """Answer some of the queue's items. Gives how many ran out of room for ties, and are unfinished."""
    order, unfinished = queue.order, 0
    for _ in range(queue.turns):
        start = fetch_add(queue.taken, (0,), queue.at_once)
        if start >= len(order):
            break
        stop = min(start + queue.at_once, len(order))
        while start < stop:
            waiting = order[start : min(start + len(found.entries), stop)]
            members = waiting[: _count_alike(batch.selection, waiting)]
            for slot in range(np.uint32(len(members))):
                _prefetch_item(batch, results, order[np.uint64(min(start + slot + 8, stop - 1))])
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
        first, last_child = sketch.level_starts[level], _children(sketch, level) - 1
        for number in range(len(places)):
            node, sums = leaves[number], filled(np.float32(0), FAN)
            for axis in range(min(sketch.dividing, _LOCATING_AXES)):
                apart = outside(sketch, first + node, axis, places[number, axis])
                sums = sums + if_blank(apart, 0.0, apart * apart)
            leaves[number] = min(node * FAN + (next_key(as_keys(sums), 0) & LANE_BITS), last_child)

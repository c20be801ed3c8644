"""Finds each item's nearest samples and holds its vote."""

import numpy as np

from classifier.knn.kernels.blocks import Blocks, prepare_blocks, step_worth
from classifier.knn.kernels.bounds import box_bounds
from classifier.knn.kernels.compiler import kernel, step
from classifier.knn.kernels.distance import distance_to, gives_a_value
from classifier.knn.kernels.group import ENTRY, FLOOR, NODE, Group, ItemBatch, limit_to_reach
from classifier.knn.kernels.leaves import prefetch_bounds, search_leaf
from classifier.knn.kernels.machine import prefetch, prefetch_to_write
from classifier.knn.kernels.nearest import Found, SampleArrays, check_guess, drop_out_of_reach, offer
from classifier.knn.kernels.queue import Queue, arrange, take, waiting
from classifier.knn.kernels.shortlist import measure_lists, start_list
from classifier.knn.kernels.sketch import FAN, NO_LIMIT, Sketch, children_below, prepare_query
from classifier.knn.kernels.steps import LEAF, MAX_STEPS
from classifier.knn.kernels.subsets import (
    BODY,
    EVERY_LANE,
    TAIL,
    Selection,
    child_entry,
    mask_of,
    subset_of,
)
from classifier.knn.kernels.vectors import (
    LANE_BITS,
    as_keys,
    beyond,
    filled,
    last_key,
    lesser,
    load,
    next_key,
    only,
    store,
)
from classifier.knn.kernels.vote import Poll, Results, decide

# Leaves as few as this stay in the cache.
_CACHED_LEAVES = 2048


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
def _leaf_after(group: Group, slots: int, leaf: int) -> int:
    """The leaf that may be visited after this one; itself if its node has no more."""
    key = next_key(load(group.bounds, (0, slots, 0), FAN), group.path[0, FLOOR])
    return group.path[0, NODE] * FAN + (key & LANE_BITS) if key <= last_key(np.float32(NO_LIMIT)) else leaf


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
    child, entry = np.int64(0).item(), subset_of(batch.selection, members[0], BODY)
    while entry >= 0:
        if interested and level > 0:
            level -= 1
            _open_node(sketch, group, slots, interested, level, child, mask_of(batch.selection, entry))
            group.path[level, ENTRY] = entry
        elif interested:
            spare = max((child + 1) * LEAF - len(samples.ids), 0)
            mask = mask_of(batch.selection, entry) & (EVERY_LANE >> np.uint64(spare))
            if len(sketch.leaves) > _CACHED_LEAVES and mask == EVERY_LANE:
                prefetch_bounds(sketch, _leaf_after(group, slots, child))
            search_leaf(samples, sketch, blocks, batch, members, group, found, interested, child, mask)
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
        interested = (
            _list_interested(group, slots, level, lane) if child < children_below(sketch, level) else 0
        )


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
    limit_to_reach(sketch, batch, cutoff, found.reach[slot])
    start_list(group, slot)
    group.interested[slot] = slot


@step
def _count_alike(selection: Selection, items: np.ndarray) -> int:
    """Items go down the tree together only if the same samples qualify for them."""
    count, subset = 1, subset_of(selection, items[0], BODY)
    while count < len(items) and subset_of(selection, items[count], BODY) == subset:
        count += 1
    return count


@step
def _prefetch_item(batch: ItemBatch, results: Results, item: int) -> None:
    """Start fetching both ends of what is read and written for an item."""
    prefetch(batch.items, (item, 0))
    prefetch(batch.items, (item, min(batch.items.shape[1] - 1, 8)))
    prefetch(batch.places, (item, 0))
    prefetch(batch.places, (item, min(batch.places.shape[1] - 1, 16)))
    prefetch(batch.coarse, (item, 0))
    prefetch_to_write(results.outcomes, (item, 0))
    prefetch_to_write(results.outcomes, (item + 1, 0))
    prefetch_to_write(results.votes, (item, 0))


@kernel
def answer_items(
    samples: SampleArrays,
    sketch: Sketch,
    blocks: Blocks,
    batch: ItemBatch,
    queue: Queue,
    spare: int,
    group: Group,
    found: Found,
    poll: Poll,
    tally: np.ndarray,
    results: Results,
) -> int:
    """Answer some of the queue's items, leaving about `spare` to others. Gives how many are unfinished."""
    arrange(sketch, batch, queue, group)
    slots, answered, unfinished = len(found.entries), 0, 0
    start, stop = take(queue, slots)
    while start < stop:
        members = queue.order[start : min(start + slots, stop)]
        members = members[: _count_alike(batch.selection, members)]
        start, answered = start + len(members), answered + len(members)
        for slot in range(np.uint32(len(members))):
            if start + slot < stop:
                _prefetch_item(batch, results, queue.order[np.uint64(start + slot)])
            _start_item(sketch, blocks, batch, group, found, slot, members[slot])
        if len(sketch.leaves):
            _search_tree(samples, sketch, blocks, batch, members, group, found)
        if batch.guessed:
            measure_lists(samples, batch, members, group, found)
        for slot in range(np.uint32(len(members))):
            for part in range(TAIL if len(sketch.leaves) else BODY, TAIL + 1):
                _scan(samples, batch, members[slot], found, slot, part)
            check_guess(found, slot)
            unfinished += found.entries[slot] < 0
            drop_out_of_reach(found, slot)
            decide(samples, found, slot, poll, tally, results, members[slot])
        if start == stop and answered < queue.most and waiting(queue) > spare:
            start, stop = take(queue, slots)
    return unfinished

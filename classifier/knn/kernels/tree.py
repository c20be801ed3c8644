"""Takes a group of items through the tree, to every leaf that may hold a sample within reach of one."""

import numpy as np

from classifier.knn.kernels.blocks import Blocks
from classifier.knn.kernels.bounds import box_bounds
from classifier.knn.kernels.compiler import step
from classifier.knn.kernels.group import ENTRY, FLOOR, NO_HOME, NODE, Group, ItemBatch
from classifier.knn.kernels.leaves import prefetch_bounds, search_leaf
from classifier.knn.kernels.nearest import Found, SampleArrays
from classifier.knn.kernels.reductions import LANE_BITS, as_keys, last_key, next_key
from classifier.knn.kernels.sketch import FAN, NO_LIMIT, Sketch, children_below
from classifier.knn.kernels.steps import LEAF
from classifier.knn.kernels.subsets import BODY, EVERY_LANE, Selection, child_entry, mask_of, subset_of
from classifier.knn.kernels.vectors import beyond, filled, lesser, load, only, store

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
        if level == 0:
            home = group.homes[slot] - node * FAN
            bounds = only(bounds, ~(np.uint64(0 <= home < FAN) << np.uint64(home & LANE_BITS)))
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
def _last_key_wanted(group: Group, slots: int) -> int:
    key = -1
    for slot in range(slots):
        key = max(key, last_key(group.cutoffs[slot].limit))
    return key


@step
def _next_leaf(
    sketch: Sketch, selection: Selection, group: Group, slots: int, level: int, entry: int
) -> tuple[int, int, int]:
    """Go on depth first, and nearest child first, from above the root or from level 0.

    Gives a leaf, its entry and how many slots are interested, which is 0 once there are no more.
    """
    levels, child, interested = len(sketch.level_starts), np.int64(0).item(), slots
    while True:
        if interested and level > 0:
            level -= 1
            _open_node(sketch, group, slots, interested, level, child, mask_of(selection, entry))
            group.path[level, ENTRY] = entry
        key = next_key(load(group.bounds, (level, slots, 0), FAN), group.path[level, FLOOR])
        while key > last_key(np.float32(NO_LIMIT)) or (
            not interested and key > _last_key_wanted(group, slots)
        ):
            level += 1
            if level == levels:
                return child, entry, np.int64(0).item()
            key = next_key(load(group.bounds, (level, slots, 0), FAN), group.path[level, FLOOR])
        group.path[level, FLOOR] = key + 1
        lane = key & LANE_BITS
        child = group.path[level, NODE] * FAN + lane
        entry = child_entry(selection, group.path[level, ENTRY], lane)
        interested = (
            _list_interested(group, slots, level, lane) if child < children_below(sketch, level) else 0
        )
        if interested and level == 0:
            return child, entry, interested


@step
def _list_at_home(group: Group, first: int, slots: int) -> int:
    """Make the slots from this one on that share its home the interested ones. Gives how many."""
    count = 0
    while first + count < slots and group.homes[first + count] == group.homes[first]:
        group.interested[count] = first + count
        count += 1
    return count


@step
def search_tree(
    samples: SampleArrays,
    sketch: Sketch,
    blocks: Blocks,
    batch: ItemBatch,
    members: np.ndarray,
    group: Group,
    found: Found,
) -> None:
    """Each item visits its home first, so that it has a limit when it meets the others' leaves."""
    slots, level = len(members), len(sketch.level_starts)
    entry, settled = subset_of(batch.selection, members[0], BODY), slots if group.homes[0] == NO_HOME else 0
    while entry >= 0:
        if settled < slots:
            leaf, interested = group.homes[settled], _list_at_home(group, settled, slots)
            settled += interested
            after = group.homes[min(settled, slots - 1)]
        else:
            for slot in range(slots if level else 0):
                group.interested[slot] = slot
            leaf, entry, interested = _next_leaf(sketch, batch.selection, group, slots, level, entry)
            if not interested:
                return
            level, after = 0, _leaf_after(group, slots, leaf)
        spare = max((leaf + 1) * LEAF - len(samples.ids), 0)
        mask = mask_of(batch.selection, entry) & (EVERY_LANE >> np.uint64(spare))
        if len(sketch.leaves) > _CACHED_LEAVES and mask == EVERY_LANE:
            prefetch_bounds(sketch, after)
        search_leaf(samples, sketch, blocks, batch, members, group, found, interested, leaf, mask)

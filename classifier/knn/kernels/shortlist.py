"""Puts off measuring samples until the tree has been searched, where bounds are close to the distances.

Most samples that are among the nearest so far do not stay so. Their bounds give a guess at the reach, which
narrows the search as a measured one would. Nothing rests on the guess being right: `check_guess` compares it
with the distances, and an item whose guess fell short is searched again without one.
"""

import numpy as np

from classifier.knn.kernels.compiler import step
from classifier.knn.kernels.distance import distance_to
from classifier.knn.kernels.group import Group, ItemBatch, limit_to_reach
from classifier.knn.kernels.machine import bit_count, lowest_bit
from classifier.knn.kernels.nearest import Found, SampleArrays, offer, prefetch_row
from classifier.knn.kernels.reductions import (
    LANE_BITS,
    as_keys,
    lanes_within,
    last_key,
    lesser_half,
    next_key,
    nth_least,
)
from classifier.knn.kernels.sketch import Sketch, goes_by_steps, likely_distance
from classifier.knn.kernels.steps import LEAF, step_slack
from classifier.knn.kernels.subsets import EVERY_LANE, row_at
from classifier.knn.kernels.vectors import filled, least_of, load, only, root, store

# Each column keeps the least bound seen in its lanes, so n samples lie within the n-th least of them.
COLUMNS = LEAF // 4
# With fewer or more samples wanted, guessing took longer on real tables than it saved.
WORTH_GUESSING = range(2, 11)
LISTED = 32
# Written whether or not there are so many, which spares the processor a branch that it cannot predict.
LISTED_AT_ONCE = 4
CHOSEN = np.dtype([("slot", "u4"), ("row", "u4"), ("distance", "f8")], align=True)


@step
def start_list(group: Group, slot: int) -> None:
    group.shortlist.counts[slot] = 0
    store(group.shortlist.least, (slot, 0), filled(np.float32(np.inf), COLUMNS))


@step
def _guess(
    sketch: Sketch, batch: ItemBatch, group: Group, found: Found, count: int, leaf: int, mask: np.uint64
) -> None:
    """Short loops, so that the processor can work on several slots at once."""
    least = group.shortlist.least
    for turn in range(np.uint64(count)):
        slot = group.interested[turn]
        bounds = load(group.lanes, (slot, 0), LEAF)
        columns = lesser_half(lesser_half(bounds if mask == EVERY_LANE else only(bounds, mask)))
        if goes_by_steps(sketch, group.cutoffs[slot], leaf):
            columns = root(columns) + 2 * step_slack(sketch.numeric) / sketch.steps_per_unit
            columns = columns * columns
        store(least, (slot, 0), least_of(columns, load(least, (slot, 0), COLUMNS)))
    for turn in range(np.uint64(count)):
        slot = group.interested[turn]
        group.distances[slot] = nth_least(least, (slot, 0), COLUMNS, batch.guessed)
    for turn in range(np.uint64(count)):
        slot = group.interested[turn]
        reach = likely_distance(group.cutoffs[slot], group.distances[slot])
        found.reach[slot] = reach = reach if reach < found.reach[slot] else found.reach[slot]
        limit_to_reach(sketch, batch, group.cutoffs[slot], reach)


@step
def list_leaf(
    sketch: Sketch, batch: ItemBatch, group: Group, found: Found, count: int, leaf: int, mask: np.uint64
) -> int:
    """List the samples that pass for each interested slot. Gives how many had no room, and still are."""
    shortlist, kept = group.shortlist, np.uint64(0)
    _guess(sketch, batch, group, found, count, leaf, mask)
    for turn in range(np.uint64(count)):
        slot = group.interested[turn]
        lanes = lanes_within(load(group.lanes, (slot, 0), LEAF), group.cutoffs[slot].limit) & mask
        end = shortlist.counts[slot]
        if end + bit_count(lanes) > LISTED:
            group.interested[kept] = slot
            kept += np.uint64(1)
            continue
        shortlist.counts[slot] = end + bit_count(lanes)
        while True:
            for ahead in range(LISTED_AT_ONCE):
                lane, place = np.uint64(lowest_bit(lanes) & LANE_BITS), np.uint64(end + ahead)
                shortlist.bounds[slot, place] = group.lanes[slot, lane]
                shortlist.places[slot, place] = leaf * LEAF + np.int64(lane)
                lanes &= lanes - np.uint64(1)
            end += LISTED_AT_ONCE
            if not lanes:
                break
    return np.int64(kept).item()


@step
def _choose(samples: SampleArrays, batch: ItemBatch, group: Group, slots: int) -> np.uint64:
    """Line up the listed samples that still pass, each slot's most promising first. Gives how many."""
    shortlist, count, chosen = group.shortlist, np.uint64(0), np.uint64(0)
    for slot in range(np.uint32(slots)):
        listed = (np.uint64(1) << np.uint64(shortlist.counts[slot])) - np.uint64(1)
        keys = as_keys(only(load(shortlist.bounds, (slot, 0), LISTED), listed))
        store(shortlist.bounds, (slot, 0), keys)
        group.keys[slot] = key = next_key(keys, 0)
        group.interested[count] = slot
        count += np.uint64(key <= last_key(group.cutoffs[slot].limit))
    while count:
        kept = np.uint64(0)
        for turn in range(count):
            slot = group.interested[turn]
            key = group.keys[slot]
            row = row_at(batch.selection, 0, shortlist.places[slot, np.uint64(key & LANE_BITS)])
            prefetch_row(samples, row)
            shortlist.chosen[chosen].slot, shortlist.chosen[chosen].row = slot, row
            group.keys[slot] = key = next_key(load(shortlist.bounds, (slot, 0), LISTED), key + 1)
            group.interested[kept] = slot
            kept += np.uint64(key <= last_key(group.cutoffs[slot].limit))
            chosen += np.uint64(1)
        count = kept
    return chosen


@step
def measure_lists(
    samples: SampleArrays, batch: ItemBatch, members: np.ndarray, group: Group, found: Found
) -> None:
    count = _choose(samples, batch, group, len(members))
    for number in range(count):
        each = group.shortlist.chosen[number]
        each.distance = distance_to(
            batch.rules, batch.items[np.uint64(members[each.slot])], samples.values[each.row]
        )
    for number in range(count):
        each = group.shortlist.chosen[number]
        offer(samples, found, each.slot, each.distance, np.int64(each.row))

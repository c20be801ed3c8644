"""Places a batch's items and sorts them, so that those that follow one another want the same leaves.

The threads share this within the search's own call, since waking them takes as long as a small search.
"""

from typing import NamedTuple

import numpy as np

from classifier.knn.kernels.bounds import outside
from classifier.knn.kernels.compiler import step
from classifier.knn.kernels.group import NO_HOME, Group, ItemBatch
from classifier.knn.kernels.machine import fetch_add, yield_core
from classifier.knn.kernels.reductions import LANE_BITS, as_keys, next_key
from classifier.knn.kernels.sketch import FAN, PLACED_TOGETHER, Sketch, children_below, fill_places
from classifier.knn.kernels.split import ROW_BITS
from classifier.knn.kernels.steps import ITEM, fill_words
from classifier.knn.kernels.subsets import BODY, subset_of
from classifier.knn.kernels.vectors import filled, if_blank

# The fields of `Queue.progress`. All but SORTED count items.
TO_PLACE, PLACED, SORTED, TAKEN = range(4)
DIGIT_BITS = 8
# So few items are searched in the order given.
FEW_ITEMS = 4
_LOCATING_AXES = 32
_TURNS = 4
_PLACED_AT_ONCE = 4 * PLACED_TOGETHER


class Queue(NamedTuple):
    """The items to answer, which threads share."""

    order: np.ndarray
    leaves: np.ndarray  # one near each item of the batch, or empty. Once sorted, they go as `order` does
    progress: np.ndarray  # starts as 0
    slots: int  # how many make a group
    threads: int
    most: int  # about how many a thread answers in one call, which nothing can interrupt


@step
def _locate(sketch: Sketch, places: np.ndarray, leaves: np.ndarray) -> None:
    """Fill `leaves` with one that is near each place, by always taking the nearest child."""
    for number in range(len(places)):
        leaves[number] = 0
    # A level at a time, so that the processor can work on several places at once.
    for level in range(len(sketch.level_starts) - 1, -1, -1):
        first, last_child = sketch.level_starts[level], children_below(sketch, level) - 1
        for number in range(len(places)):
            node, sums = leaves[number], filled(np.float32(0), FAN)
            for axis in range(min(sketch.dividing, _LOCATING_AXES)):
                apart = outside(sketch, first + node, axis, places[number, axis])
                sums = sums + if_blank(apart, 0.0, apart * apart)
            leaves[number] = min(node * FAN + (next_key(as_keys(sums), 0) & LANE_BITS), last_child)


@step
def _sort_by_digit(entries: np.ndarray, shift: int, starts: np.ndarray, ordered: np.ndarray) -> None:
    for digit in range(len(starts)):
        starts[digit] = 0
    for entry in entries:
        starts[np.uint8(entry >> shift)] += 1
    before = 0
    for digit in range(len(starts)):
        starts[digit], before = before, before + starts[digit]
    for entry in entries:
        ordered[np.uint64(starts[np.uint8(entry >> shift)])] = entry
        starts[np.uint8(entry >> shift)] += 1


@step
def _sort(sketch: Sketch, batch: ItemBatch, queue: Queue, starts: np.ndarray) -> None:
    """By subset and then by leaf, with a radix sort. A key that overflows spoils only the order."""
    entries, spare, used = queue.order, queue.leaves[: len(queue.order)], 0
    for place in range(len(entries)):
        item = np.uint32(entries[place])
        key = subset_of(batch.selection, item, BODY) * max(len(sketch.leaves), 1)
        key = (key + queue.leaves[item]) & ROW_BITS
        entries[place], used = key << 32 | item, used | key
    shift = 32
    while used:
        _sort_by_digit(entries, shift, starts, spare)
        entries, spare, shift, used = spare, entries, shift + DIGIT_BITS, used >> DIGIT_BITS
    for place in range(len(entries)):
        entry = entries[place]
        queue.order[place], queue.leaves[place] = entry & ROW_BITS, entry >> 32


@step
def arrange(sketch: Sketch, batch: ItemBatch, queue: Queue, group: Group) -> None:
    """Returns once the queue is ready. The thread that places the last item sorts them."""
    count, sorting = len(batch.items), len(queue.leaves) > 0
    while not fetch_add(queue.progress, (SORTED,), 0):
        start = fetch_add(queue.progress, (TO_PLACE,), _PLACED_AT_ONCE)
        if start >= count:
            yield_core()
            continue
        stop = min(start + _PLACED_AT_ONCE, count)
        places = batch.places[start:stop]
        if places.size:
            fill_places(sketch, batch.indexed[start:stop], group.placing, places)
        if len(sketch.coarse):
            fill_words(places, sketch.steps_per_unit, sketch.stride, ITEM, batch.coarse[start:stop])
        if sorting:
            _locate(sketch, places, queue.leaves[start:stop])
        if fetch_add(queue.progress, (PLACED,), stop - start) + stop - start == count:
            if sorting:
                _sort(sketch, batch, queue, group.digit_starts)
            fetch_add(queue.progress, (SORTED,), 1)


@step
def home_of(batch: ItemBatch, queue: Queue, place: int) -> int:
    """A leaf near the item at this place in the order. Under a filter it may hold nothing that qualifies."""
    return queue.leaves[place] if len(queue.leaves) and not len(batch.selection.wanted) else NO_HOME


@step
def waiting(queue: Queue) -> int:
    return len(queue.order) - fetch_add(queue.progress, (TAKEN,), 0)


@step
def take(queue: Queue) -> tuple[int, int]:
    """A range of whole groups: many at first, and few at last, so that the threads finish together."""
    share = min(waiting(queue) // (_TURNS * queue.threads), queue.most)
    count = max(share // queue.slots, 1) * queue.slots
    start = fetch_add(queue.progress, (TAKEN,), count)
    return start, min(start + count, len(queue.order))

"""Keeps the nearest samples found so far for each item of a group. An item's place in it is its slot."""

from typing import NamedTuple

import numpy as np

from classifier.knn.kernels.compiler import step
from classifier.knn.kernels.machine import prefetch

LEVEL = 1e-9
# A little more than LEVEL, so that rounding cannot lose a sample that is level with the last one wanted.
_REACH = 1 + 2 * LEVEL
# In `Found.entries`: there was no room for an item's ties, or the guess at its reach fell short.
SEARCH_AGAIN = -1
# Values as few as this stay in the cache.
CACHED_CELLS = 1 << 16
# The processor fetches the rest of a longer row unasked.
_PREFETCHED_COLUMNS = 96
# The fields of `Found.relations`. Leaving a row out leaves out its group too, and the times in its range.
GROUP, TIME, FROM_TIME, UNTIL_TIME = range(4)


class SampleArrays(NamedTuple):
    """The samples. Rows are numbered through the body and on into the tail, which holds recent edits."""

    values: np.ndarray
    labels: np.ndarray
    ids: np.ndarray
    dead: np.ndarray  # rows of the body that were removed or replaced, ascending
    tail_values: np.ndarray
    tail_labels: np.ndarray
    tail_ids: np.ndarray
    copies: np.ndarray  # [row of the body] how many samples each stands for; empty if each is one


class Found(NamedTuple):
    """The first `wanted` entries of a slot are in order. Any more are level with the last of those."""

    wanted: int
    distances: np.ndarray  # [slot, room]
    rows: np.ndarray  # [slot, room]
    copies: np.ndarray  # [slot, room] how many samples each stands for, once the search is over
    entries: np.ndarray  # [slot] how many there are
    reach: np.ndarray  # [slot] nothing farther can matter; negative once the search is over
    left_out: np.ndarray  # [slot] the row to ignore, or -1
    relations: np.ndarray  # [row, field], or empty if rows are independent


@step
def id_of(samples: SampleArrays, row: int) -> int:
    body = len(samples.ids)
    return samples.ids[row] if row < body else samples.tail_ids[row - body]


@step
def label_of(samples: SampleArrays, row: int) -> int:
    body = len(samples.ids)
    return samples.labels[np.uint64(row)] if row < body else samples.tail_labels[row - body]


@step
def copies_of(samples: SampleArrays, found: Found, slot: int, row: int) -> int:
    """How many samples a row stands for, apart from the one that is left out."""
    return (samples.copies[np.uint64(row)] if row < len(samples.copies) else 1) - (
        row == found.left_out[slot]
    )


@step
def prefetch_row(samples: SampleArrays, row: int) -> None:
    if samples.values.size > CACHED_CELLS:
        width = samples.values.shape[1]
        for ahead in range(0, min(width, _PREFETCHED_COLUMNS), 8):
            prefetch(samples.values, (row, ahead))
        prefetch(samples.values, (row, min(width, _PREFETCHED_COLUMNS) - 1))
        prefetch(samples.labels, (row,))


@step
def _is_dead(dead: np.ndarray, row: int) -> bool:
    if not len(dead):
        return False
    low, high = 0, len(dead)
    while low < high:
        middle = (low + high) >> 1
        if dead[middle] < row:
            low = middle + 1
        else:
            high = middle
    return low < len(dead) and dead[low] == row


@step
def _is_related(relations: np.ndarray, left_out: int, row: int) -> bool:
    if relations[row, GROUP] == relations[left_out, GROUP]:
        return True
    return relations[left_out, FROM_TIME] <= relations[row, TIME] <= relations[left_out, UNTIL_TIME]


@step
def insert(
    samples: SampleArrays, found: Found, slot: int, ordered: int, end: int, distance: float, row: int
) -> None:
    """Add an entry to the `end` there are, keeping the first `ordered` by distance and then id."""
    distances, rows = found.distances, found.rows
    # Unsigned places spare numba's check for negative ones.
    free, after = np.uint64(end), np.uint64(min(end, ordered))
    while after:
        place = after - np.uint64(1)
        other = distances[slot, place]
        if other < distance or (
            other == distance and id_of(samples, rows[slot, place]) < id_of(samples, row)
        ):
            break
        distances[slot, free], rows[slot, free] = other, rows[slot, place]
        free = after = place
    distances[slot, free], rows[slot, free] = distance, row


@step
def offer(samples: SampleArrays, found: Found, slot: int, distance: float, row: int) -> None:
    if distance > found.reach[slot] or _is_dead(samples.dead, row):
        return
    if row == found.left_out[slot] and not copies_of(samples, found, slot, row):
        return
    if (
        len(found.relations)
        and found.left_out[slot] >= 0
        and _is_related(found.relations, found.left_out[slot], row)
    ):
        return
    count, wanted = found.entries[slot], found.wanted
    if count == found.rows.shape[1]:
        found.entries[slot], found.reach[slot] = SEARCH_AGAIN, -1.0
        return
    insert(samples, found, slot, wanted, count, distance, row)
    found.entries[slot] = count + 1
    if count + 1 >= wanted:
        reach = found.distances[slot, np.uint64(wanted - 1)] * _REACH
        # A guess may have been nearer still.
        found.reach[slot] = reach if reach < found.reach[slot] else found.reach[slot]
        # The entry just pushed out is the nearest of the extras: if it is out of reach, they all are.
        if count >= wanted and found.distances[slot, np.uint64(count)] > found.reach[slot]:
            found.entries[slot] = wanted


@step
def check_guess(found: Found, slot: int) -> None:
    """All within reach have been offered, so all is well if the reach is that of the last one wanted."""
    enough = found.entries[slot] >= found.wanted
    needed = found.distances[slot, np.uint64(found.wanted - 1)] * _REACH if enough else np.inf
    if 0 <= found.reach[slot] < needed:
        found.entries[slot] = SEARCH_AGAIN


@step
def drop_out_of_reach(found: Found, slot: int) -> None:
    """Some extras were level only with an earlier last entry. Which ones depends on the order of search."""
    count = min(found.wanted, found.entries[slot])
    for place in range(found.wanted, found.entries[slot]):
        distance, row = found.distances[slot, place], found.rows[slot, place]
        found.distances[slot, count], found.rows[slot, count] = distance, row
        count += distance <= found.reach[slot]
    found.entries[slot] = count


@step
def count_copies(samples: SampleArrays, found: Found, slot: int) -> int:
    """Fill `found.copies`. Gives how many samples a search among all of them would have kept."""
    count, reach = 0, np.inf
    for place in range(found.entries[slot]):
        distance = found.distances[slot, place]
        found.copies[slot, place] = copies = copies_of(samples, found, slot, found.rows[slot, place])
        if count < found.wanted <= count + copies:
            reach = distance * _REACH
        count += copies if distance <= reach else 0
    return count

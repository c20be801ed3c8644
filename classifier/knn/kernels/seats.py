"""From the nearest samples to the neighbours and their seats. Labels play no part here."""

from typing import NamedTuple

import numpy as np

from classifier.knn.kernels.compiler import step
from classifier.knn.kernels.nearest import LEVEL, Found, SampleArrays, id_of, insert, label_of

# More ties than this are listed in no order.
MOST_ORDERED = 100
# Whatever uses the seats fills in `vote`.
NEIGHBOUR = np.dtype(
    [("id", "i8"), ("label", "i4"), ("row", "i4"), ("distance", "f8"), ("seat", "f8"), ("vote", "f8")],
    align=True,
)


class Seating(NamedTuple):
    reach: float  # the k-th distance
    level_from: float  # the least distance that is level with it
    level_share: float  # the part of a seat that each sample level with it holds
    end: int  # no entry from here on has a seat


@step
def are_level(a: float, b: float) -> bool:
    return abs(a - b) <= LEVEL * (a if a > b else b)


@step
def assign_seats(distances: np.ndarray, copies: np.ndarray, count: int, ordered: int, seats: int) -> Seating:
    """Among `count` entries, as `Found` keeps them: the first `ordered` ascend.

    `copies` says how many samples each entry stands for, or is empty.
    """
    last = nearer = min(np.int64(seats).item(), count) - 1
    if len(copies):
        last = nearer = 0
        while nearer + copies[last] < seats and last + 1 < count:
            last, nearer = last + 1, nearer + copies[last]
    reach, end, level = distances[np.uint64(last)], last, 0
    while end < count:
        if are_level(distances[np.uint64(end)], reach):
            level += copies[end] if len(copies) else 1
        elif end < ordered:
            break
        end += 1
    while last and are_level(distances[np.uint64(last - 1)], reach):
        last -= 1
        more = copies[last] if len(copies) else 1
        level, nearer = level + more, nearer - more
    return Seating(reach, distances[np.uint64(last)], min(seats - nearer, level) / level, end)


@step
def seat_at(seating: Seating, distance: float) -> float:
    """The part of a seat that a sample at this distance holds."""
    share = seating.level_share if distance - seating.reach <= LEVEL * distance else 0.0
    return 1.0 if distance < seating.level_from else share


@step
def list_neighbours(
    arrays: SampleArrays, found: Found, slot: int, seating: Seating, listed: np.ndarray
) -> int:
    """Fill `listed` with the nearest, by distance and then id. Gives how many there are."""
    if found.wanted < len(listed) <= MOST_ORDERED:
        for end in range(found.wanted, found.entries[slot]):
            insert(arrays, found, slot, len(listed), end, found.distances[slot, end], found.rows[slot, end])
    count = min(len(listed), found.entries[slot])
    for place in range(count):
        row, neighbour = found.rows[slot, place], listed[place]
        neighbour.id, neighbour.label, neighbour.row = id_of(arrays, row), label_of(arrays, row), row
        neighbour.distance = found.distances[slot, place]
        neighbour.seat = seat_at(seating, neighbour.distance)
    return count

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
    level_share: float  # the part of a seat that each sample level with it holds
    end: int  # no entry from here on has a seat


@step
def are_level(a: float, b: float) -> bool:
    return abs(a - b) <= LEVEL * (a if a > b else b)


@step
def assign_seats(distances: np.ndarray, count: int, ordered: int, seats: int) -> Seating:
    """Among `count` distances, as `Found` keeps them: the first `ordered` ascend."""
    k = min(np.int64(seats).item(), count)
    reach = distances[k - 1]
    nearer = level = end = 0
    while end < count:
        distance = distances[np.uint64(end)]
        if are_level(distance, reach):
            level += 1
        elif distance < reach:
            nearer += 1
        elif end < ordered:
            break
        end += 1
    return Seating(reach, (k - nearer) / level, end)


@step
def seat_at(seating: Seating, distance: float) -> float:
    """The part of a seat that a sample at this distance holds."""
    if are_level(distance, seating.reach):
        return seating.level_share
    return 1.0 if distance < seating.reach else 0.0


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

"""Keeps the nearest samples found so far for each item of a group. An item's place in it is its seat."""

from typing import NamedTuple

import numpy as np

from classifier.knn.kernels.compiler import step

LEVEL = 1e-9
# A little more than LEVEL, so that rounding cannot lose a sample that is level with the last one wanted.
_REACH = 1 + 2 * LEVEL
OUT_OF_ROOM = -1


class Rows(NamedTuple):
    """The samples. Rows are numbered through the body and on into the tail, which holds recent edits."""

    values: np.ndarray
    labels: np.ndarray
    ids: np.ndarray
    dead: np.ndarray  # rows of the body that were removed or replaced, ascending
    tail_values: np.ndarray
    tail_labels: np.ndarray
    tail_ids: np.ndarray


class Found(NamedTuple):
    """The first `wanted` entries of a seat are in order. Any more are level with the last of those."""

    wanted: int
    distances: np.ndarray  # [seat, room]
    rows: np.ndarray  # [seat, room]
    entries: np.ndarray  # [seat] how many there are
    reach: np.ndarray  # [seat] nothing farther can matter; negative once the search is over
    left_out: np.ndarray  # [seat] the row to ignore, or -1

    @classmethod
    def empty(cls, wanted: int, seats: int, room: int) -> "Found":
        distances, rows = np.empty((seats, room)), np.empty((seats, room), np.int64)
        return cls(
            wanted, distances, rows, np.empty(seats, np.int64), np.empty(seats), np.empty(seats, np.int64)
        )


@step
def id_of(samples: Rows, row: int) -> int:
    body = len(samples.ids)
    return samples.ids[row] if row < body else samples.tail_ids[row - body]


@step
def label_of(samples: Rows, row: int) -> int:
    body = len(samples.ids)
    return samples.labels[row] if row < body else samples.tail_labels[row - body]


@step
def _is_dead(dead: np.ndarray, row: int) -> bool:
    low, high = 0, len(dead)
    while low < high:
        middle = (low + high) >> 1
        if dead[middle] < row:
            low = middle + 1
        else:
            high = middle
    return low < len(dead) and dead[low] == row


@step
def insert(samples: Rows, found: Found, seat: int, ordered: int, end: int, distance: float, row: int) -> None:
    """Add an entry to the `end` there are, keeping the first `ordered` by distance and then id."""
    distances, rows = found.distances, found.rows
    free = end
    place = min(end, ordered) - 1
    while place >= 0:
        other = distances[seat, place]
        if other < distance or (
            other == distance and id_of(samples, rows[seat, place]) < id_of(samples, row)
        ):
            break
        distances[seat, free], rows[seat, free] = other, rows[seat, place]
        free = place
        place -= 1
    distances[seat, free], rows[seat, free] = distance, row


@step
def offer(samples: Rows, found: Found, seat: int, distance: float, row: int) -> None:
    if distance > found.reach[seat] or row == found.left_out[seat] or _is_dead(samples.dead, row):
        return
    count, wanted = found.entries[seat], found.wanted
    if count == found.rows.shape[1]:
        found.entries[seat], found.reach[seat] = OUT_OF_ROOM, -1.0
        return
    insert(samples, found, seat, wanted, count, distance, row)
    found.entries[seat] = count + 1
    if count + 1 >= wanted:
        found.reach[seat] = found.distances[seat, wanted - 1] * _REACH
        # The entry just pushed out is the nearest of the extras: if it is out of reach, they all are.
        if count >= wanted and found.distances[seat, count] > found.reach[seat]:
            found.entries[seat] = wanted

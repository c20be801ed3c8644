"""Places rounded to whole steps, as 16-bit integers, which a processor multiplies twice as fast as float32.

A place is a list of 32-bit words, in segments of `stride`. The first word of a segment is its squared length,
and each other holds two axes. An item's axes are multiplied by -2, so that a segment adds
|item|² + |sample|² - 2 item·sample. The sums are exact, or else wrap round to something smaller.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from classifier.knn.kernels.compiler import kernel, step
from classifier.knn.kernels.machine import prefetch
from classifier.knn.kernels.reductions import any_within
from classifier.knn.kernels.vectors import (
    TWO_SUMS,
    add_products,
    as_floats,
    filled,
    greater,
    load,
    root,
    store,
)

LEAF = 64
# Half the range of 16 bits, so that an item's multiple fits as well.
MAX_STEPS = 2**14 - 1
# What the axes are multiplied by.
SAMPLE, ITEM = 1, -2
ANY_SUM = 0xFFFFFFFF
_WORTH_PREFETCHING = 16


class StepSums(NamedTuple):
    """Working space for the items that visit a leaf together."""

    slots: np.ndarray  # those still to be summed
    most: np.ndarray  # [slot] the largest sum that matters
    sums: np.ndarray  # [slot, lane]


@step
def fill_words(
    places: np.ndarray, steps_per_unit: float, stride: int, multiple: int, words: np.ndarray
) -> None:
    """Fill `words[row, word]`, which start as 0, for a SAMPLE or an ITEM. A blank is any step."""
    most, axes, halves = np.float32(MAX_STEPS), 2 * (stride - 1), words.view(np.int16)
    for row in range(len(places)):
        for segment in range(-(-places.shape[1] // axes)):
            given, out = (
                places[row, segment * axes : (segment + 1) * axes],
                halves[row, 2 * segment * stride + 2 :],
            )
            squares = np.uint32(0)
            for axis in range(len(given)):
                exact = given[axis] * np.float32(steps_per_unit)
                exact = exact if exact < most else most
                steps = np.int32(np.rint(exact if exact > -most else -most))
                out[axis] = steps * multiple
                squares = np.uint32(squares + np.uint32(steps * steps))
            words[row, segment * stride] = squares


@kernel
def round_to_steps(places: np.ndarray, steps_per_unit: float, stride: int, words: np.ndarray) -> None:
    fill_words(places, steps_per_unit, stride, SAMPLE, words)


@step
def _add_pairs(sums: Any, leaf: np.ndarray, place: np.ndarray, first: int, stop: int) -> Any:
    others = filled(np.uint32(0), LEAF)
    for word in range(np.uint64(first), np.uint64(stop), np.uint64(2)):
        sums = add_products(sums, load(leaf, (word, 0), LEAF), place[word])
        after = word + np.uint64(1)
        if TWO_SUMS:
            others = add_products(others, load(leaf, (after, 0), LEAF), place[after])
        else:
            sums = add_products(sums, load(leaf, (after, 0), LEAF), place[after])
    return sums + others if TWO_SUMS else sums


@step
def sum_steps(
    leaf: np.ndarray,
    places: np.ndarray,
    words: tuple[int, int, int],
    members: np.ndarray,
    work: StepSums,
    count: int,
) -> int:
    """Sum the squared steps from `count` items to a leaf[word, lane], over a range of words with a stride.

    Gives how many have a sample within their `most`, and leaves those first in `work.slots`. Every item takes
    a segment before any takes the next, so that it is fetched into the nearest cache only once.
    """
    start, stop, stride = words
    first = start
    while first < stop and count:
        end, kept = min(first + stride, stop), np.uint64(0)
        for turn in range(np.uint64(count)):
            if count >= _WORTH_PREFETCHING:
                for lane in range(0, LEAF, 16):
                    prefetch(leaf, (end + np.int64(turn), lane))
            slot = work.slots[turn]
            place = places[np.uint64(members[slot])]
            sums = load(leaf, (first, 0), LEAF) + place[np.uint64(first)]
            if first > start:
                sums = sums + load(work.sums, (slot, 0), LEAF)
            sums = _add_pairs(sums, leaf, place, first + 1, end)
            store(work.sums, (slot, 0), sums)
            work.slots[kept] = slot
            kept += np.uint64(any_within(sums, work.most[slot]))
        first, count = end, np.int64(kept).item()
    return count


@step
def step_slack(axes: int) -> float:
    """Rounding to whole steps moves two places apart by at most one on each axis. One more covers float32."""
    return math.sqrt(axes) + 1


@step
def squared_steps(steps: float) -> np.uint32:
    return np.uint32(steps * steps if steps < 0xFFFF else ANY_SUM)


@step
def least_steps(work: StepSums, slot: int, axes: int) -> Any:
    """The least that the distances can have been before rounding."""
    return greater(root(as_floats(load(work.sums, (slot, 0), LEAF))) - step_slack(axes), 0.0)

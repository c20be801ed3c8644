"""Lower bounds on the gaps of wide blocks, such as texts and embeddings.

No tree can rule out much on so many axes, so they are kept apart from the sketch, rounded to whole steps of
one byte. A block has one weight and one kind of gap, so those serve every metric and every set of weights.

Clamping can only shorten a gap, and each row keeps how far rounding moved it. The axes are taken in segments,
each of which adds |item|²/2 + |sample|²/2 - item·sample, with both halves rounded up. That is half the
squared gap, or at most 1 more, and never negative: so where it overflows its 16 bits, it only gets smaller.

A block is a list of 16-bit words. The first is its rounding error, and then each segment has:

- for a sample, its half square, and each pair of axes as unsigned bytes;
- for an item, its half square, the number of words in use, and the place and the negated steps of each pair.
  Pairs of zeros are left out, which are most of a short text's.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from classifier.knn.kernels.bounds import add_gaps
from classifier.knn.kernels.compiler import Record, kernel, step
from classifier.knn.kernels.distance import CHEBYSHEV, EUCLIDEAN, FACTOR, LANES, typical_difference
from classifier.knn.kernels.group import Group
from classifier.knn.kernels.machine import prefetch
from classifier.knn.kernels.reductions import any_within, largest, smallest, total
from classifier.knn.kernels.sketch import EVEN
from classifier.knn.kernels.steps import ANY_SUM, LEAF, StepSums
from classifier.knn.kernels.subsets import EVERY_LANE
from classifier.knn.kernels.vectors import (
    add_byte_products,
    as_floats,
    filled,
    greater,
    lesser,
    load,
    load_first,
    only,
    root,
    store,
    widened,
)

# A sample's bytes run from 0 to twice this, so that two products with an item's fit in 16 bits.
MOST_STEPS = 90
SEGMENT_AXES = 128
# Axes are padded with zeros to a multiple of this, which the inner loop takes at once.
AXES_AT_ONCE = 8
SAMPLE_STRIDE, ITEM_STRIDE = 1 + SEGMENT_AXES // 2, 2 + SEGMENT_AXES
FIRST_COLUMN, STOP_COLUMN, SAMPLE_WORD, ITEM_WORD = range(4)
# What a step, and a blank sample, are worth to an item in the units of the sketch.
BLOCK_QUERY = np.dtype([("step", "f4"), ("blank", "f4")])
# Squares of these, times the most steps there can be, still fit in float32.
_LEAST_WORTH, _MOST_WORTH = 1e-18, 1e12
# For the float32 arithmetic here, which errs by a few times 2^-24.
_ALLOWANCE = 1 - 2.0**-20
# Rounding errors are kept in these parts of a step.
_ERROR_UNIT = 1 / 16


class Blocks(NamedTuple):
    leaves: np.ndarray  # [leaf, word, lane]
    present: np.ndarray  # [leaf, block] a bit for each lane that is not blank
    spans: np.ndarray  # [block, FIRST_COLUMN and so on]
    centre: np.ndarray  # [feature]
    steps_per_unit: np.ndarray  # [block]


@step
def _round_block(blocks: Blocks, block: int, row: np.ndarray, steps: np.ndarray) -> tuple[int, int]:
    """Fill `steps[padded axis]`. Gives the number of those axes, and the error. A blank is any step."""
    first, stop = blocks.spans[block, FIRST_COLUMN], blocks.spans[block, STOP_COLUMN]
    squares = filled(0.0, AXES_AT_ONCE)
    for start in range(first, stop, AXES_AT_ONCE):
        given = load_first(row, (start,), AXES_AT_ONCE, stop - start)
        exact = (given - load_first(blocks.centre, (start,), AXES_AT_ONCE, stop - start)) * (
            blocks.steps_per_unit[block]
        )
        exact = greater(lesser(exact, MOST_STEPS), -MOST_STEPS)
        # Beside so large a number, float64 has no room for a fraction.
        rounded = exact + 1.5 * 2.0**52 - 1.5 * 2.0**52
        squares = squares + (exact - rounded) * (exact - rounded)
        store(steps, (start - first,), rounded)
    # One unit more covers the rounding of float64 here, and of float32 in the bounds.
    error = math.ceil(math.sqrt(total(squares)) / _ERROR_UNIT) + 1
    return stop - first + (first - stop) % AXES_AT_ONCE, error


@step
def _half_square(steps: np.ndarray) -> int:
    squares = filled(0.0, AXES_AT_ONCE)
    for start in range(0, len(steps), AXES_AT_ONCE):
        squares = squares + load(steps, (start,), AXES_AT_ONCE) * load(steps, (start,), AXES_AT_ONCE)
    return math.ceil(total(squares) / 2)


@step
def _as_bytes(steps: np.ndarray, pair: int, offset: int, sign: int) -> int:
    low, high = offset + sign * int(steps[2 * pair]), offset + sign * int(steps[2 * pair + 1])
    return (low & 0xFF) | (high & 0xFF) << 8


@kernel
def round_samples(
    blocks: Blocks, values: np.ndarray, rows: np.ndarray, steps: np.ndarray, leaves: np.ndarray
) -> None:
    """Fill `leaves[leaf, word, lane]` from the values in `rows[leaf, lane]`. `steps` is room to work in."""
    for leaf in range(len(rows)):
        for lane in range(LEAF):
            for block in range(len(blocks.spans)):
                words = leaves[leaf, blocks.spans[block, SAMPLE_WORD] :, lane]
                axes, words[0] = _round_block(blocks, block, values[rows[leaf, lane]], steps)
                for segment, start in enumerate(range(0, axes, SEGMENT_AXES)):
                    own, head = steps[start : min(start + SEGMENT_AXES, axes)], 1 + segment * SAMPLE_STRIDE
                    words[head] = _half_square(own)
                    for pair in range(len(own) // 2):
                        words[head + 1 + pair] = _as_bytes(own, pair, MOST_STEPS, 1)


@kernel
def round_items(blocks: Blocks, items: np.ndarray, steps: np.ndarray, places: np.ndarray) -> None:
    """Fill `places[item, word]`, which start as 0. `steps` is room to work in."""
    for item in range(len(items)):
        for block in range(len(blocks.spans)):
            words = places[item, blocks.spans[block, ITEM_WORD] :]
            axes, words[0] = _round_block(blocks, block, items[item], steps)
            for segment, start in enumerate(range(0, axes, SEGMENT_AXES)):
                own, head = steps[start : min(start + SEGMENT_AXES, axes)], 1 + segment * ITEM_STRIDE
                used = 0
                for pair in range(len(own) // 2):
                    negated = _as_bytes(own, pair, 0, -1)
                    words[head + 2 + used], words[head + 3 + used] = pair * LEAF, negated
                    used += 2 * (negated != 0)
                # The second term takes back the offset that makes the samples' bytes unsigned.
                words[head], words[head + 1] = _half_square(own) + MOST_STEPS * int(own.sum()), used


@step
def step_worth(blocks: Blocks, params: np.ndarray, item: np.ndarray, block: int) -> float:
    """The weighted gap that one step stands for."""
    column = blocks.spans[block, FIRST_COLUMN]
    return 0.0 if math.isnan(item[column]) else params[FACTOR, column] / blocks.steps_per_unit[block]


@step
def prepare_blocks(
    blocks: Blocks, params: np.ndarray, item: np.ndarray, gain: float, query: np.ndarray
) -> None:
    """Fill an item's BLOCK_QUERY[block]. `gain` turns a weighted gap into the units of the sketch."""
    for block in range(len(blocks.spans)):
        first, stop = blocks.spans[block, FIRST_COLUMN], blocks.spans[block, STOP_COLUMN]
        worth = step_worth(blocks, params, item, block) * gain * _ALLOWANCE
        squares = 0.0
        for start in range(first, stop, LANES):
            typical = typical_difference(params, start, load_first(item, (start,), LANES, stop - start))
            gaps = typical * load_first(params, (FACTOR, start), LANES, stop - start)
            squares += total(gaps * gaps)
        blank = math.sqrt(squares) * gain * _ALLOWANCE
        query[block].step = min(worth, _MOST_WORTH) if worth > _LEAST_WORTH else 0.0
        query[block].blank = min(blank, _MOST_WORTH)


@step
def _room(cutoff: Record, so_far: float) -> float:
    """The largest gap that a sample within the limit can have, if its bound is at least `so_far`."""
    room = max(np.float64(cutoff.limit) - (0.0 if cutoff.form == CHEBYSHEV else so_far), 0.0)
    return math.sqrt(room) if cutoff.form == EVEN or cutoff.form == EUCLIDEAN else room


@step
def _add_pair(sums: Any, segment: np.ndarray, words: np.ndarray, start: np.uint64, ahead: int) -> Any:
    place, pair = words[start + np.uint64(ahead)], words[start + np.uint64(ahead + 1)]
    return add_byte_products(sums, load(segment, (1, place), LEAF), pair)


@step
def _segment_sums(segment: np.ndarray, words: np.ndarray) -> Any:
    """From a leaf's segment[word, lane] and an item's words for it."""
    sums, at, stop = load(segment, (0, 0), LEAF) + words[0], np.uint64(2), np.uint64(2 + words[1])
    while at < stop:
        # Written out, since LLVM finds these steps too long to unroll.
        sums = _add_pair(sums, segment, words, at, 0)
        sums = _add_pair(sums, segment, words, at, 2)
        sums = _add_pair(sums, segment, words, at, 4)
        sums = _add_pair(sums, segment, words, at, 6)
        at += np.uint64(AXES_AT_ONCE)
    return widened(sums)


@step
def _sum_segments(
    leaf: np.ndarray,
    places: np.ndarray,
    span: np.ndarray,
    segments: int,
    members: np.ndarray,
    work: StepSums,
    count: int,
) -> int:
    """Gives how many of `count` items have a sample within their `most`, and leaves those in `work.slots`.

    Every item takes a segment before any takes the next, so that it is fetched into the nearest cache once.
    """
    for number in range(segments):
        segment = leaf[span[SAMPLE_WORD] + 1 + number * SAMPLE_STRIDE :]
        head, kept = span[ITEM_WORD] + 1 + number * ITEM_STRIDE, np.uint64(0)
        for turn in range(np.uint64(count)):
            for lane in range(0, LEAF, 32):
                prefetch(segment, (SAMPLE_STRIDE + np.int64(turn), lane))
            slot, soon = work.slots[turn], work.slots[min(turn + np.uint64(2), np.uint64(count - 1))]
            for ahead in range(0, 96, 32):
                prefetch(places, (members[soon], head + ahead))
            sums = _segment_sums(segment, places[np.uint64(members[slot]), head:])
            if number:
                sums = sums + load(work.sums, (slot, 0), LEAF)
            store(work.sums, (slot, 0), sums)
            work.slots[kept] = slot
            kept += np.uint64(any_within(sums, work.most[slot]))
        count = np.int64(kept).item()
    return count


@step
def add_block(
    blocks: Blocks,
    leaf: int,
    block: int,
    places: np.ndarray,
    members: np.ndarray,
    group: Group,
    count: int,
) -> int:
    """Add a block's gaps to the bounds of the interested slots. Gives how many still are interested."""
    span, present, work = blocks.spans[block], blocks.present[leaf, block], group.work
    segments = -((span[FIRST_COLUMN] - span[STOP_COLUMN]) // SEGMENT_AXES)
    errors = as_floats(widened(load(blocks.leaves, (leaf, span[SAMPLE_WORD], 0), LEAF)))
    worst, kept, waiting = largest(errors), 0, 0
    for turn in range(count):
        slot = group.interested[turn]
        query = group.block_queries[slot, block]
        if query.step > 0:
            room = _room(group.cutoffs[slot], smallest(load(group.lanes, (slot, 0), LEAF)))
            steps = room / query.step + (worst + places[members[slot], span[ITEM_WORD]]) * _ERROR_UNIT
            most = min(steps * steps / 2 + segments, ANY_SUM)
            work.most[slot] = ANY_SUM if present != EVERY_LANE and query.blank <= room else most
            work.slots[waiting] = slot
            waiting += 1
        else:
            group.interested[kept] = slot
            kept += 1
    for turn in range(_sum_segments(blocks.leaves[leaf], places, span, segments, members, work, waiting)):
        slot = work.slots[turn]
        query, cutoff = group.block_queries[slot, block], group.cutoffs[slot]
        rounded = root(greater(as_floats(load(work.sums, (slot, 0), LEAF)) - segments, 0.0) * 2.0)
        slack = (errors + places[members[slot], span[ITEM_WORD]]) * _ERROR_UNIT
        gaps = greater(rounded - slack, 0.0) * query.step
        if present != EVERY_LANE:
            gaps = lesser(only(gaps, present), only(filled(query.blank, LEAF), ~present))
        bounds = add_gaps(cutoff.form, load(group.lanes, (slot, 0), LEAF), gaps, np.float32(1))
        store(group.lanes, (slot, 0), bounds)
        group.interested[kept] = slot
        kept += any_within(bounds, cutoff.limit)
    return kept

"""Rounds wide blocks to whole steps: see `kernels.blocks`."""

import numpy as np

from classifier.knn.arrays import aligned_empty, frozen, round_up
from classifier.knn.kernels.blocks import (
    AXES_AT_ONCE,
    FIRST_COLUMN,
    ITEM_STRIDE,
    ITEM_WORD,
    MOST_STEPS,
    SEGMENT_AXES,
    STOP_COLUMN,
    Blocks,
    round_items,
    round_samples,
)
from classifier.knn.kernels.steps import LEAF
from classifier.knn.threads import in_chunks

NO_BLOCKS = Blocks(
    leaves=frozen(np.empty((0, 0, LEAF)), np.uint16),
    present=frozen(np.empty((0, 0)), np.uint64),
    spans=frozen(np.empty((0, 4)), np.int64),
    centre=frozen([], np.float64),
    steps_per_unit=frozen([], np.float64),
)
_NO_WORDS = np.empty((0, 0), np.uint16)
_CHUNK_CELLS = 1 << 17
# Finer steps round less, but a sum that overflows and a value that is clamped both weaken a bound.
_HIGH_SUM, _PAIRS_BELOW, _VALUES_BELOW = 60_000, 0.999, 0.998
_MOST_PER_UNIT = 1e100


def build_blocks(values: np.ndarray, survey: np.ndarray, wide: list[slice], by_leaf: np.ndarray) -> Blocks:
    """`survey` has some of the values, with no blanks, and `by_leaf[leaf, lane]` has the rows."""
    if not wide:
        return NO_BLOCKS
    centre, rows = np.median(survey[:255], axis=0), frozen(by_leaf, np.int64)
    ends = np.cumsum([(0, 0), *(_word_counts(block.stop - block.start) for block in wide)], axis=0)
    present = np.array([~np.isnan(values[rows, block.start]) for block in wide]).swapaxes(0, 1)
    per_unit = [_finest_steps(survey[:, block] - centre[block]) for block in wide]
    blocks = NO_BLOCKS._replace(
        present=frozen(np.packbits(present, axis=2, bitorder="little").view("<u8")[:, :, 0], np.uint64),
        spans=frozen([(block.start, block.stop, *ends[n]) for n, block in enumerate(wide)], np.int64),
        centre=frozen(centre, np.float64),
        steps_per_unit=frozen(per_unit, np.float64),
    )
    leaves = aligned_empty((len(rows), ends[-1, 0], LEAF), np.uint16)

    def work(start: int, stop: int) -> None:
        round_samples(blocks, values, rows[start:stop], _scratch(blocks), leaves[start:stop])

    in_chunks(work, len(rows), 1 + _CHUNK_CELLS // (LEAF * len(centre)))
    return blocks._replace(leaves=frozen(leaves, np.uint16))


def item_words(blocks: Blocks, items: np.ndarray) -> np.ndarray:
    """[item, word] from items[item, feature], which must be frozen."""
    if not len(blocks.spans):
        return _NO_WORDS
    last = blocks.spans[-1]
    count = last[ITEM_WORD] + _word_counts(last[STOP_COLUMN] - last[FIRST_COLUMN])[1]
    words = np.zeros((len(items), count), np.uint16)

    def work(start: int, stop: int) -> None:
        round_items(blocks, items[start:stop], _scratch(blocks), words[start:stop])

    in_chunks(work, len(items), 1 + _CHUNK_CELLS // len(blocks.centre))
    return words


def warm_up() -> None:
    """Compile the kernels, or load them from the cache."""
    values = frozen(np.eye(2), np.float64)
    item_words(build_blocks(values, values, [slice(0, 2)], np.zeros((1, LEAF))), values)


def _word_counts(axes: int) -> tuple[int, int]:
    """For a sample, and for an item."""
    segments = -(-axes // SEGMENT_AXES)
    return 1 + segments + round_up(axes, AXES_AT_ONCE) // 2, 1 + segments * ITEM_STRIDE


def _scratch(blocks: Blocks) -> np.ndarray:
    return np.empty(len(blocks.centre) + AXES_AT_ONCE)


def _finest_steps(centred: np.ndarray) -> float:
    """The steps to a unit that suit these rows of one block."""
    starts = np.arange(0, centred.shape[1], SEGMENT_AXES)
    sums = np.add.reduceat(np.diff(centred, axis=0) ** 2, starts, axis=1).max(axis=1) / 2
    by_sums = np.sqrt(np.quantile(sums, _PAIRS_BELOW) / _HIGH_SUM)
    by_values = np.quantile(np.abs(centred[:512]), _VALUES_BELOW) / MOST_STEPS
    return min(1 / (max(by_sums, by_values) or 1.0), _MOST_PER_UNIT)

"""Rounds places, and wide blocks, to whole steps: see `kernels.steps` and `kernels.blocks`."""

from collections.abc import Callable

import numpy as np

from classifier.knn.arrays import aligned_empty, frozen
from classifier.knn.kernels.blocks import BLOCK_STRIDE, STOP_WORD, Blocks
from classifier.knn.kernels.steps import LEAF, MAX_STEPS, round_to_steps
from classifier.knn.threads import in_chunks

NO_BLOCKS = Blocks(
    leaves=frozen(np.empty((0, 0, LEAF)), np.uint32),
    present=frozen(np.empty((0, 0)), np.uint64),
    spans=frozen(np.empty((0, 4)), np.int64),
    centre=frozen([], np.float64),
    steps_per_unit=frozen([], np.float64),
)
NO_WORDS = np.empty((0, 0), np.uint32)
SAMPLE, ITEM = 1, -2
# A typical sample lies about half way to the clamp.
TYPICAL_STEPS = MAX_STEPS / 2
_CHUNK_WORDS = 1 << 17


def word_count(axes: int, stride: int) -> int:
    """Axes are taken four at a time, and each segment has a word for its length."""
    pairs = 2 * -(-axes // 4)
    return pairs + -(-pairs // (stride - 1))


def to_words(places: np.ndarray, steps_per_unit: float, stride: int, multiple: int) -> np.ndarray:
    """[row, word] from places[row, axis], for a SAMPLE or an ITEM."""
    words = np.zeros((len(places), word_count(places.shape[1], stride)), np.uint32)
    round_to_steps(frozen(places, np.float32), steps_per_unit, stride, multiple, words, words.view(np.int16))
    return words


def to_leaves(count: int, words: int, of_leaves: Callable[[slice], np.ndarray]) -> np.ndarray:
    """[leaf, word, lane], given a way to get the words [row, word] of some of the `count` leaves."""
    leaves = aligned_empty((count, words, LEAF), np.uint32)

    def work(start: int, stop: int) -> None:
        leaves[start:stop] = of_leaves(slice(start, stop)).reshape(-1, LEAF, words).swapaxes(1, 2)

    in_chunks(work, count, 1 + _CHUNK_WORDS // (4 * LEAF * words))
    return frozen(leaves, np.uint32)


def block_words(blocks: Blocks, values: np.ndarray, multiple: int) -> np.ndarray:
    """[row, word] from values[row, feature]."""
    if not len(blocks.spans):
        return NO_WORDS
    parts = []
    for (first, stop, *_), per_unit in zip(blocks.spans.tolist(), blocks.steps_per_unit, strict=True):
        steps = values[:, first:stop] - blocks.centre[first:stop]
        steps *= per_unit
        parts.append(to_words(steps.clip(-MAX_STEPS, MAX_STEPS, out=steps), 1.0, BLOCK_STRIDE, multiple))
    return np.concatenate(parts, axis=1)


def build_blocks(values: np.ndarray, survey: np.ndarray, wide: list[slice], by_leaf: np.ndarray) -> Blocks:
    """`survey` has some of the values, with no blanks, and `by_leaf[leaf, lane]` has the rows."""
    if not wide:
        return NO_BLOCKS
    centre = np.median(survey[:255], axis=0)
    lengths = [np.linalg.norm(survey[:, block] - centre[block], axis=1) for block in wide]
    sizes = [np.median(each[each > 0]) if each.any() else 1.0 for each in lengths]
    ends = np.cumsum([0, *(word_count(block.stop - block.start, BLOCK_STRIDE) for block in wide)])
    present = np.array([~np.isnan(values[by_leaf, block.start]) for block in wide]).swapaxes(0, 1)
    blocks = NO_BLOCKS._replace(
        present=frozen(np.packbits(present, axis=2, bitorder="little").view("<u8")[:, :, 0], np.uint64),
        spans=frozen([(b.start, b.stop, *ends[n : n + 2]) for n, b in enumerate(wide)], np.int64),
        centre=frozen(centre, np.float64),
        steps_per_unit=frozen(TYPICAL_STEPS / np.maximum(sizes, 1e-100), np.float64),
    )

    def of_leaves(part: slice) -> np.ndarray:
        return block_words(blocks, values[by_leaf[part].ravel()], SAMPLE)

    return blocks._replace(leaves=to_leaves(len(by_leaf), blocks.spans[-1, STOP_WORD], of_leaves))

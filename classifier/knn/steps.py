"""Rounds places to whole steps: see `kernels.steps`."""

from collections.abc import Callable

import numpy as np

from classifier.knn.arrays import aligned_empty, frozen
from classifier.knn.kernels.steps import LEAF, MAX_STEPS, round_to_steps
from classifier.knn.threads import in_chunks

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

"""Gives a sketch coarse leaves, whose places are rounded to whole steps: see `kernels.steps`."""

import math

import numpy as np

from classifier.knn.arrays import aligned_empty, frozen
from classifier.knn.kernels.sketch import FINE_ENOUGH, HIGHS, LOWS, Sketch
from classifier.knn.kernels.steps import LEAF, MAX_STEPS, round_to_steps
from classifier.knn.threads import in_chunks

# A typical sample lies about half way to the clamp.
_TYPICAL_STEPS = MAX_STEPS / 2
# Principal axes rule most leaves out early, so their sums are checked every 32.
_ROTATED_STRIDE = 17
# 128 axes of a leaf fill half of the nearest cache.
_DIRECT_STRIDE = 65
_CHUNK_WORDS = 1 << 15


def _word_count(sketch: Sketch) -> int:
    """Axes are taken four at a time, and each segment has a word for its length."""
    pairs = 2 * -(-sketch.leaves.shape[1] // 4)
    return pairs + -(-pairs // (sketch.stride - 1))


def with_coarse_leaves(sketch: Sketch) -> Sketch:
    size = float(np.median(np.linalg.norm(np.nan_to_num(sketch.leaves[:, :, 0]), axis=1)))
    sketch = sketch._replace(
        # A power of two multiplies exactly.
        steps_per_unit=2.0 ** round(math.log2(_TYPICAL_STEPS / max(size, 1e-6))),
        stride=_ROTATED_STRIDE if len(sketch.rotation) else _DIRECT_STRIDE,
    )
    (count, axes), words = sketch.leaves.shape[:2], _word_count(sketch)
    coarse = aligned_empty((count, words, LEAF), np.uint32)

    def work(start: int, stop: int) -> None:
        places = frozen(sketch.leaves[start:stop].swapaxes(1, 2).reshape(-1, axes), np.float32)
        by_row = np.zeros((len(places), words), np.uint32)
        round_to_steps(places, sketch.steps_per_unit, sketch.stride, by_row)
        coarse[start:stop] = by_row.reshape(-1, LEAF, words).swapaxes(1, 2)

    in_chunks(work, count, 1 + _CHUNK_WORDS // (LEAF * words))
    return sketch._replace(coarse=frozen(coarse, np.uint32))


def steps_suffice(sketch: Sketch) -> bool:
    """Whether the coarse leaves can do alone: there is no blank, and nearly every leaf is many steps wide."""
    sides = sketch.boxes.transpose(1, 0, 3, 2).reshape(3, -1, sketch.numeric)[:, : len(sketch.leaves)]
    lows, highs = (sides[[LOWS, HIGHS]] * np.float64(sketch.steps_per_unit)).clip(-MAX_STEPS, MAX_STEPS)
    # Neighbours lie several times closer together than the corners of their leaf.
    wide = np.linalg.norm(highs - lows, axis=1) >= 4 * FINE_ENOUGH * math.sqrt(sketch.numeric)
    return bool(wide.mean() >= 0.95 and not sketch.has_blanks.any())


def without_fine_leaves(sketch: Sketch) -> Sketch:
    return sketch._replace(leaves=frozen(np.empty((*sketch.leaves.shape[:2], 0)), np.float32))

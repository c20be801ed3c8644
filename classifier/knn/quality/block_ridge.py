"""Ridge regression over texts and vectors, whose columns are too many to decompose, beside a plain design."""

from collections.abc import Callable, Sequence

import numpy as np

from classifier.knn.quality.block_basis import BlockBasis

# How freely a block's amounts may grow: the inverse of its penalty. At 0 it has no part in the scores.
FREEDOMS = (0, 0.03, 0.1, 0.3, 1, 3, 10)
USUAL = FREEDOMS.index(1)
MAX_TRIES = 16
MAX_STEPS = 50
TOLERANCE = 0.03

Choice = tuple[int, ...]  # for each block, a place among the FREEDOMS


class JointRidge:
    """`design` [row, column] is scaled so that its penalty is 1.

    Its part is solved exactly, however ill-conditioned, and the blocks' part by conjugate gradients.
    """

    def __init__(self, design: np.ndarray, blocks: Sequence[BlockBasis]):
        self._design, self._blocks = design, blocks
        sizes, self._axes = np.linalg.eigh(design.T @ design)
        self._sizes = np.maximum(sizes, 0)[:, None]
        self._along = (design @ self._axes).astype(np.float32)
        root = np.sqrt(1 + self._sizes)
        self._damping = (1 / (root * (1 + root))).astype(np.float32)

    def solve(self, targets: np.ndarray, choice: Choice) -> tuple[np.ndarray, list[np.ndarray]]:
        """The coefficients of the design, and those of each block."""
        freedoms = [FREEDOMS[at] * block.scale for at, block in zip(choice, self._blocks, strict=True)]
        pairs = list(zip(self._blocks, freedoms, strict=True))

        def apply(by_row: np.ndarray) -> np.ndarray:
            left = self._leave(by_row)
            parts = (
                freedom * block.times(block.transposed_times(left)) for block, freedom in pairs if freedom
            )
            return by_row + self._leave(sum(parts, np.zeros_like(left)))

        size = abs(targets).max(initial=0) or 1.0  # Any magnitude then fits in 32 bits.
        duals = self._leave(_conjugate_gradients(apply, self._leave((targets / size).astype(np.float32))))
        of_blocks = [freedom * block.transposed_times(duals) for block, freedom in pairs]
        rest = targets / size - sum(
            block.times(own) for block, own in zip(self._blocks, of_blocks, strict=True)
        )
        of_design = self._axes @ (self._axes.T @ (self._design.T @ rest) / (1 + self._sizes))
        return of_design * size, [each * np.float64(size) for each in of_blocks]

    def _leave(self, by_row: np.ndarray) -> np.ndarray:
        """Times the inverse root of 1 + design @ design.T. Done twice, it leaves the design's residuals."""
        return by_row - self._along @ (self._damping * (self._along.T @ by_row))


def _conjugate_gradients(apply: Callable[[np.ndarray], np.ndarray], targets: np.ndarray) -> np.ndarray:
    """The x for which `apply(x)` is the targets, for all their columns at once."""
    found, rest, direction = np.zeros_like(targets), targets.copy(), targets
    errors = np.sum(rest * rest, axis=0)
    enough = TOLERANCE**2 * errors.sum()
    for _ in range(MAX_STEPS):
        if errors.sum() <= enough:
            break
        moved = apply(direction)
        step = errors / np.maximum(np.sum(direction * moved, axis=0), 1e-30)
        found += step * direction
        rest -= step * moved
        errors, before = np.sum(rest * rest, axis=0), errors
        direction = rest + errors / np.maximum(before, 1e-30) * direction
    return found


def climb(count: int, error_of: Callable[[Choice], float]) -> list[Choice]:
    """The choices tried while moving each block's freedom in turn, for as long as the error falls."""
    best = (USUAL,) * count
    errors = {best: error_of(best)}
    for block in range(count):
        for step in (-1, 1):
            while 0 < best[block] + step < len(FREEDOMS) and len(errors) < MAX_TRIES:
                moved = with_freedom(best, block, best[block] + step)
                errors[moved] = error_of(moved)
                if errors[moved] >= errors[best]:
                    break
                best = moved
    return list(errors)


def with_freedom(choice: Choice, block: int, place: int) -> Choice:
    return (*choice[:block], place, *choice[block + 1 :])

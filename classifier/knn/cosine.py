"""Cosine distance ranks as Euclidean distance does among unit vectors, so an index of those serves it.

Edits move the means and scales, and with them every sample's direction. The index keeps the directions that
it was built with, and its bounds give way by the most that any can have moved since.
"""

import numpy as np

from classifier.knn.arrays import frozen
from classifier.knn.kernels.distance import (
    CENTRE,
    COUNTS_AS_ZERO,
    FACTOR,
    LOW,
    MEAN_ABOVE_LOW,
    ORIGIN,
    ROUNDING,
    scale_rows,
)

# Shorter rows than this may count as having no direction under other weights.
_SAFE_LENGTH = 1e-100
_ROWS_AT_ONCE = 4096


def directions(params: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scaled rows at unit length, or 0 if they have no direction, and the lengths that they had."""
    width = values.shape[1]
    units, lengths, no_blanks = np.empty(values.shape), np.empty(len(values)), frozen(np.zeros(width), float)
    for start in range(0, len(values), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        scaled = np.empty((len(values[part]), params.shape[1]))
        scale_rows(params, no_blanks, frozen(values[part], np.float64), scaled)
        scaled = scaled[:, :width]
        length = np.sqrt(np.einsum("ij,ij->i", scaled, scaled))
        units[part] = scaled / np.where(length < COUNTS_AS_ZERO, np.inf, length)[:, None]
        lengths[part] = np.maximum(length, COUNTS_AS_ZERO * scaled.any(axis=1))
    return frozen(units, np.float64), lengths


def shortest(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The least length of all rows, of those with a blank and of those above 0; then a typical length."""
    some = (lengths, lengths[np.isnan(values).any(axis=1)], lengths[lengths > 0])
    return frozen([*(each.min(initial=np.inf) for each in some), np.median(lengths)], np.float64)


def drift(then: np.ndarray, now: np.ndarray, least: np.ndarray) -> float:
    """The most that a sample's direction differs between two sets of params. `least` is from `shortest`.

    Up to a common multiple, a scaled row z has become z + e, where e is a stretch of each axis, a shift of
    the centre, and a shift of the means that stand for blanks. The sine of the angle is at most |e| / |z|.
    """
    used = then[FACTOR] > 0
    if (used != (now[FACTOR] > 0)).any() or least[2] < _SAFE_LENGTH:
        return np.inf
    if not used.any():
        return 0.0
    then, now = then[:, used], now[:, used]
    moved = now[FACTOR] / then[FACTOR]
    stretch = (moved.max() - moved.min()) / (moved.max() + moved.min())
    if stretch > 0.5 or not 1e-30 < moved.min() < 1e30:
        return np.inf
    centres = np.abs(now[ORIGIN] - then[ORIGIN] + (now[CENTRE] - then[CENTRE]))
    means = np.abs(now[LOW] - then[LOW] + (now[MEAN_ABOVE_LOW] - then[MEAN_ABOVE_LOW]))
    centres += 2 * ROUNDING * (then[CENTRE] + now[CENTRE])
    means += 2 * ROUNDING * (then[MEAN_ABOVE_LOW] + now[MEAN_ABOVE_LOW])
    shifts = np.hypot.reduce(np.array([centres, means]) * then[FACTOR], axis=1) * (1 + stretch)
    with np.errstate(divide="ignore", over="ignore"):
        sine = stretch + (shifts[shifts > 0] / least[:2][shifts > 0]).sum() + 8 * ROUNDING
    # Up to a right angle, the chord is at most √2 times the sine.
    return float(1.5 * sine) if sine < 1 else np.inf

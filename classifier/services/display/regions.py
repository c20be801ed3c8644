"""Decision regions: the engine's answer at every point of a grid over two features."""

import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from classifier.knn.settings import Settings
from classifier.services.arrays.snapshots import Snapshot

_SIDES = (4, 12, 32, 80, 200)
_SECONDS = 0.6


def decision_regions(
    snapshot: Snapshot, settings: Settings, places: Sequence[int], ranges: Sequence[Sequence[float]]
) -> NDArray[np.int32] | None:
    """Label codes [y, x] at the cells' centres, as fine as time allows. None if that is too coarse to use.

    A large dataset with many ties, or one still waiting for its index, takes far longer for each point.
    """
    for side, finer in zip(_SIDES, (*_SIDES[1:], np.inf), strict=True):
        began = time.monotonic()
        codes = _answer_grid(snapshot, settings, places, ranges, side)
        # A short run's time is mostly noise and set-up, so it foretells nothing.
        took = time.monotonic() - began
        if took > _SECONDS / 10 and took * (finer / side) ** 2 > _SECONDS:
            break
    return codes if side >= 32 else None


def _answer_grid(
    snapshot: Snapshot,
    settings: Settings,
    places: Sequence[int],
    ranges: Sequence[Sequence[float]],
    side: int,
) -> NDArray[np.int32]:
    schema, centres = snapshot.schema, (np.arange(side) + 0.5) / side
    items = np.full((side * side, len(schema.slots)), np.nan)
    grid = np.meshgrid(*(low + centres * (high - low) for low, high in ranges))
    items[:, schema.layout.starts[list(places)]] = np.stack(grid, axis=-1).reshape(-1, 2)
    return snapshot.classify(items, settings, show=0).labels.reshape(side, side)

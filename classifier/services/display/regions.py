"""Decision regions: the engine's answer at every point of a grid over two features."""

import time
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from classifier.knn.filters import Filter
from classifier.knn.settings import Settings
from classifier.services.answering.models import model_of
from classifier.services.arrays.snapshots import Snapshot

_SIDES = (4, 12, 32, 80, 200)
_SECONDS = 0.6
# The grid's items have every column, even those that they leave blank.
_MOST_NUMBERS = 8_000_000


def decision_regions(
    snapshot: Snapshot,
    settings: Settings,
    where: Filter,
    places: Sequence[int],
    *axes: Callable[[np.ndarray], np.ndarray],
) -> NDArray[np.int32] | None:
    """Label codes [y, x] at the cells' centres, as fine as time allows. None if that is too coarse to use.

    Each of `axes` turns shares of its length into values. Where one gives NaN, the code is -1.
    A large dataset with many ties, or one still waiting for its index, takes far longer for each point.
    """
    schema, model = snapshot.schema, model_of(snapshot)
    for side, finer in zip(_SIDES, (*_SIDES[1:], np.inf), strict=True):
        began, centres = time.monotonic(), (np.arange(side) + 0.5) / side
        grid = np.meshgrid(*(values_at(centres) for values_at in axes))
        items = np.full((side * side, len(schema.slots)), np.nan)
        items[:, schema.layout.starts[list(places)]] = np.stack(grid, axis=-1).reshape(-1, 2)
        texts = schema.layout.texts([[None] * len(schema.names)] * len(items))
        codes = model.classify(model.extend(items, texts), settings, show=0, where=where).labels
        # A short run's time is mostly noise and set-up, so it says little about the next.
        took = time.monotonic() - began
        too_slow = took > _SECONDS / 10 and took * (finer / side) ** 2 > _SECONDS
        if too_slow or finer**2 * len(schema.slots) > _MOST_NUMBERS:
            break
    return np.where(np.isnan(grid).any(axis=0), -1, codes.reshape(side, side)) if side >= 32 else None

"""A plot's axes, and which features to draw along them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from classifier.kinds.base import BLOCK_START, Value
from classifier.kinds.date import Date
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.display.salience import ranked_features
from classifier.services.store.schema import Schema

_MOST_TICKS = 20
_WIDEST_ALONG_FEATURES = 10
_MILLISECONDS_A_DAY = 86_400_000


@dataclass
class Axis:
    title: str
    places: NDArray[np.float64]  # of the samples, then of the item if there is one
    ticks: list[str] | None = None
    codes: list[int] | None = None  # of the ticks that stand for one value each
    dates: bool = False  # whether the places are milliseconds since 1970
    range: list[float] = field(init=False)

    def __post_init__(self) -> None:
        low, high = float(self.places.min()), float(self.places.max())
        flat = _MILLISECONDS_A_DAY if self.dates else abs(high) / 10 or 1
        margin = max(0.08 * (high - low), 1e-12 * abs(high)) if high > low else flat
        self.range = [low - margin, high + margin]

    def values_at(self, shares: NDArray[np.float64]) -> NDArray[np.float64]:
        """The encoded values at these shares of its length. NaN where there is no single value."""
        places = self.range[0] + shares * (self.range[1] - self.range[0])
        if self.codes is None:
            return places
        bands = np.clip(np.rint(places), 0, len(self.ticks or ()) - 1).astype(np.intp)
        return np.array([*self.codes, np.nan])[bands]


def counted_features(schema: Schema, item: Sequence[Value] | None = None) -> list[int]:
    """The places of those that have a weight and, given an item, that it fills."""
    weighted = np.flatnonzero(np.maximum.reduceat(schema.weights, schema.layout.starts)).tolist()
    return weighted if item is None else [place for place in weighted if item[place] is not None]


def drawable(schema: Schema, places: Sequence[int]) -> list[int]:
    """Those that can be an axis. No one column of a text or vector means anything."""
    blocks = (schema.layout.types[schema.layout.starts] == BLOCK_START).tolist()
    return [place for place in places if not blocks[place]]


def suggested_axes(snapshot: Snapshot, item: Sequence[Value] | None) -> list[int] | None:
    """What to draw until the user chooses. None for a projection."""
    schema = snapshot.schema
    if len(filled := counted_features(schema, item)) == 2 and drawable(schema, filled) == filled:
        return filled
    places = counted_features(schema)
    all_nominal = len(places) > 2 and set(places) <= set(schema.layout.coded)
    if all_nominal or len(places) > _WIDEST_ALONG_FEATURES or drawable(schema, places) != places:
        return None
    return default_axes(snapshot)


def default_axes(snapshot: Snapshot) -> list[int] | None:
    """The features that count if there are only two; otherwise the two that matter most, numeric first."""
    schema = snapshot.schema
    places = drawable(schema, counted_features(schema))
    if len(places) <= 2:
        return places or drawable(schema, [0]) or None
    counting = set(places)
    ranked = [place for place in ranked_features(snapshot) if place in counting]
    return sorted(ranked, key=lambda place: schema.kinds[place].coded)[:2]


def feature_axis(snapshot: Snapshot, place: int, values: NDArray[np.float64], sample_count: int) -> Axis:
    """`values` are of its first column."""
    schema, kind = snapshot.schema, snapshot.schema.kinds[place]
    if kind.coded:
        return banded(schema.names[place], values, kind.vocabulary.texts, sample_count, "(other or blank)")
    places = np.nan_to_num(values, nan=snapshot.samples.stats.mean[schema.layout.starts[place]])
    dates = isinstance(kind, Date)
    return Axis(schema.names[place], places * _MILLISECONDS_A_DAY if dates else places, dates=dates)


def banded(title: str, codes: np.ndarray, texts: Sequence[str], sample_count: int, rest: str) -> Axis:
    """A band for each common value, and one named `rest`. Samples are jittered so that none hides another."""
    stored = codes[:sample_count]
    present, counts = np.unique(stored[~np.isnan(stored)], return_counts=True)
    commonest = present[np.argsort(-counts, kind="stable")[:_MOST_TICKS]].astype(int)
    kept = sorted(commonest, key=texts.__getitem__)
    bands = {code: band for band, code in enumerate(kept)}
    places = np.array([bands.get(code, len(kept)) for code in codes.tolist()], np.float64)
    ticks = [texts[code] for code in kept] + [rest] * bool((places == len(kept)).any())
    places[:sample_count] += np.random.default_rng(list(title.encode())).uniform(-0.3, 0.3, sample_count)
    return Axis(title, places, ticks, list(map(int, kept)))

"""Chooses and builds the index that a table deserves.

There is always a sketch on the features' own axes, which serves any metric, scaling and weights. Where
features are correlated, one on their principal axes bounds Euclidean distances with fewer of them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from classifier.knn import sketches
from classifier.knn.arrays import aligned_empty, frozen, round_up
from classifier.knn.kernels.distance import CAP, EUCLIDEAN, FACTOR
from classifier.knn.kernels.sketch import LEAF, ROTATION_LANES, Sketch
from classifier.knn.sketches import NO_SKETCH
from classifier.knn.stats import Stats

MIN_INDEXED = LEAF + 1
_SURVEYED_ROWS = 4096
_MAX_ROTATED_AXES = 192
_SMALL_TABLE_CELLS = 4_000_000
_MAX_ROTATED_FEATURES = 2048
_WORTH_ROTATING = 1.25


@dataclass(frozen=True, eq=False)
class Index:
    direct: Sketch
    rotated: Sketch  # NO_SKETCH if it would not pay
    factors: np.ndarray  # [feature], when it was built; 0 for those that told no samples apart
    euclidean: bool

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Index":
        """The reverse of `arrays`."""

        def sketch(name: str) -> Sketch:
            parts: dict[str, Any] = {part: arrays[f"{name}.{part}"] for part in Sketch._fields}
            return Sketch(**parts | {"plain": int(parts["plain"])})

        return cls(sketch("direct"), sketch("rotated"), arrays["factors"], bool(arrays["euclidean"]))

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"factors": self.factors, "euclidean": np.array(self.euclidean)}
        for name, sketch in (("direct", self.direct), ("rotated", self.rotated)):
            arrays |= {f"{name}.{part}": np.asarray(value) for part, value in sketch._asdict().items()}
        return arrays

    def sketch_for(self, metric: int, ruler: np.ndarray) -> Sketch:
        """The quicker one for items with no blanks. A rotated bound is only as good as the scale that fell most."""
        columns = self.rotated.columns
        if metric != EUCLIDEAN or not len(columns):
            return self.direct
        moved = ruler[FACTOR, columns] / self.factors[columns]
        return self.rotated if moved.min() > 0.6 * moved.mean() else self.direct

    def suits(self, metric: int, ruler: np.ndarray, stats: Stats) -> bool:
        factors = _telling_factors(ruler, stats)
        used = self.factors > 0
        if self.euclidean != (metric == EUCLIDEAN) or (used != (factors > 0)).any():
            return False
        moved = factors[used] / self.factors[used]
        return not used.any() or moved.max() <= (1.25 if len(self.rotated.columns) else 2) * moved.min()


def build_index(
    values: np.ndarray, nominal: np.ndarray, stats: Stats, metric: int, ruler: np.ndarray
) -> tuple[Index, np.ndarray]:
    """The index, and the order in which it needs the rows stored."""
    factors = _telling_factors(ruler, stats)
    rows = np.random.default_rng(0).choice(len(values), min(len(values), _SURVEYED_ROWS), replace=False)
    survey = values[rows]
    plain = ~nominal & (stats.count == len(values))
    direct, unit = _direct_outline(survey, nominal, plain, factors, stats, ruler.shape[1])
    rotated = _rotated_outline(direct, survey, len(values)) if metric == EUCLIDEAN else None
    if rotated:
        places = sketches.place(rotated, values)
        order = sketches.tree_order(places, np.full(places.shape[1], np.inf))
        rotated = sketches.fill(rotated, places, order)
    places = sketches.place(direct, values)
    if not rotated:
        order = sketches.tree_order(
            places,
            np.minimum(ruler[CAP, direct.columns] / unit, np.where(nominal[direct.columns], 1e13, np.inf)),
        )
    direct = sketches.fill(direct, places, order)
    return Index(direct, rotated or NO_SKETCH, frozen(factors, np.float64), metric == EUCLIDEAN), order


def _telling_factors(ruler: np.ndarray, stats: Stats) -> np.ndarray:
    return np.where(stats.high > stats.low, ruler[FACTOR, : len(stats.low)], 0)


def _direct_outline(
    survey: np.ndarray, nominal: np.ndarray, plain: np.ndarray, factors: np.ndarray, stats: Stats, padded: int
) -> tuple[Sketch, float]:
    """Also gives the weighted gap that is 1 in the sketch. Medians keep an outlier from blurring the rest."""
    width = len(nominal)
    survey = np.where(np.isnan(survey), stats.mean, survey)
    centre, spread = np.zeros(padded), np.ones(padded)
    centre[:width] = np.where(nominal, 0, np.median(survey[:255], axis=0))
    gaps = np.abs(survey - centre[:width]) * factors
    gaps[:, nominal] = factors[nominal]
    sizes = gaps.max(axis=1, initial=0)
    unit = float(np.clip(np.median(sizes[sizes > 0]), 1e-50, 1e100)) if sizes.any() else 1.0
    numeric = np.flatnonzero(~nominal & (factors > 0))
    spread[numeric] = unit / factors[numeric]
    # The widest axes come first, so that a leaf can be given up early.
    columns = np.lexsort((-gaps.mean(axis=0), ~plain))
    columns = columns[factors[columns] > 0]
    return sketches.outline(centre, spread, columns, plain=int(plain[columns].sum()), axes=len(columns)), unit


def _rotated_outline(direct: Sketch, survey: np.ndarray, count: int) -> Sketch | None:
    features = direct.plain
    # A large table's two sketches together stay within 0.7 of the size of its values.
    room = features if count * features <= _SMALL_TABLE_CELLS else int(0.4 * features)
    axes = min(room, _MAX_ROTATED_AXES)
    if (
        not 4 <= features <= _MAX_ROTATED_FEATURES
        or features < 0.9 * len(direct.columns)
        or axes < min(features, 16)
    ):
        return None
    places = sketches.place(direct, survey)[:, :features].astype(np.float64)
    # An outlier would claim an axis of its own.
    places = places[np.abs(places).max(axis=1) <= 8]
    if len(places) < 2:
        return None
    covariance = np.cov(places, rowvar=False)
    variances, directions = np.linalg.eigh(covariance)
    leading = -(-min(features, 64) // 4)
    if not variances[-leading:].sum() > _WORTH_ROTATING * np.sort(covariance.diagonal())[-leading:].sum():
        return None
    directions = directions[:, ::-1][:, : axes - (axes < features)]
    # The bounds rest on the rotation stretching nothing, so that is checked, not assumed.
    if not np.abs(directions.T @ directions - np.eye(directions.shape[1])).sum(axis=1).max() < 1e-11:
        return None
    columns = direct.columns[:features]
    rotation = aligned_empty((survey.shape[1], round_up(axes, ROTATION_LANES)), np.float64)
    rotation[:] = 0
    rotation[columns, : directions.shape[1]] = directions
    return sketches.outline(direct.centre, direct.spread, columns, plain=axes, axes=axes, rotation=rotation)

"""Chooses and builds the index that a table deserves.

There is always a sketch on the features' own axes, which serves any metric, scaling and weights. Where
features are correlated, one on their principal axes bounds Euclidean distances with fewer of them.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from classifier.kinds.base import CODE
from classifier.knn import sketches, steps
from classifier.knn.arrays import aligned, frozen, round_up
from classifier.knn.blocks import build_blocks
from classifier.knn.columns import blocks
from classifier.knn.kernels.blocks import Blocks
from classifier.knn.kernels.distance import CAP, EUCLIDEAN, FACTOR
from classifier.knn.kernels.sketch import ROTATION_LANES, Sketch
from classifier.knn.kernels.steps import LEAF
from classifier.knn.leaf_order import tightest_order
from classifier.knn.sketches import NO_SKETCH
from classifier.knn.stats import Stats

MIN_INDEXED = LEAF + 1
_SURVEYED_ROWS = 4096
# Fashion-MNIST took twice as long with 64 axes as with 128, a third less with 256, and no less with more.
_MAX_ROTATED_AXES = 256
# Finding the principal axes of more takes longer than they save.
_MAX_ROTATED_FEATURES = 2048
_SMALL_TABLE_CELLS = 4_000_000
# Coarse leaves took 10% off the time on 16 axes of Letter, and 40% on 64 of noise.
_COARSE_AXES = 12
_WIDE_BLOCK = 32
_ARRAYS = ("factors", "cosine_params", "shortest")
_TUPLES: dict[str, Any] = {"direct": Sketch, "rotated": Sketch, "blocks": Blocks}


@dataclass(frozen=True, eq=False)
class Index:
    direct: Sketch
    rotated: Sketch  # NO_SKETCH if it would not pay
    blocks: Blocks  # the wide ones, which are in neither sketch
    factors: np.ndarray  # [feature], when it was built; 0 for those that told no samples apart
    euclidean: bool
    # Under cosine, the sketches are of the samples' directions: see `knn.cosine`. Otherwise these are empty.
    cosine_params: np.ndarray = field(default_factory=lambda: np.empty(0))
    shortest: np.ndarray = field(default_factory=lambda: np.empty(0))

    @property
    def of_directions(self) -> bool:
        return len(self.shortest) > 0

    def for_cosine(self, params: np.ndarray, shortest: np.ndarray) -> "Index":
        return replace(self, cosine_params=params, shortest=shortest)

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Index":
        """The reverse of `arrays`."""

        own: dict[str, Any] = {name: arrays[name] for name in _ARRAYS}
        for name, kind in _TUPLES.items():
            parts = [arrays[f"{name}.{part}"] for part in kind._fields]
            own[name] = kind(*(part if part.ndim else part.item() for part in parts))
        return cls(euclidean=bool(arrays["euclidean"]), **own)

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {name: getattr(self, name) for name in _ARRAYS} | {"euclidean": np.array(self.euclidean)}
        for name in _TUPLES:
            arrays |= {
                f"{name}.{part}": np.asarray(value) for part, value in getattr(self, name)._asdict().items()
            }
        return arrays

    def sketch_for(self, metric: int, params: np.ndarray) -> Sketch:
        """The quicker for items with no blanks. A rotated bound is as weak as the factor that fell most."""
        columns = self.rotated.columns
        if metric != EUCLIDEAN or not len(columns):
            return self.direct
        moved = params[FACTOR, columns] / self.factors[columns]
        return self.rotated if moved.min() > 0.6 * moved.mean() else self.direct

    def suits(self, metric: int, params: np.ndarray, stats: Stats) -> bool:
        factors = telling_factors(params, stats)
        used = self.factors > 0
        if self.euclidean != (metric == EUCLIDEAN) or (used != (factors > 0)).any():
            return False
        moved = factors[used] / self.factors[used]
        return not used.any() or moved.max() <= (1.25 if len(self.rotated.columns) else 2) * moved.min()


def build_index(
    values: np.ndarray, types: np.ndarray, stats: Stats, metric: int, params: np.ndarray
) -> tuple[Index, np.ndarray]:
    """The index, and the order in which it needs the rows stored."""
    factors, nominal = telling_factors(params, stats), types == CODE
    rows = np.random.default_rng(0).choice(len(values), min(len(values), _SURVEYED_ROWS), replace=False)
    values, survey = frozen(values, np.float64), np.where(np.isnan(values[rows]), stats.mean, values[rows])
    plain = ~nominal & (stats.count == len(values))
    wide = [each for each in blocks(types) if each.stop - each.start >= _WIDE_BLOCK and factors[each].any()]
    narrow = factors.copy()
    for block in wide:
        narrow[block] = 0
    direct, unit = _direct_outline(survey, nominal, plain, narrow, params.shape[1])
    places = sketches.place(direct, values)
    euclidean = metric == EUCLIDEAN
    rotated = _rotated_outline(direct, places[rows], len(values)) if euclidean else None
    caps = params[CAP, direct.columns] / unit
    rotated_places = sketches.place(rotated or NO_SKETCH, values)
    order = sketches.tree_order(rotated_places) if rotated else sketches.tree_order(places, caps)
    if wide:
        order = tightest_order(places, caps, order)
    direct = sketches.fill(direct, places, order)
    if rotated:
        rotated = _coarsened_if_worth_it(sketches.fill(rotated, rotated_places, order))
    elif euclidean and direct.numeric == len(direct.columns):
        direct = _coarsened_if_worth_it(direct)
    apart = build_blocks(values, survey, wide, sketches.rows_by_leaf(order))
    return Index(direct, rotated or NO_SKETCH, apart, frozen(factors, np.float64), euclidean), order


def _coarsened_if_worth_it(sketch: Sketch) -> Sketch:
    """Coarse leaves add a quarter of the values' size, so a large, narrow table has one kind or the other."""
    if sketch.numeric < _COARSE_AXES or sketch.has_blanks.mean() >= 0.5:
        return sketch
    both = steps.with_coarse_leaves(sketch)
    if sketch.leaves.size <= _SMALL_TABLE_CELLS or sketch.numeric >= 2 * _COARSE_AXES:
        return both
    return steps.without_fine_leaves(both) if steps.steps_suffice(both) else sketch


def telling_factors(params: np.ndarray, stats: Stats) -> np.ndarray:
    return np.where(stats.high > stats.low, params[FACTOR, : len(stats.low)], 0)


def _direct_outline(
    survey: np.ndarray, nominal: np.ndarray, plain: np.ndarray, factors: np.ndarray, padded: int
) -> tuple[Sketch, float]:
    """Also gives the weighted gap that is 1 in the sketch. Medians keep an outlier from blurring the rest."""
    width = len(nominal)
    centre, spread = np.zeros(padded), np.ones(padded)
    centre[:width] = np.where(nominal, 0, np.median(survey[:255], axis=0))
    gaps = np.abs(survey - centre[:width]) * factors
    gaps[:, nominal] = factors[nominal]
    sizes = gaps.max(axis=1, initial=0)
    unit = float(np.clip(np.median(sizes[sizes > 0]), 1e-50, 1e100)) if sizes.any() else 1.0
    numeric = np.flatnonzero(~nominal & (factors > 0))
    spread[numeric] = unit / factors[numeric]
    # The widest axes come first, so that a leaf can be given up early.
    columns = np.lexsort((-gaps.mean(axis=0), ~plain, nominal))
    columns = columns[factors[columns] > 0]
    outline = sketches.outline(
        centre, spread, columns, plain=int(plain[columns].sum()), numeric=len(numeric), axes=len(columns)
    )
    return outline, unit


def _rotated_outline(direct: Sketch, places: np.ndarray, count: int) -> Sketch | None:
    """None if it would not pay. `places` are those of some of the `count` rows in the direct sketch."""
    features = direct.plain
    if not 4 <= features <= _MAX_ROTATED_FEATURES or features < 0.9 * len(direct.columns):
        return None
    # With so few rows, rotating an item takes longer than comparing it with them all.
    if count < 2 * features:
        return None
    # A large table's two sketches together stay within 0.7 of the size of its values.
    room = features if count * features <= _SMALL_TABLE_CELLS else int(0.4 * features)
    axes = min(room, _MAX_ROTATED_AXES)
    directions = _principal_axes(places[:, :features], axes) if axes >= min(features, 16) else None
    if directions is None:
        return None
    # The last of too few axes holds the length of what the others miss.
    kept = axes if axes == features else axes - 1
    columns = direct.columns[:features]
    padded = np.zeros((features, round_up(axes, ROTATION_LANES)))
    padded[:, :kept] = directions[:, :kept]
    rotation = aligned(padded.reshape(features, -1, ROTATION_LANES).swapaxes(0, 1))
    return sketches.outline(
        direct.centre, direct.spread, columns, plain=axes, numeric=axes, axes=axes, rotation=rotation
    )


def _principal_axes(places: np.ndarray, axes: int) -> np.ndarray | None:
    """[feature, axis], the widest first; None if they would not pay."""
    # An outlier would claim an axis of its own.
    places = places[np.abs(places).max(axis=1) <= 8]
    if len(places) < 2:
        return None
    covariance = np.cov(places, rowvar=False, dtype=np.float64)
    variances, directions = np.linalg.eigh(covariance)
    if not _worth_rotating(variances[::-1], np.sort(covariance.diagonal())[::-1], axes):
        return None
    directions = directions[:, ::-1][:, :axes]
    # The bounds rest on the rotation stretching nothing, so that is checked, not assumed.
    stretch = np.abs(directions.T @ directions - np.eye(directions.shape[1])).sum(axis=1).max()
    return directions if stretch < 1e-11 else None


def _worth_rotating(principal: np.ndarray, own: np.ndarray, axes: int) -> bool:
    """Given the variances along the principal axes and along the features, each from the largest down."""
    leading = -(-min(len(own), 64) // 4)
    concentrated = principal[:leading].sum() > max(1.25 * own[:leading].sum(), 0.35 * own.sum())
    # Neighbours differ mostly on the lesser axes. If much of that is cut off, too many samples pass.
    return bool(concentrated and principal[axes:].sum() <= 0.35 * abs(principal[leading:].sum()))

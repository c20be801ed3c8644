"""Sums are laid out for AVX-512's registers or for fewer. Both layouts run on any processor."""

import numba
import numpy as np
import pytest

from classifier.knn.arrays import frozen
from classifier.knn.kernels import bounds, steps
from classifier.knn.kernels.compiler import step
from classifier.knn.kernels.distance import CHEBYSHEV, EUCLIDEAN, FACTOR, MANHATTAN
from classifier.knn.kernels.sketch import EVEN, NO_LIMIT, PLACE, QUERY_ROWS
from classifier.knn.kernels.steps import LEAF
from classifier.knn.kernels.vectors import filled, store
from classifier.knn.sketches import NO_SKETCH

both_layouts = pytest.mark.parametrize("two_sums", [False, True])


@both_layouts
def test_sums_of_float32_leaves(two_sums, monkeypatch):
    monkeypatch.setattr(bounds, "TWO_SUMS", two_sums)
    plain_bounds = step(bounds._plain_bounds.py_func)

    @numba.njit
    def fill(form, sketch, axes, query, limit, sums):
        store(sums, (0,), plain_bounds(form, sketch, 0, axes, query, np.float32(limit)))

    random = np.random.default_rng(0)
    sketch = NO_SKETCH._replace(leaves=frozen(random.normal(size=(1, 39, LEAF)), np.float32))
    query, sums = random.random((QUERY_ROWS, 39), np.float32), np.empty(LEAF, np.float32)
    apart = np.abs(sketch.leaves[0] - query[PLACE, :, None])
    gaps = apart * query[FACTOR, :, None]
    so_far = {
        EVEN: np.cumsum(apart**2, axis=0),
        EUCLIDEAN: np.cumsum(gaps**2, axis=0),
        MANHATTAN: np.cumsum(gaps, axis=0),
        CHEBYSHEV: np.maximum.accumulate(gaps),
    }
    for form, expected in so_far.items():
        for axes in range(1, 40):
            fill(form, sketch, axes, query, NO_LIMIT, sums)
            np.testing.assert_allclose(sums, expected[axes - 1], rtol=1e-5)
        fill(form, sketch, 39, query, 0.0, sums)
        np.testing.assert_allclose(sums, expected[bounds._AXES_BETWEEN_CHECKS - 1], rtol=1e-5)


@both_layouts
def test_sums_of_whole_steps(two_sums, monkeypatch):
    monkeypatch.setattr(steps, "TWO_SUMS", two_sums)
    add_pairs = step(steps._add_pairs.py_func)

    @numba.njit
    def fill(leaf, place, stop, sums):
        store(sums, (0,), add_pairs(filled(np.uint32(7), LEAF), leaf, place, 1, stop))

    random = np.random.default_rng(0)
    leaf, place = (random.integers(-9000, 9000, size, np.int16) for size in [(9, LEAF, 2), (9, 1, 2)])
    products, sums = (leaf.astype(np.int64) * place).sum(axis=2), np.empty(LEAF, np.uint32)
    for stop in (1, 3, 9):
        fill(leaf.view(np.uint32)[:, :, 0].copy(), place.view(np.uint32).ravel(), stop, sums)
        assert sums.view(np.int32).tolist() == (7 + products[1:stop].sum(axis=0)).tolist()

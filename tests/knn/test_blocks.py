"""A block of columns gives one Euclidean gap under every metric."""

from dataclasses import replace

import numpy as np
import pytest

from classifier.kinds.base import NUMBER, block
from classifier.knn.answers import classify, feature_gaps, gaps
from classifier.knn.samples import Samples
from classifier.knn.settings import Settings
from tests.knn import reference
from tests.knn.tables import (
    GAP_METRICS,
    Table,
    assert_as_reference,
    assert_as_scan,
    correlated,
    edit_at_random,
    every_shape,
    generator,
    mixed,
    random_items,
    random_settings,
    with_blocks,
)


@pytest.mark.parametrize(
    ("metric", "distance"), [("euclidean", 104**0.5), ("manhattan", 12), ("chebyshev", 10)]
)
def test_a_block_is_one_unscaled_gap(metric, distance):
    samples = Samples.from_arrays([[0, 3, 4], [10, 30, 40]], [0, 1], [1, 2], [NUMBER, *block(2)])
    settings, weights = Settings(k=1, metric=metric), [1, 2, 2]
    assert classify(samples, [[-10, 0, 0]], settings, weights, [0, 1]).reach[0] == pytest.approx(distance)
    by_column = gaps(samples, [-10, 0, 0], [[0, 3, 4]], settings, weights)
    assert feature_gaps(by_column, metric, np.array([0, 1])).tolist() == [[2, 10]]


@every_shape
@pytest.mark.parametrize("metric", GAP_METRICS)
@pytest.mark.parametrize(
    ("count", "plain", "widths"),
    [(30, 3, (1, 2, 9)), (1100, 4, (2, 2, 7)), (400, 2, (33, 2, 150)), (300, 0, (70,))],
)
def test_blocks_among_other_features_under_edits(shape, metric, count, plain, widths):
    random = generator(shape, GAP_METRICS.index(metric), count)
    table = Table.of(random, correlated(random, count, plain))
    table = with_blocks(random, mixed(random, table) if random.random() < 0.5 else table, shape, widths)
    own = random_settings(random, metric=metric)
    samples = table.samples().indexed(own, table.weights)
    for settings in (own, own, random_settings(random)):
        items = random_items(random, table, 60)
        assert_as_reference(samples, table, items[:3], settings)
        assert_as_scan(samples, table, items, settings)
        expected = reference.gaps(table.values, items[0], settings, table.types, table.weights)
        found = gaps(samples, items[0], table.values, settings, table.weights)
        assert np.allclose(found, expected, rtol=1e-11, atol=1e-150)
        samples, table = edit_at_random(random, samples, table)
    table.weights = table.by_block(random.choice([0, 0.9, 1, 50], len(table.types)))
    assert_as_scan(samples, table, random_items(random, table, 60), own)


@pytest.mark.parametrize("metric", GAP_METRICS)
@pytest.mark.parametrize("width", [129, 512])
def test_sparse_blocks_whose_steps_are_clamped_and_whose_sums_overflow(metric, width):
    random, settings = np.random.default_rng(width), Settings(k=7, metric=metric)
    values = random.normal(size=(3000, width)) * (random.random((3000, width)) < 0.2)
    values[0] = 0
    # Too few to set the size of a step, and near one another.
    values[1:3] = 50 * random.choice([-1, 1], width) + random.normal(size=(2, width))
    table = replace(Table.of(random, values), types=np.array(block(width)))
    items = np.vstack([values[:3], -values[1:3], values[3:60] + 0.5 * values[60:117]])
    assert_as_scan(table.samples().indexed(settings, table.weights), table, items, settings)


def test_beside_a_block_rows_that_lead_on_the_same_score_share_leaves():
    random, settings = np.random.default_rng(0), Settings(k=9)
    leading = random.permutation(np.arange(40).repeat(128))
    scores = np.eye(40)[leading] + 0.02 * random.normal(size=(len(leading), 40))
    table = Table.of(random, np.column_stack([scores, random.normal(size=(len(leading), 32))]))
    table.types[40:] = block(32)
    samples = table.samples().indexed(settings, table.weights)
    by_leaf = samples.body.values[:, :40].argmax(axis=1).reshape(-1, 64)
    assert (by_leaf == by_leaf[:, :1]).all()
    assert_as_scan(samples, table, random_items(random, table, 60), settings)


@pytest.mark.parametrize("metric", [*GAP_METRICS, "cosine"])
def test_columns_of_no_weight_change_nothing(metric):
    random = np.random.default_rng(0)
    table = Table.of(random, correlated(random, 300, 40))
    table.weights[[1, *range(5, 30), 39]] = 0
    table.values[:, table.weights == 0] = random.choice([np.nan, 1e100, -3], (300, 27))
    items, settings, kept = random_items(random, table, 30), Settings(metric=metric), table.weights > 0
    narrow = Samples.from_arrays(table.values[:, kept], table.labels, table.ids, table.types[kept])
    found = classify(
        table.samples().indexed(settings, table.weights), items, settings, table.weights, range(5)
    )
    expected = classify(narrow, items[:, kept], settings, table.weights[kept], range(5))
    assert found.labels.tolist() == expected.labels.tolist()
    assert np.allclose(found.reach, expected.reach, rtol=1e-12, atol=0)

"""Filters limit the neighbours, and nothing else."""

import numpy as np
import pytest

from classifier.kinds.base import CODE, NUMBER
from classifier.knn import subsets
from classifier.knn.answers import classify
from classifier.knn.filters import Choice, Filter, Range, fewer_copies
from classifier.knn.samples import Samples
from classifier.knn.settings import METRICS, Settings
from tests.knn.tables import (
    Table,
    assert_as_reference,
    assert_as_scan,
    correlated,
    edit_at_random,
    every_shape,
    generator,
    mixed,
    random_filter,
    random_items,
    random_settings,
    with_blocks,
)

HOMES = Samples.from_arrays(
    [[10, 0], [20, 1], [30, 1], [np.nan, 1], [40, np.nan]], [0, 0, 1, 1, 1], [1, 2, 3, 4, 5], [NUMBER, CODE]
)


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        (Filter(labels=(0,)), [1, 2]),
        (Filter(labels=()), []),
        (Filter(ranges=(Range(0, low=20),)), [2, 3, 5]),
        (Filter(ranges=(Range(0),)), [1, 2, 3, 5]),
        (Filter(choices=(Choice(1, (0, 7)),)), [1]),
        (Filter(same=(1,)), [2, 3, 4]),
        (Filter(same=(0, 1)), [2]),
        (Filter(labels=(1,), ranges=(Range(0, high=30),), same=(1,)), [3]),
    ],
)
def test_which_samples_qualify(where, ids):
    answers = classify(HOMES, [[20, 1]], Settings(), [1, 1], [0, 1], where=where)
    assert sorted(answers.neighbours(0)["id"]) == ids
    assert answers.qualified.tolist() == [len(ids)]


def test_an_item_with_nothing_to_match_is_reported_alone():
    items = [[20, np.nan], [20, 0], [20, -1]]
    answers = classify(HOMES, items, Settings(), [1, 1], [0, 1], show=2, where=Filter(same=(1,)))
    assert answers.labels.tolist() == [-1, 0, -1]
    assert answers.qualified.tolist() == [0, 1, 0]
    ids, distances = answers.nearest()
    assert ids.tolist() == [[-1, -1], [1, -1], [-1, -1]]
    assert distances[1, 0] == pytest.approx(10 / np.std([10, 20, 30, 40]))
    assert np.isnan(distances[ids < 0]).all()


@every_shape
@pytest.mark.parametrize(("count", "widths"), [(40, ()), (1100, ()), (300, (2, 40))])
@pytest.mark.parametrize("packed", [False, True])
def test_random_filters_under_edits(shape, count, widths, packed, monkeypatch):
    monkeypatch.setattr(subsets.Subsets, "_worth_packing", lambda self, *_: packed and self.sizes.any())
    random = generator(shape, count)
    table = with_blocks(random, mixed(random, Table.of(random, shape(random, count, 6))), shape, widths)
    settings = random_settings(random)
    samples = table.samples().indexed(settings, table.weights)
    for _ in range(4):
        where = random_filter(random, table)
        for show in (None, 7):
            rows = random.integers(len(table.ids), size=40)
            items, left_out = (
                (table.values[rows], rows[:3]) if show else (random_items(random, table, 40), None)
            )
            assert_as_reference(
                samples, table, items[:3], settings, show=show, leave_out=left_out, where=where
            )
            assert_as_scan(samples, table, items, settings, where)
            samples, table = edit_at_random(random, samples, table)


@pytest.mark.parametrize("values", [2, 40, 5000])
def test_same_in_a_tree_of_three_levels(values):
    random = np.random.default_rng(values)
    table = Table.of(random, correlated(random, 17_000, 4))
    table.values[:, 3], table.weights[3] = random.integers(values, size=17_000), 0
    samples = table.samples().indexed(Settings(), table.weights)
    items = table.values[:300] + np.array([0.1, 0, 0, 0])
    for where in (Filter(same=(3,)), Filter(ranges=(Range(0, low=0),), same=(3,))):
        assert_as_reference(samples, table, items[:1], Settings(), where=where)
        assert_as_scan(samples, table, items, Settings(), where)


@pytest.mark.parametrize("metric", METRICS)
def test_a_sparse_subset_gets_its_own_sketch_for_a_batch(metric):
    random, settings = np.random.default_rng(0), Settings(metric=metric)
    table = Table.of(random, correlated(random, 17_000, 4))
    samples = table.samples().indexed(settings, table.weights)
    where = Filter(ranges=(Range(0, low=np.sort(table.values[:, 0])[-200]),))
    body, sketch = samples.subsets(where)[0], samples.measure(settings, table.weights).best
    assert body.index_for(sketch, 1)[0] is sketch
    assert_as_scan(samples, table, random_items(random, table, 300), settings, where)
    assert len(body.index_for(sketch, 1)[0].leaves) == 4


def test_fewer_copies_keep_the_mean_of_each_row_and_all_of_a_rare_one():
    random = np.random.default_rng(0)
    rows = random.permutation(np.repeat([0.0, 1, 2], [3000, 500, 20]))
    values = np.column_stack([rows, rows + random.normal(size=len(rows))])
    where = fewer_copies(values, np.array([1, 0]), 5)
    kept = values[where.allows(values, 0 * rows)]
    assert np.bincount(kept[:, 0].astype(int)).tolist() == [64, 64, 20]
    for row in range(3):
        assert kept[kept[:, 0] == row, 1].mean() == pytest.approx(values[rows == row, 1].mean(), abs=0.02)
    assert not fewer_copies(values, np.array([1, 1]), 5)

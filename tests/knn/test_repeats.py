"""Copies of a row are counted together, and the vote is the one that they would give apart."""

from dataclasses import replace

import numpy as np
import pytest

from classifier.knn import repeats, store
from classifier.knn.answers import classify, classify_variants
from classifier.knn.filters import NO_FILTER
from classifier.knn.samples import Samples
from classifier.knn.settings import METRICS, VOTES, Settings
from tests.knn.tables import (
    GAP_METRICS,
    LABEL_RANK,
    Table,
    assert_as_reference,
    correlated,
    edit_at_random,
    every_shape,
    generator,
    grid,
    mixed,
    random_filter,
    random_items,
    random_settings,
    with_blocks,
)


def repeated(random, table, count):
    """Some rows come once, and some hundreds of times. A few copies have another label."""
    chances = random.random(len(table.ids)) ** 6
    rows = np.append(np.arange(len(chances)), random.choice(len(chances), count, p=chances / chances.sum()))
    labels = np.where(random.random(len(rows)) < 0.03, random.integers(5, size=len(rows)), table.labels[rows])
    return replace(table, values=table.values[rows], labels=labels, ids=10 + 3 * np.arange(len(rows)))


def one_by_one(samples):
    return Samples(replace(samples.body, distinct=None), samples.rows, samples._moments)


@pytest.mark.parametrize("seed", range(5))
def test_rows_get_one_number_exactly_if_they_are_equal(seed):
    random = np.random.default_rng(seed)
    rows, labels = random.choice([0, 1, 2.5, np.nan], (3000, seed + 1)), random.integers(2, size=3000)
    keys = np.column_stack([np.nan_to_num(rows, nan=9), labels])
    _, firsts, numbers = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    found = repeats.find(rows, labels)
    assert found.firsts.tolist() == sorted(firsts)
    assert (found.firsts[found.numbers] == firsts[numbers]).all()
    assert repeats.find(rows, labels, share=(len(firsts) + 0.5) / 3000)
    assert repeats.find(rows, labels, share=(len(firsts) - 0.5) / 3000) is None


def test_distinct_rows_get_no_second_index():
    random = np.random.default_rng(0)
    table = Table.of(random, correlated(random, 500, 3))
    assert table.samples().indexed(Settings(), table.weights).body.distinct is None


@every_shape
@pytest.mark.parametrize("count", [6, 150])
def test_votes_through_edits_filters_and_leaving_out(shape, count):
    random = generator(shape, count)
    table = mixed(random, Table.of(random, shape(random, count, 5)))
    table = repeated(random, with_blocks(random, table, shape, [33] * (count > 100 and shape is grid)), 800)
    samples = table.samples().indexed(random_settings(random), table.weights)
    assert len(samples.body.distinct.ids) < len(samples) / 3
    for turn in range(4):
        settings, rows = random_settings(random), random.integers(len(table.ids), size=3)
        where = random_filter(random, table) if turn == 2 else NO_FILTER
        assert_as_reference(samples, table, random_items(random, table, 3), settings, show=0, where=where)
        assert_as_reference(samples, table, table.values[rows], settings, show=0, leave_out=rows)
        samples, table = edit_at_random(random, samples, table)


@pytest.mark.parametrize("metric", METRICS)
def test_outcomes_are_those_of_the_copies_one_by_one(metric):
    random = np.random.default_rng(METRICS.index(metric))
    table = repeated(random, Table.of(random, grid(random, 400, 4)), 4000)
    samples = table.samples().indexed(Settings(metric=metric), table.weights)
    # Some rows lose every copy, and some new ones are copies.
    gone = table.ids[:60]
    samples = samples.edited(gone, [1, 2, 3], table.values[-3:], table.labels[-3:])
    assert len(samples.distinct.rows.dead) > 0
    ids = np.array([1, 2, 3, 5, *table.ids[60::9]])
    items = samples.take(np.where(ids == 5, 1, ids))[0]
    variants = [Settings(k, metric, vote=vote, balanced=k == 9) for vote in VOTES for k in (1, 5, 9, 100)]
    for tried in (variants, variants[1:2]):
        together, apart = (
            classify_variants(each, items, tried, table.weights, LABEL_RANK, leave_out=ids)
            for each in (samples, one_by_one(samples))
        )
        for name in ("label", "tie_rule", "voter_count", "label_count", "found_count", "reach"):
            np.testing.assert_array_equal(together[name], apart[name], name)
        for name in ("own_share", "squared_shares"):
            np.testing.assert_allclose(together[name], apart[name], rtol=1e-12)


@pytest.mark.parametrize("metric", GAP_METRICS)
def test_shares_are_the_same_to_the_last_bit_whether_or_not_neighbours_are_listed(metric, tmp_path):
    random = np.random.default_rng(0)
    table, settings = repeated(random, Table.of(random, grid(random, 200, 3)), 3000), Settings(metric=metric)
    store.save(table.samples().indexed(settings, table.weights), tmp_path / "samples")
    samples, items = store.load(tmp_path / "samples"), random_items(random, table, 200)
    assert samples.body.distinct.index
    counted, listed = (
        classify(samples, items, settings, table.weights, LABEL_RANK, show=show) for show in (0, 3)
    )
    assert counted.ranked_votes == listed.ranked_votes

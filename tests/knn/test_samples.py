import numpy as np
import pytest
from pytest import approx

from classifier.knn.samples import Samples
from classifier.knn.settings import Settings
from tests.knn.tables import Table, correlated, offset

ONES = np.ones(8)


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    return Table.of(random, correlated(random, 3000, 8))


def test_stats_over_many_blocks_with_blanks_and_a_large_offset():
    random = np.random.default_rng(0)
    values = offset(random, 10_000, 9)
    values[:5000, 0] = values[::3, 1] = values[:, 2] = np.nan
    stats = Table.of(random, values).samples().stats
    assert [part[2] for part in (stats.count, stats.low, stats.high, stats.mean, stats.variance)] == [0] * 5
    for column in (0, 1, 8):
        stored = values[~np.isnan(values[:, column]), column]
        assert (stats.count[column], stats.low[column], stats.high[column]) == (
            len(stored),
            min(stored),
            max(stored),
        )
        assert stats.mean[column] == approx(stored.mean(), rel=1e-14)
        assert stats.variance[column] == approx((stored - stored.min()).var(), rel=1e-12)


@pytest.mark.parametrize("compacted", [False, True])
def test_a_deleted_huge_value_leaves_no_trace(table, compacted):
    samples = table.samples()
    spoiled = samples.edited([], [1], [ONES * 1e12], [0])
    restored = (spoiled.indexed(Settings(), ONES) if compacted else spoiled).edited([1], [], [], [])
    assert restored.stats.variance == approx(samples.stats.variance, rel=1e-12)
    assert (restored.stats.high == samples.stats.high).all()


def test_an_edit_removes_then_upserts_and_leaves_the_original_alone():
    before = Samples.from_arrays([[0], [1], [1], [np.nan]], [0, 0, 1, 1], [2, 4, 6, 8], [True])
    after = before.edited([4, 6, 99], [6, 1, 2, 1], [[3], [1], [0], [2]], [0, 0, 3, 1]).edited(
        [4], [], [], []
    )
    values, labels = after.take([6, 1, 2])
    assert (after.ids().tolist(), values.tolist(), labels.tolist()) == (
        [1, 2, 6, 8],
        [[3], [2], [0]],
        [0, 1, 3],
    )
    assert (after.label_counts.tolist(), after.code_counts(0).tolist()) == ([1, 2, 0, 1], [1, 0, 1, 1])
    assert (len(before), before.label_counts.tolist(), before.code_counts(0).tolist()) == (4, [2, 2], [1, 2])
    assert after.body is before.body
    with pytest.raises(KeyError):
        after.take([4])


@pytest.mark.parametrize(("count", "width"), [(0, 0), (0, 3), (100, 0)])
def test_no_samples_or_no_features(count, width):
    samples = Samples.from_arrays(np.empty((count, width)), [0] * count, np.arange(count), [False] * width)
    samples = samples.indexed(Settings(), ONES[:width])
    assert not samples.needs_rebuild(Settings(), ONES[:width])
    assert samples.edited([], [500], [ONES[:width]], [0]).ids().tolist() == [*range(count), 500]


def test_pick_is_a_repeatable_ascending_subset(table):
    samples = table.samples()
    picked = samples.pick(50, seed=1)
    assert len(picked) == 50 and (np.diff(picked) > 0).all() and np.isin(picked, table.ids).all()
    assert (samples.indexed(Settings(), ONES).pick(50, seed=1) == picked).all()
    assert (samples.pick(50, seed=2) != picked).any()
    assert (samples.pick(5000) == table.ids).all()


def test_when_a_rebuild_pays(table):
    settings = Settings()
    assert table.samples().needs_rebuild(settings, ONES)
    samples = table.samples().indexed(settings, ONES)
    assert not samples.needs_rebuild(Settings(k=9, vote="distance"), ONES)
    assert not samples.edited([10], [1], table.values[:1], [0]).needs_rebuild(settings, ONES)
    stale = [
        (samples, Settings(metric="manhattan"), ONES),
        (samples, settings, [5, *ONES[1:]]),
        (samples, settings, [0, *ONES[1:]]),
        (samples.edited([], [1], [[1e6, *ONES[1:]]], [0]), settings, ONES),
        (samples.edited([], table.ids[:200], table.values[:200], table.labels[:200]), settings, ONES),
        (samples.edited(table.ids[:1000], [], [], []), settings, ONES),
    ]
    for edited, *how in stale:
        assert edited.needs_rebuild(*how)
        assert not edited.indexed(*how).needs_rebuild(*how)

"""Every way of searching gives the reference's voters and label."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from classifier.knn import index, search, steps
from classifier.knn.answers import classify, classify_variants
from classifier.knn.kernels import compiler
from classifier.knn.samples import Samples
from classifier.knn.settings import SCALINGS, VOTES, Settings
from classifier.knn.split import ROWS, Split
from tests.knn.tables import (
    GAP_METRICS,
    LABEL_RANK,
    Table,
    assert_as_reference,
    assert_as_scan,
    correlated,
    edit_at_random,
    every_shape,
    extreme_size,
    generator,
    grid,
    mixed,
    random_items,
    random_settings,
)


@every_shape
@pytest.mark.parametrize("seed", range(6))
def test_scan_of_small_mixed_tables(shape, seed):
    random = generator(shape, seed)
    table = mixed(random, Table.of(random, shape(random, random.integers(1, 40), random.integers(1, 11))))
    for show in (None, 0, 7, 100):
        assert_as_reference(
            table.samples(), table, random_items(random, table, 6), random_settings(random), show=show
        )


@every_shape
@pytest.mark.parametrize("metric", GAP_METRICS)
@pytest.mark.parametrize(("count", "width"), [(70, 1), (1100, 5), (300, 37)])
@pytest.mark.parametrize("is_mixed", [False, True])
def test_index_with_its_own_settings_and_one_off_ones(shape, metric, count, width, is_mixed):
    random = generator(shape, GAP_METRICS.index(metric), width, is_mixed)
    table = Table.of(random, shape(random, count, width))
    table = mixed(random, table) if is_mixed else table
    own = random_settings(random, metric=metric)
    samples = table.samples().indexed(own, table.weights)
    assert samples.body.index
    for settings in (own, random_settings(random)):
        assert_as_reference(
            samples, table, random_items(random, table, 5), settings, show=random.choice([None, 20])
        )
        assert_as_scan(samples, table, random_items(random, table, 200), settings)
    table.weights = random.choice([0, 0.9, 1, 1.1, 50], width)
    assert_as_scan(samples, table, random_items(random, table, 200), own)


@every_shape
@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize(
    ("part", "width"), [("rotation", 8), ("rotation", 16), ("rotation", 90), ("coarse", 3), ("coarse", 45)]
)
def test_euclidean_shortcuts(shape, scaling, part, width, monkeypatch):
    """Rotation onto all the axes and onto the leading ones, and 16-bit leaves, forced at small sizes."""
    monkeypatch.setattr(index, "_worth_rotating", lambda *variances: part == "rotation")
    monkeypatch.setattr(index, "_MAX_ROTATED_AXES", 17)
    monkeypatch.setattr(index, "_COARSE_AXES", 1 if part == "coarse" else 12)
    random = generator(shape, SCALINGS.index(scaling), width)
    table = Table.of(random, shape(random, 2000, width))
    settings = random_settings(random, metric="euclidean", scaling=scaling, k=3)
    samples = table.samples().indexed(settings, table.weights)
    if shape is not extreme_size:
        assert getattr(samples.measure(settings, table.weights).best, part).size
    assert_as_reference(samples, table, random_items(random, table, 2), settings)
    for drift in (0, 0.009, 0.2):
        table.weights = random.uniform(1 - drift, 1 + drift, width)
        assert_as_scan(samples, table, random_items(random, table, 100), settings)


@every_shape
@pytest.mark.parametrize("width", [3, 13, 131])
def test_coarse_leaves_alone_serve_every_metric(shape, width, monkeypatch):
    """Forced on tables that would never get them, where they rule little out but must lose nothing."""
    monkeypatch.setattr(index, "_worth_rotating", lambda *variances: False)

    def coarse_alone(sketch):
        return steps.without_fine_leaves(steps.with_coarse_leaves(sketch)) if sketch.numeric else sketch

    monkeypatch.setattr(index, "_coarsened_if_worth_it", coarse_alone)
    random = generator(shape, width)
    table, own = Table.of(random, shape(random, 700, width)), Settings(k=3)
    samples = table.samples().indexed(own, table.weights)
    if shape is not extreme_size:
        assert samples.body.index.direct.leaves.shape[::2] == (11, 0)
    assert_as_scan(samples, table, random_items(random, table, 100), own)
    for metric in GAP_METRICS:
        table.weights = random.choice([0, 0.9, 1, 1.1, 50], width)
        assert_as_scan(
            samples, table, random_items(random, table, 100), random_settings(random, metric=metric)
        )


@pytest.mark.parametrize(("table", "coarse"), [("plain", True), ("a blank", False), ("tight clumps", False)])
def test_a_large_narrow_table_keeps_one_kind_of_leaves(table, coarse, monkeypatch):
    monkeypatch.setattr(index, "_SMALL_TABLE_CELLS", 0)
    random = np.random.default_rng(0)
    values = random.normal(size=(2000, 16))
    if table == "a blank":
        values[7, 3] = np.nan
    if table == "tight clumps":
        values[:, 0] += np.repeat([-1e4, 0, 1e4, 2e4], 500)
    samples = Table.of(random, values).samples().indexed(Settings(scaling="none"), np.ones(16))
    sketch = samples.body.index.direct
    assert (sketch.coarse.size > 0, sketch.leaves.size > 0) == (coarse, not coarse)


def test_a_batch_that_takes_many_calls_and_has_more_ties_than_there_is_room_for(monkeypatch):
    monkeypatch.setattr(search, "_CELLS_IN_A_CALL", 1)
    monkeypatch.setattr(search, "_CELLS_WORTH_A_THREAD", 1)
    monkeypatch.setattr(search, "_ROOM_FOR_TIES", 1)
    random = np.random.default_rng(0)
    table = Table.of(random, grid(random, 300, 3))
    samples = table.samples().indexed(Settings(), table.weights)
    assert_as_reference(samples, table, random_items(random, table, 40), Settings())


@pytest.mark.parametrize("metric", GAP_METRICS)
def test_tree_of_three_levels(metric):
    random = np.random.default_rng(1)
    table = Table.of(random, correlated(random, 17_000, 4))
    settings = Settings(metric=metric)
    samples = table.samples().indexed(settings, table.weights)
    assert len(samples.body.index.direct.level_starts) == 3
    assert_as_scan(samples, table, random_items(random, table, 500), settings)


@every_shape
@pytest.mark.parametrize("is_mixed", [False, True])
def test_runs_of_edits(shape, is_mixed):
    random = generator(shape, is_mixed)
    table = Table.of(random, shape(random, 200, 6))
    table = mixed(random, table) if is_mixed else table
    settings = random_settings(random, metric="euclidean")
    samples = table.samples().indexed(settings, table.weights)
    for turn in range(16):
        samples, table = edit_at_random(random, samples, table)
        if turn == 9:
            samples = samples.indexed(settings, table.weights)
        assert (samples.ids() == table.ids).all()
        assert (samples.pick(20, turn) == table.samples().pick(20, turn)).all()
        for tried in (settings, random_settings(random)):
            assert_as_reference(samples, table, random_items(random, table, 2), tried)
            assert_as_scan(samples, table, random_items(random, table, 30), tried)


@pytest.mark.parametrize("count", [2, 9, 300])
def test_leaving_a_sample_out(count):
    random = np.random.default_rng(count)
    table = mixed(random, Table.of(random, grid(random, count, 4)))
    samples, table = edit_at_random(random, table.samples().indexed(Settings(), table.weights), table)
    for show in (None, 3, 100):
        rows = random.integers(len(table.ids), size=20)
        assert_as_reference(
            samples, table, table.values[rows], random_settings(random), show=show, leave_out=rows
        )


@every_shape
def test_order_of_rows_and_the_rest_of_the_batch_change_nothing(shape):
    random = generator(shape)
    table = mixed(random, Table.of(random, shape(random, 500, 6)))
    order = random.permutation(500)
    shuffled = replace(table, values=table.values[order], labels=table.labels[order])
    items, settings = random_items(random, table, 40), random_settings(random)
    together = classify(table.samples(), items, settings, table.weights, LABEL_RANK)
    samples = shuffled.samples().indexed(settings, table.weights)
    for number, item in enumerate(items):
        alone = classify(samples, [item], settings, table.weights, LABEL_RANK)
        assert (alone.labels[0], alone.voter_count[0]) == (
            together.labels[number],
            together.voter_count[number],
        )
        assert alone.shares(np.arange(5))[0] == pytest.approx(together.shares(np.arange(5))[number])


@pytest.mark.parametrize("grouped", [False, True])
def test_repeated_rows_are_searched_for_once_and_get_their_own_answers(grouped, monkeypatch):
    random = np.random.default_rng(0)
    table = Table.of(random, (random.random((3000, 5)) < 0.2) * 1.0)
    table.values[:, 4], table.weights[4] = random.normal(size=3000), 0
    samples = table.samples().indexed(Settings(), table.weights)
    split = Split.of(table.ids, groups=random.integers(4, size=3000)) if grouped else ROWS
    variants = [Settings(k, vote=vote, balanced=k == 9) for vote in VOTES for k in (1, 5, 9, 40, 100)]
    searched, run = [], search.Search._run
    monkeypatch.setattr(search.Search, "_run", lambda *given: searched.append(len(given[1])) or run(*given))

    def outcomes(rows, tried):
        items, ids = table.values[rows], table.ids[rows]
        return classify_variants(samples, items, tried, table.weights, LABEL_RANK, leave_out=ids, split=split)

    together, some = outcomes(np.arange(3000), variants), np.argsort(-table.values[:, :4].sum(axis=1))[::60]
    assert searched[0] <= 16 * 5 * (4 if grouped else 1)
    for number, variant in enumerate(variants):
        alone = outcomes(some, [variant])[0]
        for name in ("label", "tie_rule", "voter_count", "reach", "own_share", "squared_shares"):
            assert together[name][number, some] == pytest.approx(alone[name]), name


def test_many_callers_share_the_threads_and_each_gets_its_own_answers(monkeypatch):
    monkeypatch.setattr(compiler, "ALWAYS_CHECK", False)
    monkeypatch.setattr(search, "_CELLS_WORTH_A_THREAD", 1)
    monkeypatch.setattr(search, "_CELLS_LEFT_TO_CALLER", 1_000_000)
    random = np.random.default_rng(0)
    table = Table.of(random, correlated(random, 20_000, 3))
    samples, items = table.samples().indexed(Settings(), table.weights), random_items(random, table, 1000)

    def reaches(among, start, stop):
        return classify(among, items[start:stop], Settings(), table.weights, LABEL_RANK, show=0).reach

    expected = reaches(Samples(replace(samples.body, index=None)), 0, 1000)
    ranges = np.sort(random.integers(1000, size=(300, 2)))
    with ThreadPoolExecutor(6) as callers:
        found = callers.map(lambda ends: reaches(samples, *ends), ranges)
        for (start, stop), each in zip(ranges, found, strict=True):
            np.testing.assert_array_equal(each, expected[start:stop])

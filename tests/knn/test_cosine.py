"""The metric cosine."""

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

from classifier.errors import BadInput
from classifier.kinds.base import CODE, NUMBER, block
from classifier.knn import store
from classifier.knn.answers import classify, gaps
from classifier.knn.samples import Samples
from classifier.knn.settings import SCALINGS, Settings
from tests.knn import reference
from tests.knn.tables import (
    LABEL_RANK,
    Table,
    assert_as_reference,
    assert_as_scan,
    correlated,
    duplicates,
    edit_at_random,
    every_shape,
    generator,
    random_filter,
    random_items,
    random_settings,
)

SCALERS = {"standard": StandardScaler, "range": MinMaxScaler, "none": FunctionTransformer}


@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize("width", [3, 40])
def test_it_equals_scikit_learn(scaling, width, tmp_path):
    random = np.random.default_rng(width)
    values = correlated(random, 1050, width) + 1
    table, items = Table.of(random, values[50:]), values[:50]
    settings, weights = Settings(metric="cosine", scaling=scaling), random.uniform(0.5, 2, width)
    store.save(table.samples().indexed(settings, weights), tmp_path / "samples")
    samples = store.load(tmp_path / "samples")
    assert len(samples.measure(settings, weights).best.leaves)
    ids, distances = classify(samples, items, settings, weights, LABEL_RANK, show=5).nearest()
    scaler = SCALERS[scaling]().fit(table.values)
    model = NearestNeighbors(metric="cosine").fit(scaler.transform(table.values) * weights)
    expected, rows = model.kneighbors(scaler.transform(items) * weights)
    assert (ids == table.ids[rows]).all()
    assert distances == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        ([0.1, 0.3], [0, 0, 1, 2, 0]),
        ([0, 0], [1, 1, 0, 1, 1]),
        ([-5, np.nan], [2, 2, 1, 0, 2]),
    ],
)
def test_multiples_zeros_and_blanks(item, expected):
    values = [[1, 3], [7, 21], [0, 0], [-4, -12], [np.nan, 3]]
    samples = Samples.from_arrays(values, [0] * 5, range(5), [NUMBER] * 2)
    settings = Settings(metric="cosine", scaling="none")
    listed = np.sort(classify(samples, [item], settings, [1, 1], [0], show=5).neighbours(0), order="id")
    assert listed["distance"] == pytest.approx(expected, rel=1e-15, abs=0)
    assert gaps(samples, item, values, settings, [1, 1]).sum(axis=1) == pytest.approx(expected)


def test_a_row_at_the_mean_has_no_direction_despite_rounding():
    samples = Samples.from_arrays([[0.1], [0.2], [0.3]], [0, 1, 0], range(3), [NUMBER])
    answers = classify(samples, [[0.2]], Settings(metric="cosine"), [1], [0, 1], show=3)
    assert answers.neighbours(0)["distance"].tolist() == [0, 1, 1]


@pytest.mark.parametrize("other", [(CODE,), block(2)])
def test_it_needs_numbers(other):
    types = [NUMBER, *other]
    samples = Samples.from_arrays(np.eye(len(types)), [0] * len(types), range(len(types)), types)
    items, settings = np.ones((1, len(types))), Settings(metric="cosine")
    with pytest.raises(BadInput, match="cosine needs every feature to be numeric"):
        classify(samples, items, settings, np.ones(len(types)), [0])
    assert classify(samples, items, settings, np.equal(types, NUMBER), [0]).labels[0] == 0


@pytest.mark.parametrize("shape", [correlated, duplicates])
@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize("blanks", [0, 0.1])
def test_it_equals_the_reference_under_edits_and_filters(shape, scaling, blanks):
    random = generator(shape, SCALINGS.index(scaling))
    table = Table.of(random, shape(random, 300, 11))
    table.values[random.random(table.values.shape) < blanks] = np.nan
    table.weights = random.choice([0, 0.5, 1, 1, 3], 11)
    settings = random_settings(random, metric="cosine", scaling=scaling)
    samples = table.samples().indexed(settings, table.weights)
    for _ in range(3):
        items = table.values[:6] + random.normal(size=(6, 11)) * np.arange(6)[:, None]
        assert_as_reference(samples, table, items, settings)
        assert_as_reference(samples, table, items[:2], settings, where=random_filter(random, table))
        expected = reference.gaps(table.values, items[1], settings, table.types, table.weights)
        assert np.allclose(gaps(samples, items[1], table.values, settings, table.weights), expected)
        ids, values = [table.ids[-1] + 1], table.values[:1] * 1.5
        samples = samples.edited(table.ids[:1], ids, values, [0])
        table.ids, table.labels = np.append(table.ids[1:], ids), np.append(table.labels[1:], 0)
        table.values = np.concatenate([table.values[1:], values])


@every_shape
@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize("width", [2, 30])
def test_the_index_loses_nothing_as_the_directions_move(shape, scaling, width):
    random = generator(shape, SCALINGS.index(scaling), width)
    table = Table.of(random, shape(random, 2000, width))
    table.values[random.random(table.values.shape) < random.choice([0, 0.01])] = np.nan
    settings = random_settings(random, metric="cosine", scaling=scaling)
    samples = table.samples().indexed(settings, table.weights)
    assert not samples.needs_rebuild(settings, table.weights)
    for _ in range(5):
        assert_as_scan(samples, table, random_items(random, table, 30), settings)
        samples, table = edit_at_random(random, samples, table)
        table.weights = table.weights * random.uniform(0.99, 1.01, width)
    assert_as_scan(samples, table, random_items(random, table, 30), random_settings(random))


def test_an_edit_leaves_the_index_in_use():
    random = np.random.default_rng(0)
    table, settings = Table.of(random, random.normal(size=(5000, 10))), Settings(metric="cosine")
    samples = table.samples().indexed(settings, table.weights).edited([], [1], np.ones((1, 10)), [0])
    assert 0 < samples.measure(settings, table.weights).drift < 0.01
    assert not samples.needs_rebuild(settings, table.weights)
    assert samples.needs_rebuild(Settings(), table.weights)

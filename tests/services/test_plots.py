import numpy as np
import pytest
from sklearn.decomposition import PCA

from classifier.knn.settings import Settings
from classifier.services.answering.answers import AnswerOptions, classify_items
from classifier.services.arrays import snapshots
from classifier.services.display import plots
from classifier.services.display.axes import default_axes, suggested_axes
from classifier.services.display.overview import feature_spreads
from classifier.services.display.projection import project
from classifier.services.display.salience import ranked_features


def plot(dataset, item, axes, settings=None):
    with snapshots.pinned(dataset) as snapshot:
        return plots.plot_data(snapshot, settings or dataset.settings, item, axes)


@pytest.fixture
def cloud(make_dataset):
    values = np.random.default_rng(0).normal(size=(300, 12)) * np.geomspace(1, 30, 12)
    rows = [(*row, "up" if row[4] > 0 else "down") for row in values.tolist()]
    return make_dataset({f"x{n}": "numeric" for n in range(12)}, rows), values


@pytest.mark.parametrize("options", [{"k": 3}, {"k": 1, "metric": "chebyshev", "scaling": "range"}])
def test_regions_are_the_answers_at_their_points(movies, options):
    settings = Settings(**{"scaling": "none", **options})
    data = plot(movies, [18, 90], [0, 1], settings)
    side, texts = len(data.regions), {code: text for code, text, _ in data.legend}
    cells = np.random.default_rng(0).integers(side, size=(300, 2))
    low, high = np.transpose([data.x.range, data.y.range])
    answers = classify_items(
        dataset=movies,
        items=(low + (cells + 0.5) / side * (high - low)).tolist(),
        options=AnswerOptions(**options),
    )
    assert [texts[data.regions[y, x]] for x, y in cells] == [each.label for each in answers]
    assert {each.label for each in answers} == {"Action", "Romance"}


def test_just_two_filled_features_are_drawn_and_shaded(cloud):
    dataset, _ = cloud
    item = [{2: 0.5, 7: -1}.get(place) for place in range(12)]
    snapshot = snapshots.current(dataset)
    assert (suggested_axes(snapshot, item), suggested_axes(snapshot, [0] * 12)) == ([2, 7], None)
    data = plot(dataset, item, [2, 7])
    assert (data.clickable, data.notes) == (True, ["The shading is the answer at each point."])
    side, texts = len(data.regions), {code: text for code, text, _ in data.legend}
    cells = np.random.default_rng(0).integers(side, size=(100, 2))
    low, high = np.transpose([data.x.range, data.y.range])
    items = [{"x2": x, "x7": y} for x, y in (low + (cells + 0.5) / side * (high - low)).tolist()]
    answers = classify_items(dataset=dataset, items=items, options=AnswerOptions())
    assert [texts[data.regions[y, x]] for x, y in cells] == [each.label for each in answers]
    assert plot(dataset, item, [2, 3]).regions is None


def test_each_value_of_a_nominal_axis_is_shaded_but_not_its_blanks(make_dataset):
    rows = [(0, "z", "last"), (0, "a", "first"), (0, None, "first")]
    dataset = make_dataset({"n": "numeric", "letter": "nominal"}, rows, settings={"k": 1})
    data = plot(dataset, None, [0, 1])
    texts = {code: text for code, text, _ in data.legend}
    assert data.y.ticks == ["a", "z", "(other or blank)"]
    assert [texts.get(data.regions[row, 0]) for row in (0, len(data.regions) // 2, -1)] == [
        "first",
        "last",
        None,
    ]


def test_thinning_keeps_the_voters(cloud, monkeypatch):
    dataset, values = cloud
    monkeypatch.setattr(plots, "MOST_DRAWN", 10)
    data = plot(dataset, values[0].tolist(), [0, 1])
    (answer,) = classify_items(dataset=dataset, items=[values[0].tolist()], options=AnswerOptions(show=5))
    drawn = {data.x.places[row] for row in data.voters}
    assert drawn == {each.values["x0"] for each in answer.neighbours}
    assert len(data.names) <= 15
    assert "of the 300 samples are drawn" in data.notes[-1]
    assert "This is a projection" in data.notes[0]
    assert (data.regions, data.clickable) == (None, False)


def test_the_projection_is_the_principal_one(cloud):
    dataset, values = cloud
    places, kept = project(snapshots.current(dataset), Settings(scaling="none"), values, len(values))
    peer = PCA(2).fit(values)
    assert np.abs(places) == pytest.approx(np.abs(peer.transform(values)), abs=1e-4)
    assert kept == pytest.approx(peer.explained_variance_ratio_.sum())


def test_the_feature_that_decides_the_label_matters_most(cloud, make_dataset):
    assert ranked_features(snapshots.current(cloud[0]))[0] == 4
    rows = [(f"id{n}", n % 3, n % 2, n % 2) for n in range(60)]
    coded = make_dataset(dict.fromkeys(["serial", "noise", "telling"], "nominal"), rows)
    assert ranked_features(snapshots.current(coded))[0] == 2


@pytest.mark.parametrize(
    ("kinds", "rows", "item"),
    [
        (["numeric"], [(1, "a"), (2, "b")], [5]),
        (["nominal"], [("x", "a"), (None, "b")], ["new"]),
        (["numeric", "numeric"], [(0, 7, "a")], [0, None]),
        (["numeric", "numeric"], [(None, None, "a")], [1, 2]),
        (["numeric", "numeric"], [(1e100, 1e-30, "a"), (-1e100, 2e-30, "b")], [0, 1e100]),
        (["nominal", "numeric", "nominal"], [(None, 1, "x", "a"), (None, None, "y", "b")], ["q", None, None]),
    ],
)
def test_every_place_is_finite_and_in_range(make_dataset, kinds, rows, item):
    dataset = make_dataset({f"x{n}": kind for n, kind in enumerate(kinds)}, rows)
    for axes in (None, default_axes(snapshots.current(dataset))):
        data = plot(dataset, item, axes)
        for axis in (data.x, data.y):
            low, high = axis.range
            assert len(axis.places) == len(rows) + 1
            assert -np.inf < low < min(axis.places) <= max(axis.places) < high < np.inf


def test_spreads_count_blanks_and_values(fruit):
    grams, colour = feature_spreads(snapshots.current(fruit), range(2))
    assert (grams.values.low, grams.values.high, grams.blanks) == (120, 170, 1)
    assert (grams.values.mean, grams.values.deviation) == pytest.approx((440 / 3, np.std([150, 170, 120])))
    assert np.flatnonzero(grams.values.histogram).tolist() in ([0, 11, 19], [0, 12, 19])
    assert (colour.values.commonest[0], colour.blanks) == (("yellow", 2), 0)

"""A kind needs only its module and a line to register it. This one takes two columns of the engine."""

import pytest

from classifier.services.arrays import snapshots
from classifier.services.display.plots import plot_data
from tests.tables.doors import classify_file, fetch, import_file, stored

FEATURES = {"size": "numeric", "spot": "point", "colour": "nominal"}
ROWS = [(1, "0 0", "red", "near"), (2, "3 4", "blue", "far"), (3, None, "red", "far")]
API = "/api/v1/datasets/table/"


@pytest.fixture
def table(point_kind, make_dataset):
    return make_dataset(FEATURES, ROWS, settings={"k": 1, "scaling": "none"})


def rows(client, slug="table"):
    return [(*sample["values"].values(), sample["label"]) for sample in stored(client, slug)]


@pytest.mark.parametrize(("metric", "gap"), [("euclidean", 10), ("manhattan", 14), ("chebyshev", 8)])
def test_it_has_one_weight_and_one_gap(api, owner, table, metric, gap):
    client = api(owner)
    client.patch(API, {"features": [{"name": "size"}, {"name": "spot", "weight": 2}, {"name": "colour"}]})
    item = {"values": [2, "0 0", "blue"], "metric": metric, "show": 3, "explain": True}

    far = next(
        each
        for each in client.post(f"{API}classify/", item).json()["neighbours"]
        if each["values"]["size"] == 2
    )

    assert far["distance"] == pytest.approx(gap)
    assert [(part["feature"], part["gap"]) for part in far["parts"]] == [
        ("spot", gap),
        ("size", 0),
        ("colour", 0),
    ]


def test_notes_and_errors_name_it_once(api, owner, table):
    answer = api(owner).post(f"{API}classify/", {"values": {"size": 1, "colour": "pink"}}).json()
    refusal = api(owner).post(f"{API}classify/", {"values": {"spot": "3"}}).json()

    assert [note["message"] for note in answer["notes"]] == [
        "Left blank, and so left out of the distances: “spot”.",
        "No sample has “pink” for “colour”, so the item differs from all of them there.",
    ]
    assert refusal["error"]["fields"] == {"spot": "a point is two numbers"}


@pytest.mark.parametrize("file_type", ["csv", "xlsx"])
def test_it_survives_export_import_and_copying(api, owner, table, file_type):
    client = api(owner)
    import_file(client, fetch(client, f"{API}export/?type={file_type}"), dataset="table")
    copy = client.post(f"{API}copy/", {}).json()["result"]["dataset"]

    assert rows(client) == rows(client, copy) == ROWS * 2


def test_a_file_is_classified_and_a_bad_cell_is_named(api, owner, table):
    _, classified = classify_file(api(owner), "table", "colour,spot,size\nblue,3 4,2\nred,0 0,1\nred,x,1\n")

    assert [row["predicted label"] for row in classified] == ["far", "near", ""]
    assert classified[2]["error"].startswith("Line 4, column “spot”")


def test_options_are_checked_and_stored_and_later_features_get_their_own_slots(api, owner, table):
    client, features = api(owner), [{"name": name} for name in FEATURES]
    home = {"name": "home", "kind": "point", "options": {"separator": "/"}}
    assert client.patch(API, {"features": [*features, home | {"options": {"x": 1}}]}).status_code == 400

    client.patch(API, {"features": [*features, home]})
    reply = client.patch(API, {"features": [*features, home, {"name": "age"}]})
    client.post(f"{API}samples/", {"values": [5, "6 7", "red", "8/9", 10], "label": "far"})

    assert reply.json()["features"][3] == home | {"weight": 1}
    assert rows(client)[-1] == (5, "6 7", "red", "8/9", 10, "far")


def test_pages_show_it(client, owner, table):
    client.force_login(owner)
    sample = table.samples.order_by("pk")[1].pk
    for address in (
        "/datasets/table/?f1=3+3",
        "/datasets/table/samples/",
        f"/admin/classifier/sample/{sample}/change/",
    ):
        assert "3 4" in client.get(address).text
    overview = client.get("/datasets/table/overview/").context
    plots = [
        plot_data(snapshots.current(table), table.settings, [1, "1 1", "red"], axes)
        for axes in ([1, 2], None)
    ]

    assert (overview["blanks"], overview["spreads"][2].values.commonest) == (1, [("red", 2), ("blue", 1)])
    assert (plots[0].x.places.tolist(), plots[0].y.ticks) == ([0, 3, 1.5, 1], ["blue", "red"])
    assert plots[1].values == [list(row[:3]) for row in ROWS]

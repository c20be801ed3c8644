"""Texts, vectors, dates and number labels stay exactly as given through every kind of change."""

import random
from contextlib import contextmanager
from itertools import count

import numpy as np
import pytest

from classifier.errors import BadInput, Conflict, TooLarge
from classifier.models import Batch, Category, Dataset, Evaluation, Label, Sample
from classifier.services.access import OPERATOR
from classifier.services.arrays import snapshots
from classifier.services.arrays.loading import load_samples
from classifier.services.store import browsing, conversions
from classifier.services.store.browsing import find_samples
from classifier.services.store.cells import parse_values
from classifier.services.store.curation import delete_samples, relabel_samples
from classifier.services.store.datasets import update_dataset
from classifier.services.store.history import redo, undo
from classifier.services.store.sample_table import SampleTable
from classifier.services.store.samples import add_samples, update_sample
from classifier.services.store.schema import current_schema
from classifier.services.store.staging import staging
from classifier.services.work import housekeeping
from tests.admin.pages import stored
from tests.services.test_erasing import database_text, expire
from tests.tables.doors import import_file

pytestmark = pytest.mark.django_db
FEATURES = {"seen": "vector", "note": "text", "rooms": "numeric", "sold": "date", "type": "nominal"}
ROWS = [
    ([0.1, 1e-300, -3.0], 'A "sunny"\nflat, près du métro', 2, "2024-03-01", "flat", 0.1 + 0.2),
    (None, None, None, None, None, -5),
    ([3.0, 2.0, 1.0], "Farm house", 5, "2023-12-31T23:59:00+01:00", "house", 1e100),
]


@pytest.fixture
def homes(make_dataset):
    return make_dataset(FEATURES, ROWS, name="Homes", label_kind="number")


def rows_of(dataset):
    return [(*each["values"].values(), each["label"]) for each in stored(dataset)]


def change(dataset, **data):
    return update_dataset(user=OPERATOR, dataset=dataset, data=data)


def with_features(dataset, *more):
    return change(dataset, features=[*({"name": name} for name in current_schema(dataset.pk).names), *more])


def summary(dataset):
    return dataset.changes.latest("revision").summary


def test_the_api_gives_back_what_it_took(api, owner, homes):
    client = api(owner)
    samples = client.get("/api/v1/datasets/homes/samples/").json()["results"]
    assert [(*each["values"].values(), each["label"]) for each in samples] == ROWS
    described = client.get("/api/v1/datasets/homes/").json()
    assert (described["label_kind"], described["labels"]) == ("number", {})
    assert described["features"][0]["options"] == {"length": 3}
    assert client.patch("/api/v1/datasets/homes/", described).json() == described
    for sample in samples:
        assert client.patch(f"/api/v1/datasets/homes/samples/{sample['id']}/", sample).json() == sample
    assert client.get("/api/v1/datasets/homes/").json()["revision"] == described["revision"]
    for label in ("cheap", None, True, "1,5"):
        reply = client.post("/api/v1/datasets/homes/samples/", {"values": {}, "label": label})
        assert (reply.status_code, list(reply.json()["error"]["fields"])) == (400, ["label"])


def test_the_engine_holds_the_label_last(homes):
    snapshot = snapshots.current(homes)
    ids = snapshot.samples.ids()
    assert snapshot.samples.take(ids)[0][:, -1].tolist() == [row[-1] for row in ROWS]
    assert snapshot.take(ids)[1].tolist() == [0, 0, 0] and snapshot.schema.all_weights[-1] == 0
    assert snapshot.texts(ids[::-1]) == {3: [row[1] for row in ROWS[::-1]]}
    assert snapshot.values(ids) == [list(row[:-1]) for row in ROWS]


@pytest.mark.parametrize("seed", range(3))
def test_edits_undo_and_redo_keep_samples_and_arrays_in_step(homes, seed):
    rng, states = random.Random(seed), [stored(homes)]

    def check(expected):
        assert stored(homes) == expected
        held, loaded = snapshots.current(homes).samples, load_samples(current_schema(homes.pk))
        np.testing.assert_array_equal(held.take(held.ids())[0], loaded.take(loaded.ids())[0])

    for step in range(12):
        given = {"note": f"text {step}", "seen": [step, 1, rng.random()], "sold": f"2020-01-{step + 10}"}
        values, one = dict(rng.sample(sorted(given.items()), 2)), rng.choice(states[-1])["id"]
        if step % 4 == 0:
            add_samples(user=OPERATOR, dataset=homes, samples=[{"values": values, "label": step}] * 2)
        elif step % 4 == 1:
            update_sample(user=OPERATOR, dataset=homes, sample_id=one, data={"values": values})
        elif step % 4 == 2:
            relabel_samples(user=OPERATOR, dataset=homes, selection=[one], label=rng.random())
        else:
            delete_samples(user=OPERATOR, dataset=homes, selection=[one])
        states.append(stored(homes))
        check(states[-1])
    for reverse, expected in ((undo, states[-2::-1]), (redo, states[1:])):
        for state in expected:
            reverse(user=OPERATOR, dataset=homes)
            check(state)


def test_history_names_what_changed(homes):
    data = {"label": 7, "values": {"note": "Barn", "seen": [1, 1, 1]}, "name": "Barn"}
    update_sample(user=OPERATOR, dataset=homes, sample_id=stored(homes)[1]["id"], data=data)
    assert summary(homes) == "Changed “Barn” from “-5” to “7”, and also the name, “seen” and “note”"


def test_the_first_vector_sets_the_length_and_keeps_the_order_of_features(make_dataset):
    dataset = make_dataset({"v": "vector", "n": "numeric"}, [(None, 1, "a")])
    bad = [{"values": [[1, 2], 2], "label": "b"}, {"values": [[1, 2, 3], 2], "label": "b"}]
    with pytest.raises(BadInput, match=r"Sample 2: “v”: this vector has 3 numbers, but needs 2"):
        add_samples(user=OPERATOR, dataset=dataset, samples=bad)
    add_samples(user=OPERATOR, dataset=dataset, samples=bad[1:])
    with_features(dataset, {"name": "later"})
    assert rows_of(dataset) == [(None, 1, None, "a"), ([1, 2, 3], 2, None, "b")]
    for _ in range(3):
        undo(user=OPERATOR, dataset=dataset)
    add_samples(user=OPERATOR, dataset=dataset, samples=bad[:1])
    assert rows_of(dataset) == [(None, 1, "a"), ([1, 2], 2, "b")]


def test_a_table_updates_by_key_and_keeps_what_it_lacks(homes):
    for key, sample in zip("abc", stored(homes), strict=True):
        update_sample(user=OPERATOR, dataset=homes, sample_id=sample["id"], data={"key": key})
    table = SampleTable(
        features=[homes.features.get(name="note")],
        values=np.full((4, 1), np.nan),
        categories={},
        keys=list("abcd"),
        texts={0: [None, "Shed", "Farm house", "New"]},
        numbers=np.array([np.nan, 8, 1e100, 0.1 + 0.7]),
    )
    with staging(user=OPERATOR, dataset=homes, table=table) as staged, staged.showing("a file"):
        assert (staged.imported, staged.changed, staged.unchanged) == (1, 2, 1)
    assert rows_of(homes) == [
        (ROWS[0][0], None, *ROWS[0][2:]),
        (None, "Shed", None, None, None, 8),
        ROWS[2],
        (None, "New", None, None, None, 0.1 + 0.7),
    ]
    undo(user=OPERATOR, dataset=homes)
    assert rows_of(homes) == ROWS


def test_a_copy_is_whole(api, owner, homes):
    assert api(owner).post("/api/v1/datasets/homes/copy/", {"name": "Twin"}).status_code == 202
    assert rows_of(Dataset.objects.get(slug="twin")) == ROWS


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"search": 'MÉTRO "sunny"'}, [0]),
        ({"search": "nflat"}, []),
        ({"search": "number"}, []),
        ({"search": "-5"}, [1]),
        ({"label": "-5.0"}, [1]),
        ({"label": "-5..1"}, [0, 1]),
        ({"label": "0.."}, [0, 2]),
    ],
)
def test_finding_samples(homes, query, found):
    ids = [each["id"] for each in stored(homes)]
    assert [ids.index(each.pk) for each in find_samples(current_schema(homes.pk), **query)] == found


def test_a_removed_text_is_not_found_and_is_then_erased(homes, monkeypatch):
    monkeypatch.setattr(housekeeping, "_REST_A_SAMPLE", 0)
    change(homes, features=[{"name": "seen"}, {"name": "other", "kind": "text"}])
    assert not find_samples(current_schema(homes.pk), search="farm")
    assert "Farm house" in database_text()
    expire(homes)
    assert "Farm house" not in database_text()
    assert rows_of(homes) == [(row[0], None, row[-1]) for row in ROWS]


def test_limits_count_the_columns_that_are_measured(homes, limit):
    limit(cells=4 * 524 - 1)
    with pytest.raises(TooLarge, match="a text takes 512"):
        add_samples(user=OPERATOR, dataset=homes, samples=[{"values": {}, "label": 1}])
    limit(columns=1000)
    with pytest.raises(TooLarge, match="1,000 columns"):
        with_features(homes, {"name": "more", "kind": "text"})


def test_cosine_needs_numeric_features(fruit):
    with pytest.raises(BadInput, match="cosine"):
        change(fruit, settings={"metric": "cosine"})
    change(
        fruit, settings={"metric": "cosine"}, features=[{"name": "grams"}, {"name": "colour", "weight": 0}]
    )
    with pytest.raises(BadInput, match="cosine"):
        with_features(fruit, {"name": "note", "kind": "text"})
    with pytest.raises(BadInput, match="cosine"):
        change(fruit, features=[{"name": "grams"}, {"name": "colour", "weight": 1}])


def test_changing_the_kind_of_label_and_undoing_it(make_dataset, fruit):
    dataset = make_dataset({"n": "numeric"}, [(1, "2.50"), (2, "7"), (3, "2.5")])
    Evaluation.objects.create(dataset=dataset, revision=1, rests_until=dataset.created, findings={}, cells={})
    change(dataset, label_kind="number")
    assert rows_of(dataset) == [(1, 2.5), (2, 7), (3, 2.5)] and not Evaluation.objects.exists()
    snapshot = snapshots.current(dataset)
    assert snapshot.samples.take(snapshot.samples.ids())[1].tolist() == [0, 0, 0]
    add_samples(user=OPERATOR, dataset=dataset, samples=[{"values": [4], "label": 9}])
    change(dataset, label_kind="category")
    labels = current_schema(dataset.pk).used_labels
    assert [(each.text, each.sample_count) for each in labels] == [("2.5", 2), ("7", 1), ("9", 1)]
    for _ in range(3):
        undo(user=OPERATOR, dataset=dataset)
    assert rows_of(dataset) == [(1, "2.50"), (2, "7"), (3, "2.5")]
    with pytest.raises(BadInput, match="not numbers: “apple” and “banana”"):
        change(fruit, label_kind="number")


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        ("numeric", ["$1,200.50", "NA", "$3"], [1200.5, None, 3]),
        ("nominal", ["Red", "", "RED"], ["Red", None, "Red"]),
        ("date", ["01/02/2024", "", "13/02/2024"], ["2024-02-01", None, "2024-02-13"]),
        ("text", ["one\ntwo", "", "-"], ["one\ntwo", None, "-"]),
        ("vector", ["[1, 2]", "", "[3, 4]"], [[1, 2], None, [3, 4]]),
    ],
)
def test_an_extra_column_becomes_a_feature(homes, kind, cells, values):
    for sample, cell in zip(stored(homes), cells, strict=True):
        data = {"extra": {"x": cell, "y": "stays"}}
        update_sample(user=OPERATOR, dataset=homes, sample_id=sample["id"], data=data)
    before = stored(homes)
    with_features(homes, {"name": "new", "kind": kind, "from_extra": "x"})
    assert summary(homes) == f"Made the extra column “x” the {kind} feature “new”"
    assert rows_of(homes) == [(*row[:-1], value, row[-1]) for row, value in zip(ROWS, values, strict=True)]
    assert [each["extra"] for each in stored(homes)] == [{"y": "stays"}] * 3 and homes.extra_columns == ["y"]
    undo(user=OPERATOR, dataset=homes)
    assert (stored(homes), homes.extra_columns) == (before, ["x", "y"])


@pytest.fixture
def imported(api, owner):
    table = "id,size,age,junk,Kind\np1,1,30,x,a\np2,2,old,y,b\np3,4,50,z,a\n"
    options = {"label": "Kind", "key": "id", "extra": "age", "ignore": "junk", "name": "People"}
    import_file(api(owner), table, **options)
    return Dataset.objects.get(slug="people")


def test_bad_cells_are_named_and_later_files_follow(api, owner, imported):
    wanted, before = {"name": "years", "from_extra": "age"}, stored(imported)
    with pytest.raises(BadInput, match=r"1 bad cell, so nothing was changed. In “p2”, “old” is not a number"):
        with_features(imported, wanted)
    assert stored(imported) == before
    update_sample(user=OPERATOR, dataset=imported, sample_id=before[1]["id"], data={"extra": {}})
    with_features(imported, wanted)
    import_file(api(owner), "id,size,age,junk,Kind\np2,2,41,y,b\n", dataset="people")
    assert rows_of(imported) == [(1, 30, "a"), (2, 41, "b"), (4, 50, "a")]


def test_an_item_may_be_a_whole_row_but_a_sample_may_not(imported):
    schema, row = current_schema(imported.pk), {"id": "p9", "size": 3, "AGE": [], "junk": 1, "Kind": "a"}
    assert parse_values(schema, row, is_item=True) == [3]
    with pytest.raises(BadInput) as error:
        parse_values(schema, row | {"sise": 1}, is_item=True)
    assert list(error.value.fields) == ["sise"]
    with pytest.raises(BadInput, match="“id”: there is no such feature"):
        parse_values(schema, row)


def test_a_file_sets_the_length_of_a_vector(api, owner, make_dataset):
    dataset = make_dataset({"v": "vector", "n": "numeric"}, [(None, 1, "a")])
    import_file(api(owner), 'v,n,label\n"[1, 2, 3]",2,b\n,3,a\n', dataset=dataset.slug)
    assert rows_of(dataset) == [(None, 1, "a"), ([1, 2, 3], 2, "b"), (None, 3, "a")]


@pytest.fixture
def codes(make_dataset, limit, monkeypatch):
    """More samples than a bulk edit may change, read in several parts."""
    dataset = make_dataset({"colour": "nominal"}, name="Codes")
    samples = [
        {"key": f"k{n}", "values": ["red"], "label": n % 7, "extra": {"n": str(n), "word": f"w{n % 3}"}}
        for n in range(250)
    ]
    add_samples(user=OPERATOR, dataset=dataset, samples=samples)
    limit(bulk_samples=10)
    monkeypatch.setattr(browsing, "_CHUNK_CHARACTERS", 2000)
    return dataset


CONVERTED = {
    "label_kind": "number",
    "features": [
        {"name": "colour"},
        {"name": "n", "from_extra": "n"},
        {"name": "blank"},
        {"name": "word", "kind": "nominal", "from_extra": "word"},
    ],
}


def test_converting_is_one_change_and_has_no_bulk_limit(codes):
    before, revision = stored(codes), codes.revision
    change(codes, **CONVERTED)
    after = stored(codes)
    assert rows_of(codes) == [("red", n, None, f"w{n % 3}", n % 7) for n in range(250)]
    assert [(each["id"], each["key"], each["extra"]) for each in after] == [
        (each["id"], each["key"], {}) for each in before
    ]
    assert (codes.revision, codes.sample_count) == (revision + 1, 250)
    for reverse, expected in ((undo, before), (redo, after)):
        reverse(user=OPERATOR, dataset=codes)
        housekeeping.tidy()
        assert stored(codes) == expected


def after_each_part(monkeypatch, step):
    @contextmanager
    def write_then_step():
        yield
        step()

    monkeypatch.setattr(conversions, "hidden_writes", write_then_step)


@pytest.mark.parametrize("parts_written", [1, 3])
def test_an_edit_during_a_conversion_is_kept_and_the_conversion_refused(codes, monkeypatch, parts_written):
    before, parts = stored(codes), count(1)

    def edit_between_parts():
        if next(parts) == parts_written:
            update_sample(user=OPERATOR, dataset=codes, sample_id=before[-1]["id"], data={"label": "new"})

    after_each_part(monkeypatch, edit_between_parts)
    with pytest.raises(Conflict, match="while its samples were converted"):
        change(codes, **CONVERTED)
    assert stored(codes) == [*before[:-1], before[-1] | {"label": "new"}]
    expire(codes)
    assert (Sample.every.count(), Category.objects.count(), Label.objects.count()) == (250, 1, 8)


def test_erasing_during_a_conversion_spares_what_it_has_written(codes, monkeypatch):
    monkeypatch.setattr(housekeeping, "_REST_A_SAMPLE", 0)
    after_each_part(monkeypatch, lambda: expire(codes))
    change(codes, **CONVERTED)
    assert rows_of(codes) == [("red", n, None, f"w{n % 3}", n % 7) for n in range(250)]


def test_a_conversion_that_is_refused_at_its_end_changes_nothing(codes):
    before = stored(codes)
    with pytest.raises(BadInput, match="cosine"):
        change(codes, **CONVERTED, settings={"metric": "cosine"})
    assert stored(codes) == before
    codes.batches.create(state=Batch.State.STAGING)
    with pytest.raises(Conflict, match="being imported"):
        change(codes, **CONVERTED)

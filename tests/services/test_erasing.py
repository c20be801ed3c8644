"""What undo can no longer bring back is erased, and nothing else."""

from pathlib import Path

import numpy as np
import pytest
from django.db import connection
from django.db.models import F
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from classifier.errors import Conflict
from classifier.models import Batch, Category, Dataset, Evaluation, Job, Label, Sample
from classifier.services.access import OPERATOR
from classifier.services.answering.answers import AnswerOptions, classify_item
from classifier.services.quality.doubts import keep_sample
from classifier.services.quality.evaluation import evaluate_dataset
from classifier.services.store import erasing, history, schema, stored_texts
from classifier.services.store.browsing import describe_samples, samples_of
from classifier.services.store.curation import delete_samples, relabel_samples, rename_label
from classifier.services.store.datasets import update_dataset
from classifier.services.store.history import forget_undo, redo, undo
from classifier.services.store.samples import add_samples, update_sample
from classifier.services.work import housekeeping
from tests.tables.doors import import_file

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def no_rest(monkeypatch):
    monkeypatch.setattr(housekeeping, "_REST_A_SAMPLE", 0)


def add(dataset, colour, label, **more):
    sample = {"values": {"colour": colour}, "label": label, **more}
    return add_samples(user=OPERATOR, dataset=dataset, samples=[sample])[0]


def shown(dataset):
    current = schema.current_schema(dataset.pk)
    return describe_samples(current, list(samples_of(current.dataset)))


def expire(dataset):
    forget_undo(dataset)
    housekeeping.tidy()


def database_text():
    with connection.cursor() as cursor:
        tables = [name for name in connection.introspection.table_names() if name.startswith("classifier_")]
        rows = []
        for table in tables:
            cursor.execute(f"SELECT * FROM {table}")
            rows += cursor.fetchall()
    return repr(rows)


def deleted(dataset):
    sample = add(dataset, "secret colour", "secret label", name="secret name", extra={"note": "secret note"})
    delete_samples(user=OPERATOR, dataset=dataset, selection=[sample.id])


def undone(dataset):
    add(dataset, "secret colour", "secret label", key="secret key")
    undo(user=OPERATOR, dataset=dataset)


def edited(dataset):
    sample = add(dataset, "secret colour", "secret label", name="a “secret” name")
    data = {"name": "", "label": "apple", "values": {"colour": "red"}}
    update_sample(user=OPERATOR, dataset=dataset, sample_id=sample.id, data=data)
    undo(user=OPERATOR, dataset=dataset)
    redo(user=OPERATOR, dataset=dataset)


def merged(dataset):
    add(dataset, "red", "secret label")
    rename_label(user=OPERATOR, dataset=dataset, label="secret label", to="apple")


def renamed(dataset):
    add(dataset, "red", "secret label")
    rename_label(user=OPERATOR, dataset=dataset, label="secret label", to="cherry")


def removed(dataset):
    add(dataset, "secret colour", "apple")
    update_dataset(user=OPERATOR, dataset=dataset, data={"features": [{"name": "grams"}]})


@pytest.mark.parametrize("discard", [deleted, undone, edited, merged, renamed, removed])
def test_a_text_is_kept_for_undo_and_then_gone(fruit, discard):
    discard(fruit)
    before = shown(fruit)
    housekeeping.tidy()
    assert "secret" in database_text()

    expire(fruit)

    assert "secret" not in database_text()
    assert shown(fruit) == before
    assert not Dataset.objects.filter(needs_erasing=True).exists()


def test_history_keeps_the_names_of_all_that_is_still_there(fruit, api, owner):
    kept = add(fruit, "red", "secret label", name="a “fine” apple")
    relabel_samples(user=OPERATOR, dataset=fruit, selection=[kept.id], label="apple")
    import_file(api(owner), "grams,colour,label\n1,red,apple\n", dataset=fruit.slug)
    deleted(fruit)

    expire(fruit)

    assert list(fruit.changes.order_by("revision").values_list("summary", flat=True))[2:] == [
        "Added “a “fine” apple” as “…”",
        "Relabelled “a “fine” apple” as “apple”",
        "Imported 1 sample from “table.csv”",
        "Added “…”",
        "Deleted “…”",
    ]


def test_a_removed_features_numbers_are_blanked_and_its_slot_is_not_reused(fruit):
    update_dataset(user=OPERATOR, dataset=fruit, data={"features": [{"name": "colour"}]})
    housekeeping.tidy()
    assert np.frombuffer(Sample.objects.earliest("pk").packed)[0] == 150

    expire(fruit)
    update_dataset(user=OPERATOR, dataset=fruit, data={"features": [{"name": "colour"}, {"name": "grams"}]})

    assert all(np.isnan(np.frombuffer(each.packed)[0]) for each in Sample.every.all())
    assert shown(fruit)[0].values == {"colour": "red", "grams": None}


def test_an_undone_import_is_erased_once_it_cannot_be_redone(fruit, api, owner):
    rows = "".join(f"{row},shade {row},wrong {row}\n" for row in range(30))
    import_file(api(owner), f"grams,colour,label\n{rows}", dataset=fruit.slug)
    evaluate_dataset(Dataset.objects.get(), lambda share: None)
    undo(user=OPERATOR, dataset=fruit)
    add(fruit, "purple", "plum")

    housekeeping.tidy()

    assert sorted(Label.objects.values_list("text", flat=True)) == ["apple", "banana", "plum"]
    assert (Category.objects.count(), Evaluation.objects.count()) == (4, 0)
    assert add(fruit, "shade 3", "wrong 3").values["colour"] == "shade 3"
    for colour, label in (("purple", "plum"), ("shade 3", "wrong 3")):
        assert classify_item(dataset=fruit, values=[None, colour], options=AnswerOptions()).label == label
    assert evaluate_dataset(fruit, lambda share: None)
    copy = api(owner).post(f"/api/v1/datasets/{fruit.slug}/copy/").json()["result"]["dataset"]
    assert [each.values for each in shown(Dataset.objects.get(slug=copy))] == [
        each.values for each in shown(fruit)
    ]


def test_a_process_that_knew_an_erased_value_stores_it_anew(fruit):
    deleted(fruit)
    schema.schema_of(fruit)
    expire(fruit)

    add(fruit, "secret colour", "secret label")
    add(fruit, "purple", "plum")

    assert [(each.values["colour"], each.label) for each in shown(fruit)[-2:]] == [
        ("secret colour", "secret label"),
        ("purple", "plum"),
    ]


@pytest.mark.parametrize("work", ["import", "job"])
def test_erasing_waits_for_work_that_may_hold_codes(fruit, work):
    deleted(fruit)
    if work == "import":
        fruit.batches.create(state=Batch.State.STAGING)
    else:
        Job.objects.create(kind="evaluate", dataset=fruit)
    expire(fruit)
    assert Label.objects.filter(text="secret label").exists()


def test_a_value_that_comes_back_during_the_search_is_kept(fruit, monkeypatch):
    deleted(fruit)
    search = erasing._labels_without_samples

    def search_then_add(dataset):
        found = search(dataset)
        add(fruit, "secret colour", "secret label")
        return found

    monkeypatch.setattr(erasing, "_labels_without_samples", search_then_add)
    expire(fruit)

    assert (shown(fruit)[-1].values["colour"], shown(fruit)[-1].label) == ("secret colour", "secret label")


def test_an_edit_reads_only_the_labels_and_values_that_changed(fruit, api, owner, monkeypatch):
    rows = "".join(f"{row},shade {row},wrong {row}\n" for row in range(50))
    import_file(api(owner), f"grams,colour,label\n{rows}", dataset=fruit.slug)
    undo(user=OPERATOR, dataset=fruit)
    before, read, fetch = schema.schema_of(fruit), [], stored_texts.fetch_rows
    monkeypatch.setattr(stored_texts, "fetch_rows", lambda *query: read.extend(rows := fetch(*query)) or rows)

    add(fruit, "purple", "apple")

    after = schema.schema_of(fruit)
    assert {text for _, _, text in read} == {"purple"}
    assert [new.text for new, old in zip(after.labels, before.labels, strict=True) if new is not old] == [
        "apple"
    ]
    assert after.label_kind is before.label_kind


TEXTS = st.sampled_from(["red", "RED", "rEd", "blue", "Blue", "green"])
ACTIONS = ["add", "edit", "delete", "relabel", "case", "undo", "undo", "redo"]


def act(dataset, action, colour, label):
    last = samples_of(dataset).last()
    if action == "add" or last is None:
        add(dataset, colour, label)
    elif action == "edit":
        data = {"label": label, "values": {"colour": colour}}
        update_sample(user=OPERATOR, dataset=dataset, sample_id=last.pk, data=data)
    elif action == "delete":
        delete_samples(user=OPERATOR, dataset=dataset, selection=[last.pk])
    elif action == "relabel":
        relabel_samples(user=OPERATOR, dataset=dataset, selection=[last.pk], label=label)
    else:
        keep = not dataset.label_keep_case
        features = [{"name": "colour", "options": {"keep_case": keep}}]
        update_dataset(user=OPERATOR, dataset=dataset, data={"label_keep_case": keep, "features": features})


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from(ACTIONS), TEXTS, TEXTS), min_size=8, max_size=14))
def test_erasing_after_every_step_changes_no_sample_undo_or_redo(make_dataset, monkeypatch, steps):
    monkeypatch.setattr(history, "MOST_UNDOABLE", 3)
    dataset = make_dataset({"colour": "nominal"}, [("red", "red"), ("blue", "green")])
    past, future = [], []
    for action, colour, label in steps:
        before, revision = shown(dataset), dataset.revision
        if action in ("undo", "redo"):
            source, target = (past, future) if action == "undo" else (future, past)
            try:
                source and {"undo": undo, "redo": redo}[action](user=OPERATOR, dataset=dataset)
            except Conflict:
                continue
            if source:
                assert shown(dataset) == source.pop()
                target.append(before)
        else:
            act(dataset, action, colour, label)
            if dataset.revision != revision:
                past, future = [*past, before], []
        expected = shown(dataset)
        housekeeping.tidy()
        with monkeypatch.context() as another_process:
            another_process.setattr(schema, "_recent", schema.Recent(share=1))
            assert shown(dataset) == expected


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL's files are its own")
@pytest.mark.django_db(transaction=True)
def test_erased_bytes_are_in_neither_the_database_file_nor_its_log(fruit, api, owner):
    def in_files():
        database = Path(connection.settings_dict["NAME"])
        return sum(path.read_bytes().count(b"secret") for path in database.parent.glob(f"{database.name}*"))

    rows = "".join(f"{row},secret shade {row},secret label {row},secret {row}\n" for row in range(1500))
    import_file(api(owner), f"grams,colour,label,name\n{rows}", dataset=fruit.slug, name_column="name")
    undo(user=OPERATOR, dataset=fruit)
    deleted(fruit)
    Job.objects.update(heartbeat=timezone.now() - 2 * housekeeping.DOWNLOADS_KEPT)
    assert in_files()

    expire(fruit)

    assert in_files() == 0


def test_keeping_a_sample_holds_its_values_no_longer_than_undo_does(make_dataset):
    rows = [(1, 11, 101), (2, 22, 102), (3, 33, 103), (4, 44, 104)]
    dataset = make_dataset({"a": "numeric", "b": "numeric"}, rows, label_kind="number")
    ids = [each.id for each in shown(dataset)]
    for sample_id in ids:
        keep_sample(user=OPERATOR, dataset=dataset, sample_id=sample_id)
    delete_samples(user=OPERATOR, dataset=dataset, selection=ids[:1])
    update_sample(user=OPERATOR, dataset=dataset, sample_id=ids[1], data={"label": 5})
    update_sample(user=OPERATOR, dataset=dataset, sample_id=ids[2], data={"values": {"a": 6}})
    update_dataset(user=OPERATOR, dataset=dataset, data={"features": [{"name": "a"}]})

    def copies():
        kept = dataset.kept_samples.order_by("sample")
        return [(*np.nan_to_num(np.frombuffer(each.packed)), each.number) for each in kept]

    housekeeping.tidy()
    assert copies() == rows

    expire(dataset)
    assert copies() == [(103,), (4, 0, 104)]
    assert dataset.kept_samples.filter(packed=F("sample__packed")).get().sample_id == ids[3]

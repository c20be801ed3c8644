"""A confirmation does what it showed, whatever a colleague does while it is open."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from django.db import connection

from classifier.models import Dataset
from classifier.services.store.changes import locked
from classifier.services.store.curation import delete_samples, rename_label
from classifier.services.store.samples import add_samples, update_sample
from tests.admin.pages import fresh, stored, url

CHANGED = "Someone changed these samples"


def ask_to_delete_the_odd(visit):
    return visit(url("sample_changelist", dataset="numbers", label="odd")).act("delete", whole_filter=True)


def test_a_merge_does_not_widen_a_delete(visit, numbers, owner):
    asking = ask_to_delete_the_odd(visit)
    rename_label(user=owner, dataset=numbers, label="even", to="odd")
    again = asking.submit()
    assert CHANGED in again.text and "Delete 250 samples?" in again.text
    assert fresh(numbers).sample_count == 250
    assert "Deleted 250 samples" in again.submit().text


@pytest.mark.django_db(transaction=True)
def test_a_merge_that_commits_while_the_delete_waits_does_not_widen_it(visit, numbers, owner):
    asking, waiting = ask_to_delete_the_odd(visit), Event()

    def note_waiting(execute, sql, *rest):
        if sql.startswith("BEGIN") or "FOR NO KEY UPDATE" in sql:
            waiting.set()
        return execute(sql, *rest)

    def confirm():
        try:
            with connection.execute_wrapper(note_waiting):
                return asking.submit()
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool, locked(numbers):
        rename_label(user=owner, dataset=numbers, label="even", to="odd")
        confirmed = pool.submit(confirm)
        assert waiting.wait(30)
    assert CHANGED in confirmed.result().text
    assert fresh(numbers).sample_count == 250


def test_the_same_number_of_other_samples_is_not_deleted(visit, numbers, owner):
    asking = ask_to_delete_the_odd(visit)
    for sample, label in zip(stored(numbers)[:2], ("odd", "even"), strict=True):
        update_sample(user=owner, dataset=numbers, sample_id=sample["id"], data={"label": label})
    assert CHANGED in asking.submit().text
    assert fresh(numbers).sample_count == 250


def test_an_edit_of_other_samples_does_not_hold_it_up(visit, numbers, owner):
    asking = ask_to_delete_the_odd(visit)
    add_samples(user=owner, dataset=numbers, samples=[{"label": "even", "values": [0]}])
    assert "Deleted 125 samples" in asking.submit().text


def test_a_relabel_does_not_overwrite_an_edit(visit, fruit, numbers, owner):
    ids = [stored(fruit)[0]["id"], stored(numbers)[0]["id"]]
    asking = visit(url("sample_changelist")).act("relabel", ids)
    update_sample(user=owner, dataset=numbers, sample_id=ids[1], data={"label": "zero"})
    again = asking.submit(label="pear")
    assert CHANGED in again.text and "zero (1)" in again.text
    assert [stored(each)[0]["label"] for each in (fruit, numbers)] == ["apple", "zero"]
    again.submit()
    assert [stored(each)[0]["label"] for each in (fruit, numbers)] == ["pear", "pear"]


def test_samples_that_have_gone_leave_nothing_to_confirm(visit, fruit, owner):
    ids = [stored(fruit)[0]["id"]]
    asking = visit(url("sample_changelist")).act("delete", ids)
    delete_samples(user=owner, dataset=fruit, selection=ids)
    again = asking.submit()
    assert "gone already" in again.text and not again.texts("button")


def test_deleting_one_sample_or_a_dataset_asks_again_after_an_edit(visit, fruit, owner, editor):
    first = stored(fruit)[0]["id"]
    sample, dataset = visit(url("sample_delete", first)), visit(url("dataset_delete", fruit.pk), owner)
    update_sample(user=editor, dataset=fruit, sample_id=first, data={"name": "Checked"})
    assert CHANGED in sample.submit().text
    again = dataset.submit()
    assert "was not deleted" in again.text and fresh(fruit).sample_count == 4
    again.submit()
    assert not Dataset.objects.exists()


@pytest.fixture
def asked_about_the_key(visit, fruit, owner):
    sample = {"key": "P-17", "name": "Cox", "label": "apple", "values": [150, "red"], "extra": {"by": "Jo"}}
    add_samples(user=owner, dataset=fruit, samples=[sample])
    return visit(url("sample_add", dataset="fruit")).submit(key="P-17", label="pear", f1="green")


def test_adding_with_a_taken_key_shows_the_update_first(asked_about_the_key, fruit):
    page, before = asked_about_the_key, stored(fruit)[-1]
    assert before["label"] == "apple"
    assert (page.error("f1"), page.values()["f0"]) == ("This would replace “red”.", "150")
    assert "Changed “Cox” from “apple” to “pear”, and also “colour”" in page.submit().text
    assert stored(fruit)[-1] == before | {"label": "pear", "values": {"grams": 150, "colour": "green"}}


def test_another_key_then_adds_another_sample(asked_about_the_key, fruit):
    asked_about_the_key.submit(key="P-18")
    assert [(each["key"], each["label"]) for each in stored(fruit)[4:]] == [
        ("P-17", "apple"),
        ("P-18", "pear"),
    ]


def test_an_edit_of_the_keys_sample_is_shown_first_too(asked_about_the_key, fruit, owner):
    update_sample(user=owner, dataset=fruit, sample_id=stored(fruit)[-1]["id"], data={"values": {"grams": 7}})
    assert asked_about_the_key.submit().error("f0") == "This would replace “7”."
    assert stored(fruit)[-1]["values"]["grams"] == 7

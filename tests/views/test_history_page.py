"""Undo that asks first, redo, the names in the history, and a new dataset's k."""

import pytest
from django.test import Client

from classifier.models import Dataset
from classifier.services.store.datasets import update_dataset
from classifier.services.store.history import undo
from classifier.services.store.samples import add_samples
from tests.admin.pages import Page, fresh, stored
from tests.tables.doors import import_file

HISTORY = "/datasets/fruit/history/"


def add(user, dataset, count=1):
    add_samples(user=user, dataset=dataset, samples=[{"label": "plum", "values": {}}] * count)


def press(page, text):
    button = page.main.find("button", string=text)
    form = button.find_parent("form")
    fields = {each["name"]: each["value"] for each in [*form.select("input"), button]}
    return Page(page.client, page.client.post(form.get("action", page.url), fields, follow=True))


@pytest.fixture
def history(client, editor):
    client.force_login(editor)
    return lambda: Page(client, client.get(HISTORY))


def test_ones_own_edit_is_undone_at_once_and_can_be_redone(history, editor, fruit):
    add(editor, fruit)
    after = stored(fruit)
    undone = press(history(), "Undo")
    assert stored(fruit) == after[:-1]
    assert "Redid: Added" in press(undone, "Redo").text
    assert stored(fruit) == after


def test_undoing_anothers_work_asks_and_does_only_what_it_showed(history, owner, fruit):
    asking = press(history(), "Undo")
    assert "someone else's change? Added 4 samples owner" in asking.text
    add(owner, fruit)
    refused = press(asking, "Undo their change")
    assert "Nothing was undone" in refused.text
    assert fresh(fruit).sample_count == 5
    press(press(refused, "Undo"), "Undo their change")
    assert fresh(fruit).sample_count == 4


def test_undoing_ones_own_import_asks_also_after_a_redo(history, api, editor, fruit):
    import_file(api(editor), "grams,colour,label\n1,blue,plum\n2,blue,plum\n", dataset="fruit")
    imported = stored(fruit)
    for _ in range(2):
        asking = press(history(), "Undo")
        assert len(stored(fruit)) == 6
        undone = press(asking, "Undo the import")
        assert stored(fruit) == imported[:4]
        press(undone, "Redo")
        assert stored(fruit) == imported


def test_redo_through_the_api_lasts_until_the_next_edit(api, owner, editor, fruit):
    client, url = api(editor), "/api/v1/datasets/fruit/"
    undone = client.post(f"{url}undo/").json()
    assert (undone["undo"], undone["redoable"]) == ("undone", True)
    update_dataset(user=owner, dataset=fruit, data={"public": True})
    assert client.post(f"{url}redo/", {"revision": undone["revision"] + 1}).status_code == 409
    redone = client.post(f"{url}redo/", {"revision": undone["revision"]}).json()
    assert (redone["undo"], redone["redoable"], fresh(fruit).sample_count) == ("undoable", False, 4)
    client.post(f"{url}undo/")
    add(owner, fruit)
    assert client.post(f"{url}redo/").status_code == 409
    assert fresh(fruit).sample_count == 1


def test_a_deleted_users_name_stays(history, api, owner, editor, viewer, fruit):
    fruit.memberships.filter(user=viewer).update(role=fruit.memberships.get(user=editor).role)
    add(viewer, fruit)
    viewer.delete()
    assert history().texts(".changes .hint")[0].startswith("viewer (deleted account) ·")
    assert api(owner).get("/api/v1/datasets/fruit/history/").json()["results"][0]["user"] == "viewer"


@pytest.fixture
def started(owner):
    """A dataset started on the site's page."""
    client = Client()
    client.force_login(owner)
    client.post("/new/", {"name": "Stones", "numeric": "grams"})
    return Dataset.objects.get()


def test_four_samples_give_an_answer_and_no_tie(api, owner, started):
    rows = {1: "pebble", 2: "pebble", 90: "boulder", 99: "boulder"}
    add_samples(user=owner, dataset=started, samples=[{"label": rows[n], "values": [n]} for n in rows])
    answer = api(owner).post("/api/v1/datasets/stones/classify/", {"values": [80]}).json()
    assert (answer["label"], answer["tie"]) == ("boulder", False)


def test_k_follows_the_size_and_its_undo(api, owner, started):
    for more, k in [(8, 1), (1, 3), (15, 3), (1, 5), (100, 5)]:
        add(owner, started, more)
        answer = api(owner).post("/api/v1/datasets/stones/classify/", {"values": [1]}).json()
        assert answer["settings"]["k"] == k
    for k in (5, 3, 3, 1):
        undo(user=owner, dataset=started)
        assert fresh(started).k == k


@pytest.mark.parametrize(("chosen", "k"), [({"k": 1}, 1), ({"k": 2}, 2), ({"vote": "distance"}, 5)])
def test_a_chosen_k_stays(owner, started, chosen, k):
    update_dataset(user=owner, dataset=started, data={"settings": chosen})
    add(owner, started, 30)
    assert fresh(started).k == k


def test_a_programs_dataset_has_the_documented_k(make_dataset):
    assert fresh(make_dataset({"n": "numeric"}, [(1, "a")])).k == 5

from classifier.services.store.curation import rename_label
from classifier.services.store.history import undo
from tests.admin.pages import fresh, stored, url


def counts(visit):
    return [row[:2] for row in visit(url("label_changelist")).rows()]


def test_renaming(visit, fruit):
    done = visit(url("label_changelist")).follow("apple").submit(label="Pome")
    assert "Renamed the label “apple” to “Pome”" in done.text
    assert counts(visit) == [["banana", "2"], ["Pome", "2"]]


def test_merging_and_undoing_it(visit, fruit, editor):
    before = stored(fruit)
    done = visit(url("label_changelist")).follow("apple").submit(label="BANANA")
    assert "Merged the label “apple” into “banana”" in done.text
    assert counts(visit) == [["banana", "4"]]
    undo(user=editor, dataset=fruit)
    assert stored(fruit) == before


def test_a_blank_name_is_refused(visit, fruit):
    assert "needs a label" in visit(url("label_changelist")).follow("apple").submit(label="?").error("label")
    assert fresh(fruit).revision == fruit.revision


def test_a_newer_renaming_is_caught(visit, fruit, owner):
    page = visit(url("label_changelist")).follow("apple")
    rename_label(user=owner, dataset=fruit, label="apple", to="pome")
    caught = page.submit(label="malus")
    assert (caught.error("label"), caught.values()["label"]) == (
        "Someone else changed this to “pome”.",
        "malus",
    )
    assert fresh(fruit).revision == fruit.revision


def test_a_label_is_neither_added_nor_deleted_by_itself(client_of, admin_user, fruit):
    client, label = client_of(admin_user), fruit.labels.first()
    for address in (url("label_add"), url("label_delete", label.pk)):
        assert client.post(address, {"post": "yes"}).status_code == 403


def test_a_label_without_samples_is_gone(client_of, owner, fruit):
    address = url("label_change", fruit.labels.get(text="apple").pk)
    rename_label(user=owner, dataset=fruit, label="apple", to="banana")
    assert client_of(owner).get(address).status_code == 404

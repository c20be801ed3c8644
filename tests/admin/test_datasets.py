import pytest

from classifier.errors import Conflict
from classifier.knn.settings import Settings
from classifier.models import Dataset
from classifier.services.store.datasets import update_dataset
from classifier.services.store.history import undo
from classifier.services.store.samples import add_samples
from tests.admin.pages import fresh, stored, url


def features_of(dataset):
    return list(dataset.features.values_list("name", "kind", "weight"))


def test_anyone_signed_in_can_create_a_dataset(visit, outsider):
    page = visit(url("dataset_add"), outsider)
    assert "at least one feature" in page.submit(name="Wines").text
    rows = {
        "new0_name": "acid",
        "new2_name": "cask",
        "new2_kind": "nominal",
        "new7_name": "age",
        "new7_weight": "2",
    }
    page.submit(rows, name="Wines")
    wines = Dataset.objects.get(slug="wines")
    assert (wines.owner, wines.public, wines.settings) == (outsider, False, Settings())
    assert features_of(wines) == [("acid", "numeric", 1), ("cask", "nominal", 1), ("age", "numeric", 2)]


def test_features_and_settings_change_in_one_undoable_revision(visit, fruit, editor):
    features, samples = features_of(fruit), stored(fruit)
    page = visit(url("dataset_change", fruit.pk))
    page.submit(f0_name="mass", f0_weight="0.5", f1_remove="on", new0_name="shop", k="3", balanced="true")
    assert features_of(fruit) == [("mass", "numeric", 0.5), ("shop", "numeric", 1)]
    assert stored(fruit)[0]["values"] == {"mass": 150, "shop": None}
    assert (fresh(fruit).settings, fresh(fruit).revision) == (
        Settings(k=3, balanced=True),
        fruit.revision + 1,
    )
    undo(user=editor, dataset=fruit)
    assert (features_of(fruit), stored(fruit), fresh(fruit).k) == (features, samples, 1)


def test_saving_an_untouched_form_changes_nothing(visit, fruit, owner):
    features = [{"name": "grams", "weight": 1 / 3}, {"name": "colour"}]
    data = {"description": "one\ntwo", "features": features, "public": True, "settings": {"balanced": True}}
    update_dataset(user=owner, dataset=fruit, data=data)
    assert "Nothing needed changing" in visit(url("dataset_change", fruit.pk), owner).submit().text


@pytest.mark.parametrize(
    ("field", "typed", "beside", "complaint"),
    [
        ("k", "0", "k", "from 1 to 100"),
        ("k", "few", "k", "from 1 to 100"),
        ("k", "1e999", "k", "from 1 to 100"),
        ("metric", "hamming", "metric", "cosine"),
        ("name", "", "name", "must not be blank"),
        ("description", "\x00", "description", "NUL"),
        ("slug", "no spaces", "slug", "letters, digits"),
        ("slug", "numbers", "slug", "is taken"),
        ("f0_weight", "NaN", "f0_weight", "not a number"),
        ("f0_weight", "1e999", "f0_weight", "not a finite number"),
        ("f0_weight", "-1", "f0_weight", "Weight must be 0, or"),
        ("f0_name", "", "f0_name", "must not be blank"),
        ("new0_name", "a\x00", "new0_name", "NUL"),
        ("new0_name", " grams", None, "two features are named"),
    ],
)
def test_bad_input_stores_nothing(visit, fruit, make_dataset, owner, field, typed, beside, complaint):
    make_dataset({"n": "numeric"}, name="Numbers")
    refused = visit(url("dataset_change", fruit.pk), owner).submit({field: typed}, label_name="kind")
    assert complaint in (refused.error(beside) if beside else refused.text)
    assert refused.values()["label_name"] == "kind"
    assert (fresh(fruit).revision, fresh(fruit).label_name) == (fruit.revision, "label")


def test_the_last_feature_stays(visit, fruit):
    refused = visit(url("dataset_change", fruit.pk)).submit(f0_remove="on", f1_remove="on")
    assert "at least one feature" in refused.text
    assert refused.values()["f0_remove"] == "on"


def test_saving_over_a_newer_edit_is_caught_and_keeps_both(visit, fruit, owner):
    page = visit(url("dataset_change", fruit.pk))
    features = [{"name": "grams", "weight": 3}, {"name": "colour"}, {"name": "shop"}]
    update_dataset(user=owner, dataset=fruit, data={"features": features, "settings": {"k": 2}})
    caught = page.submit(k="4", f1_name="hue")
    assert caught.error("k") == "Someone else changed this to “2”."
    assert fresh(fruit).revision == fruit.revision
    caught.submit()
    assert features_of(fruit) == [("grams", "numeric", 3), ("hue", "nominal", 1), ("shop", "numeric", 1)]
    assert fresh(fruit).k == 4


def test_an_open_form_does_not_publish_again(visit, fruit, owner):
    update_dataset(user=owner, dataset=fruit, data={"public": True})
    page = visit(url("dataset_change", fruit.pk), owner)
    update_dataset(user=owner, dataset=fruit, data={"public": False})
    page.submit(k="2").submit()
    assert (fresh(fruit).k, fresh(fruit).public) == (2, False)


def test_new_samples_are_no_conflict(visit, fruit, owner):
    page = visit(url("dataset_change", fruit.pk))
    add_samples(user=owner, dataset=fruit, samples=[{"label": "fig", "values": {}}])
    assert "Set k to 2" in page.submit(k="2").text


def test_the_service_catches_a_change_made_while_the_form_is_checked(fruit, owner):
    seen = fruit.revision
    add_samples(user=owner, dataset=fruit, samples=[{"label": "fig", "values": {}}])
    update_dataset(user=owner, dataset=fruit, data={"name": "First"}, seen_revision=seen)
    with pytest.raises(Conflict):
        update_dataset(user=owner, dataset=fruit, data={"name": "Second"}, seen_revision=seen)


def test_only_the_owner_publishes(visit, fruit, owner):
    visit(url("dataset_change", fruit.pk)).submit(public="on", slug="mine")
    assert (fresh(fruit).public, fresh(fruit).slug) == (False, "fruit")
    visit(url("dataset_change", fruit.pk), owner).submit(public="on", slug="mine")
    assert (fresh(fruit).public, fresh(fruit).slug) == (True, "mine")


def test_only_the_owner_deletes(visit, client_of, fruit, owner, editor):
    assert client_of(editor).post(url("dataset_delete", fruit.pk), {"post": "yes"}).status_code == 403
    asking = visit(url("dataset_change", fruit.pk), owner).follow("Delete")
    assert "4 samples" in asking.text
    assert "Nothing to curate yet" in asking.submit().text
    assert not Dataset.objects.exists()


def test_case_can_be_made_to_matter_and_ignored_again(visit, fruit, editor):
    page = url("dataset_change", fruit.pk)
    visit(page).submit(f1_keep_case="on", label_keep_case="on")
    add_samples(user=editor, dataset=fruit, samples=[{"values": [1, "YELLOW"], "label": "Banana"}])
    assert (stored(fruit)[-1]["values"]["colour"], stored(fruit)[-1]["label"]) == ("YELLOW", "Banana")
    assert "Nothing needed changing" in visit(page).submit().text

    reply = visit(page).submit(f1_keep_case=None, label_keep_case=None)

    assert "merged “YELLOW” into “yellow”" in reply.text
    assert (stored(fruit)[-1]["values"]["colour"], stored(fruit)[-1]["label"]) == ("yellow", "banana")


def test_editing_a_sample_corrects_a_spelling_in_all(visit, fruit):
    colour = f"f{fruit.features.get(name='colour').slot}"
    visit(url("sample_change", fruit.samples.latest("pk").pk)).submit({colour: "Yellow"})
    assert [each["values"]["colour"] for each in stored(fruit)] == ["red", "green", "Yellow", "Yellow"]

import pytest
from msgspec import to_builtins

from classifier.services.store.curation import relabel_samples, rename_label
from classifier.services.store.datasets import update_dataset
from classifier.services.store.history import undo
from classifier.services.store.samples import update_sample
from tests.admin.pages import fresh, stored, url


@pytest.fixture
def apple(fruit):
    return stored(fruit)[0]["id"]


def test_an_edit_is_one_revision_that_undo_takes_back(visit, fruit, apple, editor):
    before = stored(fruit)
    page = visit(url("sample_change", apple))
    assert page.values().items() >= {"label": "apple", page.field("grams"): "150"}.items()
    done = page.submit({page.field("grams"): "1.5e2", page.field("colour"): "blue"}, label="plum", key="p1")
    assert "Changed “p1” from “apple” to “plum”" in done.text
    assert stored(fruit)[0] == before[0] | {
        "label": "plum",
        "key": "p1",
        "values": {"grams": 150, "colour": "blue"},
    }
    assert fresh(fruit).revision == fruit.revision + 1
    undo(user=editor, dataset=fruit)
    assert stored(fruit) == before


def test_adding_starts_from_the_lists_filter(visit, fruit):
    page = visit(url("sample_changelist", dataset="fruit", label="banana")).follow("Add a sample")
    again = page.submit({page.field("grams"): "99"}, name="Small", _addanother="")
    assert again.url == page.url
    added = {"name": "Small", "label": "banana", "values": {"grams": 99, "colour": None}}
    assert stored(fruit)[-1].items() >= added.items()


def test_adding_asks_which_dataset(visit, fruit, numbers):
    assert visit(url("sample_add")).follow("Numbers").field("n")


def test_saving_returns_to_the_list_as_it_was(visit, numbers):
    listing = visit(url("sample_changelist", dataset="numbers", label="odd")).follow("Next")
    assert listing.follow(listing.rows()[0][0]).submit(name="Named").rows()[1:] == listing.rows()[1:]


@pytest.mark.parametrize("adding", [True, False])
@pytest.mark.parametrize(
    ("field", "typed", "complaint"),
    [
        ("grams", "heavy", "is not a number"),
        ("grams", "NaN", "is not a number"),
        ("grams", "1e999", "is not a finite number"),
        ("grams", "1,5", "use a decimal point"),
        ("grams", "1\x00", "is not a number"),
        ("colour", "r\x00d", "holds a NUL"),
        ("Label", " ", "needs a label"),
        ("Label", "a\x00", "holds a NUL"),
        ("Name", "n" * 201, "longer than 200"),
        ("Key", "k\x00", "holds a NUL"),
    ],
)
def test_bad_input_is_shown_beside_its_field(visit, fruit, apple, adding, field, typed, complaint):
    page = visit(url("sample_add", dataset="fruit") if adding else url("sample_change", apple))
    name = page.field(field)
    refused = page.submit({"label": "plum", name: typed})
    assert complaint in refused.error(name)
    assert refused.values()[name] == typed
    assert fresh(fruit).revision == fruit.revision
    assert not fruit.labels.filter(text="plum").exists()


def test_a_taken_key_and_a_limit_are_refused(visit, fruit, apple, owner, limit):
    update_sample(user=owner, dataset=fruit, sample_id=apple + 1, data={"key": "taken"})
    assert "Another sample has the key" in visit(url("sample_change", apple)).submit(key="taken").error("key")
    limit(samples=4)
    refused = visit(url("sample_add", dataset="fruit")).submit(label="plum")
    assert "at most 4 samples" in refused.text
    assert refused.values()["label"] == "plum"
    assert fresh(fruit).revision == fruit.revision


def test_saving_over_a_newer_edit_is_caught_and_keeps_both(visit, fruit, apple, owner):
    page = visit(url("sample_change", apple))
    grams, colour = page.field("grams"), page.field("colour")
    update_sample(user=owner, dataset=fruit, sample_id=apple, data={"values": [151, "pink"]})
    caught = page.submit({grams: "160"})
    assert "nothing was saved" in caught.text
    assert caught.error(grams) == "Someone else changed this to “151”."
    assert (caught.values()[grams], caught.values()[colour]) == ("160", "pink")
    assert fresh(fruit).revision == fruit.revision
    caught.submit()
    assert stored(fruit)[0]["values"] == {"grams": 160, "colour": "pink"}


@pytest.mark.parametrize("in_bulk", [True, False])
def test_an_open_form_does_not_bring_an_old_label_back(visit, fruit, apple, owner, in_bulk):
    page = visit(url("sample_change", apple))
    if in_bulk:
        relabel_samples(user=owner, dataset=fruit, selection=[apple], label="pome")
    else:
        rename_label(user=owner, dataset=fruit, label="apple", to="pome")
    caught = page.submit(name="Mine")
    assert "“pome”" in caught.error("label")
    caught.submit()
    assert stored(fruit)[0].items() >= {"name": "Mine", "label": "pome"}.items()


def test_a_value_typed_for_a_removed_feature_is_not_dropped_silently(visit, fruit, apple, owner):
    page = visit(url("sample_change", apple))
    update_dataset(user=owner, dataset=fruit, data={"features": [{"name": "grams"}]})
    assert "nothing was saved" in page.submit({page.field("colour"): "blue"}).text


def test_an_edit_to_another_sample_is_no_conflict(visit, fruit, apple, owner):
    page = visit(url("sample_change", apple))
    update_sample(user=owner, dataset=fruit, sample_id=apple + 1, data={"name": "Other"})
    assert "Changed the name of “Mine”" in page.submit(name="Mine").text


def test_untouched_values_are_kept_exactly(visit, fruit, apple, owner):
    extra = {"note & more": "one\ntwo", "year": "2007"}
    data = {"name": "two\nlines", "values": [0.1 + 0.2, "a\r\nb"], "extra": extra}
    before = to_builtins(update_sample(user=owner, dataset=fruit, sample_id=apple, data=data))
    page = visit(url("sample_change", apple))
    assert "Nothing needed changing" in page.submit().text
    page.submit({page.field("year"): "", page.field("note & more"): "one\r\nthree"})
    assert stored(fruit)[0] == before | {"extra": {"note & more": "one\nthree"}}


def test_features_may_be_named_like_the_forms_own_fields(visit, make_dataset):
    dataset = make_dataset({"label": "numeric", "name": "numeric", "opened": "nominal"}, [(1, 2, "x", "a")])
    page = visit(url("sample_change", stored(dataset)[0]["id"]))
    assert page.submit({page.field("label"): "x"}).error("label") is None
    page.submit({page.field("name"): "5"})
    assert stored(dataset)[0]["values"] == {"label": 1, "name": 5, "opened": "x"}


def test_deleting_asks_first(visit, fruit, apple):
    asking = visit(url("sample_change", apple)).follow("Delete")
    assert len(stored(fruit)) == 4
    assert f"Deleted “Sample {apple}”" in asking.submit().text
    assert apple not in [sample["id"] for sample in stored(fruit)]


def test_what_was_typed_for_a_deleted_sample_can_be_saved_as_a_new_one(visit, fruit, apple):
    before, page = stored(fruit)[0], visit(url("sample_change", apple))
    page.follow("Delete").submit()
    held = page.submit(label="plum")
    assert "Someone deleted this sample" in held.text
    assert len(stored(fruit)) == 3
    held.submit()
    assert stored(fruit)[-1] | {"id": apple} == before | {"label": "plum"}


def test_saving_or_deleting_returns_to_the_answer_that_led_here(visit, fruit, apple):
    answer = f"{fruit.get_absolute_url()}?f0=150"
    page = visit(url("sample_change", apple, next=answer))
    assert page.submit(_continue="").submit(label="plum").url == answer
    assert page.follow("Delete").submit().url == answer


@pytest.mark.parametrize("elsewhere", ["//example.invalid/", "https://example.invalid/", "javascript:1"])
def test_saving_never_leads_off_the_site(client_of, editor, apple, elsewhere):
    saved = client_of(editor).post(url("sample_change", apple, next=elsewhere), {"label": "plum"})
    assert saved.url == url("sample_changelist", dataset="fruit")

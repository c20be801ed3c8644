import pytest

from classifier.services.store.history import undo
from tests.admin.pages import fresh, stored, url


def labels_of(dataset):
    return [sample["label"] for sample in stored(dataset)]


def test_features_are_columns(visit, fruit):
    page = visit(url("sample_changelist"))
    assert page.texts("thead th")[1:] == ["Sample", "Label", "grams", "colour"]
    assert [row[1:] for row in page.rows()][2:] == [["banana", "120", "yellow"], ["banana", "–", "yellow"]]


def test_filters_and_search(visit, movies, penguins, admin_user):
    everything = visit(url("sample_changelist"), admin_user)
    assert "350 samples" in everything.text
    assert everything.rows()[0] == ["California Man", "Romance", "Movies", "fights 3 and kisses 104"]
    action = everything.follow("Movies").follow("Action (3)")
    assert [row[0] for row in action.rows()] == ["Kevin Longblade", "Robo Slayer 3000", "Amped II"]
    assert len(visit(url("sample_changelist", q="ROMAN"), admin_user).rows()) == 3
    assert visit(url("sample_changelist", q="penguin 344"), admin_user).rows()[0][0] == "Penguin 344"
    nothing = visit(url("sample_changelist", dataset="movies", label="Action", q="woman"), admin_user)
    assert len(nothing.follow("Show them all").rows()) == 6


@pytest.mark.parametrize("query", [{}, {"dataset": "numbers"}, {"label": "odd"}, {"q": "e"}])
def test_paging_either_way_meets_every_sample_once(visit, fruit, numbers, make_dataset, query):
    make_dataset({"n": "numeric"}, [(1, "odd")] * 60)
    first = visit(url("sample_changelist", **query))
    forwards, backwards = [first], [first.follow("Last")]
    for pages, step in ((forwards, "Next"), (backwards, "Previous")):
        while step in pages[-1].texts(".pages a"):
            pages.append(pages[-1].follow(step))
    names = [row[0] for page in forwards for row in page.rows()]
    assert names == [row[0] for page in reversed(backwards) for row in page.rows()]
    assert first.texts(".pages .muted") == [f"{len(set(names))} samples"] == [f"{len(names)} samples"]


@pytest.mark.parametrize(
    "query",
    [
        {"after": "x"},
        {"before": "1-" + "9" * 30},
        {"label": "\x00"},
        {"dataset": "\x00"},
        {"features": "-1"},
    ],
)
def test_a_mangled_address_is_refused(client_of, editor, fruit, query):
    assert client_of(editor).get(url("sample_changelist", **query)).status_code in (400, 404)


@pytest.mark.parametrize("model", ["sample", "label", "dataset"])
def test_lookups_and_a_nul_in_the_address_are_passed_over(visit, fruit, model):
    plain = visit(url(f"{model}_changelist")).rows()
    assert visit(url(f"{model}_changelist", id__gt="x", name="\x00", q="\x00")).rows() == plain


def test_relabelling_ticked_samples(visit, fruit):
    ids = [sample["id"] for sample in stored(fruit)[1:3]]
    asking = visit(url("sample_changelist")).act("relabel", ids)
    assert "Relabel 2 samples?" in asking.text
    refused = asking.submit(label="")
    assert "needs a label" in refused.error("label")
    assert fresh(fruit).revision == fruit.revision
    assert "Relabelled 2 samples as “pear”" in refused.submit(label="pear").text
    assert labels_of(fruit) == ["apple", "pear", "pear", "banana"]


@pytest.mark.parametrize(("action", "left"), [("relabel", ["even"] * 250), ("delete", ["even"] * 125)])
def test_a_whole_filter_is_one_undoable_revision(visit, numbers, fruit, editor, action, left):
    before = stored(numbers)
    asking = visit(url("sample_changelist", dataset="numbers", label="odd")).act(action, whole_filter=True)
    assert f"{action.capitalize()} 125 samples?" in asking.text
    asking.submit(label="even")
    assert labels_of(numbers) == left
    assert fresh(numbers).revision == numbers.revision + 1
    undo(user=editor, dataset=numbers)
    assert stored(numbers) == before


def test_a_whole_search(visit, movies, admin_user):
    visit(url("sample_changelist", q="man"), admin_user).act("delete", [1], whole_filter=True).submit()
    assert labels_of(movies) == ["Action"] * 3


def test_past_the_bulk_limit_nothing_changes(visit, numbers, limit):
    limit(bulk_samples=249)
    refused = visit(url("sample_changelist")).act("relabel", whole_filter=True).submit(label="new")
    assert "at most 249 samples" in refused.text
    assert fresh(numbers).revision == numbers.revision


def test_ticks_may_span_datasets_but_a_whole_filter_may_not(visit, fruit, numbers):
    page = visit(url("sample_changelist"))
    assert "Choose one dataset first" in page.act("delete", whole_filter=True).text
    page.act("delete").submit()
    assert (fresh(fruit).sample_count, fresh(numbers).sample_count) == (0, 154)


def test_a_refusal_in_one_dataset_leaves_the_others_alone(visit, fruit, numbers, limit):
    limit(bulk_samples=10)
    assert "at most 10 samples" in visit(url("sample_changelist")).act("delete").submit().text
    assert fresh(fruit).sample_count == 4


def test_a_mangled_selection_is_refused(client_of, editor, fruit):
    data = {"action": "delete_selected", "_selected_action": "x", "post": "yes"}
    assert client_of(editor).post(url("sample_changelist"), data).status_code == 400


def test_an_empty_dataset_says_what_to_do(visit, make_dataset):
    make_dataset({"n": "numeric"})
    visit(url("sample_changelist")).follow("Type one in").submit(label="first")
    assert visit(url("sample_changelist")).rows()[0][1:] == ["first", "–"]

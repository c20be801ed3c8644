import gzip
import re

import pytest
from django.core.management import call_command
from django.template.loader import render_to_string

from classifier.forms.items import ItemForm
from classifier.knn.settings import Settings
from classifier.models import Change, Dataset, Sample
from classifier.services.access import OPERATOR
from classifier.services.arrays import snapshots
from classifier.services.installation.examples import load_examples
from classifier.services.store.curation import delete_samples
from classifier.services.store.datasets import delete_dataset, update_dataset
from classifier.services.store.samples import add_samples
from classifier.views.results import result_of

MOVIES = "/datasets/movies/"
MOVIE_SETTINGS = "k=3&metric=euclidean&scaling=none&vote=uniform&balanced=false&link=w0d4cbb29"
IN_PLACE = {"HX-Request": "true"}


def distances(page):
    return [round(each.distance, 3) for each in page.context["result"].answer.neighbours]


def test_the_home_page_classifies_the_unknown_movie(client, movies):
    page = client.get("/")
    assert page.context["result"].answer.label == "Romance"
    assert all(distance in page.text for distance in ("18.868", "19.235", "20.518"))


@pytest.mark.parametrize("fate", ["private", "deleted", "taken over"])
def test_the_home_page_does_without_the_movies(client, movies, penguins, make_dataset, fate):
    if fate == "private":
        update_dataset(user=OPERATOR, dataset=movies, data={"public": False})
    else:
        delete_dataset(user=OPERATOR, dataset=movies)
    if fate == "taken over":
        make_dataset({"fights": "numeric"}, [(1, "Planted")], slug="movies", public=True)
    page = client.get("/")
    assert "Palmer penguins" in page.text
    assert not re.search("Romance|Planted|Movies", page.text)


def test_the_home_page_lists_only_what_one_may_see(client, fruit, viewer, outsider):
    for user, listed in ((viewer, True), (outsider, False)):
        client.force_login(user)
        assert ("Fruit" in client.get("/").text) == listed


def test_the_form_leads_to_a_link_with_all_six_movies(client, movies):
    page = client.post(MOVIES, {"f0": "18", "f1": " 90", "k": "3", "metric": "euclidean"}, follow=True)
    assert page.redirect_chain == [(f"{MOVIES}?f0=18&f1=90&{MOVIE_SETTINGS}", 302)]
    assert distances(page) == [18.868, 19.235, 20.518, 115.278, 117.414, 118.929]
    assert (page.text.count('<tr class="voter">'), page.text.count('<tr class="dim">')) == (3, 3)


@pytest.mark.parametrize("headers", [{}, IN_PLACE])
@pytest.mark.parametrize(
    ("field", "typed", "complaint"),
    [
        ("f0", "many", "is not a number"),
        ("f0", "NaN", "is not a number"),
        ("f0", "1e999", "is not a finite number"),
        ("f0", "1\x008", "is not a number"),
        ("f0", "1,5", "use a decimal point"),
        ("k", "0", "k must be a whole number from 1 to 100"),
        ("k", "2.5", "k must be a whole number from 1 to 100"),
        ("metric", "hamming", "must be one of"),
        ("balanced", "maybe", "must be true or false"),
    ],
)
def test_a_bad_value_is_named_and_kept(client, movies, field, typed, complaint, headers):
    page = client.post(MOVIES, {"f0": "18", "f1": "90", field: typed}, headers=headers)
    assert list(page.context["form"].errors) == [field]
    assert page.context["form"][field].value() == typed
    assert complaint in page.text
    assert page.context["result"] is None
    assert Dataset.objects.get().revision == movies.revision


def test_a_blank_item_and_an_empty_dataset_say_so(client, movies, make_dataset):
    assert "Fill in at least one" in client.post(MOVIES, {"f0": "", "f1": "", "k": "3"}, follow=True).text
    empty = make_dataset({"x": "numeric"}, public=True)
    assert "nothing to compare" in client.post(empty.get_absolute_url(), {"f0": "1"}, follow=True).text


def test_a_tie_names_its_rule_and_lists_all_who_share_a_seat(client, make_dataset):
    rows = [(-1, "b")] * 4 + [(1, "a")] * 4
    dataset = make_dataset({"x": "numeric"}, rows, public=True, settings={"k": 1})
    page = client.get(dataset.get_absolute_url(), {"f0": "0"})
    assert "the first in the alphabet won" in page.text
    assert page.text.count('<tr class="voter">') == 8


def test_parts_of_the_distance_come_largest_first(client, movies):
    result = client.get(f"{MOVIES}?f0=18&f1=90").context["result"]
    parts, values = result.voters[2].parts, result.voters[2].values
    assert [(each.feature, result.typed[each.feature], values[each.feature]) for each in parts] == [
        ("fights", "18", 3),
        ("kisses", "90", 104),
    ]
    assert parts[0].share == pytest.approx(15**2 / (15**2 + 14**2))


def test_the_columns_of_a_wide_table_are_features_that_the_item_fills(client, make_dataset):
    rows = [(*[number] * 9, "ab"[number]) for number in range(2)]
    url = make_dataset({f"x{n}": "numeric" for n in range(9)}, rows, public=True).get_absolute_url()
    few = client.get(url, {"x2": 1, "x8": 1}).context["result"]
    many = client.get(url, {f"x{n}": 1 for n in range(1, 9)}).context["result"]
    assert (few.columns, few.hidden_columns) == (["x2", "x8"], 0)
    assert (len(many.columns), many.hidden_columns) == (6, 2)


def test_the_page_says_why_an_exact_match_votes_alone(client, movies):
    for query, said in (("f0=3&vote=distance", True), ("f0=4&vote=distance", False), ("f0=3", False)):
        assert ("only the samples at distance 0" in client.get(f"{MOVIES}?f1=104&{query}").text) == said


def test_a_deleted_value_is_no_longer_a_choice(client, fruit, owner):
    client.force_login(owner)
    assert '<option value="green">' in client.get(fruit.get_absolute_url()).text
    delete_samples(
        user=owner, dataset=fruit, selection=fruit.samples.filter(pk=fruit.samples.order_by("pk")[1].pk)
    )
    assert "green" not in client.get(fruit.get_absolute_url()).text


def test_a_choice_with_a_line_break_is_the_stored_value(client, make_dataset):
    dataset = make_dataset({"note": "nominal"}, [("two\nlines", "a")], public=True)
    assert distances(client.post(dataset.get_absolute_url(), {"f0": "two\r\nlines"}, follow=True)) == [0]


def test_a_long_list_of_values_is_cut_but_any_may_be_typed(client, make_dataset):
    dataset = make_dataset({"code": "nominal"}, [(f"c{n}", n % 2) for n in range(300)], public=True)
    page = client.get(dataset.get_absolute_url(), {"f0": "c299", "k": "1"})
    assert page.text.count('<option value="c') == 200 + 2  # Chebyshev and cosine are the others
    assert distances(page)[0] == 0


def test_pasting_fills_the_form_or_keeps_the_row(client, movies):
    pasted = client.post(f"{MOVIES}paste/", {"row": "18\t90\r\n", "f0": "7"})
    assert pasted.url == f"{MOVIES}?f0=18&f1=90&{MOVIE_SETTINGS}"
    page = client.post(f"{MOVIES}paste/", {"row": "1,2,3", "f0": "7", "k": "5"})
    assert (page.context["form"]["f0"].value(), page.context["form"].own_settings()) == ("7", {"k": "5"})
    assert "3 values for 2 features" in page.text
    assert "1,2,3</textarea>" in page.text
    assert "gives no value" not in client.post(f"{MOVIES}paste/", {"row": "1,2,3", "k": "3"}).text


def test_an_example_gives_an_answer(client, penguins):
    assert client.post("/datasets/penguins/example/", follow=True).context["result"].answer.voter_count >= 5


def test_a_stored_sample_fills_the_form_only_for_its_own_dataset(client, movies, fruit):
    assert distances(client.get(MOVIES, {"sample": movies.samples.first().pk}))[0] == 0
    assert client.get(MOVIES, {"sample": fruit.samples.first().pk}).status_code == 404


@pytest.mark.parametrize("button", ["", "example/", "paste/"])
def test_each_button_keeps_the_settings_the_label_and_the_name(client, fruit, editor, button):
    client.force_login(editor)
    sent = {"f0": "5", "k": "3", "metric": "manhattan", "row": "9,red"}
    for typed in ({}, {"label": "grape", "name": "Small one"}):
        page = client.post(f"/datasets/fruit/{button}", sent | typed, follow=True)
        assert page.context["result"].answer.settings == Settings(k=3, metric="manhattan")
        assert {each.name: each.value() for each in page.context["save_form"] if each.value()} == typed


def test_an_editor_saves_the_item(client, fruit, editor):
    client.force_login(editor)
    sent = {"f0": "5", "f1": "purple", "label": "grape", "vote": "distance"}
    page = client.post("/datasets/fruit/save/", sent, follow=True)
    assert (page.context["result"].answer.label, distances(page)[0]) == ("grape", 0)
    assert page.context["form"].own_settings() == {"vote": "distance"}
    assert Change.objects.last().user == editor


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [({"label": " "}, "A sample needs a label"), ({"f0": "x"}, "Correct the item"), ({"f0": ""}, "Fill in")],
)
def test_a_refused_save_says_why_above_the_answer(client, fruit, editor, fault, complaint):
    client.force_login(editor)
    page = client.post("/datasets/fruit/save/", {"f0": "5", "label": "grape", "name": "Small one"} | fault)
    above = page.text.partition('id="verdict"')[0]
    assert all(text in above for text in ("Nothing was saved", complaint, 'value="Small one"'))
    assert Sample.objects.count() == 4


@pytest.mark.parametrize("scaling", ["standard", "range", "none"])
def test_a_gap_can_be_checked_from_its_scale_and_weight(client, api, make_dataset, scaling):
    features = {"size": "numeric", "colour": "nominal", "legs": "numeric"}
    dataset = make_dataset(features, [(1, "red", 4, "a"), (9, "blue", 4, "b")], public=True)
    weighted = [{"name": "size", "weight": 3}, {"name": "colour"}, {"name": "legs"}]
    update_dataset(user=OPERATOR, dataset=dataset, data={"features": weighted})
    body = {"values": [2, "blue", 4], "scaling": scaling, "explain": True}
    neighbours = api().post("/api/v1/datasets/table/classify/", body).json()["neighbours"]
    (parts,) = (each["parts"] for each in neighbours if each["label"] == "a")
    scale = {"standard": 4, "range": 8, "none": 1}[scaling]
    assert {each["feature"]: (each["gap"], each["scale"], each["weight"]) for each in parts} == {
        "size": (3 * (2 - 1) / scale, scale, 3),
        "colour": (1, 1, 1),
        "legs": (0, 1 if scaling == "none" else None, 1),
    }
    page = client.get("/datasets/table/", {"size": 2, "scaling": scaling}).text
    assert (
        f'<td class="number">{scale}</td><td class="number">3</td>' in page
    ) and "times the weight" in page


def test_only_editors_save(client, fruit, viewer, outsider):
    for user, status in ((viewer, 403), (outsider, 404)):
        client.force_login(user)
        assert "Save as a sample" not in client.get("/datasets/fruit/?f0=5").text
        assert client.post("/datasets/fruit/save/", {"f0": "5", "label": "grape"}).status_code == status
    assert Sample.objects.count() == 4


def test_a_neighbour_has_its_key_and_extra_and_one_title(client, api, movies, capsys):
    sample = {"label": "Romance", "values": [18, 90], "key": "P-17", "extra": {"note": "checked"}}
    add_samples(user=OPERATOR, dataset=movies, samples=[sample])

    nearest = api().post("/api/v1/datasets/movies/classify/", {"values": [18, 90]}).json()["neighbours"][0]
    call_command("classify", "movies", "fights=18", "kisses=90")

    assert (nearest["key"], nearest["extra"], nearest["seat"]) == ("P-17", {"note": "checked"}, 1)
    for shown in (client.get(f"{MOVIES}?f0=18&f1=90").text, capsys.readouterr().out):
        assert "P-17" in shown and f"ample {nearest['id']}" not in shown


def test_the_examples_keep_their_order_below_ones_own_datasets(client, fruit, viewer):
    load_examples()
    client.force_login(viewer)
    tiles = r'class="title"><a href="/datasets/([^/]+)/"'
    assert re.findall(tiles, client.get("/").text) == [
        "fruit",
        "movies",
        "penguins",
        "messages",
        "penguin-mass",
    ]
    assert re.findall(tiles, client.get("/?q=movie").text) == ["movies"]


def test_an_answer_and_its_plot_are_sent_compressed(client, movies):
    accepting = {"headers": {"Accept-Encoding": "gzip"}}
    page = client.get(MOVIES, {"f0": 18, "f1": 90}, **accepting)
    plot = client.post(f"{MOVIES}plot/", {"f0": 18, "f1": 90}, **accepting)
    assert b"18.868" in gzip.decompress(page.content)
    assert b"Amped II" in gzip.decompress(plot.content)


@pytest.mark.parametrize(("count", "element"), [(4, "p"), (5, "details")])
def test_a_long_list_of_plausible_labels_is_folded(movies, count, element):
    labels = [f"genre {n}" for n in range(count)]
    shown = render_to_string("classify/plausible.html", {"dataset": movies, "labels": labels})
    assert shown.split()[0] == f"<{element}"
    assert re.findall(r"genre \d", shown) == labels


def test_features_that_change_under_a_form_give_an_error_and_no_crash(movies):
    form = ItemForm(snapshots.current(movies), {"f0": "18", "f1": "90"})
    update_dataset(user=OPERATOR, dataset=movies, data={"features": [{"name": "fights"}]})
    snapshots.current(Dataset.objects.get())
    assert result_of(form) is None
    assert "features were changed just now" in form.non_field_errors()[0]

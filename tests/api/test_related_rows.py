import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from classifier.models import Evaluation
from classifier.services.installation.examples import PENGUIN_MASS, load_penguins
from tests.related_tables import TABLES, payments, visits, walk


@pytest.fixture
def client(api, editor):
    return api(editor)


def imported(client, made, **options):
    upload = SimpleUploadedFile("table.csv", made.text().encode())
    job = client.post(
        "/api/v1/imports/", {"file": upload, "label": "label", **options}, format="multipart"
    ).json()
    assert job["state"] == "done", job
    return f"/api/v1/datasets/{job['result']['dataset']}/"


def evaluated(client, dataset):
    return client.post(f"{dataset}evaluate/").json()["result"]


def answers(client, dataset, made, rows):
    columns = [made.header.index(each["name"]) for each in client.get(dataset).json()["features"]]
    items = [[row[at] for at in columns] for row in rows]
    return client.post(f"{dataset}classify-batch/", {"items": items}).json()["results"]


def share_right(found, rows):
    return sum(answer["label"] == row[-1] for answer, row in zip(found, rows, strict=True)) / len(rows)


@pytest.mark.parametrize("name", TABLES)
def test_the_split_is_found_from_what_is_stored(client, name):
    split, make = TABLES[name]
    assert evaluated(client, imported(client, make(0), tune="false"))["split"] == split


def test_the_three_years_of_the_penguins_are_too_few_to_split_by(client):
    evaluation = evaluated(client, f"/api/v1/datasets/{load_penguins(PENGUIN_MASS).slug}/")
    assert (evaluation["split"], evaluation["unit_count"]) == ("rows", evaluation["sample_count"])


@pytest.mark.parametrize("made", [visits(noise=0.05), walk()], ids=["groups", "time"])
def test_what_is_shown_holds_for_new_rows(client, made):
    dataset = imported(client, made)
    shown, found = (
        client.get(f"{dataset}quality/").json()["evaluation"],
        answers(client, dataset, made, made.new_rows),
    )
    assert shown["accuracy"] < min(0.62, shown["rows_accuracy"])
    assert shown["margin"] > 0.06
    assert f"{shown['rows_accuracy']:.1%}" in shown["split_message"]
    covered = [row[-1] in each["plausible_labels"] for each, row in zip(found, made.new_rows, strict=True)]
    assert sum(covered) >= 0.88 * len(covered)
    assert client.get(f"{dataset}doubts/").json()["results"] == []


def test_new_subjects_are_not_unusual_but_a_far_item_is(client):
    made = visits(noise=0.02, repeats=8, subjects=80, signal=3)
    dataset = imported(client, made, tune="false")
    evaluated(client, dataset)
    *new, far = answers(client, dataset, made, [*made.new_rows, [0, 3, 40, 0, 0, 0, 0]])
    assert sum(bool(each["notes"]) for each in new) < 0.05 * len(new)
    assert far["notes"][0]["code"] == "unusual"


def test_a_payee_stays_the_best_feature_even_as_the_group(client):
    made = payments()
    dataset = imported(client, made, tune="false")
    client.patch(f"{dataset}split/", {"group": "payee"})
    result = client.post(f"{dataset}tune/").json()["result"]
    assert (
        result["accuracy"]
        < 0.5
        < 0.9
        < share_right(answers(client, dataset, made, made.new_rows), made.new_rows)
    )


def test_the_choice_can_be_set_cleared_and_undone(client):
    dataset = imported(client, visits())
    assert client.get(f"{dataset}split/").json() == {"group": None, "time": None}
    assert (evaluated(client, dataset)["group"], evaluated(client, dataset)["unit_count"]) == (
        "animal_id",
        120,
    )

    assert client.patch(f"{dataset}split/", {"group": ""}).json() == {"group": "", "time": None}
    result = evaluated(client, dataset)
    assert (result["split"], result["split_message"]) == ("rows", None)

    assert client.patch(f"{dataset}split/", {"group": "Born", "time": "animal_id"}).json()["group"] == "born"
    result = evaluated(client, dataset)
    assert (result["split"], result["group"], result["time"]) == ("time", "born", "animal_id")

    for _ in range(2):
        client.post(f"{dataset}undo/")
    assert client.get(f"{dataset}split/").json() == {"group": None, "time": None}
    assert evaluated(client, dataset)["split"] == "groups"


@pytest.mark.parametrize("body", [{"group": "nothing"}, {"time": ["when"]}, {"split": "rows"}, [1]])
def test_a_bad_choice_is_refused(client, fruit, body):
    assert client.patch(f"/api/v1/datasets/{fruit.slug}/split/", body).status_code == 400


@pytest.mark.parametrize("body", [{"time": "payee"}, {"time": "(name)"}])
def test_a_column_that_orders_nothing_is_passed_over_with_a_caveat(client, body):
    dataset = imported(client, payments(count=300), tune="false")
    client.patch(f"{dataset}split/", body)
    assert "split_unusable" in [each["code"] for each in evaluated(client, dataset)["caveats"]]


def test_a_dataset_tuned_and_evaluated_by_rows_is_checked_when_next_evaluated(client):
    dataset = imported(client, visits(), tune="false")
    client.patch(f"{dataset}split/", {"group": ""})
    assert client.post(f"{dataset}tune/").json()["result"]["accuracy"] > 0.95
    client.patch(f"{dataset}split/", {"group": None})
    evaluated(client, dataset)
    stored = Evaluation.objects.get()
    del stored.findings["relation"], stored.findings["figures"]["split"]
    stored.save()
    result = evaluated(client, dataset)
    assert (result["split"], [each["code"] for each in result["caveats"]]) == (
        "groups",
        ["tuned_on_other_split"],
    )
    assert client.post(f"{dataset}tune/").json()["result"]["caveats"] == []


@pytest.mark.parametrize("choice", [{}, {"group": "few"}, {"time": "few"}, {"group": "blank", "time": "x"}])
def test_blank_constant_and_coarse_columns_break_nothing(client, make_dataset, choice):
    rows = [(None, 7, row % 3, None if row % 9 == 0 else row // 2, f"class {row % 2}") for row in range(45)]
    features = {"blank": "nominal", "same": "numeric", "few": "numeric", "x": "numeric"}
    dataset = f"/api/v1/datasets/{make_dataset(features, rows).slug}/"
    client.patch(f"{dataset}split/", choice)
    for _ in range(2):
        job = client.post(f"{dataset}tune/").json()
        assert 0 <= job["result"]["accuracy"] <= 1, job

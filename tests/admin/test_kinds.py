"""The admin and the pages of samples, for texts, vectors and number labels."""

import pytest
from django.urls import reverse

from classifier.models import Dataset
from classifier.services.store.datasets import update_dataset
from classifier.services.store.samples import add_samples
from tests.admin.pages import fresh, stored, url

LONG = "<b>First</b> line\n\n" + "word " * 500 + "end"
VECTOR = [number / 7 for number in range(1, 300)]


@pytest.fixture
def homes(make_dataset):
    rows = [(LONG, VECTOR, 150.5), ("Short", None, 300)]
    return make_dataset({"note": "text", "seen": "vector"}, rows, name="Homes", label_kind="number")


def test_a_sample_form_keeps_texts_and_vectors_exactly(visit, homes):
    before = stored(homes)[0]
    form = visit(url("sample_change", before["id"]))
    assert form.submit(label="cheap").error("label") == "“cheap” is not a number."
    form.submit(label="99")
    assert stored(homes)[0] == before | {"label": 99}
    visit(url("sample_add")).submit(f0="Two\r\nlines", f1=str(VECTOR[::-1]), label="1e3")
    assert (stored(homes)[2]["values"], stored(homes)[2]["label"]) == (
        {"note": "Two\nlines", "seen": VECTOR[::-1]},
        1000,
    )


def test_lists_shorten_values_and_filter_by_range(visit, homes):
    for address in (url("sample_changelist"), reverse("samples", args=["homes"])):
        page = visit(f"{address}?label=100..200")
        (row,) = page.texts("tbody tr")
        assert "150.5" in row and "<b>First</b>" in row and len(row) < 500
        assert "(number)" not in str(page.html)


def test_relabelling_sets_a_number(visit, homes):
    asking = visit(url("sample_changelist")).act("relabel")
    assert "Labelled now: 150.5 (1), 300 (1)." in asking.text
    assert "Relabelled 2 samples as “5”" in asking.submit(label="5").text
    assert [each["label"] for each in stored(homes)] == [5, 5]


def test_numbers_have_no_label_pages(visit, client_of, editor, homes):
    assert "labels are numbers" in visit(url("label_changelist")).text
    assert client_of(editor).get(url("label_change", homes.labels.get().pk)).status_code == 404


def test_the_dataset_form_changes_the_label_kind_and_measures_an_extra_column(visit, owner, homes):
    add_samples(
        user=owner, dataset=homes, samples=[{"values": {}, "label": 1, "extra": {"on": "01/02/2024"}}]
    )
    form = visit(url("dataset_change", homes.pk))
    assert "1 bad cell" in form.submit(extra_on="date").text
    form.submit(extra_on="date, month first", label_kind="category")
    assert (stored(homes)[2]["values"]["on"], stored(homes)[2]["label"]) == ("2024-01-02", "1")
    assert fresh(homes).extra_columns == []


def test_starting_a_dataset_of_every_kind(visit):
    visit(reverse("new-dataset")).submit(
        name="Mixed", label_kind="number", date="sold", text="note", vector="seen"
    )
    dataset = Dataset.objects.get(slug="mixed")
    assert [each.kind for each in dataset.features.all()] == ["date", "text", "vector"]
    assert dataset.predicts_number


def test_a_stored_date_takes_another_order_and_keeps_its_dates_and_shares(visit, owner, make_dataset):
    dataset = make_dataset({"sold": "date"}, [("2024-03-01", "a")])
    shares = {"shares": [1, 0.5, 0, 0]}
    update_dataset(user=owner, dataset=dataset, data={"features": [{"name": "sold", "options": shares}]})
    for choice in ("date, day first", "date, month first"):
        visit(url("dataset_change", dataset.pk)).submit(f0_kind=choice)
        visit(url("sample_add")).submit(f0="01/02/2025", label="a")
    assert [each["values"]["sold"] for each in stored(dataset)] == ["2024-03-01", "2025-02-01", "2025-01-02"]
    form = visit(url("dataset_change", dataset.pk))
    assert form.values()["f0_kind"] == "date, month first"
    assert "Nothing needed changing" in form.submit().text
    visit(url("dataset_change", dataset.pk)).submit(f0_kind="date")
    assert dataset.features.get().options == shares

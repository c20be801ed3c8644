"""Tuning and evaluating datasets that have dates, texts and vectors."""

from datetime import date, timedelta

import numpy as np
import pytest

from classifier.models import Dataset, Tuning
from classifier.services.copying import start_copy
from classifier.services.quality import tuning_records
from tests.api.test_quality import answer, doubted, finished, url
from tests.quality_datasets import bookings, houses, lopsided, tickets


def weekend(day):
    return "weekend" if day.weekday() > 4 else "weekday"


def features_of(client, dataset):
    return client.get(url(dataset)).json()["features"]


def reweigh(client, dataset, **weights):
    features = features_of(client, dataset)
    for each in features:
        each["weight"] = weights.get(each["name"], each["weight"])
    assert client.patch(url(dataset), {"features": features}).status_code == 200


def test_tuning_weighs_a_dates_parts_and_undo_takes_that_back(api, editor, make_dataset):
    client, dataset = api(editor), bookings(make_dataset, weekend)
    before, untuned = features_of(client, dataset), finished(client, dataset, "evaluate/")
    assert untuned["accuracy"] < 0.8 and untuned["caveats"] == []
    result = finished(client, dataset, "tune/")
    assert result["accuracy"] > 0.98
    report = client.get(url(dataset, "quality/")).json()
    assert report["as_tuned"]
    assert [each["name"] for each in report["evaluation"]["features"]] == ["arrival", "noise"]
    parts = result["changed_weights"][0]["parts"]
    assert max(parts, key=parts.get) == "day of the week"
    saturday = answer(client, dataset, ["2030-06-01", 0.5])
    assert (saturday["label"], saturday["plausible_labels"]) == ("weekend", ["weekend"])

    client.post(url(dataset, "undo/"))
    assert features_of(client, dataset) == before


@pytest.mark.parametrize("label_kind", ["category", "number"])
def test_a_figure_that_rests_on_a_date_says_what_later_items_get(api, editor, make_dataset, label_kind):
    levels = np.random.default_rng(0).integers(2, size=30).tolist()
    dataset = bookings(make_dataset, lambda day: levels[day.toordinal() // 30 % 30], label_kind=label_kind)
    result = finished(api(editor), dataset, "tune/")
    assert result["split"] == "rows" and "“arrival” is within the stored period" in result["split_message"]
    if label_kind == "number":
        assert result["mean_absolute_error"] < 0.1 < 0.3 < result["later_error"]
    else:
        assert result["accuracy"] > 0.9 > 0.7 > result["later_accuracy"]


def test_a_date_feature_can_be_named_as_the_time(api, editor, make_dataset):
    client, dataset = api(editor), bookings(make_dataset, weekend)
    client.patch(url(dataset, "split/"), {"time": "arrival"})
    result = finished(client, dataset, "evaluate/")
    assert (result["split"], result["time"], result["later_accuracy"]) == ("time", "arrival", None)


def test_a_shuffled_series_is_found_by_its_date_feature(api, editor, make_dataset):
    random = np.random.default_rng(0)
    walks = random.normal(size=(620, 3)).cumsum(axis=0)
    rows = [
        (str(date(2020, 1, 1) + timedelta(days=at)), *walks[at], str(walks[at + 20, 0] > walks[at, 0]))
        for at in random.permutation(600).tolist()
    ]
    dataset = make_dataset({"day": "date", **dict.fromkeys("abc", "numeric")}, rows)
    result = finished(api(editor), dataset, "evaluate/")
    assert (result["split"], result["time"]) == ("time", "day")


def test_a_series_whose_features_tell_the_label_keeps_both_figures(api, editor, make_dataset):
    random, days = np.random.default_rng(0), np.arange(900)
    weather = np.sin(days[:, None] / [9, 14, 23]) + random.normal(0, 0.1, (900, 3))
    sales = weather[:, 0] + np.sin(days / 31) / 2 + random.normal(0, 0.4, 900)
    rows = [(str(date(2020, 1, 1) + timedelta(days=at)), *weather[at], sales[at]) for at in range(900)]
    dataset = make_dataset({"day": "date", **dict.fromkeys("abc", "numeric")}, rows, label_kind="number")
    result = finished(api(editor), dataset, "evaluate/")
    assert result["split"] == "rows" and result["later_error"] > 1.2 * result["mean_absolute_error"]


def test_texts_and_vectors_are_tuned_as_one_feature_each(api, editor, make_dataset):
    client, dataset = api(editor), tickets(make_dataset)
    reweigh(client, dataset, embedding=0)
    item = client.get(url(dataset, "samples/")).json()["results"][0]["values"] | {"noise": 0.123}
    untuned = answer(client, dataset, item)["neighbours"]
    result = finished(client, dataset, "tune/")
    assert result["accuracy"] == pytest.approx(result["after"]) and result["after"] > result["before"]
    report = client.get(url(dataset, "quality/")).json()
    assert [each["name"] for each in report["evaluation"]["features"]] == ["message", "noise", "embedding"]
    assert report["as_tuned"] and report["evaluation"]["caveats"] == []
    assert features_of(client, dataset)[1]["weight"] == 0

    client.post(url(dataset, "undo/"))
    assert answer(client, dataset, item)["neighbours"] == untuned


def test_tuning_takes_up_a_text_that_an_import_left_out(api, editor, make_dataset):
    client, dataset = api(editor), tickets(make_dataset)
    client.patch(url(dataset), {"features": features_of(client, dataset)[::2]})
    reweigh(client, dataset, message=0)
    Dataset.objects.update(settings_by_user=False)
    untuned = finished(client, dataset, "evaluate/")
    assert untuned["accuracy"] < 0.6 and untuned["caveats"] == []
    assert finished(client, dataset, "tune/")["accuracy"] > 0.9


def test_a_wrong_label_that_the_scores_have_learned_is_still_doubted(api, editor, make_dataset):
    labels = np.arange(100) % 2
    values = np.random.default_rng(0).normal(size=(100, 1500)) + labels[:, None] * (np.arange(1500) < 100)
    labels[:3] ^= 1
    rows = [(*row, str(label)) for row, label in zip(values.tolist(), labels, strict=True)]
    client, dataset = api(editor), make_dataset({f"gene {at}": "numeric" for at in range(1500)}, rows)
    assert finished(client, dataset, "tune/")["score_count"] == 1
    found = set(doubted(client, dataset))
    assert found and found <= {each.pk for each in dataset.samples.order_by("pk")[:3]}


def test_old_tunings_give_up_long_formulas_and_still_evaluate(api, editor, make_dataset, monkeypatch):
    monkeypatch.setattr(tuning_records, "_LONG_FORMULAS", 10)
    client, dataset = api(editor), houses(make_dataset)
    first = finished(client, dataset, "tune/")
    for _ in range(2):
        client.patch(url(dataset), {"settings": {"k": 90}})
        finished(client, dataset, "tune/")
    assert [bool(each.formulas) for each in Tuning.objects.order_by("pk")] == [False, True, True]
    for _ in range(4):
        client.post(url(dataset, "undo/"))
    error = finished(client, dataset, "evaluate/")["mean_absolute_error"]
    assert error == pytest.approx(first["mean_absolute_error"], rel=0.15)


@pytest.mark.parametrize(("make", "key"), [(lopsided, "plausible_labels"), (houses, "interval")])
def test_a_copy_keeps_the_calibration_until_it_changes(api, owner, make_dataset, make, key):
    client, dataset = api(owner), make(make_dataset)
    finished(client, dataset, "tune/")
    samples = client.get(url(dataset, "samples/")).json()["results"][:20]
    copy = start_copy(user=owner, dataset=Dataset.objects.get()).dataset

    def bounds(of):
        return [answer(client, of, each["values"])[key] for each in samples]

    assert None not in bounds(dataset) and bounds(copy) == bounds(dataset)
    assert client.get(url(copy, "quality/")).json()["evaluation"] is None
    finished(client, copy, "evaluate/")
    assert bounds(copy) == bounds(dataset)
    client.delete(url(copy, f"samples/{copy.samples.first().pk}/"))
    finished(client, copy, "evaluate/")
    assert Dataset.objects.get(pk=copy.pk).evaluation.calibration["sample_count"] == dataset.sample_count - 1

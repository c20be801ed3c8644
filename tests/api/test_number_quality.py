"""Tuning, evaluating and doubting a dataset that predicts a number."""

import io

import numpy as np
import pytest
from django.core.management import call_command

from tests.api.test_quality import answer, doubted, finished, url
from tests.quality_datasets import houses, noisy


def test_an_untuned_evaluation_is_leave_one_out(api, editor, make_dataset):
    random = np.random.default_rng(0)
    places, numbers = random.random(60), random.normal(size=60)
    rows = list(zip(places.tolist(), numbers.tolist(), strict=True))
    settings = {"k": 3, "vote": "uniform"}
    dataset = make_dataset({"x": "numeric"}, rows, label_kind="number", settings=settings)
    result = finished(api(editor), dataset, "evaluate/")
    predicted = numbers[abs(places[:, None] - places).argsort(axis=1)[:, 1:4]].mean(axis=1)
    assert [each["value"] for each in result["predictions"]] == pytest.approx(predicted)
    assert result["mean_absolute_error"] == pytest.approx(abs(predicted - numbers).mean())
    assert result["r2"] == pytest.approx(1 - np.mean((predicted - numbers) ** 2) / numbers.var())
    median = np.median(numbers)
    guessing = {"value": median, "mean_absolute_error": abs(numbers - median).mean()}
    assert result["baseline"] == pytest.approx(guessing)
    assert (result["accuracy"], [each["code"] for each in result["warnings"]]) == (None, ["no_better"])


def test_tuning_lowers_the_error_and_one_undo_takes_it_back(api, editor, make_dataset):
    client, dataset = api(editor), houses(make_dataset)
    item, untuned = [100, "district 1", 0.5], finished(client, dataset, "evaluate/")["mean_absolute_error"]
    first = answer(client, dataset, item)["value"]
    result = finished(client, dataset, "tune/")
    assert (result["goal"], result["verdict"]) == ("mean_absolute_error", "better")
    assert result["before"] == pytest.approx(untuned)
    assert result["mean_absolute_error"] == pytest.approx(result["after"])
    assert result["mean_absolute_error"] < 0.04 * 360_000 and 0.9 < result["coverage"] < 1
    low, high = answer(client, dataset, item)["interval"]
    assert 250_000 < low < 300_000 < high < 350_000

    client.post(url(dataset, "undo/"))
    reply = answer(client, dataset, item)
    assert (reply["value"], reply["interval"]) == (first, None)


def test_a_goal_must_suit_the_kind_of_label(api, editor, make_dataset):
    for make, goal in ((houses, "balanced_accuracy"), (noisy, "mean_absolute_error")):
        reply = api(editor).post(url(make(make_dataset), "tune/"), {"goal": goal})
        assert reply.status_code == 400 and "goal must be accuracy or" in reply.text


def test_a_missing_zero_is_doubted_until_it_is_corrected_or_kept(api, editor, make_dataset):
    client, dataset = api(editor), houses(make_dataset, slips=3)
    finished(client, dataset, "tune/")
    doubts = client.get(url(dataset, "doubts/")).json()["results"]
    assert sorted(each["id"] for each in doubts) == [each.pk for each in dataset.samples.order_by("pk")[:3]]
    assert all(each["suggested"] == 10 * each["label"] for each in doubts)
    corrected, kept, left = (each["id"] for each in doubts)
    client.patch(url(dataset, f"samples/{corrected}/"), {"label": doubts[0]["suggested"]})
    client.post(url(dataset, f"doubts/{kept}/keep/"))
    assert doubted(client, dataset) == [left]

    client.patch(url(dataset, f"samples/{kept}/"), {"label": 7})
    finished(client, dataset, "evaluate/")
    assert sorted(doubted(client, dataset)) == sorted([kept, left])


def test_rows_of_one_subject_do_not_predict_each_other(api, editor, make_dataset):
    random = np.random.default_rng(0)
    subjects = np.repeat(random.normal(size=(60, 5)), 4, axis=0) + random.normal(0, 0.01, (240, 5))
    dataset = make_dataset(dict.fromkeys("abcd", "numeric"), subjects.tolist(), label_kind="number")
    result = finished(api(editor), dataset, "tune/")
    assert result["split"] == "groups" and "the error for new subjects" in result["split_message"]
    assert result["mean_absolute_error"] > 0.9 * result["baseline"]["mean_absolute_error"]


def test_the_commands_give_the_error(make_dataset):
    slug, text = houses(make_dataset).slug, io.StringIO()
    call_command("tune", slug, stdout=text)
    assert "Mean absolute error went from" in text.getvalue()
    assert "Always guessing the median" in text.getvalue()


def test_there_is_no_confusion_matrix(api, editor, make_dataset):
    cell = url(houses(make_dataset), "quality/samples/?label=1&answered=2")
    assert api(editor).get(cell).status_code == 404

"""Answers where the label is a number, or the features are dates, texts and vectors."""

from dataclasses import replace
from math import hypot, log, prod

import numpy as np
import pytest

from classifier.knn.reading.verdicts import Verdicts
from classifier.knn.scores import Scores, Term, rescored
from classifier.services.answering.models import model_of
from classifier.services.arrays import snapshots
from classifier.services.quality.evaluation import evaluate_dataset
from classifier.services.quality.tuning import tune_after_import
from tests.quality_datasets import bookings, houses


@pytest.fixture
def ask(api, owner):
    def post(values, **options):
        return api(owner).post("/api/v1/datasets/table/classify/", {"values": values, **options}).json()

    return post


@pytest.fixture
def tuned(owner):
    def tune(dataset):
        tune_after_import(user=owner, dataset=dataset, progress=lambda share: None)
        dataset.refresh_from_db()
        evaluate_dataset(dataset, lambda share: None)

    return tune


def codes(answer):
    return [note["code"] for note in answer["notes"]]


def test_untuned_the_value_is_the_voters_mean(make_dataset, ask):
    make_dataset({"area": "numeric"}, [(1, 10), (2, 25.5), (9, 90)], label_kind="number", settings={"k": 2})
    answer = ask([1.2], show=3, explain=True)
    assert (answer["value"], answer["interval"], "label" in answer) == (17.75, None, False)
    assert [(each["label"], each["adjusted"], each["adjustments"]) for each in answer["neighbours"]] == [
        (number, number, []) for number in (10, 25.5, 90)
    ]


def test_a_tuned_value_can_be_checked_from_its_explanation(make_dataset, ask, api, client, owner, tuned):
    tuned(houses(make_dataset, 600))
    item = {"area": 100.5, "district": "district 1", "noise": 0.5}
    answer = ask(item, explain=True)
    voters = answer["neighbours"]
    for each in voters:
        steps = each["adjustments"]
        factor, added = (
            prod(step.get("factor", 1) for step in steps),
            sum(step.get("amount", 0) for step in steps),
        )
        assert steps
        assert each["adjusted"] == pytest.approx(each["label"] * factor + added)
    scale = log if answer["geometric"] else float
    assert scale(answer["value"]) == pytest.approx(
        sum(each["vote"] * scale(each["adjusted"]) for each in voters)
    )
    assert answer["interval"][0] < 300_000 < answer["interval"][1] < 350_000
    client.force_login(owner)
    page = client.get("/datasets/table/", item).text
    assert page.count('<table class="comparable">') == len(voters)
    assert all(f"{number:,.0f}" in page for number in (answer["value"], voters[0]["adjusted"]))
    batch = api(owner).post("/api/v1/datasets/table/classify-batch/", {"items": [{}, item]}).json()["results"]
    assert (list(batch[0]), batch[1]["value"], batch[1]["interval"]) == (
        ["error"],
        answer["value"],
        answer["interval"],
    )


def test_a_feature_is_one_part_however_many_columns_it_has(make_dataset, ask):
    features = {"day": "date", "note": "text", "photo": "vector"}
    rows = [("2026-01-01", "red door", [2, 0], "a"), ("2026-01-05", None, None, "b")]
    make_dataset(features, rows, settings={"k": 1})
    (nearest,) = ask(["2026-01-02", "red door", [0, 3]], explain=True)["neighbours"][:1]
    parts = ask(["2025-12-31", "red door", [3, 0]], explain=True)["neighbours"][0]["parts"]
    assert {each["feature"]: each["gap"] for each in parts} == {"day": 0.5, "note": 0, "photo": 0}
    assert parts[0]["scale"] == 2
    assert nearest["distance"] == pytest.approx(hypot(*(each["gap"] for each in nearest["parts"])))
    assert ask({"note": "red door"})["neighbours"][0]["values"] == dict(zip(features, rows[0], strict=False))
    assert ask({"day": "2026-01-02"})["notes"][0]["message"].endswith("distances: “note” and “photo”.")


def test_many_scores_make_few_parts(movies):
    model, amounts = model_of(snapshots.current(movies)), np.outer([-1, 1], np.arange(1.0, 13))
    scores = Scores(
        (Term(0, False, np.array([0.0, 100]), amounts, np.ones(12)),), np.ones(12), np.zeros(12, int)
    )
    names, samples = [f"s{n}" for n in range(12)], rescored(model.samples, 2, scores)
    scored = replace(model, scores=scores, score_names=names, samples=samples, thresholds=None)
    (answer,) = Verdicts(scored, np.array([[18.0, 90]]), show=4).describe(explain=True)
    for each in answer.neighbours:
        assert [part.feature for part in each.parts if part.score] == ["s11", "s10", "s9"]
        assert [(part.feature, part.scores) for part in each.parts if part.scores] == [("9 other scores", 9)]
        assert each.distance == pytest.approx(hypot(*(part.gap for part in each.parts)))
        assert sum(part.share for part in each.parts) == pytest.approx(1)


def test_a_text_with_no_known_word_is_unusual_until_a_sample_has_one(make_dataset, ask, api, owner):
    rows = [(f"{word} of my card", word) for word in ("loss", "theft", "colour", "limit", "fee", "pin")]
    make_dataset({"message": "text"}, rows, settings={"k": 1})
    assert (codes(ask(["theft of a card"])), codes(ask(["καλημέρα κόσμε"]))) == ([], ["unusual"])
    api(owner).post("/api/v1/datasets/table/samples/", {"values": ["καλημέρα κόσμε!"], "label": "greeting"})
    answer = ask(["καλημέρα κόσμε"])
    assert (answer["label"], codes(answer)) == ("greeting", [])


def test_a_late_item_is_normal_but_an_ancient_or_odd_one_is_not(make_dataset, ask):
    bookings(make_dataset, lambda day: day.year)
    assert codes(ask(["2031-06-01", 0.5])) == []
    assert codes(ask(["1990-06-01", 0.5])) == ["unusual"]
    (note,) = ask(["2031-06-01", 40])["notes"]
    assert ("“noise” is 40" in note["message"], "arrival" in note["message"]) == (True, False)


def test_under_cosine_the_gaps_add_up_to_the_distance(movies, api):
    body = {"values": [18, 90], "metric": "cosine", "explain": True}
    nearest = api().post("/api/v1/datasets/movies/classify/", body).json()["neighbours"][0]
    assert nearest["distance"] == pytest.approx(1 - (18 * 3 + 90 * 104) / hypot(18, 90) / hypot(3, 104))
    assert sum(part["gap"] for part in nearest["parts"]) == pytest.approx(nearest["distance"])

import io

import numpy as np
import openpyxl
import pytest

from classifier.knn.settings import Settings
from classifier.models import Dataset
from classifier.services.copying import start_copy
from classifier.services.store.history import forget_undo
from classifier.services.work import housekeeping
from tests.knn import reference
from tests.knn.quality.tables import slanted
from tests.quality_datasets import MARKUP
from tests.tables.doors import classify_file, fetch, send, send_import, stored

KINDS = {"length": "numeric", "reach": "numeric", "colour": "nominal", "noise": "numeric"}
COLOURS, LABELS = ["red", "green", "blue"], ["van", "bus", MARKUP]


def rows(count, seed=0):
    values, labels = slanted(count, len(LABELS), seed)
    return [
        (a, b, COLOURS[int(c)], d, LABELS[label])
        for (a, b, c, d), label in zip(values.tolist(), labels, strict=True)
    ]


ITEMS = [dict(zip(KINDS, row, strict=False)) for row in rows(6, seed=1)]
ITEMS += [
    ITEMS[0] | {"colour": "pink"},
    ITEMS[1] | {"colour": None},
    ITEMS[2] | {"reach": None},
    ITEMS[3] | {"length": 1e9},
]


class Site:
    def __init__(self, client, slug):
        self.client, self.slug = client, slug

    def call(self, method, path="", data=None):
        reply = getattr(self.client, method)(f"/api/v1/datasets/{self.slug}/{path}", data)
        assert reply.status_code < 300, reply.content
        return reply.json() if reply.content else None

    def answers(self, items=ITEMS, **options):
        names = [each["name"] for each in self.call("get")["features"]]
        items = [{name: item.get(name) for name in names} for item in items]
        return self.call("post", "classify-batch/", {"items": items, **options})["results"]

    def distances(self):
        return [[each["distance"] for each in answer["neighbours"]] for answer in self.answers(show=5)]

    def score_names(self):
        return [each["name"] for each in self.call("get", "scores/")["scores"]]

    def set_features(self, change):
        self.call("patch", data={"features": change(self.call("get")["features"])})

    def check_against_reference(self):
        """From nothing but what the API tells."""
        dataset, formula, samples = (
            self.call("get"),
            self.call("get", "scores/"),
            stored(self.client, self.slug),
        )
        features, scores, codes = dataset["features"], formula["scores"] if formula["enabled"] else [], {}

        def score(values, at):
            return reference.score(
                [
                    (
                        values.get(term["feature"]),
                        term.get("knots") or term.get("values", []),
                        [row[at] for row in term["amounts"]],
                        "knots" not in term,
                        term["spreads"][at],
                    )
                    for term in formula["terms"]
                ]
            )

        def encoded(values):
            cells = [values.get(each["name"]) for each in features]
            cells = [codes.setdefault(cell, len(codes)) if isinstance(cell, str) else cell for cell in cells]
            return np.array([*cells, *(score(values, at) for at in range(len(scores)))], float)

        table, labels = [encoded(each["values"]) for each in samples], [each["label"] for each in samples]
        nominal = [each.get("kind") == "nominal" for each in features + scores]
        weights, settings = [each["weight"] for each in features + scores], Settings(**dataset["settings"])
        for item, answer in zip(ITEMS, self.answers(show=5), strict=True):
            expected = reference.answer(table, labels, encoded(item), settings, nominal, weights)
            assert {each["label"]: each["share"] for each in answer["votes"]} == pytest.approx(
                expected.shares
            )
            assert [each["distance"] for each in answer["neighbours"]] == pytest.approx(
                sorted(expected.distances)[:5]
            )


@pytest.fixture
def untuned(api, owner, make_dataset):
    return Site(api(owner), make_dataset(KINDS, rows(300)).slug)


@pytest.fixture
def site(untuned):
    assert untuned.call("post", "tune/")["result"]["score_count"] > 0
    return untuned


def test_answers_are_the_references_through_every_kind_of_edit(site):
    def without(name):
        return lambda features: [each for each in features if each["name"] != name]

    def ignoring(name):
        return lambda features: [each | {"weight": 0} if each["name"] == name else each for each in features]

    first = site.call("get", "samples/")["results"][0]["id"]
    edits = [
        lambda: site.call("post", "samples/", [{"values": item, "label": "tram"} for item in ITEMS[5:9]]),
        lambda: site.call("patch", f"samples/{first}/", {"values": ITEMS[0]}),
        lambda: site.call("delete", f"samples/{first + 1}/"),
        lambda: site.set_features(lambda features: [*features, {"name": "new"}]),
        lambda: site.set_features(ignoring("colour")),
        lambda: site.set_features(without("noise")),
        lambda: site.call("patch", "scores/", {"enabled": False}),
        lambda: site.call("patch", "scores/", {"enabled": True}),
        lambda: site.set_features(without("reach")),
    ]
    history = []
    for edit in edits:
        history.append(site.distances())
        edit()
        site.check_against_reference()
        assert site.call("post", "evaluate/")["state"] == "done"
    assert site.score_names() == []
    for before in reversed(history):
        site.call("post", "undo/")
        np.testing.assert_allclose(site.distances(), before)


def test_a_tuning_is_undone_and_redone_with_its_scores(untuned):
    before = untuned.distances()
    report = untuned.call("post", "tune/")["result"]
    assert report["accuracy"] > report["before"] + 0.2
    after, names = untuned.distances(), untuned.score_names()
    assert {"leans to van", f"leans to {MARKUP}"} <= set(names)
    assert untuned.answers()[0]["plausible_labels"]
    untuned.call("post", "undo/")
    np.testing.assert_allclose(untuned.distances(), before)
    assert untuned.score_names() == []
    untuned.call("post", "redo/")
    assert untuned.score_names() == names
    assert not untuned.call("post", "tune/")["result"]["applied"]
    np.testing.assert_allclose(untuned.distances(), after)
    assert untuned.call("get", "quality/")["as_tuned"]
    assert untuned.call("post", "evaluate/")["result"]["accuracy"] == report["accuracy"]


def test_an_item_equal_to_a_sample_is_at_exactly_0_and_a_file_gets_the_same_labels(site):
    site.call("post", "samples/", [{"values": item, "label": "van"} for item in ITEMS[:3]])
    items = [each["values"] for each in stored(site.client, site.slug)]
    answers = site.answers(items, show=1)
    assert {each["neighbours"][0]["distance"] for each in answers} == {0}
    text = "\n".join(",".join(map(str, row)) for row in [KINDS, *(item.values() for item in items)])
    _, classified = classify_file(site.client, site.slug, text)
    assert [row["predicted label"] for row in classified] == [each["label"] for each in answers]


def test_an_explanation_shows_each_scores_gap_and_what_makes_it_up(site):
    for neighbour in site.answers(explain=True)[0]["neighbours"]:
        assert sum(part["gap"] for part in neighbour["parts"]) == pytest.approx(neighbour["distance"])
        parts = [part for part in neighbour["parts"] if "score" in part]
        assert sorted(part["feature"] for part in parts) == sorted(site.score_names())
        for part in parts:
            score, difference = part["score"], part["score"]["item"] - part["score"]["sample"]
            assert part["gap"] == pytest.approx(part["weight"] * abs(difference) / part["scale"])
            assert sum(term["difference"] for term in score["terms"]) + score["rest"] == pytest.approx(
                difference
            )
            assert {term["feature"] for term in score["terms"]} <= set(KINDS)


def test_a_score_that_rests_on_a_blank_is_left_out_and_the_note_says_so(site):
    (answer,) = site.answers([ITEMS[0] | {"reach": None}], explain=True)
    assert "leans to van" in answer["notes"][0]["message"]
    assert "leans to van" not in [part["feature"] for part in answer["neighbours"][0]["parts"]]


def test_switched_off_they_stay_off_through_a_tuning(site, api, viewer):
    assert api(viewer).patch(f"/api/v1/datasets/{site.slug}/scores/", {"enabled": False}).status_code == 403
    assert site.client.patch(f"/api/v1/datasets/{site.slug}/scores/", {"enabled": "x"}).status_code == 400
    with_scores = site.call("get", "quality/")["evaluation"]["accuracy"]
    site.call("patch", "scores/", {"enabled": False})
    assert site.answers()[0]["plausible_labels"] is None
    assert site.call("post", "evaluate/")["result"]["accuracy"] < with_scores - 0.2
    assert site.call("post", "tune/")["result"]["score_count"] == 0
    site.check_against_reference()


def exported(site):
    return fetch(site.client, f"/api/v1/datasets/{site.slug}/export/?type=xlsx")


@pytest.mark.parametrize("way", ["copy", "export"])
def test_a_copy_or_an_export_answers_alike_and_is_judged_on_unseen_folds(site, owner, way):
    site.set_features(lambda features: features[:3])
    if way == "copy":
        slug = start_copy(user=owner, dataset=Dataset.objects.get()).dataset.slug
    else:
        slug = send(site.client, "imports/", exported(site))["result"]["dataset"]
    other = Site(site.client, slug)
    assert other.score_names() == site.score_names()
    np.testing.assert_allclose(other.distances(), site.distances())
    accuracies = [each.call("post", "evaluate/")["result"]["accuracy"] for each in (site, other)]
    assert accuracies[1] == pytest.approx(accuracies[0], abs=0.03)
    assert other.call("post", "tune/")["result"]["applied"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"feature":"length"', '"feature":"other"'),
        ('"feature":"length"', '"feature":"reach"'),
        ('"knots":[', '"knots":[1e99,'),
        ('"spreads":[', '"spreads":[1,'),
        ('"feature":"length"', '"feature":"length","column":1'),
    ],
)
def test_an_export_whose_scores_were_spoiled_is_refused(site, old, new):
    book, edited = openpyxl.load_workbook(io.BytesIO(exported(site))), io.BytesIO()
    book["knnsite"]["A2"] = book["knnsite"]["A2"].value.replace(old, new)
    book.save(edited)
    assert "its scores" in send_import(site.client, edited.getvalue())["error"]["message"]


def test_an_erased_value_or_label_leaves_nothing_to_one_that_takes_its_code(site, monkeypatch):
    monkeypatch.setattr(housekeeping, "_REST_A_SAMPLE", 0)
    lines = [",".join([*KINDS, "label"]), *(f"{a},{b},,{d},van" for a, b, _, d, _ in rows(40))]
    assert send_import(site.client, "\n".join(lines), dataset=site.slug, mode="replace")["state"] == "done"
    assert "red" not in str(site.call("get", "scores/"))
    forget_undo(Dataset.objects.get())
    housekeeping.tidy()
    assert not Dataset.objects.get().features.get(name="colour").categories.exists()
    added = [{"values": ITEMS[at] | {"colour": f"new {at}"}, "label": f"new {at}"} for at in range(3)]
    site.call("post", "samples/", added)
    assert "new " not in str(site.call("get", "scores/"))
    assert "leans to a former label" in site.score_names()
    site.check_against_reference()


def test_the_pages_show_scores_as_text_and_speak_of_the_users_features(site, client, editor):
    report = site.call("get", "quality/")
    shares = {each["name"]: each["share"] for each in report["evaluation"]["features"]}
    assert set(shares) == set(KINDS)
    assert sum(shares.values()) == pytest.approx(1)
    van = next(each for each in report["scores"] if each["name"] == "leans to van")
    assert {part["feature"]: part["trend"] for part in van["parts"][:2]} == {
        "length": "rises",
        "reach": "falls",
    }
    client.force_login(editor)
    base = f"/datasets/{site.slug}/"
    for page in (client.get(f"{base}quality/"), client.get(base, ITEMS[0])):
        assert "leans to van" in page.text
        assert MARKUP not in page.text
    client.post(f"{base}quality/scores/", {"enabled": "false"})
    assert "Switch the scores on" in client.get(f"{base}quality/").text
    assert "leans to van" not in client.get(base, ITEMS[0]).text


def test_tuning_is_due_again_once_many_samples_are_new(site, client, viewer):
    def add(count):
        site.call(
            "post", "samples/", [{"values": row[:-1], "label": row[-1]} for row in rows(count, seed=count)]
        )
        return site.call("get", "quality/")["tuning_due"]

    assert [add(149), add(1)] == [False, True]
    client.force_login(viewer)
    assert "due again: 150 samples" in client.get(f"/datasets/{site.slug}/quality/").text
    site.call("post", "tune/")
    assert site.call("get", "quality/")["added_since_tuning"] == 0

import pytest

from tests.knn.quality.tables import drowned
from tests.quality_datasets import lopsided, mislabelled, noisy


def url(dataset, route=""):
    return f"/api/v1/datasets/{dataset.slug}/{route}"


def finished(client, dataset, route, body=None):
    reply = client.post(url(dataset, route), body)
    assert reply.status_code == 202
    assert reply.json()["state"] == "done", reply.json()
    return reply.json()["result"]


def doubted(client, dataset):
    return [doubt["id"] for doubt in client.get(url(dataset, "doubts/")).json()["results"]]


def answer(client, dataset, values, **options):
    return client.post(url(dataset, "classify/"), {"values": values, **options}).json()


def test_tuning_applies_what_it_reports_and_one_undo_takes_it_back(api, editor, make_dataset):
    client, dataset = api(editor), noisy(make_dataset)
    before = client.get(url(dataset)).json()
    result = finished(client, dataset, "tune/")
    after = client.get(url(dataset)).json()
    assert result["accuracy"] > 0.9 > 0.8 > result["untuned_accuracy"]
    assert (after["settings"], after["revision"]) == (result["settings"], before["revision"] + 1)
    weights = {each["name"]: each["weight"] for each in after["features"]}
    assert {each["name"]: each["to"] for each in result["changed_weights"]} == weights

    report = client.get(url(dataset, "quality/")).json()
    assert report["current"] and report["evaluation"]["cross_validated"]
    assert {each["name"] for each in report["evaluation"]["features"][:2]} == {"f0", "f1"}

    client.post(url(dataset, "undo/"))
    assert client.get(url(dataset)).json() | {"revision": 0} == before | {"revision": 0}
    report = client.get(url(dataset, "quality/")).json()
    assert (report["current"], report["tuning"]) == (False, None)
    assert finished(client, dataset, "evaluate/")["accuracy"] == result["untuned_accuracy"]


def test_tuning_again_changes_nothing(api, editor, make_dataset):
    client, dataset = api(editor), noisy(make_dataset)
    first, second = (finished(client, dataset, "tune/") for _ in range(2))
    assert (second["changed_settings"], second["changed_weights"]) == ([], [])
    assert (second["revision"], second["accuracy"]) == (first["revision"], first["accuracy"])
    client.post(url(dataset, "undo/"))
    assert client.get(url(dataset, "quality/")).json()["tuning"] is None


def test_a_missed_rare_label_is_named_and_the_balanced_goal_finds_it(api, editor, make_dataset):
    client, dataset = api(editor), lopsided(make_dataset)
    plain = finished(client, dataset, "evaluate/")
    assert plain["missed_labels"] == ["ill"]
    assert plain["baseline"] == {"label": "well", "accuracy": 280 / 300}
    result = finished(client, dataset, "tune/", {"goal": "balanced_accuracy"})
    assert result["settings"]["balanced"]
    assert result["balanced_accuracy"] > plain["balanced_accuracy"] + 0.05


@pytest.mark.parametrize("body", [{"goal": "speed"}, {"goal": None}, {"goal": ["accuracy"]}, {"aim": 1}, [1]])
def test_a_bad_goal_is_refused(api, editor, fruit, body):
    assert api(editor).post(url(fruit, "tune/"), body).status_code == 400


def test_six_movies_get_a_small_k_and_no_figure(api, admin_user, movies):
    result = finished(api(admin_user), movies, "tune/")
    assert (result["settings"]["k"], result["settings"]["scaling"], result["accuracy"]) == (3, "none", None)
    assert "cannot be judged yet" in result["message"]


@pytest.mark.parametrize("rows", [[], [(1, "a")]])
def test_a_dataset_too_small_to_leave_one_out_says_so(api, editor, make_dataset, rows):
    result = finished(api(editor), make_dataset({"x": "numeric"}, rows), "evaluate/")
    assert (result["accuracy"], result["caveats"][0]["code"]) == (None, "few_samples")


def test_an_empty_dataset_cannot_be_tuned(api, editor, make_dataset):
    job = api(editor).post(url(make_dataset({"x": "numeric"}), "tune/")).json()
    assert (job["state"], job["error"]["code"]) == ("failed", "conflict")


def test_the_confusion_matrix_and_its_cells(api, viewer, make_dataset):
    client, (dataset, wrong) = api(viewer), mislabelled(make_dataset)
    result = finished(client, dataset, "evaluate/")
    assert (result["labels"], result["confusion"]) == (["left", "right"], [[37, 0], [3, 40]])
    assert (result["accuracy"], result["revision"]) == (77 / 80, dataset.revision)
    assert result["per_label"][0] == {"label": "left", "samples": 37, "precision": 37 / 40, "recall": 1}
    first = client.get(url(dataset, "quality/samples/?label=right&answered=left&page_size=2")).json()
    rest = client.get(first["next"]).json()
    assert ([each["id"] for each in first["results"] + rest["results"]], rest["next"]) == (wrong, None)
    assert client.get(url(dataset, "quality/samples/?label=right&answered=up")).status_code == 404
    assert client.get(url(dataset, "quality/samples/")).status_code == 400


def test_doubts_are_paged_and_leave_once_dealt_with(api, editor, make_dataset):
    client, (dataset, wrong) = api(editor), mislabelled(make_dataset)
    page = client.get(url(dataset, "doubts/?page_size=2")).json()
    results = page["results"] + client.get(page["next"]).json()["results"]
    assert sorted((each["id"], each["label"], each["suggested"]) for each in results) == [
        (sample_id, "right", "left") for sample_id in wrong
    ]
    client.patch(url(dataset, f"samples/{wrong[0]}/"), {"label": "left"})
    client.delete(url(dataset, f"samples/{wrong[1]}/"))
    assert doubted(client, dataset) == [wrong[2]]
    assert client.post(url(dataset, f"doubts/{wrong[2]}/keep/")).status_code == 204
    finished(client, dataset, "evaluate/")
    assert doubted(client, dataset) == []
    client.delete(url(dataset, f"doubts/{wrong[2]}/keep/"))
    assert doubted(client, dataset) == [wrong[2]]


def test_an_extreme_value_is_doubted_until_it_is_corrected(api, editor, make_dataset):
    client, (dataset, wrong) = api(editor), mislabelled(make_dataset)
    sample = url(dataset, f"samples/{wrong[0] + 10}/")
    client.patch(sample, {"values": {"f1": 1e9}})
    finished(client, dataset, "evaluate/")
    first = client.get(url(dataset, "doubts/")).json()["results"][0]
    assert (first["id"], first["reason"], first["feature"]) == (wrong[0] + 10, "extreme", "f1")
    client.patch(sample, {"values": {"f1": 1}})
    assert sorted(doubted(client, dataset)) == wrong


def test_another_datasets_sample_cannot_be_kept(api, editor, make_dataset, fruit):
    _, wrong = mislabelled(make_dataset)
    assert api(editor).post(url(fruit, f"doubts/{wrong[0]}/keep/")).status_code == 404


@pytest.mark.parametrize(
    ("method", "route", "for_viewer"),
    [("post", "tune/", 403), ("post", "evaluate/", 202), ("get", "quality/", 200), ("get", "doubts/", 403)],
)
def test_who_may(api, viewer, outsider, fruit, method, route, for_viewer):
    statuses = [getattr(api(user), method)(url(fruit, route)).status_code for user in (viewer, outsider)]
    assert statuses == [for_viewer, 404]


def test_plausible_labels_are_given_only_for_what_was_evaluated(api, editor, make_dataset):
    client, dataset, item = api(editor), noisy(make_dataset), {"f0": 1, "f1": 1}
    assert answer(client, dataset, item)["plausible_labels"] is None
    finished(client, dataset, "tune/")
    assert answer(client, dataset, item)["plausible_labels"] == ["even"]
    assert answer(client, dataset, item, metric="chebyshev")["plausible_labels"] is None
    client.post(url(dataset, "samples/"), {"values": item, "label": "even"})
    assert answer(client, dataset, item)["plausible_labels"] == ["even"]
    features = client.get(url(dataset)).json()["features"]
    client.patch(url(dataset), {"features": [each | {"weight": 1} for each in features]})
    assert answer(client, dataset, item)["plausible_labels"] is None


def test_the_unusual_note_names_the_value_and_follows_each_edit(api, admin_user, movies):
    client, item = api(admin_user), {"fights": 900, "kisses": 50}
    assert answer(client, movies, {"fights": 18, "kisses": 90})["notes"] == []
    (note,) = answer(client, movies, item)["notes"]
    assert note["code"] == "unusual"
    assert note["message"].endswith("“fights” is 900 (samples run from 1 to 101).")
    client.post(url(movies, "samples/"), {"values": [950, 50], "label": "Action"})
    assert answer(client, movies, item)["notes"] == []


def test_a_feature_of_two_columns_is_tuned_and_reported_as_one(api, editor, make_dataset, point_kind):
    values, labels = drowned(300, noise=3)
    rows = [
        (f"{c} {d}", f"{a} {b}", e, f"class {y}") for (a, b, c, d, e), y in zip(values, labels, strict=True)
    ]
    client = api(editor)
    dataset = make_dataset({"noise": "point", "spot": "point", "last": "numeric"}, rows)
    result = finished(client, dataset, "tune/")
    weights = {each["name"]: each["to"] for each in result["changed_weights"]}
    assert weights["spot"] > 10 * max(weights["noise"], weights["last"])
    assert result["accuracy"] > 0.9
    assert finished(client, dataset, "tune/")["changed_weights"] == []
    features = finished(client, dataset, "evaluate/")["features"]
    assert (features[0]["name"], sum(each["share"] for each in features)) == ("spot", pytest.approx(1))


def test_doubts_and_give_aways_name_a_feature_of_two_columns(api, editor, make_dataset, point_kind):
    rows = [(f"{row % 7} {row % 5}", f"{row} {row}", row % 3, f"class {row // 50}") for row in range(100)]
    rows[9] = ("1 1e9", *rows[9][1:])
    client = api(editor)
    dataset = make_dataset({"wild": "point", "order": "point", "last": "numeric"}, rows)
    (caveat,) = finished(client, dataset, "evaluate/")["caveats"]
    assert "told from “order” almost" in caveat["message"]
    assert client.get(url(dataset, "doubts/")).json()["results"][0]["feature"] == "wild"

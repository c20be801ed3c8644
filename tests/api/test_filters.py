import pickle

import pytest

from classifier.knn.reading.verdicts import Verdicts
from classifier.knn.reading.where import parse_filter
from classifier.services.answering.models import model_of
from classifier.services.arrays import snapshots
from classifier.services.quality.evaluation import evaluate_dataset

FEATURES = {"area": "numeric", "type": "nominal", "sold": "date", "note": "text"}
ROWS = [
    (50, "Condo", "2026-01-31T18:30", "small and bright", "cheap"),
    (60, "Condo", "2026-02-01", None, "cheap"),
    (70, "House", "2025-12-31", "with a garden", "dear"),
    (80, "House", None, None, "dear"),
    (None, None, "2026-03-01", None, "cheap"),
]
URL = "/api/v1/datasets/table/classify"


@pytest.fixture
def homes(make_dataset):
    return make_dataset(FEATURES, ROWS, public=True, label_name="band", settings={"k": 2})


@pytest.fixture
def ask(api):
    return lambda **body: api().post(f"{URL}/", {"values": {"area": 72, "type": "condo"}, **body}).json()


@pytest.mark.parametrize(
    ("given", "areas"),
    [
        ({"where": {"type": ["condo", "flat"]}}, {50, 60}),
        ({"where": {"Type": "HOUSE"}}, {70, 80}),
        ({"where": {"area": {"min": 60, "max": "70"}}}, {60, 70}),
        ({"where": {"area": {"min": 80, "max": None}}}, {80}),
        ({"where": {"area": [50, 80]}}, {50, 80}),
        ({"where": {"band": "cheap"}}, {50, 60, None}),
        ({"where": {"label": ["dear", "free"]}}, {70, 80}),
        ({"where": {"sold": {"max": "2026-01-31"}}}, {50, 70}),
        ({"where": {"sold": {"max": "2026-01-31T12:00"}}}, {70}),
        ({"where": {"sold": {"min": "2026-02-01"}}}, {60, None}),
        ({"where": {"sold": "2026-01"}}, {50}),
        ({"same": ["type"]}, {50, 60}),
        ({"same": ["type"], "where": {"area": {"min": 55}}}, {60}),
    ],
    ids=str,
)
def test_only_the_samples_that_qualify_are_neighbours(homes, ask, given, areas):
    everyone = {each["id"]: each["distance"] for each in ask(show=5)["neighbours"]}
    answer = ask(show=5, **given)
    assert {each["values"]["area"] for each in answer["neighbours"]} == areas
    assert answer["qualified"] == len(areas)
    assert all(each["distance"] == everyone[each["id"]] for each in answer["neighbours"])
    assert ("few_samples" in [note["code"] for note in answer["notes"]]) == (len(areas) <= 2)


def test_an_empty_filter_is_none(homes, ask):
    assert ask(where={}, same=[]) == ask(where=None) == ask()
    assert "qualified" not in ask()


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"where": ["type"]}, "must be an object"),
        ({"where": {"tipe": "condo"}}, "no such feature as “tipe”"),
        ({"where": {"note": "garden"}}, "not a numeric, nominal or date"),
        ({"where": {"type": []}}, "is empty"),
        ({"where": {"type": None}}, "a blank matches no sample"),
        ({"where": {"type": {"min": "a"}}}, "have no order"),
        ({"where": {"type": [["a"]]}}, "is not a text"),
        ({"where": {"type": "a", "TYPE": "b"}}, "given twice"),
        ({"where": {"area": {}}}, "min, max or both"),
        ({"where": {"area": {"above": 3}}}, "min, max or both"),
        ({"where": {"area": {"min": "big"}}}, "“big” is not a number"),
        ({"where": {"area": {"min": 9, "max": 1}}}, "is past max"),
        ({"where": {"sold": {"min": "soon"}}}, "“soon”"),
        ({"where": {"sold": ["2026-01-01", "2026-01-03"]}}, "give one day"),
        ({"same": "type"}, "must be a list"),
        ({"same": [3]}, "no such feature"),
        ({"same": ["band"]}, "an item has no “band”"),
    ],
    ids=str,
)
def test_a_bad_filter_is_named(homes, api, given, complaint):
    reply = api().post(f"{URL}-batch/", {"items": [{"area": 1}], **given})
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "invalid")
    assert complaint in reply.json()["error"]["fields"][next(iter(given))]


def test_no_match_is_an_error_of_that_item_alone(homes, api, ask):
    items = [{"area": 1, "type": kind} for kind in ("house", "boat", None)] + [{}]
    house, boat, blank, empty = (
        api().post(f"{URL}-batch/", {"items": items, "same": ["type"]}).json()["results"]
    )
    assert (house["label"], house["qualified"]) == ("dear", 2)
    assert [each["error"]["code"] for each in (boat, blank, empty)] == ["no_match", "no_match", "invalid"]
    assert "leaves blank" in blank["error"]["message"]
    for where in ({"type": "boat"}, {"band": "free"}, {"area": {"min": 81}}):
        assert ask(where=where)["error"]["message"] == "No sample matches the filter."


@pytest.mark.parametrize(("label_kind", "figure"), [("category", "plausible_labels"), ("number", "interval")])
def test_a_filtered_answer_has_no_calibrated_figure(make_dataset, ask, label_kind, figure):
    rows = [(n, "condo" if n < 3 else "house", n // 10) for n in range(80)]
    dataset = make_dataset({"area": "numeric", "type": "nominal"}, rows, public=True, label_kind=label_kind)
    evaluate_dataset(dataset, lambda share: None)
    far = {"area": 900, "type": "house"}
    assert ask()[figure]
    assert "unusual" in [note["code"] for note in ask(values=far)["notes"]]
    filtered = ask(values=far, same=["type"])
    assert (filtered[figure], filtered["notes"], filtered["qualified"]) == (None, [], 77)
    assert ask(k=4)[figure] is None


def test_a_number_label_is_filtered_by_range(make_dataset, ask):
    rows = [(72, "condo", 100), (70, "condo", 250), (10, "condo", 400)]
    make_dataset({"area": "numeric", "type": "nominal"}, rows, public=True, label_kind="number")
    assert ask(where={"label": {"min": 200}})["value"] == 325


def test_a_pickled_model_answers_alike_without_the_database(homes, django_assert_num_queries):
    model = model_of(snapshots.current(homes))
    rows = [[55, "Condo", "2026-01-01", "a bright garden"], [75, "House", None, "zzz"]]

    def answers(model):
        where = parse_filter(model, {"sold": {"min": "2025"}}, ["type"])
        verdicts = Verdicts(model, model.layout.encode(rows), model.layout.texts(rows), where=where, show=2)
        return [(each.label, each.notes, each.neighbours) for each in verdicts.describe(explain=True)]

    expected, pickled = answers(model), pickle.dumps(model)
    with django_assert_num_queries(0):
        assert answers(pickle.loads(pickled)) == expected

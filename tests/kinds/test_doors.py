"""A value is read the same alone or in a column, through a file, the API or the Python class."""

import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from classifier.kinds.vocabulary import Vocabulary, comparable
from classifier.knn import KNNClassifier
from tests.tables.doors import classify_file, import_file, stored

SPELLINGS = [
    "1",
    "1.0",
    "2",
    "2.0",
    "2.00",
    "2,0",
    "2.000000e+00",
    "2.5",
    "02",
    "1,000",
    "red",
    " RED",
    "Aa",
    "aa",
]
codes = st.sampled_from(SPELLINGS)
numbers = st.sampled_from(["5", "5.0", " -2.5 ", "−3", "1e2", "+7", ".5", "", "?"])
rows = st.lists(st.tuples(codes | st.sampled_from(["", "?"]), numbers, codes), min_size=1, max_size=6)
FEATURES = {"code": "nominal", "size": "numeric"}


def as_csv(header, table):
    text = io.StringIO()
    csv.writer(text).writerows([header, *table])
    return text.getvalue()


def meanings(samples):
    return [
        (comparable(each["values"]["code"] or ""), each["values"]["size"], comparable(each["label"]))
        for each in samples
    ]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows, st.lists(st.tuples(codes, numbers), min_size=1, max_size=4))
def test_every_door_stores_and_answers_alike(api, owner, make_dataset, table, items):
    client = api(owner)
    by_file, by_list, singly = (make_dataset(FEATURES, settings={"k": 1}).slug for _ in range(3))
    samples = [{"values": values, "label": label} for *values, label in table]
    import_file(client, as_csv([*FEATURES, "label"], table), dataset=by_file, header=True)
    client.post(f"/api/v1/datasets/{by_list}/samples/", samples)
    for sample in samples:
        client.post(f"/api/v1/datasets/{singly}/samples/", sample)

    assert stored(client, by_file) == stored(client, by_list)
    assert meanings(stored(client, by_file)) == meanings(stored(client, singly))

    _, classified = classify_file(client, by_file, as_csv(FEATURES, items), header=True)
    answers = client.post(f"/api/v1/datasets/{by_file}/classify-batch/", {"items": items, "show": 1}).json()
    model = KNNClassifier(k=1, nominal=[0]).fit([row[:2] for row in table], [row[2] for row in table])
    for row, answer, (distance,) in zip(
        classified, answers["results"], model.kneighbors(items)[0], strict=True
    ):
        assert row["predicted label"] == answer["label"]
        assert (
            float(row["nearest distance"]) == answer["neighbours"][0]["distance"] == pytest.approx(distance)
        )
        assert all(note["message"] in row["notes"] for note in answer["notes"])


def test_a_code_written_with_a_zero_fraction_is_the_stored_one(api, owner):
    client = api(owner)
    slug = import_file(client, "code,size,kind\n1.0,5,a\n2.0,6,b\n", label="kind", nominal="code")["dataset"]

    answer = client.post(f"/api/v1/datasets/{slug}/classify/", {"values": ["2.0", None], "k": 1}).json()
    added = client.post(f"/api/v1/datasets/{slug}/samples/", {"values": ["2.0", 5], "label": "b"}).json()

    assert (answer["label"], [note["code"] for note in answer["notes"]]) == ("b", ["blank_feature"])
    assert added["values"]["code"] == "2"


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        (["1.0", "2.00", "1"], ["1", "2"]),
        (["1.0", "1.1", "1.10", "1"], ["1.0", "1.1", "1.10"]),
        (["1", "1,000", "1.000", "01"], ["1", "1,000", "1.000", "01"]),
    ],
)
def test_spellings_of_whole_numbers(written, kept):
    assert Vocabulary().add(written) == kept


@pytest.mark.parametrize("texts", [["2", "2.0"], ["2.0", "2"]])
def test_two_spellings_that_are_both_stored_stay_apart(texts):
    assert [Vocabulary(texts).code(text) for text in texts] == [0, 1]

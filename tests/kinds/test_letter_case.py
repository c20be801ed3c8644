"""When case is taken to matter, and which texts are one value."""

from collections import Counter

import pytest

from classifier.kinds.letter_case import case_matters
from classifier.kinds.vocabulary import UNSEEN, Vocabulary
from classifier.knn import KNNClassifier

VOWELS = ["hid", "hId", "hEd", "hAd", "hYd", "had", "hOd", "hod", "hUd", "hud", "hed"]


@pytest.mark.parametrize(
    "counts",
    [
        dict.fromkeys(VOWELS, 90),
        {"AaBb": 1, "aabb": 1, "AABB": 1},
        {"AaBb": 9, "Aabb": 3, "aaBb": 3, "aabb": 1, "unknown": 4},
        {"AAbb": 5, "aabb": 5, "CCDD": 9},
        {"mPa": 20, "MPa": 30, "bar": 50},
        {"100 MBps": 6, "100 Mbps": 8, "1 Gbps": 9},
        {"ДаБб": 3, "дабб": 3},
    ],
)
def test_codes(counts):
    assert case_matters(list(counts), list(counts.values()))


@pytest.mark.parametrize(
    "written",
    [
        "Yes yes YES No no NO " * 5,
        "Red rED red Blue " * 5,
        "Yes yes " * 20 + "YEs YEs No",
        "Red REd Red Blue",
        "McDonald mcdonald MCDONALD " * 5,
        "iPhone iphone IPHONE Android " * 5,
        "New-York new-york NEW-YORK New-york " * 5,
        "AaBb CcDd " * 5,
        "Aa aa AA " * 5,
        "",
    ],
)
def test_careless_typing_and_columns_where_nothing_clashes(written):
    counts = Counter(written.split())
    assert not case_matters(list(counts), list(counts.values()))


def test_kept_case_still_joins_the_forms_of_a_letter_and_of_a_number():
    vocabulary = Vocabulary(keep_case=True)
    assert vocabulary.add(["é1", "e\u03011", "No", "no", "2", "2.0"]) == ["é1", "No", "no", "2"]


@pytest.mark.parametrize(
    ("stored", "given"), [(["0", "1"], ["FALSE", "true"]), (["False", "True"], ["0", "1.0"])]
)
def test_truth_values_match_one_and_zero(stored, given):
    assert [Vocabulary(stored).code(text) for text in given] == [0, 1]
    assert {Vocabulary(stored, keep_case=True).code(text) for text in given} == {UNSEEN}


def test_a_truth_value_and_a_number_that_are_both_stored_stay_apart():
    texts = ["true", "1", "2.0", "2"]
    assert [Vocabulary(texts).code(text) for text in texts] == [0, 1, 2, 3]
    assert Vocabulary().add(texts, distinct=True) == texts


def test_adding_to_a_copy_leaves_the_original():
    original = Vocabulary(["red"])
    copy = original.copy()
    copy.add(["blue"])
    assert (original.texts, original.code("blue"), copy.code("BLUE")) == (["red"], UNSEEN, 1)


def test_the_python_class_keeps_case_where_an_import_would():
    genes, vowels = [["AaBb"], ["aabb"], ["AABB"]] * 2, ["hid", "hId", "hod"] * 2
    model = KNNClassifier(k=1, nominal=[0]).fit(genes, vowels)
    assert model.predict(genes).tolist() == vowels
    assert model.score([["AaBb"], ["AaBb"]], ["hid", "hId"]) == 0.5


def test_features_may_differ_only_in_case(api, owner, make_dataset):
    dataset = make_dataset({"size": "numeric", "SIZE": "numeric", "Mass": "numeric"}, [(1, 2, 3, "a")])
    client, url = api(owner), f"/api/v1/datasets/{dataset.slug}/"

    added = client.post(f"{url}samples/", {"values": {"SIZE": 5, " size": 4, "mass": 6}, "label": "b"})
    doubtful = client.post(f"{url}samples/", {"values": {"Size": 5}, "label": "b"})
    client.patch(url, {"features": [{"name": name} for name in ("Size", "size", "MASS")]})

    assert added.json()["values"] == {"size": 4, "SIZE": 5, "Mass": 6}
    assert doubtful.status_code == 400
    assert client.get(f"{url}samples/").json()["results"][0]["values"] == {"size": 1, "Size": 2, "MASS": 3}

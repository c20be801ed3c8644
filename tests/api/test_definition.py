"""Each rule of docs/answers.md, through the API, on a dataset small enough to work out by hand."""

import json
from math import hypot, sqrt

import pytest


def answer_to(client, *, features, samples, item, settings):
    created = client.post("/api/v1/datasets/", {"name": "Case", "features": features, "settings": settings})
    url = f"/api/v1/datasets/{created.json()['slug']}/"
    stored = client.post(f"{url}samples/", [{"values": values, "label": label} for *values, label in samples])
    assert stored.status_code == 201
    return client.post(f"{url}classify/", {"values": item})


def check(response, *, label, tie, shares, distances, notes):
    answer = response.json()
    assert (answer["label"], answer["tie"], answer["voter_count"]) == (label, tie, len(distances))
    assert answer["votes"][0]["label"] == label
    assert {vote["label"]: vote["share"] for vote in answer["votes"]} == pytest.approx(shares, rel=1e-9)
    assert [each["distance"] for each in answer["neighbours"]] == pytest.approx(distances, rel=1e-9, abs=0)
    assert set(notes) <= {note["code"] for note in answer["notes"]}


def case(about, samples, item, shares, distances, *, tie=False, notes=(), weights=None, **settings):
    """The first label in `shares` wins. A feature is nominal if the first sample has a text for it."""
    features = [
        {"name": f"f{at}", "kind": "nominal" if isinstance(value, str) else "numeric", "weight": weight}
        for at, (value, weight) in enumerate(zip(samples[0][:-1], weights or [1] * len(item), strict=True))
    ]
    given = {
        "features": features,
        "samples": samples,
        "item": item,
        "settings": {"k": 1, "scaling": "none", **settings},
    }
    expected = {
        "label": next(iter(shares)),
        "tie": tie,
        "shares": shares,
        "distances": distances,
        "notes": notes,
    }
    return pytest.param(given, expected, id=about)


def line(**places):
    """Samples of one feature: line(a=[1, 2]) has two of label a."""
    return [(place, label) for label, each in places.items() for place in each]


HALF, THIRD = 1 / 2, 1 / 3
CASES = [
    case(
        "majority",
        [(0, 0, "a"), (3, 4, "a"), (6, 8, "b"), (9, 9, "b")],
        [0, 0],
        {"a": 2 / 3, "b": THIRD},
        [0, 5, 10],
        k=3,
    ),
    case("large offset", line(a=[1.8e9], b=[1.8e9 + 5]), [1.8e9 + 3], {"b": 1}, [2]),
    case("finer than float32", line(a=[2**25], b=[2**25 + 1]), [2**25 + 1], {"b": 1}, [0]),
    case("equal is exactly 0", [(0.1, 0.7, "a"), (5, 3, "b")], [0.1, 0.7], {"a": 1}, [0], scaling="standard"),
    case("tie: alphabet", line(b=[4], a=[6]), [5], {"a": HALF, "b": HALF}, [1, 1], tie=True),
    case(
        "tie: alphabet, any case", line(Zebu=[4], yak=[6]), [5], {"yak": HALF, "Zebu": HALF}, [1, 1], tie=True
    ),
    case("tie: more samples", line(a=[4], b=[6, 90]), [5], {"b": HALF, "a": HALF}, [1, 1], tie=True),
    case("tie: decimals", line(a=[0.7], b=[0.9]), [0.8], {"a": HALF, "b": HALF}, [0.1, 0.1], tie=True),
    case("tie: nearest voter", line(a=[8], z=[2]), [3], {"z": HALF, "a": HALF}, [1, 5], tie=True, k=2),
    case(
        "tie: three ways",
        line(a=[7], b=[4], c=[2]),
        [0],
        dict.fromkeys("cba", THIRD),
        [2, 4, 7],
        tie=True,
        k=3,
    ),
    case(
        "shared seat",
        line(a=[0], b=[2, 2, -2], c=[-2]),
        [0],
        {"a": HALF, "b": 3 / 8, "c": 1 / 8},
        [0, 2, 2, 2, 2],
        k=2,
    ),
    case(
        "distance vote", line(a=[1], b=[3, 6]), [0], {"a": 2 / 3, "b": THIRD}, [1, 3, 6], k=3, vote="distance"
    ),
    case("exact match votes alone", line(a=[5], b=[6, 6]), [5], {"a": 1}, [0], k=3, vote="distance"),
    case(
        "balanced",
        line(few=[3], many=[1, 2, 8, 9]),
        [0],
        {"few": 2 / 3, "many": THIRD},
        [1, 2, 3],
        k=3,
        balanced=True,
    ),
    case(
        "k above the count",
        line(a=[0, 1], b=[7]),
        [7],
        {"a": 2 / 3, "b": THIRD},
        [0, 6, 7],
        k=9,
        notes=["few_samples"],
    ),
    case("mixed", [("oak", 1, "a"), ("elm", 2, "b")], ["OAK ", 1.75], {"a": 1}, [0.75]),
    case("short codes keep case", [("Bb", "a"), ("bb", "b")], ["bb"], {"b": 1}, [0]),
    case("but not no", [("NO", "a"), ("Yes", "b")], ["no"], {"a": 1}, [0]),
    case("NA and 007 are texts", [("NA", "007", "None"), ("SA", "7", "b")], ["NA", "007"], {"None": 1}, [0]),
    case("unseen", [("oak", 1, "a"), ("elm", 4, "b")], ["ash", 4], {"b": 1}, [1], notes=["unseen_value"]),
    case("blank in the item", [(0, 9, "a"), (6, 0, "b")], [None, 7], {"a": 1}, [2], notes=["blank_feature"]),
    case("zero is no blank", [(0, 3, "a"), (8, 1, "b")], [0, 1], {"a": 1}, [2]),
    case("blank in a sample", [(0, 0, "a"), (9, None, "b"), (0, 4, "a")], [9, 3], {"b": 1}, [sqrt(1 + 4)]),
    case(
        "constant",
        [(2, 0, "a"), (2, 4, "b")],
        [5, 1],
        {"a": 1},
        [1 / 4],
        scaling="range",
        notes=["constant_feature"],
    ),
    case(
        "rounding is no spread",
        [(0.3, 0, "a"), (0.1 + 0.2, 4, "b")],
        [0.4, 1],
        {"a": 1},
        [HALF],
        scaling="standard",
        notes=["constant_feature"],
    ),
    case("range below zero", line(a=[-30], b=[-10]), [-25], {"a": 1}, [1 / 4], scaling="range"),
    case(
        "scaling evens out",
        [(0, 7000, "a"), (10, 7200, "b")],
        [0.5, 7150],
        {"a": 1},
        [hypot(0.05, 0.75)],
        scaling="range",
    ),
    case("weights", [(1, 0, "a"), (0, 2, "b")], [0, 0], {"b": 1}, [2], weights=[4, 1]),
    case("manhattan", [(4, 4, "a"), (0, 7, "b")], [0, 0], {"b": 1}, [7], metric="manhattan"),
    case("chebyshev", [(0, 7, "a"), (6, 6, "b")], [0, 0], {"b": 1}, [6], metric="chebyshev"),
    case(
        "many tied",
        line(a=[3] * 4, b=[3] * 7),
        [5],
        {"b": 7 / 11, "a": 4 / 11},
        [2] * 11,
        notes=["many_tied"],
    ),
]


@pytest.mark.parametrize(("given", "expected"), CASES)
def test_a_worked_case(api, owner, given, expected):
    check(answer_to(api(owner), **given), **expected)


@pytest.mark.parametrize(
    ("samples", "item", "says"), [([], [1], "no samples"), (line(a=[1]), [None], "no value")]
)
def test_there_is_no_answer_without_samples_or_values(api, owner, samples, item, says):
    response = answer_to(api(owner), features=[{"name": "x"}], samples=samples, item=item, settings={})

    assert response.status_code == 400
    assert says in response.json()["error"]["message"]


def test_the_cases_of_the_corpus(api, owner, corpus, subtests):
    for each in json.loads((corpus / "cases.json").read_text())["cases"]:
        about, expected = each.pop("about"), each.pop("expect")
        with subtests.test(about):
            response = answer_to(api(owner), **each)
            if expected == "error":
                assert response.status_code == 400
            else:
                assert expected.pop("voter_count") == len(expected["distances"])
                check(response, **expected)

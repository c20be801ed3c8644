"""Other people's files, as they published them."""

import csv
import io
import json

import pytest

from tests.tables.doors import classify_file, import_file, send_import


def test_every_real_file_imports_as_expected(corpus, api, owner, subtests):
    client = api(owner)
    for name, expected in json.loads((corpus / "tables/expected.json").read_text()).items():
        with subtests.test(name):
            job = send_import(client, (corpus / "tables" / name).read_bytes(), **expected["options"])
            if expected.get("refused"):
                assert "7 values, but the header declares 6" in job["error"]["message"]
                continue
            assert job["error"] is None
            dataset = client.get(f"/api/v1/datasets/{job['result']['dataset']}/").json()
            kinds = {feature["name"]: feature["kind"] for feature in dataset["features"]}
            found = {
                "imported": dataset["sample_count"],
                "skipped": job["result"]["skipped"],
                "labels": len(dataset["labels"]),
                **{kind: list(kinds.values()).count(kind) for kind in ("numeric", "nominal")},
            }
            wanted = {"skipped": 0} | {key: expected[key] for key in found if key in expected}
            assert {key: found[key] for key in wanted} == wanted
            assert not kinds.keys() & expected.get("not_features", [])
            assert expected.get("has_label", next(iter(dataset["labels"]))) in dataset["labels"]


@pytest.fixture
def wrong_answers(api, owner):
    def count(samples, items, label, settings):
        client = api(owner)
        slug = import_file(client, samples, label=label)["dataset"]
        client.patch(f"/api/v1/datasets/{slug}/", {"settings": settings})
        result, rows = classify_file(client, slug, items)
        assert len(rows) == result["scored"]
        return result["scored"] - result["right"], result["scored"]

    return count


def test_the_dating_data_has_5_wrong_of_100(corpus, wrong_answers):
    lines = (corpus / "tables/datingTestSet.txt").read_text().splitlines(keepends=True)
    assert wrong_answers("".join(lines[100:]), "".join(lines[:100]), 4, {"k": 3, "scaling": "range"}) == (
        5,
        100,
    )


def test_the_digits_have_10_to_13_wrong_of_946(corpus, wrong_answers):
    train, test = ((corpus / f"tables/digits_{part}.csv").read_bytes() for part in ("train", "test"))
    wrong, scored = wrong_answers(train, test, "digit", {"k": 3, "scaling": "none"})
    assert scored == 946
    assert 10 <= wrong <= 13


def test_penguins_keep_their_blanks(corpus, api, owner):
    source = (corpus / "tables/penguins.csv").read_text()
    slug = import_file(api(owner), source, label="species")["dataset"]
    samples = api(owner).get(f"/api/v1/datasets/{slug}/samples/?page_size=1000").json()["results"]
    blanks = [{name for name, value in each["values"].items() if value is None} for each in samples]
    rows = csv.DictReader(io.StringIO(source))
    assert blanks == [{name for name, cell in row.items() if cell == "NA"} for row in rows]

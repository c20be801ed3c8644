import gzip

import numpy as np
import pytest

from classifier.models import Dataset, Sample
from classifier.services.arrays import cache_files
from classifier.services.arrays.loading import load_samples
from classifier.services.store import staging
from classifier.services.store.sample_table import SampleTable
from classifier.services.store.schema import current_schema
from tests.tables.doors import import_file, send, send_import, stored, upload

SEASON = "tag,grams,colour,note,fruit\nA1,150,red,bruised,apple\nA2,NA,NA,,apple\nB1,120,yellow,,banana\n"


@pytest.fixture
def client(api, owner):
    return api(owner)


@pytest.fixture
def season(client):
    return import_file(client, SEASON, label="fruit", key="tag", name="Season")["dataset"]


def counts(result):
    return result["imported"], result["updated"], result["skipped"]


def test_a_new_dataset(client, season, owner):
    dataset = Dataset.objects.get(slug=season)
    assert (dataset.name, dataset.label_name, dataset.owner, dataset.public) == (
        "Season",
        "fruit",
        owner,
        False,
    )
    assert stored(client, season)[:2] == [
        {
            "name": "",
            "key": "A1",
            "label": "apple",
            "values": {"grams": 150, "colour": "red"},
            "extra": {"note": "bruised"},
        },
        {"name": "", "key": "A2", "label": "apple", "values": {"grams": None, "colour": None}, "extra": {}},
    ]


def test_the_cache_that_an_import_leaves_is_what_the_database_holds(client):
    import_file(client, "x,colour,kind\n9,,\n7,blue,b\n,red,a\n3,,b\n1,Blue,c\n", label="kind")
    dataset = Dataset.objects.get()
    cached, loaded = cache_files.read(dataset.pk).samples, load_samples(current_schema(dataset.pk))
    np.testing.assert_equal(
        (cached.ids(), cached.take(cached.ids())), (loaded.ids(), loaded.take(loaded.ids()))
    )


def test_the_cache_has_the_right_ids_though_others_add_samples_during_the_import(client, season, monkeypatch):
    insert = staging.insert_samples

    def insert_beside_another_writer(*rows):
        insert(*rows)
        added = client.post(f"/api/v1/datasets/{season}/samples/", {"label": "fig", "values": [1, "red"]})
        assert added.status_code == 201

    monkeypatch.setattr(staging, "insert_samples", insert_beside_another_writer)
    monkeypatch.setattr(SampleTable, "parts", lambda table: [slice(at, at + 100) for at in (0, 100, 200)])
    content = "x,kind\n" + "".join(f"{n * 37 % 301}.5,{'ab'[n % 2]}\n" for n in range(300))
    dataset = Dataset.objects.get(slug=import_file(client, content, label="kind", tune=False)["dataset"])

    cached, loaded = cache_files.read(dataset.pk).samples, load_samples(current_schema(dataset.pk))
    assert cached.body.index
    assert np.ptp(loaded.ids()) == 301
    np.testing.assert_equal(
        (cached.ids(), cached.take(cached.ids())), (loaded.ids(), loaded.take(loaded.ids()))
    )


def test_a_gzipped_file_names_its_dataset_without_either_suffix(client):
    file = upload(gzip.compress(SEASON.encode()), "records.csv.gz")
    job = client.post("/api/v1/imports/", {"file": file, "label": "fruit"}, format="multipart").json()
    assert Dataset.objects.get(slug=job["result"]["dataset"]).name == "records"


def test_only_a_new_dataset_is_tuned_by_default(client):
    content = "x,kind\n" + "".join(f"{n * 37 % 101},{'ab'[n * 37 % 101 > 50]}\n" for n in range(80))
    new = send(client, "imports/", content, label="kind")["result"]
    assert new["tuning"]["tuned"]
    assert "tuning" not in send(client, "imports/", content, dataset=new["dataset"])["result"]


def test_next_seasons_file_needs_no_options(client, season):
    result = import_file(
        client, "Fruit;COLOUR;Grams;tag\npear;NA;151,5;A1\napple;green;9000;C1\n", dataset=season
    )
    assert counts(result) == (1, 1, 0)
    samples = stored(client, season)
    assert (samples[0]["label"], samples[0]["values"]) == ("pear", {"grams": 151.5, "colour": None})
    assert samples[0]["extra"] == {"note": "bruised"}
    said = " ".join(result["messages"])
    assert all(part in said for part in ("New labels: “pear”", "“colour”: “green”", "9000 is extreme"))


def test_an_extra_column_keeps_its_first_spelling(client, season):
    import_file(client, SEASON.upper(), dataset=season)
    assert stored(client, season)[0]["extra"] == {"note": "BRUISED"}


def test_a_missing_column_is_reported_and_an_update_keeps_its_value(client, season):
    result = import_file(client, "tag,grams,fruit\nA1,155,apple\n", dataset=season)
    assert "no column for “colour”" in " ".join(result["messages"])
    assert stored(client, season)[0]["values"] == {"grams": 155, "colour": "red"}


def test_the_key_is_remembered_past_an_export_and_a_file_without_it(client, season):
    exported = client.get(f"/api/v1/datasets/{season}/export/").getvalue()
    assert counts(import_file(client, exported, dataset=season)) == (0, 3, 0)
    keyless = import_file(client, "grams,colour,fruit\n140,red,apple\n", dataset=season)
    assert "lacks the dataset's key" in " ".join(keyless["messages"])
    assert counts(import_file(client, SEASON, dataset=season)) == (0, 3, 0)
    assert counts(import_file(client, exported, dataset=season)) == (0, 3, 0)


def test_a_renamed_feature_still_finds_its_column(client, season):
    dataset = Dataset.objects.get(slug=season)
    dataset.features.filter(name="grams").update(name="mass")
    client.patch(f"/api/v1/datasets/{season}/", {"description": "Renamed"})
    import_file(client, SEASON.replace("150", "155"), dataset=season)
    assert stored(client, season)[0]["values"]["mass"] == 155


def test_a_file_with_no_header_is_matched_by_position(client, season, fruit):
    assert counts(import_file(client, "A1,99,red,,apple\n", dataset=season)) == (0, 1, 0)
    import_file(client, "99,red,apple\n", dataset=fruit.slug)
    assert stored(client, fruit.slug)[-1]["values"] == {"grams": 99, "colour": "red"}


def test_replace_is_one_step_to_undo(client, season):
    before = stored(client, season)
    import_file(client, "tag,grams,colour,fruit\nZ,1,red,cherry\n", dataset=season, mode="replace")
    assert [sample["label"] for sample in stored(client, season)] == ["cherry"]
    assert client.post(f"/api/v1/datasets/{season}/undo/").status_code == 200
    assert stored(client, season) == before


def test_a_dry_run_only_reports(client, season):
    revision = Dataset.objects.get().revision
    result = import_file(client, SEASON + "C1,5,red,,cherry\nC2,5,red,,\n", dataset=season, dry_run=True)
    assert counts(result) == (1, 3, 1)
    assert import_file(client, SEASON, label="fruit", dry_run=True)["dataset"] is None
    assert (Dataset.every.get().revision, Sample.every.count()) == (revision, 3)


def test_a_bad_cell_on_line_49999_is_named_and_nothing_is_stored(client):
    lines = ["x,y,kind", *(f"{n * 7 % 101}.5,{n % 13},{'ab'[n % 3 % 2]}" for n in range(50_000))]
    lines[49_998] = "12.5,oops,a"
    job = send_import(client, "\n".join(lines), label="kind")
    assert job["error"]["message"].startswith("Line 49999, column “y”: “oops” is not")
    assert (Dataset.every.count(), Sample.every.count()) == (0, 0)
    assert counts(import_file(client, "\n".join(lines), label="kind", skip_bad_rows=True)) == (49_999, 0, 1)


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({}, "label"),
        ({"label": "fruit", "mode": "merge"}, "mode"),
        ({"label": "fruit", "tune": "maybe"}, "tune"),
        ({"label": "fruit", "first_line": "0"}, "first_line"),
        ({"label": "a\0"}, "label"),
        ({"label": "fruit", "path": "elsewhere.csv"}, "path"),
    ],
)
def test_bad_options_are_refused_before_a_job_starts(client, options, field):
    reply = client.post("/api/v1/imports/", {"file": upload(SEASON), **options}, format="multipart")
    assert (reply.status_code, list(reply.json()["error"]["fields"])) == (400, [field])


def test_the_label_option_marks_the_header(client):
    assert "no rows below" in send_import(client, "x,kind\n", label="kind")["error"]["message"]
    assert import_file(client, "kind\n\n410,387,kind\n1,2,a\n5,3,b\n", label="kind")["imported"] == 2


def test_a_body_without_a_file_is_refused(client):
    assert client.post("/api/v1/imports/", {"label": "fruit"}).json()["error"]["fields"].keys() == {"file"}


@pytest.mark.parametrize("limits", [{"samples": 2}, {"features": 1}, {"labels": 1}, {"cells": 5}])
def test_limits_hold(client, limit, limits):
    limit(**limits)
    assert send_import(client, SEASON, label="fruit")["error"]["code"] == "too_large"
    assert not Dataset.every.exists()


def test_a_large_file_just_past_a_limit_is_refused_unread(client, limit):
    content = "x,kind\n" + f"1.5,{'a' * 100}\n" * 25_000 + "\n\n"
    limit(samples=24_999)
    # Read whole, this last byte would be refused as no UTF-8.
    job = send_import(client, content.encode().replace(b"a\n\n", b"\xff\n\n"), label="kind", encoding="utf-8")
    assert "this would make 25,000" in job["error"]["message"]
    limit(samples=25_000)
    assert import_file(client, content, label="kind", dry_run=True)["imported"] == 25_000


def test_an_upload_past_the_limit_is_a_413(client, limit):
    limit(upload_bytes=20)
    reply = client.post("/api/v1/imports/", {"file": upload(SEASON), "label": "fruit"}, format="multipart")
    assert reply.status_code == 413


def test_only_editors_import_into_a_dataset(api, fruit, editor, viewer, outsider):
    def status(user):
        body = {"file": upload("grams,colour,label\n1,red,apple\n"), "dataset": fruit.slug}
        return api(user).post("/api/v1/imports/", body, format="multipart").status_code

    assert [status(user) for user in (None, outsider, viewer, editor)] == [401, 404, 403, 202]
    assert Sample.objects.count() == 5

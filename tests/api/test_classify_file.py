import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from django.test import Client
from django.urls import reverse

from classifier.models import Job
from tests.tables.doors import classify_file, fetch, import_file, send, upload

MOVIES = "Kisses,title,fights\n90,=1+1,18\n5,Brawl,100\nmany,Typo,3\n,Nothing,\n95,Half,\n"


@pytest.fixture
def client(api, viewer):
    return api(viewer)


def test_every_row_comes_back_in_order_with_its_answer_or_error(client, movies):
    result, rows = classify_file(client, "movies", MOVIES)
    assert (result["rows"], result["failed"], result["revision"]) == (5, 2, movies.revision)
    assert "accuracy" not in result
    assert float(rows[0].pop("nearest distance")) == pytest.approx(18.868, abs=1e-3)
    assert rows[0] == {
        "Kisses": "90",
        "title": "'=1+1",
        "fights": "18",
        "predicted label": "Romance",
        "share Action": "0",
        "share Romance": "1",
        "plausible labels": "",
        "nearest sample": "He's Not Really into Dudes",
        "notes": "",
        "error": "",
    }
    assert [row["predicted label"] for row in rows] == ["Romance", "Action", "", "", "Romance"]
    assert rows[2]["error"].startswith("Line 4, column “kisses”: “many” is not")
    assert rows[3]["error"].startswith("Line 5: The item gives no value")
    assert "Left blank" in rows[4]["notes"]


def test_the_answers_are_those_of_the_classify_route(client, penguins):
    client.post("/api/v1/datasets/penguins/evaluate/")
    exported = fetch(client, "/api/v1/datasets/penguins/export/")
    _, rows = classify_file(client, "penguins", exported)
    items = [{feature.name: row[feature.name] for feature in penguins.features.all()} for row in rows]
    answers = client.post("/api/v1/datasets/penguins/classify-batch/", {"items": items}).json()["results"]
    assert len(rows) == 344
    for row, answer in zip(rows, answers, strict=True):
        assert row["predicted label"] == answer["label"]
        assert row["plausible labels"].split("; ") == answer["plausible_labels"]
        assert all(float(row[f"share {vote['label']}"]) == vote["share"] for vote in answer["votes"])


def test_a_first_row_of_bad_cells_gets_its_error(client, movies):
    _, rows = classify_file(client, "movies", "fights,kisses\nmany,few\n18,90\n")
    assert [bool(row["error"]) for row in rows] == [True, False]


def test_rank_by_sorts_by_one_labels_share(client, movies):
    _, rows = classify_file(client, "movies", MOVIES, rank_by="action")
    assert [row["title"] for row in rows] == ["Brawl", "'=1+1", "Half", "Typo", "Nothing"]


def test_accuracy_counts_labelled_rows(client, movies):
    result, _ = classify_file(client, "movies", "fights,kisses,genre\n18,90,romance\n99,5,Horror\n99,5,\n")
    assert (result["accuracy"], result["scored"]) == (0.5, 2)


@pytest.mark.parametrize(
    "content", ["18,90\n", "18,90,Romance\n", ",90\n", "Title\n\nKISSES;fights\n90,0;18\n"]
)
def test_columns_are_found_by_position_or_name(client, movies, content):
    assert [row["predicted label"] for row in classify_file(client, "movies", content)[1]] == ["Romance"]


def test_blank_markers_are_remembered(api, owner):
    slug = import_file(api(owner), "x,sex,kind\n1,m,a\nNA,f,b\n7,f,b\n", label="kind")["dataset"]
    assert "Left blank" in classify_file(api(owner), slug, "x,sex\n1,NA\n")[1][0]["notes"]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("fights,kises\n18,90\n", {}, "no column for “kisses”"),
        ("a,b\n18,90\n", {}, "none of the dataset's features"),
        ("1,2,3,4\n", {}, "cannot be matched by position"),
        (MOVIES, {"rank_by": "Horror"}, "no label “Horror”"),
    ],
)
def test_refusals_name_the_cause(client, movies, content, options, cause):
    assert cause in send(client, "datasets/movies/classify-file/", content, **options)["error"]["message"]


def test_a_missing_column_may_be_allowed(client, movies):
    assert (
        classify_file(client, "movies", "kisses\n90\n", allow_missing=True)[1][0]["predicted label"]
        == "Romance"
    )


def test_an_empty_dataset_is_refused(client, make_dataset):
    slug = make_dataset({"x": "numeric"}).slug
    assert "no samples" in send(client, f"datasets/{slug}/classify-file/", "x\n1\n")["error"]["message"]


def test_a_workbook_has_numbers_as_numbers_and_text_as_text(client, movies):
    result = send(client, "datasets/movies/classify-file/", MOVIES, type="xlsx")["result"]
    sheet = openpyxl.load_workbook(io.BytesIO(fetch(client, result["download"]))).active
    assert [(cell.value, cell.data_type) for cell in sheet[2][1:4]] == [
        ("=1+1", "s"),
        (18, "n"),
        ("Romance", "s"),
    ]


def test_the_download_is_refused_once_the_role_is_gone(client, fruit):
    result, _ = classify_file(client, fruit.slug, "grams,colour\n150,red\n")
    fruit.memberships.all().delete()
    assert client.get(result["download"]).status_code == 404


@pytest.mark.parametrize(("row", "flattered"), [("2,100", True), ("18,90", False)])
def test_accuracy_on_the_stored_samples_is_called_flattered(client, movies, row, flattered):
    result, _ = classify_file(client, "movies", f"fights,kisses,genre\n{row},Romance\n")
    assert ("flattered" in " ".join(result["messages"])) == flattered


@pytest.fixture
def flats(make_dataset):
    rows = [(50, "flat", 100), (60, "flat", 120), (55, "house", 300), (90, "house", 400)]
    return make_dataset({"area": "numeric", "type": "nominal"}, rows, label_kind="number", settings={"k": 2})


def test_a_number_is_predicted_for_each_row_and_scored(api, owner, flats):
    content = "area,type,label\n52,flat,100\n80,house,380\nwide,flat,1\n"
    result, rows = classify_file(api(owner), flats.slug, content)
    assert list(rows[0])[3:6] == ["predicted value", "low", "high"]
    assert [row["predicted value"] for row in rows] == ["110", "350", ""]
    assert (result["mean_absolute_error"], result["scored"], result["failed"]) == (20, 2, 1)
    assert [row["value"] for row in result["first_rows"]] == [110, 350, None]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"same": "type"}, [("110", "2"), ("350", "2"), ("", "")]),
        ({"same": '["type"]', "where": "area>=55"}, [("120", "1"), ("350", "2"), ("", "")]),
        ({"where": ["type=house", "label<=350"]}, [("300", "1")] * 3),
        ({"where": '{"type": ["house"], "area": {"min": 60}}'}, [("400", "1")] * 3),
    ],
)
def test_a_filter_limits_each_rows_neighbours(api, owner, flats, options, expected):
    _, rows = classify_file(api(owner), flats.slug, "area,type\n52,flat\n52,house\n52,barge\n", **options)
    assert [(row["predicted value"], row["qualified samples"]) for row in rows] == expected
    assert [bool(row["error"]) for row in rows] == [not value for value, _ in expected]


@pytest.mark.parametrize("where", ["type", "{", "floor=2", "type>=a"])
def test_a_filter_that_cannot_be_read_is_refused(api, owner, flats, where):
    job = send(api(owner), f"datasets/{flats.slug}/classify-file/", "area,type\n52,flat\n", where=where)
    assert list(job["error"]["fields"]) == ["where"]


def test_the_page_takes_a_filter_and_gives_parquet_back_with_its_types(owner, flats):
    table, file = pa.table({"area": pa.array([52], pa.int16()), "type": ["house"]}), io.BytesIO()
    pq.write_table(table, file)
    client = Client()
    client.force_login(owner)
    fields = {"file": upload(file.getvalue(), "new.parquet"), "where": "area<=60; label>=110"}
    page = client.post(reverse("classify-file", args=[flats.slug]), fields, follow=True)
    assert '<td class="number">210</td>' in page.text
    found = pq.read_table(io.BytesIO(fetch(client, reverse("job-download", args=[Job.objects.get().pk]))))
    assert found.select([0, 1]).equals(table)
    assert found["predicted value"].to_pylist() == [210]

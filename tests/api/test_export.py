import csv
import html
import io
import re
import tracemalloc

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, Phase, assume, given, note, settings
from hypothesis import strategies as st

from classifier.knn.settings import METRICS, SCALINGS, VOTES
from classifier.models import Dataset
from classifier.tables.writing import sheet_writer
from classifier.tables.writing.writers import guarded
from classifier.values import fold
from tests.tables.doors import fetch, import_file, send, send_import, stored

AWKWARD = [
    *("=1+1", "'=1+1", "+1", "-1", "-", "@a", "'a", "NA", "null", "007", "1.0", "2", "1,5", "FALSE", "Total"),
    *(
        "<r>a</r>",
        "_x0041_",
        "_x0041_x0042_",
        "a&amp;b",
        "a\uffffb",
        "a\x01b",
        "a\rb",
        "a\r\nb",
        "a\nb",
        'a"b',
        "a\\",
        '\\"',
        "2024-01-31",
        "#N/A",
        "```",
    ),
]
texts = st.sampled_from(AWKWARD) | st.text("aé漢 ,;|\t\"'=-", min_size=1, max_size=5).filter(str.strip)
names = st.sampled_from(
    ["name", "key", "label", "sample name", "=a", "1", "2", "a,b", "a;b", "a b", "a  b", "a\nb", "id", "#"]
)
numbers = st.floats(-1e100, 1e100) | st.sampled_from([1.234, 0.1 + 0.2, 1e17, 7]) | st.none()


@st.composite
def datasets(draw):
    first, *others = draw(st.lists(names, min_size=2, max_size=4, unique_by=fold))
    kinds = {name: draw(st.sampled_from(["numeric", "nominal"])) for name in others}
    values = {name: numbers if kind == "numeric" else texts | st.none() for name, kind in kinds.items()}
    sample = st.fixed_dictionaries(
        {"label": texts, "values": st.fixed_dictionaries(values)},
        optional={"name": texts, "key": texts, "extra": st.fixed_dictionaries({first: texts})},
    )
    return kinds, draw(
        st.lists(
            sample, min_size=1, max_size=6, unique_by=lambda each: each.get("key", "").strip() or id(each)
        )
    )


@pytest.mark.parametrize(("kind", "examples"), [("csv", 60), ("xlsx", 15), ("parquet", 30)])
def test_an_export_imports_as_the_same_samples(api, owner, make_dataset, kind, examples):
    client = api(owner)

    @settings(max_examples=examples, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(datasets())
    def round_trip(drawn):
        source, copy = (make_dataset(drawn[0]).slug for _ in range(2))
        assert client.post(f"/api/v1/datasets/{source}/samples/", drawn[1]).status_code == 201
        if any("label" in sample.get("extra", ()) for sample in drawn[1]):
            # Its heading is numbered, so only a dataset that has this extra column can tell its name.
            Dataset.objects.filter(slug=copy).update(extra_columns=["label"])
        exported = fetch(client, f"/api/v1/datasets/{source}/export/?type={kind}")
        note(exported[:500])
        import_file(client, exported, dataset=copy)
        assert stored(client, copy) == stored(client, source)

    round_trip()


def export(client, slug, query="type=xlsx"):
    return fetch(client, f"/api/v1/datasets/{slug}/export/?{query}")


def definition(client, slug):
    described = client.get(f"/api/v1/datasets/{slug}/").json()
    return {key: described[key] for key in described.keys() - {"slug", "revision", "public"}}


def answers(client, slug, items):
    results = client.post(f"/api/v1/datasets/{slug}/classify-batch/", {"items": items}).json()["results"]
    return [(each.get("label"), each.get("votes"), each.get("error")) for each in results]


some_settings = st.fixed_dictionaries(
    {
        "k": st.integers(1, 5),
        "metric": st.sampled_from(METRICS),
        "scaling": st.sampled_from(SCALINGS),
        "vote": st.sampled_from(VOTES),
        "balanced": st.booleans(),
    }
)


@pytest.mark.parametrize("kind", ["xlsx", "parquet"])
def test_an_export_imports_as_a_dataset_with_the_same_samples_and_answers(api, owner, make_dataset, kind):
    client = api(owner)

    @settings(max_examples=20, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(datasets(), some_settings, st.lists(st.floats(0.01, 9), min_size=3, max_size=3), names)
    def round_trip(drawn, chosen, weights, label_name):
        assume(chosen["metric"] != "cosine" or "nominal" not in drawn[0].values())
        (kinds, samples), source = drawn, make_dataset(drawn[0]).slug
        features = [{"name": name, "weight": weight} for name, weight in zip(kinds, weights, strict=False)]
        changes = {"settings": chosen, "features": features, "label_name": label_name}
        assert client.patch(f"/api/v1/datasets/{source}/", changes).status_code == 200
        assert client.post(f"/api/v1/datasets/{source}/samples/", samples).status_code == 201

        copy = send(client, "imports/", export(client, source, f"type={kind}"))["result"]["dataset"]

        assert stored(client, copy) == stored(client, source)
        assert definition(client, copy) == definition(client, source)
        pairs = [(one["values"], other["values"]) for one in samples for other in samples]
        items = [{name: pair[at % 2][name] for at, name in enumerate(kinds)} for pair in pairs]
        assert answers(client, copy, items) == answers(client, source, items)

    round_trip()


@pytest.fixture
def season(api, owner):
    content = "tag,weight,zone,secret,fruit\nA1,150 g,1,x,apple\nA2,-999,2,y,apple\nB1,120 g,3,z,banana\n"
    options = {"label": "fruit", "key": "tag", "nominal": "zone", "ignore": "secret", "blank": "-999"}
    slug = import_file(api(owner), content, **options)["dataset"]
    api(owner).patch(f"/api/v1/datasets/{slug}/", {"settings": {"k": 2}, "public": True})
    return slug, content


def test_the_new_dataset_is_private_and_reads_the_users_files_as_the_old_one_did(api, owner, season):
    client, (source, content) = api(owner), season
    result = send(client, "imports/", export(client, source), label="fruit", name="Again")["result"]
    copy = Dataset.objects.get(slug=result["dataset"])
    assert (copy.name, copy.public, copy.k, "tuning" in result) == ("Again", False, 2, False)
    assert import_file(client, content, dataset=copy.slug)["unchanged"] == 3


def test_a_role_that_the_user_changes_wins_over_the_exports(api, owner, season):
    result = import_file(api(owner), export(api(owner), season[0]), extra="weight")
    assert [column["role"] for column in result["columns"]] == ["key", "extra", "nominal", "label"]
    assert not result["restored"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version":1', '"version":99', "newer release"),
        ('"role":"label"', '"role":"other"', "roles"),
        ('"kind":"nominal"', '"kind":"other"', "cannot be used"),
        ('"-999"', r'"\u0000"', "NUL"),
        ("}", "", "cannot be used"),
    ],
)
def test_a_description_that_cannot_be_used_is_refused(api, owner, season, old, new, cause):
    book, edited = openpyxl.load_workbook(io.BytesIO(export(api(owner), season[0]))), io.BytesIO()
    book["knnsite"]["A2"] = book["knnsite"]["A2"].value.replace(old, new)
    book.save(edited)
    assert cause in send_import(api(owner), edited.getvalue())["error"]["message"]
    assert Dataset.every.count() == 1


def test_an_export_follows_the_filter(api, client, movies):
    def titles(content):
        return [row[0] for row in csv.reader(io.StringIO(content.decode("utf-8-sig")))][1:]

    for query in ("label=Action", "label=Action&search=kevin", "search=nothing"):
        listed = api().get(f"/api/v1/datasets/movies/samples/?{query}").json()["results"]
        assert titles(export(api(), "movies", query)) == [each["name"] for each in listed]
    page = client.get("/datasets/movies/samples/?label=Action&q=kevin")
    link = html.unescape(re.search(r'href="([^"]*)"[^>]*>Export CSV', page.text)[1])
    assert titles(fetch(client, link)) == ["Kevin Longblade"]


def test_an_export_of_long_notes_is_never_held_whole(api, owner):
    content = "x,note,kind\n" + "".join(f"{n % 7}.5,{n}{'n' * 9990},{'ab'[n % 2]}\n" for n in range(4000))
    slug = import_file(api(owner), content, label="kind", extra="note")["dataset"]
    chunks = api(owner).get(f"/api/v1/datasets/{slug}/export/").streaming_content
    tracemalloc.start()
    size, peak = sum(map(len, chunks)), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size / 2 and size > 39_000_000


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
def test_every_awkward_text_survives(api, owner, make_dataset, kind):
    source = make_dataset({"x": "nominal"}, [(text, text) for text in AWKWARD]).slug
    copy, client = make_dataset({"x": "nominal"}).slug, api(owner)
    import_file(client, fetch(client, f"/api/v1/datasets/{source}/export/?type={kind}"), dataset=copy)
    assert [(each["values"]["x"], each["label"]) for each in stored(client, copy)] == [
        (t, t) for t in AWKWARD
    ]


def test_no_cell_is_a_formula(api, owner, make_dataset):
    url = f"/api/v1/datasets/{make_dataset({'=x': 'numeric'}, [(-2, '=1+1'), (3, '-2+3')]).slug}/export/"
    rows = list(csv.reader(io.StringIO(fetch(api(owner), url).decode("utf-8-sig"))))
    assert rows == [["'=x", "label"], ["-2", "'=1+1"], ["3", "'-2+3"]]
    sheet = openpyxl.load_workbook(io.BytesIO(fetch(api(owner), f"{url}?type=xlsx"))).active
    assert [(cell.value, cell.data_type) for cell in sheet[2]] == [(-2, "n"), ("=1+1", "s")]


def test_refusals_come_before_the_file_starts(api, movies, monkeypatch):
    monkeypatch.setattr(sheet_writer, "XLSX_ROWS", 6)
    assert api().get("/api/v1/datasets/movies/export/?type=xlsx").status_code == 413
    assert api().get("/api/v1/datasets/movies/export/?type=pdf").status_code == 400


@pytest.mark.parametrize(
    ("text", "could_run"),
    [
        *(
            (text, False)
            for text in ("-12,50 €", "+49 170 1234567", "+1 (555) 010-0199", "-$5", "-3 km/h", "+/-", "--")
        ),
        *(
            (text, True)
            for text in (
                "=1",
                "+1+1",
                "-2+3",
                "@SUM(1)",
                "-A1",
                "-1+cmd|' /C x'!A0",
                "+1 SUM(1)",
                " \t=x",
                "-1\n=x",
            )
        ),
    ],
)
def test_only_what_could_run_is_guarded(text, could_run):
    assert guarded(pa.array([text])).to_pylist() == ["'" * could_run + text]

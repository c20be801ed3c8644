import csv
import io

import openpyxl
import pytest
from hypothesis import HealthCheck, Phase, given, note, settings
from hypothesis import strategies as st

from classifier.tables.writing import sheet_writer
from classifier.values import fold
from tests.tables.doors import fetch, import_file, stored

AWKWARD = [
    *("=1+1", "'=1+1", "+1", "-1", "-", "@a", "'a", "NA", "null", "007", "1.0", "2", "1,5", "TRUE", "Total"),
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
    ["name", "key", "sample name", "=a", "1", "2", "a,b", "a;b", "a b", "a  b", "a\nb", "id", "#"]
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


@pytest.mark.parametrize(("kind", "examples"), [("csv", 60), ("xlsx", 15)])
def test_an_export_imports_as_the_same_samples(api, owner, make_dataset, kind, examples):
    client = api(owner)

    @settings(max_examples=examples, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(datasets())
    def round_trip(drawn):
        source, copy = (make_dataset(drawn[0]).slug for _ in range(2))
        assert client.post(f"/api/v1/datasets/{source}/samples/", drawn[1]).status_code == 201
        exported = fetch(client, f"/api/v1/datasets/{source}/export/?type={kind}")
        note(exported[:500])
        import_file(client, exported, dataset=copy)
        assert stored(client, copy) == stored(client, source)

    round_trip()


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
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

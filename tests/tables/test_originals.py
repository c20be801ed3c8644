"""Workbooks that another program saved, with their cells' types and formats."""

import io
import zipfile
from pathlib import Path

import openpyxl
import pytest

from classifier.tables.originals.cells import padded_text, pads_with_zeros
from tests.tables.doors import classify_file, fetch, import_file, send
from tests.tables.originals.sheet import COLUMNS, write

MARKS = {"xlsx": "xl/workbook.xml", "ods": "content.xml"}


@pytest.fixture(params=["xlsx", "xls", "ods", "1904"])
def book(request):
    if request.param == "1904":
        write(made := io.BytesIO(), date_1904=True)
        return made.getvalue()
    content = (Path(__file__).parent / "originals" / f"films.{request.param}").read_bytes()
    if request.param == "xls":
        assert content.startswith(b"\xd0\xcf\x11\xe0")
    else:
        assert MARKS[request.param] in zipfile.ZipFile(io.BytesIO(content)).namelist()
    return content


def test_a_classified_workbook_keeps_each_cells_type_and_format(api, viewer, movies, book):
    result = send(api(viewer), "datasets/movies/classify-file/", book, type="xlsx")["result"]
    sheet = openpyxl.load_workbook(io.BytesIO(fetch(api(viewer), result["download"]))).active
    assert result["accuracy"] == 1
    for (heading, (code, values)), (top, *cells) in zip(COLUMNS.items(), sheet.columns, strict=False):
        assert (top.value, [cell.value for cell in cells]) == (heading, values)
        assert [cell.data_type == "b" for cell in cells] == [isinstance(value, bool) for value in values]
        # Programs differ in how they mark a format's plain characters.
        shown = cells[0].number_format.replace("\\", "").replace('"', "").lower()
        assert shown == code.lower()


def test_as_text_its_percentages_and_codes_are_as_they_are_shown(api, viewer, movies, book):
    _, rows = classify_file(api(viewer), "movies", book)
    assert [[row[name] for name in ("id", "share", "rate", "zip")] for row in rows] == [
        ["0001", "20%", "12.5%", "02134-0001"],
        ["0020", "20%", "100%", "90210-1234"],
        ["12345", "7%", "-50%", "none"],
    ]


def test_1_shown_as_0001_is_the_key_0001(api, owner, book):
    first = "id,kisses,genre\n0001,3,Action\n1,4,Action\n"
    slug = import_file(api(owner), first, label="genre", key="id")["dataset"]
    assert import_file(api(owner), book, dataset=slug)["changed"] == 1
    samples = api(owner).get(f"/api/v1/datasets/{slug}/samples/").json()["results"]
    assert [(each["key"], each["values"]["kisses"]) for each in samples] == [
        ("0001", 90),
        ("1", 4),
        ("0020", 95.5),
        ("12345", 5),
    ]


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("000", "042"),
        ('"P-"0000', "P-0042"),
        (r"00\-00", "00-42"),
        ("0", None),
        ("0.00", None),
        ("#,##0", None),
        ('0" kg"', None),
        (1, None),
    ],
)
def test_formats_that_pad_with_zeros(code, shown):
    assert (padded_text(42, code) if pads_with_zeros(code) else None) == shown

"""A classified file has the user's own cells as they were."""

import csv
import io
from datetime import datetime, time, timedelta

import openpyxl
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.tables.doors import fetch, send

TEXTS = [
    "n/a",
    "20%",
    "-12,50 €",
    "+49 170 1234567",
    "007",
    "1.50",
    "'=1+1",
    "a ",
    'a"b',
    "a;b",
    "a,b",
    "a\nb",
    "é漢",
    "",
    "NA",
]
HEADINGS = st.lists(st.sampled_from(["note", "Note", "notes", "a;b", "é", "h" * 250]), min_size=1, max_size=3)
FIGHTS = st.sampled_from(["18", "18.50", "100", "n/a", "", "1e1", "many"])
FORMATTED = [
    (0.2, "0%"),
    (1234.5, '#,##0.00" €"'),
    (7, "0000"),
    (-3, "General"),
    (True, "General"),
    (datetime(2024, 1, 31), "dd/mm/yyyy"),
    (datetime(2024, 1, 31, 13, 5), "mm-dd-yy"),
    (time(9, 30), "h:mm"),
    (timedelta(hours=26), "[h]:mm:ss"),
]
quick = settings(suppress_health_check=list(HealthCheck), phases=[Phase.generate])


@pytest.fixture
def classified(api, viewer, movies):
    def download(content, **options):
        job = send(api(viewer), "datasets/movies/classify-file/", content, **options)
        assert job["state"] == "done", job["error"]
        return fetch(api(viewer), job["result"]["download"])

    return download


def tables(fights, others):
    """Rows under a header, each with a sound number of kisses."""

    def with_rows(headings):
        row = st.tuples(st.integers(0, 120), fights, *[others] * len(headings))
        return st.tuples(st.just(["kisses", "fights", *headings]), st.lists(row, min_size=1, max_size=5))

    return HEADINGS.flatmap(with_rows)


def cells_of(content):
    sheet = openpyxl.load_workbook(io.BytesIO(content)).active
    return [[(cell.value, cell.data_type, cell.number_format) for cell in row] for row in sheet.rows]


def test_a_text_file_less_the_added_columns_equals_the_upload(classified):
    @settings(quick, max_examples=40)
    @given(tables(FIGHTS, st.sampled_from(TEXTS)), st.sampled_from(",;\t|"), st.sampled_from(".,"))
    def round_trip(table, delimiter, mark):
        rows = [[str(kisses), fights.replace(".", mark), *rest] for kisses, fights, *rest in table[1]]
        csv.writer(upload := io.StringIO(), delimiter=delimiter).writerows([table[0], *rows])
        text = classified(upload.getvalue()).decode("utf-8-sig")
        back = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        assert [row[: len(table[0])] for row in back] == [table[0], *rows]

    round_trip()


def test_a_workbook_less_the_added_columns_equals_the_upload(classified):
    fights = st.sampled_from([(18, "General"), (18.5, "0.00"), ("n/a", "General"), ("12", "General")])
    others = st.sampled_from(FORMATTED) | st.tuples(st.sampled_from(TEXTS).filter(bool), st.just("General"))

    @settings(quick, max_examples=12)
    @given(tables(fights, others))
    def round_trip(table):
        book, upload = openpyxl.Workbook(), io.BytesIO()
        book.active.append(table[0])
        for line, (kisses, *cells) in enumerate(table[1], 2):
            for column, (value, shown) in enumerate([(kisses, "General"), *cells], 1):
                book.active.cell(line, column, value).number_format = shown
        book.save(upload)
        back = cells_of(classified(upload.getvalue(), type="xlsx"))
        assert [row[: len(table[0])] for row in back] == cells_of(upload.getvalue())

    round_trip()


@pytest.mark.parametrize(
    ("upload", "start"),
    [
        (
            "fights;kisses;paid\n18,0;90;-12,50 €\n",
            "18,0;90;-12,50 €;Romance;0;1;;He's Not Really into Dudes;18,86",
        ),
        ("fights;kisses\n18.0;90\n", "18.0;90;Romance;0;1;;He's Not Really into Dudes;18.86"),
        ('fights,kisses\n"18,0",90\n', '"18,0",90,Romance,0,1,,He\'s Not Really into Dudes,"18,86'),
        ("fights;kisses;note\n18;90;a,=1+1\n", '18;90;"a,=1+1";Romance'),
    ],
)
def test_the_answers_follow_the_uploads_separator_and_decimal_mark(classified, upload, start):
    assert classified(upload).decode("utf-8-sig").splitlines()[1].startswith(start)


def test_the_numbers_and_dates_of_a_text_file_become_those_of_a_workbook(classified):
    expected = {
        "20%": (0.2, "0%"),
        "1.50": (1.5, "0.00"),
        "-7": (-7, "General"),
        "$1,200.50": (1200.5, '"$"#,##0.00'),
        "123456789012": (123456789012, "0"),
        "2024-01-31": (datetime(2024, 1, 31), "yyyy-mm-dd"),
        "31.01.2024 13:05": (datetime(2024, 1, 31, 13, 5), r"dd\.mm\.yyyy hh:mm"),
    }
    texts = [
        "n/a",
        "007",
        "1234567890123456",
        "2024-02-31",
        "01/02/2024",
        "1E5",
        "+49 170",
        "=1+1",
        "1,5",
        "1800-01-01",
    ]
    upload = "fights\tkisses\tother\n" + "".join(f"18\t90\t{cell}\n" for cell in [*expected, *texts])
    back = [row[2] for row in cells_of(classified(upload, type="xlsx"))[1:]]
    assert back[: len(expected)] == [
        (v, "d" if isinstance(v, datetime) else "n", f) for v, f in expected.values()
    ]
    assert back[len(expected) :] == [(text, "s", "General") for text in texts]

import datetime

import pandas
import pytest

from classifier.errors import BadInput, TooLarge
from classifier.limits import Limits
from tests.tables.reading import read, table_of, workbook

HEADER = ["weight", "colour", "fruit"]
ROWS = [[1.234, "red", "apple"], [13.25, "green", "pear"], [40, "red", "pear"]]
NOTES = [["About this file"], ["Weights are in grams"]]


@pytest.mark.parametrize(
    "content",
    [
        workbook([HEADER, *ROWS]),
        workbook(NOTES, [HEADER, *ROWS]),
        workbook([["Fruit"], [], HEADER, ROWS[0], [], *ROWS[1:]], at=(3, 2)),
        workbook([HEADER, *([str(row[0]).replace(".", ","), *row[1:]] for row in ROWS)]),
        workbook(ROWS),
    ],
    ids=["clean", "notes first", "title and offset", "numbers as text", "no header"],
)
def test_a_workbook_as_people_save_it(content):
    assert read(content).rows == ROWS


def test_opendocument(tmp_path):
    pandas.DataFrame(ROWS, columns=HEADER).to_excel(tmp_path / "fruit.ods", index=False)
    assert read((tmp_path / "fruit.ods").read_bytes()).rows == ROWS


def test_a_stored_number_is_never_read_as_thousands():
    content = workbook([["a", "b", "kind"], [1.234, "0,5", 1.0]])
    assert read(content).rows == read(content, decimal="comma").rows == [[1.234, 0.5, "1"]]


def test_dates_and_truth_values():
    found = read(workbook([["when", "ripe", "kind"], [datetime.date(2024, 1, 31), True, "a"]]))
    assert (found.rows, found.samples.extras[0]) == ([["TRUE", "a"]], {"when": "2024-01-31"})


def test_choosing_the_sheet():
    content = workbook([HEADER, *ROWS], [HEADER, ROWS[0]])
    assert "not “Sheet2”" in read(content).said
    assert read(content, sheet="sheet2").rows == read(content, sheet="2").rows == ROWS[:1]
    with pytest.raises(BadInput, match=r"no sheet “Data”\. It has “Sheet1” and “Sheet2”"):
        read(content, sheet="Data")


def test_a_label_merged_over_rows_labels_each():
    def merge(book):
        book.worksheets()[0].merge_range("D4:D5", "pear")

    assert read(workbook([HEADER, ROWS[0], ROWS[1][:2], ROWS[2][:2]], at=(1, 1), edit=merge)).rows == ROWS


def test_an_error_cell_is_named_by_its_row():
    def divide(book):
        book.worksheets()[0].write_formula("B5", "=1/0", None, "#DIV/0!")

    with pytest.raises(BadInput, match="Line 5, column “weight”: “#DIV/0!”"):
        read(workbook([HEADER, *ROWS], at=(2, 1), edit=divide))


def test_a_tiny_workbook_that_claims_gigabytes_is_refused():
    with pytest.raises(TooLarge, match="stray cells"):
        read(workbook([["a"]], edit=lambda book: book.worksheets()[0].write("AZ1048576", 1)))


def test_the_unpacked_size_is_limited():
    with pytest.raises(TooLarge, match="unpacks"):
        table_of(workbook([HEADER, *ROWS * 300]), limits=Limits(workbook_bytes=50_000))

import datetime
import io
import zipfile
from pathlib import Path

import openpyxl
import pytest
from odf import table
from odf.opendocument import OpenDocumentSpreadsheet

from classifier.errors import BadInput, TooLarge
from classifier.limits import Limits
from classifier.tables.formats.workbook import list_sheets
from tests.tables.reading import read, saved, table_of, workbook

HEADER = ["weight", "colour", "fruit"]
ROWS = [[1.234, "red", "apple"], [13.25, "green", "pear"], [40, "red", "pear"]]
# Saved by LibreOffice.
SAVED = Path(__file__).with_name("workbooks")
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


def format_of(content):
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        return "xls" if "Workbook".encode("utf-16-le") in content else None
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        if "mimetype" in book.namelist():
            return "ods" if book.read("mimetype").endswith(b"opendocument.spreadsheet") else None
        return "xlsx" if b"LibreOffice" in book.read("docProps/app.xml") else None


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_workbook_saved_by_another_program(kind):
    """It has a title, formulas, percentages, dates, durations and a label merged over rows and columns."""
    content = (SAVED / f"fruit.{kind}").read_bytes()
    assert format_of(content) == kind
    assert [row[3] for row in read(content).rows] == ["2024-01-01", "2024-01-02", "2024-01-03"]
    found = read(content, ignore=["ripe"], extra=["picked"])
    assert found.rows == [[1.234, 0.12, 1800, "äpple"], [90, 0.5, 93_600, "pear"], [40, 0.07, 4500, "pear"]]
    assert found.samples.extras[2] == {"picked": "2024-01-03"}
    assert found.samples.lines.tolist() == [5, 6, 7]
    assert [column.source for column in table_of(content).columns] == [1, 2, 3, 4, 5, 6, 7]


def by_openpyxl(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def by_odfpy(rows):
    book, sheet, file = OpenDocumentSpreadsheet(), table.Table(name="Films"), io.BytesIO()
    for cells in rows:
        sheet.addElement(row := table.TableRow())
        for cell in map(str, cells):
            given = {"formula": f"of:{cell}"} if "=" in cell else {"valuetype": "string", "stringvalue": cell}
            row.addElement(table.TableCell(**given))
    book.spreadsheet.addElement(sheet)
    book.write(file)
    return file.getvalue()


@pytest.mark.parametrize("write", [workbook, by_openpyxl, by_odfpy])
def test_a_formula_that_was_never_calculated_is_refused(write):
    rows = [["kisses", "genre"], [3, "Action"]]
    assert read(write(rows)).rows == [[3, "Action"]]
    with pytest.raises(BadInput, match=r"Row 3 of the sheet .* never calculated\. Open the workbook"):
        read(write([*rows, ["=45*2", "Romance"]]))


@pytest.mark.parametrize("cell", ["XFD1048576", "XFD9"])
def test_a_stray_cell_is_not_called_damage(cell):
    content = workbook([HEADER, *ROWS], edit=lambda book: book.worksheets()[0].write(cell, "x"))
    with pytest.raises((BadInput, TooLarge), match="stray cells"):
        table_of(content, limits=Limits(features=4096))


def test_a_stray_cell_in_opendocument_is_named():
    with pytest.raises(BadInput, match=r"as far as XFD1048576\. Delete any stray cells"):
        read((SAVED / "stray.ods").read_bytes())


@pytest.mark.parametrize(
    ("content", "sheets"),
    [(workbook(NOTES, ROWS), ["Sheet1", "Sheet2"]), (b"PK\x03\x04", [])],
    ids=["two", "cut"],
)
def test_listing_the_sheets(content, sheets):
    with saved(content) as path:
        assert list_sheets(path, Limits()) == sheets


def test_a_stored_number_is_never_read_as_thousands():
    content = workbook([["a", "b", "kind"], [1.234, "0,5", 1.0]])
    assert read(content).rows == read(content, decimal="comma").rows == [[1.234, 0.5, "1"]]


def test_dates_and_truth_values():
    found = read(workbook([["when", "ripe", "kind"], [datetime.date(2024, 1, 31), True, "a"]]))
    assert found.rows == [["2024-01-31", "TRUE", "a"]]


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

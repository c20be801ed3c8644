"""The numbers of an xlsx sheet, with their formats."""

from collections.abc import Iterator
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from xlsxwriter.utility import xl_cell_to_rowcol

from classifier.tables.formats.sheet_xml import xlsx_rows, xlsx_sheet_part
from classifier.tables.originals.cells import BOOLEAN, GENERAL, Format, NumberCell, Wanted, days_to_add


def xlsx_cells(book: ZipFile, sheet: str, wanted: Wanted) -> Iterator[NumberCell]:
    formats = _formats(book)
    if not any(map(wanted, [GENERAL, *formats.values()])):
        return
    options = fromstring(book.read("xl/workbook.xml")).find("{*}workbookPr")
    from_1904 = options is not None and options.get("date1904") in ("1", "true")
    shifts = {style: days_to_add(code, counts_from_1904=from_1904) for style, code in formats.items()}
    with book.open(xlsx_sheet_part(book, sheet)) as file:
        for line, row in xlsx_rows(file):
            column, value_tag = -1, row.tag.removesuffix("row") + "v"
            for cell in row:
                column = xl_cell_to_rowcol(address)[1] if (address := cell.get("r")) else column + 1
                kind, style, value = cell.get("t", "n"), cell.get("s", "0"), cell.findtext(value_tag)
                if value and kind == "n":
                    number = float(value) + shifts.get(style, 0)
                    yield NumberCell(line - 1, column, number, formats.get(style, GENERAL))
                elif value and kind == "b":
                    yield NumberCell(line - 1, column, value in ("1", "true"), BOOLEAN)


def _formats(book: ZipFile) -> dict[str, Format]:
    """By the style that cells name."""
    if "xl/styles.xml" not in book.namelist():
        return {}
    styles = fromstring(book.read("xl/styles.xml"))
    codes = {each.get("numFmtId"): each.get("formatCode") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
    ids = [each.get("numFmtId", "0") for each in styles.iterfind("{*}cellXfs/{*}xf")]
    return {str(style): codes.get(each) or int(each) or GENERAL for style, each in enumerate(ids)}

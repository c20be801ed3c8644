"""Opens one workbook under memory and time caps, and prints a sheet's rows as lines of JSON."""

import math
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)
from xlsxwriter.utility import xl_rowcol_to_cell

from classifier.errors import BadInput
from classifier.tables.formats.child_process import STRAY_ADVICE, send, serve
from classifier.tables.formats.sheet_xml import Merge, last_cell, sheet_details
from classifier.tables.options import DESCRIPTION_SHEET
from classifier.tables.originals.workbook_cells import padded_cells
from classifier.tables.wording import quoted
from classifier.values import fold, number_text, quote

# A sheet of this many cells is taken for a table, however large the sheets after it are.
TABLE_CELLS = 200
# The library refuses a sheet that spans far more cells than this, however few of them are filled.
STRAY_CELLS = 10_000_000
_UNCALCULATED = (
    "Row {} of the sheet {} has a formula that was never calculated. Open the workbook in a spreadsheet "
    "program, let it recalculate (Ctrl+Shift+F9 in LibreOffice), and save it."
)


def main(request: dict[str, Any]) -> None:
    path = Path(request["path"])
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [about.name for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
        if request.get("names_only"):
            return send({"sheets": names})
        sheet = (
            _named_sheet(book, names, request["sheet"]) if request["sheet"] else _likely_sheet(book, names)
        )
    except BadInput as refusal:
        return send({"error": refusal.message, "field": "sheet"})
    except PasswordError:
        return send({"error": "The workbook is protected by a password. Save a copy without one."})
    except CalamineError:
        row, column = last_cell(path)
        if row * column < STRAY_CELLS:
            raise
        corner = xl_rowcol_to_cell(row, column)
        return send({"error": f"The workbook's cells reach as far as {corner}. {STRAY_ADVICE}"})
    details = sheet_details(path, sheet.name)
    if details.uncalculated:
        return send({"error": _UNCALCULATED.format(details.uncalculated, quote(sheet.name))})
    if not sheet.start:
        return send({"error": f"The sheet {quote(sheet.name)} is empty."})
    send({"sheet": sheet.name, "sheets": names, "width": sheet.width, "first_column": sheet.start[1]})
    return _send_rows(sheet, details.merges or _merges(sheet), request)


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _merges(sheet: CalamineSheet) -> list[Merge]:
    """Those over several rows."""
    try:
        return [(first, last) for first, last in sheet.merged_cell_ranges if last[0] > first[0]]
    except MergedCellsNotSupported:
        return []


def _named_sheet(book: CalamineWorkbook, names: list[str], wanted: str) -> CalamineSheet:
    choices = {str(at): name for at, name in enumerate(names, 1)} | {fold(name): name for name in names}
    if fold(wanted) not in choices:
        raise BadInput(f"The workbook has no sheet {quote(wanted)}. It has {quoted(names)}.")
    return _sheet(book, choices[fold(wanted)])


def _likely_sheet(book: CalamineWorkbook, names: list[str]) -> CalamineSheet:
    """The first visible sheet that is more than a few notes, or else the largest."""
    hidden = {about.name for about in book.sheets_metadata if about.visible != SheetVisibleEnum.Visible}
    hidden.add(DESCRIPTION_SHEET)
    small = []
    for name in [name for name in names if name not in hidden] or names:
        sheet = _sheet(book, name)
        if sheet.width > 1 and sheet.width * sheet.height >= TABLE_CELLS:
            return sheet
        small.append(sheet)
    if not small:
        raise BadInput("The workbook has no sheet of cells.")
    return max(small, key=lambda sheet: (sheet.width > 1, sheet.width * sheet.height))


def _send_rows(sheet: CalamineSheet, merges: list[Merge], request: dict[str, Any]) -> None:
    fraction_columns: set[int] = set()
    # Empty rows do not count towards a preview's, so the formats of some more are read.
    last = request["rows"] and request["first_line"] + 2 * request["rows"]
    padded = padded_cells(Path(request["path"]), sheet.name, rows=last)
    rows = (
        (line, [_text(cell, at, request["mark"], fraction_columns) for at, cell in enumerate(cells)])
        for line, cells in _filled_down(sheet, merges, padded)
        if line >= request["first_line"] and cells.count("") < len(cells)
    )
    wanted = islice(rows, request["rows"])
    while batch := list(islice(wanted, 1000)):
        send(batch)
    partial = next(rows, None) is not None
    send({"fraction_columns": sorted(fraction_columns), "merged": bool(merges), "partial": partial})


def _filled_down(
    sheet: CalamineSheet, merges: list[Merge], padded: dict[int, dict[int, str]]
) -> Iterator[tuple[int, list[Any]]]:
    """Rows with their numbers. A merged cell's value runs down the first of its columns.

    The library yields the empty rows above a table, but no empty columns.
    """
    left = sheet.start[1] if sheet.start else 0
    starting: dict[int, dict[int, int]] = {}
    for (top, column), (bottom, _) in merges:
        if 0 <= column - left < sheet.width:
            starting.setdefault(top, {})[column - left] = bottom
    running: dict[int, tuple[int, Any]] = {}
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for row, cells in enumerate(rows):
        for column, text in padded.get(row, {}).items():
            cells[column - left] = text
        for at, (bottom, value) in running.items():
            if row <= bottom:
                cells[at] = value
        running |= {at: (bottom, cells[at]) for at, bottom in starting.get(row, {}).items()}
        yield row + 1, cells


def _text(cell: object, at: int, mark: str, fraction_columns: set[int]) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float) and math.isfinite(cell):
        text = number_text(cell)
        if "." in text:
            fraction_columns.add(at)
        return text.replace(".", mark)
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    if isinstance(cell, timedelta):
        return _duration_text(cell, mark)
    return cell.value if isinstance(cell, CellError) else str(cell)


def _duration_text(duration: timedelta, mark: str) -> str:
    """As a spreadsheet shows it: 26:00:00 for a day and two hours."""
    hours, rest = divmod(abs(duration), timedelta(hours=1))
    sign = "-" if duration < timedelta() else ""
    return f"{sign}{hours}:{str(rest).removeprefix('0:')}".replace(".", mark)


if __name__ == "__main__":
    serve(main)

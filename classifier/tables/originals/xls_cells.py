"""The numbers of an xls sheet, with their formats."""

import io
from collections.abc import Iterator
from pathlib import Path

import xlrd

from classifier.tables.originals.cells import BOOLEAN, GENERAL, Format, NumberCell, Wanted, days_to_add

_FIRST_CUSTOM_FORMAT = 164


def xls_cells(path: Path, sheet: str, wanted: Wanted) -> Iterator[NumberCell]:
    # The library prints its warnings, and the child's output is for replies alone.
    quiet = io.StringIO()
    with xlrd.open_workbook(path, quiet, formatting_info=True, on_demand=True, ragged_rows=True) as book:
        formats = [_format(book, style.format_key) for style in book.xf_list]
        if not any(map(wanted, formats)):
            return
        shifts = [days_to_add(code, counts_from_1904=bool(book.datemode)) for code in formats]
        for row, cells in enumerate(book.sheet_by_name(sheet).get_rows()):
            for column, cell in enumerate(cells):
                if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                    yield NumberCell(row, column, cell.value + shifts[cell.xf_index], formats[cell.xf_index])
                elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
                    yield NumberCell(row, column, cell.value, BOOLEAN)


def _format(book: xlrd.Book, key: int) -> Format:
    code = book.format_map[key].format_str if key >= _FIRST_CUSTOM_FORMAT and key in book.format_map else ""
    return code or key or GENERAL

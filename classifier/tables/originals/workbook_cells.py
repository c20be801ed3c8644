"""What calamine does not tell: each number's format. Only a child process with caps may run this."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

from classifier.tables.formats.child_process import send, serve
from classifier.tables.originals.cells import NumberCell, Wanted, is_percent, padded_text, pads_with_zeros
from classifier.tables.originals.ods_cells import ods_cells
from classifier.tables.originals.xlsx_cells import xlsx_cells


def number_cells(path: Path, sheet: str, wanted: Wanted) -> Iterator[NumberCell]:
    """In the order of their rows. The sheet is not read at all if the workbook has no `wanted` format."""
    try:
        yield from _cells(path, sheet, wanted)
    except MemoryError:
        raise
    except Exception:
        # calamine has read the values, and is less strict: they are worth having without their formats.
        return


def _cells(path: Path, sheet: str, wanted: Wanted) -> Iterator[NumberCell]:
    if not is_zipfile(path):
        from classifier.tables.originals.xls_cells import xls_cells  # Few workbooks need its library.

        yield from xls_cells(path, sheet, wanted)
        return
    with ZipFile(path) as book:
        if "content.xml" in book.namelist():
            yield from ods_cells(book, sheet, wanted)
        elif "xl/workbook.xml" in book.namelist():
            yield from xlsx_cells(book, sheet, wanted)


def padded_cells(path: Path, sheet: str, *, rows: int | None = None) -> dict[int, dict[int, str]]:
    """By row and column from 0, the whole numbers that are shown with leading zeros, such as 0001."""
    found: dict[int, dict[int, str]] = {}
    for cell in number_cells(path, sheet, pads_with_zeros):
        if rows is not None and cell.row >= rows:
            break
        if pads_with_zeros(cell.format) and 0 <= cell.number < 1e15 and cell.number % 1 == 0:
            found.setdefault(cell.row, {})[cell.column] = padded_text(cell.number, str(cell.format))
    return found


def main(request: dict[str, Any]) -> None:
    """Sends the cells in batches, each as four lists, and then an empty one."""
    wanted = is_percent if request["only_percent"] else bool
    cells = number_cells(Path(request["path"]), request["sheet"], wanted)
    while batch := list(islice(cells, 20_000)):
        send(list(zip(*batch, strict=True)))
    send([])


if __name__ == "__main__":
    serve(main)

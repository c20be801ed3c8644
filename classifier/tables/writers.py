"""CSV and xlsx, written a batch at a time. A user's text stays text, and reads back the same."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from xlsxwriter.worksheet import Worksheet

from classifier.errors import TooLarge

# One array for each column, of strings or of floats. A null is a blank.
Batch = Sequence[pa.Array]

XLSX_ROWS = 1_048_576
XLSX_COLUMNS = 16_384
_FORMULA = r"'*\s*[=+\-@]"
# Any usual separator, and any start or end that a reader might take for quoting or for another format.
_NEEDS_QUOTES = r"""[",;|\t\r\n]|^[ <\[{%]|^'.*'$"""
_NEGATIVE_NUMBER = r"^\s*-([\d.,]+([eE][+-]?\d+)?%?)?$"


def guarded(texts: pa.Array) -> pa.Array:
    """An apostrophe in front stops a spreadsheet from running a CSV cell as a formula."""
    risky = pc.match_substring_regex(texts, f"^{_FORMULA}")
    if not pc.any(risky).as_py():
        return texts
    risky = pc.and_not(risky, pc.match_substring_regex(texts, _NEGATIVE_NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", texts, ""), texts)


def unguarded(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1")


def file_chunks(kind: str, header: Sequence[str], batches: Iterable[Batch], scratch: Path) -> Iterator[bytes]:
    """`kind` is csv or xlsx; `scratch` is a folder for unfinished work."""
    return _xlsx_chunks(header, batches, scratch) if kind == "xlsx" else _csv_chunks(header, batches)


def _csv_chunks(header: Sequence[str], batches: Iterable[Batch]) -> Iterator[bytes]:
    """UTF-8 with a byte-order mark, without which Excel assumes a legacy encoding."""
    names = _csv_cells(pa.array(header, pa.string())).to_pylist()
    yield ("\N{BYTE ORDER MARK}" + ",".join(names) + "\r\n").encode()
    for batch in batches:
        rows = pc.binary_join_element_wise(*map(_csv_cells, batch), ",", null_handling="replace")
        yield "".join(f"{row}\r\n" for row in rows.to_pylist()).encode()


def _csv_cells(values: pa.Array) -> pa.Array:
    if not pa.types.is_string(values.type):
        return pc.cast(values, pa.string())
    texts = guarded(values)
    needs_quotes = pc.match_substring_regex(texts, _NEEDS_QUOTES)
    if not pc.any(needs_quotes).as_py():
        return texts
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, texts)


def check_fits_xlsx(*, rows: int, columns: int) -> None:
    if rows >= XLSX_ROWS or columns > XLSX_COLUMNS:
        raise TooLarge(
            f"An xlsx sheet holds {XLSX_ROWS - 1:,} rows of {XLSX_COLUMNS:,} columns, "
            f"and this is {rows:,} of {columns:,}. Choose CSV.",
            field="type",
        )


def _xlsx_chunks(header: Sequence[str], batches: Iterable[Batch], scratch: Path) -> Iterator[bytes]:
    """A workbook is a zip archive, so it is built on disk, a row at a time, before any of it is sent."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        path = Path(folder, "table.xlsx")
        with xlsxwriter.Workbook(
            path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        ) as book:
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            _write_row(sheet, 0, header)
            rows = (row for batch in batches for row in zip(*(a.to_pylist() for a in batch), strict=True))
            for number, row in enumerate(rows, 1):
                check_fits_xlsx(rows=number, columns=len(row))
                _write_row(sheet, number, row)
        with path.open("rb") as file:
            yield from iter(lambda: file.read(1 << 20), b"")


class _Exact(float):
    """XlsxWriter formats a number to 16 digits, and some need 17 to read back the same."""

    def __format__(self, _: str) -> str:
        return repr(float(self))


def _write_row(sheet: Worksheet, number: int, row: Sequence[str | float | None]) -> None:
    for at, cell in enumerate(row):
        if isinstance(cell, float):
            sheet.write_number(number, at, _Exact(cell))
        elif cell and cell.startswith("<r>") and cell.endswith("</r>"):
            # XlsxWriter would copy such a text into the sheet as markup.
            sheet.write_rich_string(number, at, cell[:1], cell[1:2], cell[2:])
        elif cell:
            sheet.write_string(number, at, cell)

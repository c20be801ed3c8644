"""An xlsx workbook, written a batch at a time.

XlsxWriter makes the workbook, but not its rows: a cell at a time, it took 43 s for a million rows of 14
columns, holding up the process's other requests. Arrow writes a whole column's cells in one call.
"""

import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from classifier.errors import TooLarge
from classifier.tables.cells.arrow import empty_as_null

GENERAL, TRUTH_VALUE = -1, -2
XLSX_ROWS = 1_048_576
XLSX_COLUMNS = 16_384
LONGEST_TEXT = 32_767
_NARROWEST, _WIDEST = 10, 40
_SHEET = "xl/worksheets/sheet1.xml"
# What XML cannot hold is written as _x000D_, and so a text that already looks like that needs it too.
_CONTROLS = "\x00-\x08\x0b-\x1f\ufffe\uffff"
_NEEDS_CODE = re.compile(f"[{_CONTROLS}]|_(?=x[0-9a-fA-F]{{4}})")


def check_fits_xlsx(*, rows: int, columns: int) -> None:
    if rows >= XLSX_ROWS or columns > XLSX_COLUMNS:
        raise TooLarge(
            f"An xlsx sheet holds {XLSX_ROWS - 1:,} rows of {XLSX_COLUMNS:,} columns, "
            f"and this is {rows:,} of {columns:,}. Choose CSV or Parquet.",
            field="type",
        )


def mixed_cells(texts: pa.Array, numbers: np.ndarray, formats: np.ndarray) -> pa.Array:
    """A column in which each cell is its number, or its text where that is NaN.

    `formats` has each number's place among the workbook's formats, or GENERAL or TRUTH_VALUE.
    """
    arrays = [texts, pa.array(numbers, from_pandas=True), pa.array(formats, pa.int32())]
    return pa.StructArray.from_arrays(arrays, ["text", "number", "format"])


def xlsx_chunks(
    header: Sequence[str],
    batches: Iterable[Sequence[pa.Array]],
    scratch: Path,
    *,
    formats: Sequence[str | int] = (),
    text_sheets: Mapping[str, Sequence[str]] | None = None,
) -> Iterator[bytes]:
    """A workbook is a zip archive, so it is built on disk, in `scratch`, before any of it is sent.

    `formats` are for `mixed_cells`: codes such as 0.00, or the numbers of Excel's own.
    `text_sheets` follow the table's, each with one column.
    """
    batches = iter(batches)
    first = list(islice(batches, 1))
    widths = [_width(name, first[0][at] if first else None) for at, name in enumerate(header)]
    with (
        _empty_workbook(widths, formats, text_sheets or {}) as empty,
        tempfile.TemporaryDirectory(dir=scratch) as folder,
    ):
        sheet, path = Path(folder, "sheet.xml"), Path(folder, "table.xlsx")
        # Some readers stop at the sheet's stated size, which is optional.
        unsized = re.sub(rb"<dimension [^>]*>", b"", empty.read(_SHEET))
        start, blanks, end = re.split(rb"</?sheetData>", unsized.replace(b"<sheetData/>", b"<sheetData>" * 2))
        attributes = _attributes(blanks.decode(), len(formats))
        rows = _rows(chain([[pa.array([name], pa.string()) for name in header]], first, batches), attributes)
        with sheet.open("wb") as file:
            file.writelines(chain([start, b"<sheetData>"], rows, [b"</sheetData>", end]))
        with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as book:
            for name in empty.namelist():
                book.write(sheet, name) if name == _SHEET else book.writestr(name, empty.read(name))
        with path.open("rb") as file:
            yield from iter(lambda: file.read(1 << 20), b"")


def _width(heading: str, values: pa.Array | None) -> int:
    """A spreadsheet shows a date as ### in a column that is too narrow for it."""
    longest = len(heading)
    if values is not None and pa.types.is_struct(values.type):
        longest = max(longest, pc.max(pc.utf8_length(values.field("text"))).as_py() or 0)
    return min(max(longest + 3, _NARROWEST), _WIDEST)


def _empty_workbook(
    widths: list[int], formats: Sequence[str | int], text_sheets: Mapping[str, Sequence[str]]
) -> ZipFile:
    """The table's sheet has a blank cell in each format, so that the workbook gets a style for it."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for at, width in enumerate(widths):
            sheet.set_column(at, at, width)
        for row, code in enumerate(formats):
            sheet.write_blank(row, 0, None, book.add_format({"num_format": code}))
        for name, texts in text_sheets.items():
            other = book.add_worksheet(name)
            for row, text in enumerate(texts):
                other.write_string(row, 0, text)
    return ZipFile(content)


def _attributes(blanks: str, count: int) -> pa.Array:
    """What follows a number cell's address, for TRUTH_VALUE, GENERAL and then each format."""
    styles = dict(re.findall(r'<c r="A(\d+)" s="(\d+)"', blanks))
    return pa.array(['" t="b', "", *(f'" s="{styles.get(str(row + 1), 0)}' for row in range(count))])


def _rows(batches: Iterable[Sequence[pa.Array]], attributes: pa.Array) -> Iterator[bytes]:
    written = 0
    for batch in batches:
        numbers = pa.array(np.arange(written, written := written + len(batch[0])) + 1).cast(pa.string())
        check_fits_xlsx(rows=written - 1, columns=len(batch))
        cells = [_cells(values, xl_col_to_name(at), numbers, attributes) for at, values in enumerate(batch)]
        rows = pc.binary_join_element_wise(
            '<row r="', numbers, '">', *cells, "</row>", "", null_handling="skip"
        )
        yield "".join(rows.to_pylist()).encode()


def _cells(values: pa.Array, column: str, rows: pa.Array, attributes: pa.Array) -> pa.Array:
    """Null for a blank. A text is marked as one, so no spreadsheet takes it for a formula or a number."""
    if pa.types.is_struct(values.type):
        texts, numbers, formats = values.flatten()
        style = attributes.take(pc.subtract(formats, TRUTH_VALUE))
        as_numbers = _cells(numbers, column, pc.binary_join_element_wise(rows, style, ""), attributes)
        if not numbers.null_count:
            return as_numbers
        return pc.coalesce(as_numbers, _cells(texts, column, rows, attributes))
    if pa.types.is_string(values.type):
        content = ['" t="inlineStr"><is><t xml:space="preserve">', _escaped(values), "</t></is></c>"]
    else:
        content = ['"><v>', values.cast(pa.string()), "</v></c>"]
    return pc.binary_join_element_wise(f'<c r="{column}', rows, *content, "")


def _escaped(texts: pa.Array) -> pa.Array:
    texts = pc.utf8_slice_codeunits(empty_as_null(texts), 0, LONGEST_TEXT)
    if not pc.any(pc.match_substring_regex(texts, f"[&<>{_CONTROLS}]|_x")).as_py():
        return texts
    coded = (
        text and _NEEDS_CODE.sub(lambda found: f"_x{ord(found[0]):04X}_", text) for text in texts.to_pylist()
    )
    return pa.array([text and escape(text) for text in coded], pa.string())

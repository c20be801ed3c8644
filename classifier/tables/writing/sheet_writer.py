"""An xlsx workbook of one sheet.

XlsxWriter makes the workbook, but not its rows: a cell at a time, it took 43 s for a million rows of 14
columns, holding up the process's other requests. Arrow writes a whole column's cells in one call.
"""

import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from classifier.errors import TooLarge

XLSX_ROWS = 1_048_576
XLSX_COLUMNS = 16_384
_LONGEST_TEXT = 32_767
_SHEET = "xl/worksheets/sheet1.xml"
# What XML cannot hold is written as _x000D_, and so a text that already looks like that needs it too.
_CONTROLS = "\x00-\x08\x0b-\x1f\ufffe\uffff"
_NEEDS_CODE = re.compile(f"[{_CONTROLS}]|_(?=x[0-9a-fA-F]{{4}})")


def check_fits_xlsx(*, rows: int, columns: int) -> None:
    if rows >= XLSX_ROWS or columns > XLSX_COLUMNS:
        raise TooLarge(
            f"An xlsx sheet holds {XLSX_ROWS - 1:,} rows of {XLSX_COLUMNS:,} columns, "
            f"and this is {rows:,} of {columns:,}. Choose CSV.",
            field="type",
        )


def xlsx_chunks(
    header: Sequence[str], batches: Iterable[Sequence[pa.Array]], scratch: Path
) -> Iterator[bytes]:
    """A workbook is a zip archive, so it is built on disk before any of it is sent."""
    with _empty_workbook() as empty, tempfile.TemporaryDirectory(dir=scratch) as folder:
        sheet, path = Path(folder, "sheet.xml"), Path(folder, "table.xlsx")
        # Some readers stop at the sheet's stated size, which is optional.
        start, end = empty.read(_SHEET).replace(b'<dimension ref="A1"/>', b"").split(b"<sheetData/>")
        rows = _rows(chain([[pa.array([name], pa.string()) for name in header]], batches))
        with sheet.open("wb") as file:
            file.writelines(chain([start, b"<sheetData>"], rows, [b"</sheetData>", end]))
        with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as book:
            for name in empty.namelist():
                book.write(sheet, name) if name == _SHEET else book.writestr(name, empty.read(name))
        with path.open("rb") as file:
            yield from iter(lambda: file.read(1 << 20), b"")


def _empty_workbook() -> ZipFile:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        book.add_worksheet().freeze_panes(1, 0)
    return ZipFile(content)


def _rows(batches: Iterable[Sequence[pa.Array]]) -> Iterator[bytes]:
    written = 0
    for batch in batches:
        numbers = pa.array(np.arange(written, written := written + len(batch[0])) + 1).cast(pa.string())
        check_fits_xlsx(rows=written - 1, columns=len(batch))
        cells = [_cells(values, xl_col_to_name(at), numbers) for at, values in enumerate(batch)]
        rows = pc.binary_join_element_wise(
            '<row r="', numbers, '">', *cells, "</row>", "", null_handling="skip"
        )
        yield "".join(rows.to_pylist()).encode()


def _cells(values: pa.Array, column: str, rows: pa.Array) -> pa.Array:
    """Null for a blank. A text is marked as one, so no spreadsheet takes it for a formula or a number."""
    if pa.types.is_string(values.type):
        content = ['" t="inlineStr"><is><t xml:space="preserve">', _escaped(values), "</t></is></c>"]
    else:
        content = ['"><v>', values.cast(pa.string()), "</v></c>"]
    return pc.binary_join_element_wise(f'<c r="{column}', rows, *content, "")


def _escaped(texts: pa.Array) -> pa.Array:
    texts = pc.utf8_slice_codeunits(pc.if_else(pc.equal(texts, ""), None, texts), 0, _LONGEST_TEXT)
    if not pc.any(pc.match_substring_regex(texts, f"[&<>{_CONTROLS}]|_x")).as_py():
        return texts
    coded = (
        text and _NEEDS_CODE.sub(lambda found: f"_x{ord(found[0]):04X}_", text) for text in texts.to_pylist()
    )
    return pa.array([text and escape(text) for text in coded], pa.string())

"""The one reader: a file of any supported format in, a Table out."""

import io
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path

import chardetng_py
import numpy as np
import pyarrow.compute as pc
import webencodings

from classifier.errors import BadInput, TooLarge
from classifier.limits import MB, Limits
from classifier.tables.formats import workbook
from classifier.tables.formats.arff_file import is_arff, read_arff
from classifier.tables.formats.containers import is_gzipped, is_parquet, unpacked
from classifier.tables.formats.delimited import RESPELLED_NA, read_delimited
from classifier.tables.formats.grid import Grid
from classifier.tables.formats.parquet_file import read_parquet
from classifier.tables.framing.frame import frame
from classifier.tables.options import DECIMAL_MARKS, ReadOptions, check_upload_size
from classifier.tables.table import Table
from classifier.values import quote

PREVIEW_BYTES = 1 * MB
# The detector holds up every other thread for 80 ms a megabyte, a job's heartbeat among them.
DETECTED_BYTES = 16 * MB
PREVIEW_ROWS = 5000
_PREVIEW_LINES = 30
_NOT_A_TABLE = re.compile(
    rb'\s*(%PDF-|<\?xml|<!doctype|<html|<table|\{\s*"|\[\s*[{\[]|\{\\rtf)|.{0,20}\x00.?\x00',
    re.IGNORECASE | re.DOTALL,
)
_FORMATS = "Use CSV, TSV, aligned text, xlsx, xls, ods, ARFF or Parquet."


def read_table(
    path: Path,
    options: ReadOptions,
    limits: Limits,
    *,
    known: Collection[str] = (),
    least_columns: int = 0,
    preview: bool = False,
) -> Table:
    """The format is told by the content, not the file's name.

    `known` holds column names that would mark a header, and `least_columns` how many columns to keep,
    even if empty, when there is none. A `preview` reads only the start of a large file.
    """
    check_upload_size(path.stat().st_size, limits)
    mark = _decimal_mark(options.decimal)
    rows = PREVIEW_ROWS if preview else None
    if workbook.is_workbook(path):
        grid = workbook.read_workbook(path, options, mark=mark or ".", rows=rows, limits=limits)
    elif is_parquet(path):
        grid = read_parquet(path, rows=rows, limits=limits)
    else:
        grid = _read_text(path, options, limits, most=_preview_bytes(path) if preview else None)
    return table_of(grid, options, known=known, least_columns=least_columns)


def table_of(
    grid: Grid, options: ReadOptions, *, known: Collection[str] = (), least_columns: int = 0
) -> Table:
    mark = _decimal_mark(options.decimal)
    table = frame(grid, header=options.header, known=known, least_columns=least_columns)
    table.date_order = options.date_order
    blanks = [*grid.blanks, *(marker.strip() for marker in options.blank)]
    for column in table.columns:
        column.mark, column.blanks = column.mark or mark, blanks
        if RESPELLED_NA in grid.blanks:
            column.written = pc.replace_substring_regex(column.written, f"^{RESPELLED_NA}$", "NA")
    return table


def is_plain_text(path: Path) -> bool:
    return not (workbook.is_workbook(path) or is_parquet(path) or is_gzipped(path))


def count_file_lines(path: Path) -> int:
    """Those of a plain text file, without the empty ones at its end."""
    with path.open("rb") as file:
        chunks = iter(lambda: file.read(4 * MB), b"")
        ends = sum(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")) for chunk in chunks)
        file.seek(max(0, file.tell() - 1000))
        tail = file.read()
    return int(ends) + 1 - tail[len(tail.rstrip()) :].count(b"\n")


def estimate_rows(lines: int, start: Table) -> int:
    """From a file's lines and its preview. Exact if every row is one line."""
    seen = int(start.lines[-1])
    return len(start) + max(0, lines - seen) * len(start) // (seen - int(start.lines[0]) + 1)


def _decimal_mark(chosen: str) -> str:
    mark = DECIMAL_MARKS.get(chosen.lower(), chosen)
    if mark not in ("", ".", ","):
        raise BadInput(f"The decimal mark is point or comma, not {quote(chosen)}.", field="decimal")
    return mark


def _read_text(path: Path, options: ReadOptions, limits: Limits, *, most: int | None) -> Grid:
    with unpacked(path) as file:
        start = file.read((most or DETECTED_BYTES) + 1)
        partial = most is not None and len(start) > most
        blocks = [_first_lines(start, most)] if most else chain([start], iter(lambda: file.read(MB), b""))
        utf8, encoding = as_utf8(_within(limits, blocks), options.encoding)
    if _NOT_A_TABLE.match(utf8):
        raise BadInput(f"The file is not a table, or is not {encoding} text (option: encoding). {_FORMATS}")
    if is_arff(utf8):
        grid = read_arff(utf8, limits)
    else:
        first_line = options.first_line or 1
        grid = read_delimited(
            utf8, delimiter=options.delimiter, first_line=first_line, whole=not partial, limits=limits
        )
    grid.encoding, grid.partial = encoding, partial
    if encoding != "utf-8" and not options.encoding:
        grid.messages.append(f"Read as {encoding} text (option: encoding).")
    return grid


def _first_lines(data: bytes, size: int) -> bytes:
    """Up to `size` bytes, cut at a line end and to an even length, which keeps every character whole."""
    end = max(data.rfind(b"\n", 0, size), data.rfind(b"\r", 0, size))
    return data[: end + end % 2] if len(data) > size and end > 0 else data


def _preview_bytes(path: Path) -> int:
    """More for a wide file, so that there are enough rows to tell its columns' roles by."""
    with unpacked(path) as file:
        lines = len(file.read(PREVIEW_BYTES).splitlines())
    return PREVIEW_BYTES * min(8, -(-_PREVIEW_LINES // max(lines, 1)))


def _within(limits: Limits, blocks: Iterable[bytes]) -> Iterator[bytes]:
    size = 0
    for block in blocks:
        size += len(block)
        if size > limits.upload_bytes:
            raise TooLarge(
                f"The file unpacks to more than the limit of {limits.upload_bytes / MB:,g} MB.", field="file"
            )
        yield block


def as_utf8(blocks: Iterator[bytes], chosen: str) -> tuple[bytes, str]:
    """Also the encoding that they were in. Unless one is `chosen`, the first block shows it."""
    first = next(blocks)
    label = chosen or chardetng_py.detect(_first_lines(first, DETECTED_BYTES), allow_utf8=True)
    # The one encoding that the two libraries name differently.
    label = "windows-874" if label == "cp874" else label
    utf8 = io.BytesIO()
    try:
        texts, encoding = webencodings.iter_decode(chain([first], blocks), label, errors="strict")
        utf8.writelines(map(str.encode, texts))
    except (LookupError, UnicodeError):
        raise BadInput(
            f"The file cannot be read as {quote(label)} text. Name its encoding, such as windows-1252 "
            f"(option: encoding), or save it as UTF-8. {_FORMATS}",
            field="encoding",
        ) from None
    return utf8.getvalue(), encoding.name

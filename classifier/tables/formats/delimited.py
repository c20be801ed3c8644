"""CSV, TSV and space-aligned text.

The standard library reads the first rows, where titles and headers are, and the rest of any irregular
file, because it knows each row's line. pyarrow reads the rest when every line is one regular row.
"""

import io
import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from classifier.errors import BadInput
from classifier.limits import Limits
from classifier.tables.formats.dialect import Dialect, find_dialect, usual
from classifier.tables.formats.grid import Block, Grid, Row, blocks_of, check_size, join_blocks

HEAD_ROWS = 100
# Stands for R's blank in a file that has the text "NA" too.
RESPELLED_NA = "<NA>"
_BARE_NA = re.compile(rb'("[^"]*+"?)|\bNA\b')
_LINE_END = re.compile(rb"\r\n?|\n")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


def read_delimited(utf8: bytes, *, delimiter: str, first_line: int, whole: bool, limits: Limits) -> Grid:
    first_lines = list(islice(_lines(utf8), first_line - 1, first_line + HEAD_ROWS))
    if first_lines and (declared := _SEPARATOR_LINE.fullmatch(first_lines[0])):
        delimiter, first_line, first_lines = delimiter or declared[1], first_line + 1, first_lines[1:]
    dialect = find_dialect(first_lines, delimiter)
    quoted, blanks = _quoted_markers(utf8), []
    if _quotes_every_text(first_lines):
        quoted &= {"NA"}
        blanks = [RESPELLED_NA if quoted else "NA"] * _holds(utf8, b"NA")
        if quoted:
            utf8 = _BARE_NA.sub(lambda cell: cell[1] or RESPELLED_NA.encode(), utf8)
    rows = dialect.rows(islice(_lines(utf8), first_line - 1, None), first=first_line, whole=whole)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise BadInput("The file is empty.")
    closed: list[int] = []
    if dialect.delimiter == "\t":
        aligned = _aligned_width(head)
        head, rows = list(_close_gaps(iter(head), aligned, closed)), _close_gaps(rows, aligned, closed)
    width = max(len(cells) for _, cells in head)
    check_size(limits, rows=0, width=width)
    body = _body(utf8, dialect, rows, width=width)
    grid = join_blocks(chain(blocks_of(head, width), body), width, limits)
    grid.delimiter = dialect.delimiter
    grid.quoted, grid.blanks = quoted, blanks
    if dialect.quote == "'":
        grid.messages.append("Single quotation marks around cells were dropped.")
    if closed:
        grid.messages.append(f"Tabs that only align the columns were read as one, from line {closed[0]}.")
    return grid


def _holds(utf8: bytes, text: bytes) -> bool:
    """One byte is sought ten times as fast as several, and a file of numbers has few different ones."""
    return all(byte in utf8 for byte in text) and text in utf8


def _quoted_markers(utf8: bytes) -> frozenset[str]:
    if b'"' not in utf8:
        return frozenset()
    errors = re.findall(rb'"(#[^"]{1,30})"', utf8) if b"#" in utf8 else []
    blanks = [text for text in (b"NA", b"<NA>", b"\\N") if _holds(utf8, b'"%s"' % text)]
    return frozenset(map(bytes.decode, errors + blanks))


def _quotes_every_text(first_lines: list[str]) -> bool:
    """As R does. In such a file, an NA without quotation marks is a blank."""
    if not first_lines or not first_lines[0].startswith('"'):
        return False
    outside = "".join("".join(first_lines).split('"')[::2])
    return {*re.findall(r"[^\W\d]{2,}", outside)} <= {"NA", "NaN", "Inf", "TRUE", "FALSE"}


def _lines(utf8: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(utf8), encoding="utf-8", newline="")


def _aligned_width(head: list[Row]) -> int:
    """The number of columns, whether or not some rows are lined up with doubled tabs."""
    cells = usual(len(cells) for _, cells in head)
    filled = usual(len(_filled(cells)) for _, cells in head)
    return filled[0] if filled[1] > cells[1] else cells[0]


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _close_gaps(rows: Iterator[Row], width: int, closed: list[int]) -> Iterator[Row]:
    for line, cells in rows:
        if len(cells) > width and len(filled := _filled(cells)) == width:
            closed.append(line)
            cells = filled
        yield line, cells


def _body(utf8: bytes, dialect: Dialect, rows: Iterator[Row], *, width: int) -> Iterator[Block]:
    following = next(rows, None)
    if following is None:
        return
    line, cells = following
    block = _regular_rows(utf8, dialect, line, len(cells)) if len(cells) <= width else None
    yield from [block] if block else blocks_of(chain([following], rows), width)


def _regular_rows(utf8: bytes, dialect: Dialect, line: int, width: int) -> Block | None:
    """Everything from `line` on, or None unless each line is one row of `width` cells."""
    quote, start = dialect.quote.encode(), next(islice(_LINE_END.finditer(utf8), line - 2, None)).end()
    quoted = utf8.find(quote, start) >= 0
    if dialect.delimiter == " " or (quoted and _holds(utf8, f"{dialect.delimiter} ".encode() + quote)):
        return None
    try:
        table = _parse(pa.py_buffer(utf8)[start:], dialect, width)
    except pa.ArrowInvalid:
        return None
    if quoted and (table.num_rows != count_lines(utf8, start) or _ends_in_open_quote(utf8, quote)):
        return None
    lines = np.arange(line, line + table.num_rows, dtype=np.int32)
    return Block(table.columns, lines, np.full(table.num_rows, width, np.int32))


def count_lines(utf8: bytes, start: int) -> int:
    ends = utf8.count(b"\n", start)
    if b"\r" in utf8:
        ends += utf8.count(b"\r", start) - utf8.count(b"\r\n", start)
    return ends + (not utf8.endswith((b"\n", b"\r")))


def _ends_in_open_quote(utf8: bytes, quote: bytes) -> bool:
    return utf8[-100_000:].splitlines()[-1].count(quote) % 2 == 1


def _parse(body: pa.Buffer, dialect: Dialect, width: int) -> pa.Table:
    names = [str(at) for at in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(column_names=names, block_size=max(4 << 20, width << 14)),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char=dialect.quote,
            escape_char=dialect.escape or False,
            ignore_empty_lines=False,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )

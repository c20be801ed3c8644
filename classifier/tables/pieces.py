"""A file of any size as pieces that can be read apart, each a few megabytes at a time."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec import structs

from classifier.errors import BadInput
from classifier.limits import MB, Limits
from classifier.tables.cells.arrow import has_text
from classifier.tables.formats import parquet_file
from classifier.tables.formats.containers import is_gzipped, unpacked
from classifier.tables.formats.delimited import count_lines, read_delimited
from classifier.tables.options import ReadOptions
from classifier.tables.originals.own_columns import as_typed, as_written
from classifier.tables.reader import as_utf8, read_table, table_of
from classifier.tables.table import Table

BLOCK_BYTES = 8 * MB
PIECE_BYTES = 32 * MB
PIECE_ROWS = 500_000
_LINE_END = rb"(?:\r?\n|\r(?=[^\n]))"
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


# Some rows, and their columns as they are to be written back.
_Rows = tuple[Table, list[pa.Array]]


@dataclass(frozen=True)
class WholeFile:
    """A small one, read just as an upload is."""

    path: Path
    known: list[str]
    least_columns: int
    first_line = 1

    def tables(self, options: ReadOptions, limits: Limits) -> Iterator[_Rows]:
        table = read_table(self.path, options, limits, known=self.known, least_columns=self.least_columns)
        yield table, as_written(table)


@dataclass(frozen=True)
class ParquetPiece:
    path: Path
    groups: list[int]
    first_line: int

    def tables(self, options: ReadOptions, limits: Limits) -> Iterator[_Rows]:
        schema, row = pq.read_schema(self.path), self.first_line
        with parquet_file.opened(self.path) as file:
            for batch in parquet_file.batches_of(file, self.groups):
                grid = parquet_file.grid_of(schema, [batch], first_row=row, limits=limits)
                if any(has_text(column).any() for column in grid.columns):
                    table = table_of(grid, options)
                    yield table, as_typed(table, pa.table(batch), schema, first_row=row)
                row += len(batch)


@dataclass(frozen=True)
class TextPiece:
    """The bytes from `start` to `stop`, or to the end. They are read as the start of the file was."""

    path: Path
    names: list[str]
    delimiter: str
    encoding: str
    decimal: str
    first_line: int
    start: int = 0
    stop: int | None = None

    def tables(self, options: ReadOptions, limits: Limits) -> Iterator[_Rows]:
        line, options = self.first_line, structs.replace(options, decimal=options.decimal or self.decimal)
        for block in self._blocks():
            utf8 = as_utf8(iter([block]), self.encoding)[0]
            if utf8.strip(b'\r\n\t "' + self.delimiter.encode()):
                table = self._table(utf8, line, options, limits)
                yield table, as_written(table)
            line += count_lines(utf8, 0)

    def _table(self, utf8: bytes, line: int, options: ReadOptions, limits: Limits) -> Table:
        try:
            grid = read_delimited(utf8, delimiter=self.delimiter, first_line=1, whole=True, limits=limits)
        except BadInput as error:
            raise BadInput(f"Counting line {line:,} as line 1: {error.message}") from None
        grid.lines = grid.lines.astype(np.int64) + line - 1
        empty = pa.chunked_array([pa.repeat("", len(grid.lines))])
        grid.columns += [empty] * (len(self.names) - len(grid.columns))
        grid.names = self.names + [""] * (len(grid.columns) - len(self.names))
        table = table_of(grid, options)
        # A stray cell past the named columns must not change the columns from one block to the next.
        table.columns = [column for column in table.columns if column.named]
        return table

    def _blocks(self) -> Iterator[bytes]:
        """Whole rows each. A line end between quotation marks is part of a cell."""
        inside_a_cell = b'(?<=[^\r\n %s])"' % re.escape(self.delimiter.encode())
        quoted_rows = re.compile(
            b'(?:(?:[^"\r\n]++|%s|"(?:[^"]++|"")*+")*+%s)*+' % (inside_a_cell, _LINE_END)
        )
        with _as_bytes(self.path) as file:
            file.seek(self.start) if file.seekable() else file.read(self.start)
            left, data = (self.stop or 2**63) - self.start, b""
            while more := file.read(min(BLOCK_BYTES, left)):
                left, data = left - len(more), data + more
                end = 0 if b'"' in data else data.rfind(b"\n") + 1
                if end := end or next(quoted_rows.finditer(data)).end():
                    yield data[:end]
                    data = data[end:]
                elif len(data) > PIECE_BYTES:
                    raise BadInput("The file has a huge cell. Is a quotation mark left open?")
            if data:
                yield data

    def divided(self) -> list["TextPiece"]:
        """It stays whole if a reader cannot jump to the middle of the file."""
        if is_gzipped(self.path) or _is_utf16(self.path):
            return [self]
        pieces, at, line = [self], self.start, self.first_line
        for block in self._blocks():
            if at - pieces[-1].start >= PIECE_BYTES:
                pieces[-1:] = [replace(pieces[-1], stop=at), replace(self, start=at, first_line=line)]
            at, line = at + len(block), line + count_lines(block, 0)
        return pieces


Piece = WholeFile | ParquetPiece | TextPiece


def fits_one_block(path: Path) -> bool:
    with unpacked(path) as file:
        return len(file.read(BLOCK_BYTES + 1)) <= BLOCK_BYTES


def parquet_pieces(path: Path) -> list[ParquetPiece]:
    pieces: list[ParquetPiece] = []
    row = 1
    with parquet_file.opened(path) as file:
        for group in range(file.num_row_groups):
            if rows := file.metadata.row_group(group).num_rows:
                if not pieces or row - pieces[-1].first_line >= PIECE_ROWS:
                    pieces.append(ParquetPiece(path, [], row))
                pieces[-1].groups.append(group)
                row += rows
    return pieces


def text_pieces(path: Path, start: Table, decimal: str) -> list[TextPiece]:
    """`start` is a preview of the file, which shows how it is written and where its rows begin."""
    names = [""] * (start.columns[-1].source + 1)
    for column in start.columns:
        names[column.source] = column.name
    if not start.delimiter:
        raise BadInput("A large file in a folder must be Parquet or delimited text.")
    line = int(start.lines[0])
    with _as_bytes(path) as file:
        above = re.match(b"(?:[^\r\n]*+%s){%d}" % (_LINE_END, line - 1), file.read(BLOCK_BYTES))
    encoding = "utf-8" if _is_utf16(path) else start.encoding
    whole = TextPiece(path, names, start.delimiter, encoding, decimal, line, above.end() if above else 0)
    return whole.divided()


def _is_utf16(path: Path) -> bool:
    with unpacked(path) as file:
        return file.read(2) in _UTF16


@contextmanager
def _as_bytes(path: Path) -> Iterator[IO[bytes]]:
    """In an encoding whose line ends and quotation marks are those of ASCII."""
    with unpacked(path) as file:
        yield (
            pa.transcoding_input_stream(pa.input_stream(file), "utf-16", "utf-8") if _is_utf16(path) else file
        )

"""A file's cells as text, before anything is known of titles, headers or types."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pyarrow as pa

from classifier.errors import TooLarge
from classifier.limits import Limits
from classifier.tables.options import DESCRIPTION_SHEET, ColumnRole

# A line number, from 1, and the cells that start on that line.
Row = tuple[int, list[str]]

BATCH_CELLS = 200_000
_ONE_CHUNK_ROWS = 5000
# A file may hold this much that is neither a feature nor a sample before it is refused unread.
SPARE_COLUMNS = 256
SPARE_ROWS = 100


@dataclass
class Block:
    """Consecutive rows. `widths` is how many cells each really had, before padding or cutting."""

    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    widths: np.ndarray


@dataclass(kw_only=True)
class Source:
    """How a file was read, and what to tell the user of that. If `partial`, only its start was read."""

    delimiter: str = ""
    encoding: str = ""
    sheet: str = ""
    sheets: list[str] = field(default_factory=list)
    partial: bool = False
    # Whether the format has types and nulls of its own, as Parquet has.
    typed: bool = False
    # Texts such as NA and #N/A that the file puts in quotation marks, to show that they are no markers.
    quoted: frozenset[str] = frozenset()
    messages: list[str] = field(default_factory=list)

    def means_literally(self, marker: str) -> bool:
        """An exported workbook holds only what was stored."""
        return self.typed or marker in self.quoted or DESCRIPTION_SHEET in self.sheets


@dataclass
class Grid(Block, Source):
    # Texts that the way of writing shows to be blanks, in every column.
    blanks: list[str] = field(default_factory=list)
    # How many empty columns a sheet has to the left of these.
    first_column: int = 0
    # What the format itself settles, by column: a decimal mark, and for ARFF the names and kinds.
    marks: dict[int, str] = field(default_factory=dict)
    names: list[str] | None = None
    kinds: dict[int, ColumnRole] = field(default_factory=dict)


def check_size(limits: Limits, *, rows: int, width: int) -> None:
    if width > limits.features + SPARE_COLUMNS:
        raise TooLarge(
            f"The file has {width:,} columns; a dataset holds at most {limits.features:,} features."
        )
    if rows > limits.samples + SPARE_ROWS:
        raise TooLarge(f"The file has more rows than the {limits.samples:,} samples that a dataset holds.")
    if (rows - SPARE_ROWS) * width > 2 * limits.cells:
        raise TooLarge(f"The file has far more than the {limits.cells:,} cells that a dataset holds.")


def blocks_of(rows: Iterable[Row], width: int) -> Iterator[Block]:
    rows = iter(rows)
    while batch := list(islice(rows, max(100, BATCH_CELLS // width))):
        fitted = (cells if len(cells) == width else (cells + [""] * width)[:width] for _, cells in batch)
        yield Block(
            columns=[pa.chunked_array([pa.array(cells, pa.string())]) for cells in zip(*fitted, strict=True)],
            lines=np.array([line for line, _ in batch], np.int32),
            widths=np.array([_width(cells, width) for _, cells in batch], np.int32),
        )


def _width(cells: list[str], width: int) -> int:
    return len(cells) if len(cells) <= width or "".join(cells[width:]).strip() else width


def join_blocks(blocks: Iterable[Block], width: int, limits: Limits) -> Grid:
    check_size(limits, rows=0, width=width)
    kept, rows = [], 0
    for block in blocks:
        rows += len(block.lines)
        check_size(limits, rows=rows, width=width)
        padding = [pa.chunked_array([pa.repeat("", len(block.lines))])] if len(block.columns) < width else []
        block.columns += padding * (width - len(block.columns))
        kept.append(block)
    none = [np.empty(0, np.int32)]
    return Grid(
        columns=[_joined([block.columns[at] for block in kept], rows) for at in range(width)],
        lines=np.concatenate(none + [block.lines for block in kept]),
        widths=np.concatenate(none + [block.widths for block in kept]),
    )


def _joined(parts: list[pa.ChunkedArray], rows: int) -> pa.ChunkedArray:
    """Arrow prepares a function anew for each chunk, which in a short column takes longer than the work."""
    chunks = [chunk for part in parts for chunk in part.chunks]
    is_short = len(chunks) > 1 and rows <= _ONE_CHUNK_ROWS
    return pa.chunked_array([pa.concat_arrays(chunks)] if is_short else chunks, pa.string())

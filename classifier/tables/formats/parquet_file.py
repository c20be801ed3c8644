"""Parquet. Its values are turned into text without loss, so that the same rules read every format."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from classifier.errors import BadInput, TooLarge
from classifier.limits import MB, Limits
from classifier.tables.cells.typed import as_text
from classifier.tables.formats.grid import Block, Grid, check_size, join_blocks
from classifier.tables.options import ColumnRole
from classifier.values import quote

_BATCH_CELLS = 1_000_000
# Where pandas keeps the rows' own labels. Its CSV gives them no heading.
_INDEX = re.compile(r"__index_level_\d+__")


@contextmanager
def opened(path: Path) -> Iterator[pq.ParquetFile]:
    """Texts are read as codes into a dictionary, as a small file may repeat a long one a million times."""
    try:
        leaves = pq.read_metadata(path).schema
        texts = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
        with pq.ParquetFile(path, read_dictionary=texts, buffer_size=4 * MB, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise BadInput(f"This Parquet file cannot be read. Is it cut short? {quote(error)}") from None


def batches_of(file: pq.ParquetFile, groups: Sequence[int] | None = None) -> Iterator[pa.RecordBatch]:
    """The rows of these row groups, or of all, a few megabytes at a time."""
    values_a_row = _total(file, "num_values") // max(1, file.metadata.num_rows)
    return file.iter_batches(max(100, _BATCH_CELLS // max(1, values_a_row)), groups)


def read_parquet(path: Path, *, rows: int | None, limits: Limits) -> Grid:
    """If `rows` is given, at most that many are read."""
    with opened(path) as file:
        count = file.metadata.num_rows
        check_size(limits, rows=count, width=len(file.schema_arrow))
        if _total(file, "num_values") > 2 * limits.cells:
            raise TooLarge(f"The file has far more than the {limits.cells:,} cells that a dataset holds.")
        _check_unpacked(_total(file, "total_uncompressed_size"), limits)
        batches = (
            batches_of(file) if rows is None else [batch[:rows] for batch in islice(batches_of(file), 1)]
        )
        grid = grid_of(pq.read_schema(path), batches, first_row=1, limits=limits)
    grid.partial = len(grid.lines) < count
    return grid


def grid_of(schema: pa.Schema, batches: Iterable[pa.RecordBatch], *, first_row: int, limits: Limits) -> Grid:
    """A row's number stands for its line."""
    if not len(schema):
        raise BadInput("The file has no columns.")
    grid = join_blocks(_blocks(batches, first_row, limits), len(schema), limits)
    grid.typed = True
    grid.names = ["" if _INDEX.fullmatch(name) else name for name in schema.names]
    grid.marks = {at: "." for at, kind in enumerate(schema.types) if not _holds_text(kind)}
    grid.kinds = {at: role for at, kind in enumerate(schema.types) if (role := _declared_role(kind))}
    grid.kinds |= {at: ColumnRole.EXTRA for at, name in enumerate(grid.names) if not name}
    return grid


def _total(file: pq.ParquetFile, figure: str) -> int:
    groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
    return sum(getattr(group.column(at), figure) for group in groups for at in range(group.num_columns))


def _blocks(batches: Iterable[pa.RecordBatch], first_row: int, limits: Limits) -> Iterator[Block]:
    size = 0
    for batch in batches:
        _check_unpacked(size := size + sum(map(_text_bytes, batch.columns)), limits)
        columns = [pa.chunked_array([as_text(column).fill_null("")]) for column in batch.columns]
        lines = np.arange(first_row, first_row := first_row + len(batch))
        yield Block(columns, lines, np.full(len(batch), len(columns), np.int32))


def _text_bytes(values: pa.Array) -> int:
    """The size of its texts once each repeat is written out."""
    if pa.types.is_dictionary(values.type) and _holds_text(values.type):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if pa.types.is_struct(values.type):
        return sum(map(_text_bytes, values.flatten()))
    return _text_bytes(values.values) if pa.types.is_nested(values.type) else 0


def _check_unpacked(size: int, limits: Limits) -> None:
    if size > limits.workbook_bytes:
        raise TooLarge(f"The file unpacks to more than the limit of {limits.workbook_bytes / MB:,g} MB.")


def _holds_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


def _declared_role(kind: pa.DataType) -> ColumnRole | None:
    if pa.types.is_dictionary(kind):
        return ColumnRole.NOMINAL
    return ColumnRole.EXTRA if pa.types.is_struct(kind) or pa.types.is_map(kind) else None

"""Parquet, written a row group at a time."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from classifier.tables.writing.writers import ColumnChunk

_GROUP_BYTES = 32_000_000


def parquet_chunks(
    header: Sequence[str], batches: Iterable[ColumnChunk], metadata: Mapping[str, bytes] | None = None
) -> Iterator[bytes]:
    """The first batch gives the columns' types, so there must be one, even if it has no rows."""
    sink, writer = _Pipe(), None
    for group in _row_groups(pa.record_batch(list(batch), names=header) for batch in batches):
        writer = writer or pq.ParquetWriter(sink, group.schema, compression="zstd")
        writer.write_table(group)
        yield sink.drain()
    if writer:
        writer.add_key_value_metadata(metadata or {})
        writer.close()
    yield sink.drain()


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.nbytes) >= _GROUP_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


class _Pipe(io.BytesIO):
    def drain(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written

"""Writing a classified file: the user's own columns as they were, and then the answers."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
from django.conf import settings

from classifier.bulk.answers import header_of
from classifier.bulk.items import Items
from classifier.tables.originals.own_columns import OwnColumns
from classifier.tables.writing.parquet_writer import parquet_chunks
from classifier.tables.writing.sheet_writer import xlsx_chunks
from classifier.tables.writing.writers import ColumnChunk, CsvStyle, csv_chunks


class ClassifiedWriter:
    """`kind` is a file type. The tabs between `pasted` cells are the clipboard's, and are not kept."""

    def __init__(self, items: Items, upload: Path, kind: str, added: Sequence[str], *, pasted: bool):
        table, self._kind = items.table, kind
        decimal = table.columns[0].mark if table.sheet else items.parsed.decimal
        decimal = decimal or ("," if table.delimiter == ";" else ".")
        is_own = table.delimiter not in ("", " ") and not (pasted and table.delimiter == "\t")
        delimiter = table.delimiter if is_own else ";" if decimal == "," else ","
        self.style = CsvStyle(delimiter, decimal, as_written=bool(table.delimiter))
        self.suffix = "tsv" if (kind, delimiter) == ("csv", "\t") else kind
        self.header = header_of(table, added, unique=kind == "parquet")
        self._own = OwnColumns(table, upload, settings.LIMITS, decimal, set(items.numeric))

    def own_columns(self) -> list[pa.Array]:
        if self._kind == "parquet":
            return self._own.for_parquet()
        return self._own.for_workbook() if self._kind == "xlsx" else self._own.for_text_file()

    def write(self, path: Path, batches: Iterator[ColumnChunk]) -> None:
        """Each batch starts with rows of `own_columns`."""
        if self._kind == "xlsx":
            scratch = settings.FILE_UPLOAD_TEMP_DIR
            chunks = xlsx_chunks(self.header, batches, scratch, formats=list(self._own.formats))
        elif self._kind == "parquet":
            chunks = parquet_chunks(self.header, batches)
        else:
            chunks = csv_chunks(self.header, batches, self.style)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines(chunks)

"""Writing a classified file: the user's own columns as they were, and then the answers."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
from django.conf import settings

from classifier.services.files.file_items import Items
from classifier.tables.headings import earlier_answers, made_unique
from classifier.tables.originals.own_columns import OwnColumns
from classifier.tables.writing.sheet_writer import xlsx_chunks
from classifier.tables.writing.writers import ColumnChunk, CsvStyle, csv_chunks


class ClassifiedWriter:
    """`kind` is a file type. The tabs between `pasted` cells are the clipboard's, and are not kept."""

    def __init__(self, items: Items, upload: Path, kind: str, added: Sequence[str], *, pasted: bool):
        table, self._kind = items.table, kind
        decimal = table.columns[0].mark if table.sheet else items.decimal
        decimal = decimal or ("," if table.delimiter == ";" else ".")
        is_own = table.delimiter not in ("", " ") and not (pasted and table.delimiter == "\t")
        delimiter = table.delimiter if is_own else ";" if decimal == "," else ","
        self.style = CsvStyle(delimiter, decimal, as_written=bool(table.delimiter))
        self.suffix = "tsv" if (kind, delimiter) == ("csv", "\t") else kind
        self.header = _header(items, added)
        self._own = OwnColumns(table, upload, settings.LIMITS, decimal, set(items.numeric))

    def own_columns(self) -> list[pa.Array]:
        return self._own.for_workbook() if self._kind == "xlsx" else self._own.for_text_file()

    def write(self, path: Path, batches: Iterator[ColumnChunk]) -> None:
        """Each batch starts with rows of `own_columns`."""
        if self._kind == "xlsx":
            scratch = settings.FILE_UPLOAD_TEMP_DIR
            chunks = xlsx_chunks(self.header, batches, scratch, formats=list(self._own.formats))
        else:
            chunks = csv_chunks(self.header, batches, self.style)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines(chunks)


def _header(items: Items, added: Sequence[str]) -> list[str]:
    table = items.table
    own = [column.written_heading if table.has_header else column.name for column in table.columns]
    # So that in a download that is classified again, `predicted label` is the new answer.
    for at in earlier_answers(own):
        own[at] = f"earlier {own[at]}"
    return own + made_unique([*own, *added])[len(own) :]

"""A dataset's samples as a CSV, xlsx or Parquet file. Importing this loads pyarrow."""

from collections.abc import Iterator
from itertools import chain

import msgspec
import pyarrow as pa
from django.conf import settings
from django.db.models import QuerySet
from msgspec.structs import replace

from classifier.errors import TooLarge
from classifier.kinds import KINDS
from classifier.models import Dataset, Sample
from classifier.services.database import consistent_read
from classifier.services.files.descriptions import ExportedColumn, describe_dataset, sheet_cells
from classifier.services.files.sample_columns import SampleColumns, stream_columns
from classifier.services.quality.calibration import exported_trust
from classifier.services.store.browsing import find_samples
from classifier.services.store.schema import Schema, current_schema, schema_of
from classifier.tables.cells.typed import as_text
from classifier.tables.headings import made_unique, own_heading
from classifier.tables.options import DESCRIPTION_SHEET, ColumnRole
from classifier.tables.writing.parquet_writer import parquet_chunks
from classifier.tables.writing.sheet_writer import LONGEST_TEXT, check_fits_xlsx, xlsx_chunks
from classifier.tables.writing.writers import csv_chunks
from classifier.values import quote

# A number takes up to 26 characters in a list.
_MOST_IN_A_CELL = LONGEST_TEXT // 26
_OWN_TEXTS = (ColumnRole.NAME.value, ColumnRole.KEY.value)


def export_chunks(dataset: Dataset, kind: str, *, label: str = "", search: str = "") -> Iterator[bytes]:
    """Refuses at once, or gives the file piece by piece, all of one revision."""
    schema = schema_of(dataset)
    samples = find_samples(schema, label=label, search=search)
    if kind == "xlsx":
        rows = samples.count() if label or search else dataset.sample_count
        check_fits_xlsx(rows=rows, columns=dataset.features.count() + len(dataset.extra_columns) + 3)
        _check_cells_fit(schema)
    return _chunks(dataset.pk, kind, label, search)


def _check_cells_fit(schema: Schema) -> None:
    for name, width in zip(schema.names, schema.layout.stored.widths, strict=True):
        if width > _MOST_IN_A_CELL:
            raise TooLarge(
                f"A cell of a workbook holds {_MOST_IN_A_CELL:,} numbers, and {quote(name)} has {width:,}. "
                "Choose Parquet or CSV.",
                field="type",
            )


def _chunks(dataset_id: int, kind: str, label: str, search: str) -> Iterator[bytes]:
    with consistent_read():
        schema = current_schema(dataset_id)
        samples = find_samples(schema, label=label, search=search)
        columns = _columns(schema, samples)
        header = [column.heading for column in columns]
        batches = (_batch(part, columns) for part in stream_columns(schema, samples))
        if kind == "parquet":
            # An evaluation does not hold for part of the samples, nor for a workbook, which gets edited.
            trust = None if label or search else exported_trust(schema)
            description = msgspec.json.encode(replace(describe_dataset(schema, columns), trust=trust))
            no_rows = _batch(SampleColumns(schema, []), columns)
            yield from parquet_chunks(header, chain([no_rows], batches), {DESCRIPTION_SHEET: description})
        elif kind == "xlsx":
            about = {DESCRIPTION_SHEET: sheet_cells(describe_dataset(schema, columns))}
            cells = map(_as_cells, batches)
            yield from xlsx_chunks(header, cells, settings.FILE_UPLOAD_TEMP_DIR, text_sheets=about)
        else:
            yield from csv_chunks(header, map(_as_cells, batches))


def _as_cells(batch: list[pa.Array]) -> list[pa.Array]:
    return [values if pa.types.is_floating(values.type) else as_text(values) for values in batch]


def _columns(schema: Schema, samples: QuerySet[Sample]) -> list[ExportedColumn]:
    extras = Dataset.objects.values_list("extra_columns", flat=True).get(pk=schema.dataset.pk)
    names = [*schema.names, schema.dataset.label_name, *extras]
    roles = [*(each.kind for each in schema.features), ColumnRole.LABEL, *[ColumnRole.EXTRA] * len(extras)]
    headings, own = made_unique(names), []
    for word in _OWN_TEXTS:
        heading = own_heading(word, headings)
        # With a feature called `name`, the samples' own column is what tells an import which is which.
        if heading != word or samples.filter(**{f"{word}__gt": ""}).exists():
            own.append(ExportedColumn(heading, word, heading))
    return own + list(map(ExportedColumn, headings, roles, names))


def _batch(samples: SampleColumns, columns: list[ExportedColumn]) -> list[pa.Array]:
    return [
        *(samples.own(column.role) for column in columns if column.role in _OWN_TEXTS),
        *map(samples.feature, range(sum(column.role in KINDS for column in columns))),
        samples.label(),
        *(samples.extra(column.name) for column in columns if column.role == ColumnRole.EXTRA),
    ]

"""All of a dataset's samples as a CSV or xlsx file. Importing this loads pyarrow."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from django.conf import settings

from classifier.models import Dataset
from classifier.services.database import as_columns, consistent_read
from classifier.services.store.browsing import samples_of, stream_samples
from classifier.services.store.packing import unpack
from classifier.services.store.schema import Schema, current_schema
from classifier.tables.headings import made_unique, own_heading
from classifier.tables.writing.sheet_writer import check_fits_xlsx
from classifier.tables.writing.writers import ColumnChunk, file_chunks

_OWN_TEXTS = ("name", "key")


def export_chunks(dataset: Dataset, kind: str) -> Iterator[bytes]:
    """Refuses at once, or gives the file piece by piece, all of one revision."""
    if kind == "xlsx":
        columns = dataset.features.count() + len(dataset.extra_columns) + 3
        check_fits_xlsx(rows=dataset.sample_count, columns=columns)
    return _chunks(dataset.pk, kind)


def _chunks(dataset_id: int, kind: str) -> Iterator[bytes]:
    with consistent_read():
        schema = current_schema(dataset_id)
        extras = Dataset.objects.values_list("extra_columns", flat=True).get(pk=dataset_id)
        others = made_unique([*schema.names, schema.dataset.label_name, *extras])
        headings = {word: own_heading(word, others) for word in _OWN_TEXTS}
        samples = samples_of(schema.dataset)
        used = [word for word in _OWN_TEXTS if samples.filter(**{f"{word}__gt": ""}).exists()]
        # With a feature called `name`, the samples' own column is what tells an import which is which.
        own = [word for word in _OWN_TEXTS if headings[word] != word or word in used]
        rows = stream_samples(schema, "packed", "label_id", "extra_json", *own)
        batches = (_batch(schema, chunk, extras) for chunk in rows)
        header = [headings[word] for word in own] + others
        yield from file_chunks(kind, header, batches, settings.FILE_UPLOAD_TEMP_DIR)


def _batch(schema: Schema, rows: list[tuple[Any, ...]], extra_columns: list[str]) -> ColumnChunk:
    _, packed, label_ids, extra_texts, *own = as_columns(rows, len(rows[0]))
    values = unpack(packed, schema.slots)
    extras = [orjson.loads(text or "{}") for text in extra_texts] if extra_columns else []
    return [
        *(pa.array(texts, pa.string()) for texts in own),
        *(kind.export(values[:, schema.layout.span(place)]) for place, kind in enumerate(schema.kinds)),
        schema.label_kind.export(np.array([schema.labels_by_id[label_id].code for label_id in label_ids])),
        *(pa.array([extra.get(name) for extra in extras], pa.string()) for name in extra_columns),
    ]

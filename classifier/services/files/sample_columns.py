"""Stored samples as Arrow columns, a few megabytes at a time. Importing this loads pyarrow."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from django.db.models import QuerySet

from classifier.kinds.base import Texts
from classifier.lazy import lazy
from classifier.models import Sample
from classifier.services.database import as_columns
from classifier.services.store.browsing import stream_samples
from classifier.services.store.packing import unpack
from classifier.services.store.schema import Schema

_FIELDS = ("packed", "label_id", "extra_json", "name", "key", "number", "texts_json")


class SampleColumns:
    def __init__(self, schema: Schema, rows: list[tuple[Any, ...]], fields: Sequence[str] = _FIELDS):
        self.ids, *columns = as_columns(rows, len(fields) + 1)
        self._schema, self._fields = schema, dict(zip(fields, columns, strict=True))

    @lazy
    def _values(self) -> np.ndarray:
        return unpack(self._fields["packed"], self._schema.stored_slots)

    @lazy
    def _texts(self) -> Texts:
        return self._schema.texts(self._fields["texts_json"])

    @lazy
    def _extras(self) -> list[dict[str, str]]:
        return [orjson.loads(text or "{}") for text in self._fields["extra_json"]]

    def own(self, field: str) -> pa.Array:
        """`name` or `key`."""
        return pa.array(self._fields[field], pa.string())

    def feature(self, place: int) -> pa.Array:
        return self._schema.layout.export(place, self._values, self._texts)

    def label(self) -> pa.Array:
        if self._schema.dataset.predicts_number:
            return pa.array(self._fields["number"], pa.float64())
        labels = self._schema.labels_by_id
        return self._schema.label_kind.export(
            np.array([labels[pk].code for pk in self._fields["label_id"]], np.int32)
        )

    def extra(self, name: str) -> pa.Array:
        return pa.array([extra.get(name) for extra in self._extras], pa.string())


def stream_columns(
    schema: Schema, among: QuerySet[Sample] | None = None, fields: Sequence[str] = _FIELDS
) -> Iterator[SampleColumns]:
    """Only what lies in the samples' `fields` can be asked for."""
    return (SampleColumns(schema, rows, fields) for rows in stream_samples(schema, *fields, among=among))

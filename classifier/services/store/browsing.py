"""Reading stored samples."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from django.db.models import F, QuerySet
from django.db.models.functions import Length
from django.db.models.lookups import GreaterThanOrEqual
from msgspec import Struct

from classifier.errors import NotFound
from classifier.kinds.base import Value
from classifier.kinds.numeric import parse_number
from classifier.models import Dataset, Sample
from classifier.services.database import Likely, as_columns, chunks, consistent_read, fetch_rows
from classifier.services.inputs import about, text_field
from classifier.services.store.schema import Schema, current_schema
from classifier.services.store.search import matching
from classifier.values import sample_title

_CHUNK_CHARACTERS = 2_000_000


class StoredSample(Struct):
    id: int
    name: str
    label: str | float
    values: dict[str, Value]
    key: str | None
    extra: dict[str, str]

    @property
    def title(self) -> str:
        return sample_title(self.id, self.name, self.key)


def samples_of(dataset: Dataset) -> QuerySet[Sample]:
    """In id order. Ordering them again, other than by `reverse`, would cost them their index."""
    return _along_index("dataset_id", dataset.pk, dataset.first_sample_id)


def _along_index(column: str, value: int, first_id: int) -> QuerySet[Sample]:
    """The samples with this value, asked for so that both databases seek in the index on (column, id).

    Given one value, PostgreSQL would walk the primary key through every other dataset's samples; no row
    has the second value, 0. Given two lower bounds, SQLite would seek to this one and not to a page's own.
    """
    bound = Likely(GreaterThanOrEqual(F("pk"), first_id))
    return Sample.objects.filter(bound, **{f"{column}__in": [value, 0]}).order_by(column, "pk")


def samples_by_id(dataset: Dataset, ids: Sequence[int]) -> Iterator[QuerySet[Sample]]:
    """The dataset's samples among `ids`, as queries of a size that the database takes."""
    return (samples_of(dataset).filter(pk__in=chunk) for chunk in chunks(ids))


def samples_by_key(dataset: Dataset, keys: Sequence[str]) -> dict[str, Sample]:
    if not keys:
        return {}
    # Repeating the index's condition lets the database use it; ordering by id would make it choose another.
    keyed = Sample.objects.filter(dataset=dataset, key__gt="")
    return {sample.key: sample for chunk in chunks(keys) for sample in keyed.filter(key__in=chunk)}


def get_sample(dataset: Dataset, sample_id: int) -> Sample:
    sample = samples_of(dataset).filter(pk=sample_id).first()
    if sample is None:
        raise NotFound(f"This dataset has no sample {sample_id}.")
    return sample


def find_samples(schema: Schema, *, label: str = "", search: str = "") -> QuerySet[Sample]:
    """In id order: those with this label or range of numbers, and with all the words of the search."""
    samples = samples_of(schema.dataset)
    if (label := text_field(label, "label")) and schema.dataset.predicts_number:
        samples = samples.filter(**_number_lookups(label))
    elif label:
        found = schema.label(label)
        if found is None:
            return samples.none()
        # A label belongs to one dataset; naming that too would make SQLite choose the wrong index.
        samples = _along_index("label_id", found.pk, schema.dataset.first_sample_id)
    if search := text_field(search, "search"):
        samples = samples.filter(matching(schema, search))
    return samples


def _number_lookups(text: str) -> dict[str, float]:
    """From `150`, `100..200`, `100..` or `..200`."""
    low, dots, high = text.partition("..")
    with about("label"):
        ends = {"number__gte": parse_number(low), "number__lte": parse_number(high if dots else low)}
    return {lookup: end for lookup, end in ends.items() if end is not None}


def describe_samples(schema: Schema, samples: Sequence[Sample]) -> list[StoredSample]:
    """The schema must be no older than the samples."""
    named = schema.named_values([each.packed for each in samples], [each.texts_json for each in samples])
    return [
        StoredSample(
            each.pk,
            each.name,
            schema.label_of(each.label_id, each.number),
            values,
            each.key or None,
            each.extra,
        )
        for each, values in zip(samples, named, strict=True)
    ]


def sample_columns(ids: Sequence[int], columns: str) -> list[tuple[Any, ...]]:
    """Unless read inside `snapshots.pinned`, the samples may be newer than the snapshot, or gone."""
    query = f"SELECT {columns} FROM {Sample._meta.db_table} WHERE id IN "
    return [
        row for part in chunks(ids) for row in fetch_rows(f"{query}({', '.join(['%s'] * len(part))})", part)
    ]


def columns_by_id(ids: Sequence[int], *columns: str) -> list[list[Any]]:
    """[column, id], as `sample_columns` reads them. None for a sample that has been erased."""
    rows = {row[0]: row[1:] for row in sample_columns(ids, ", ".join(["id", *columns]))}
    return as_columns([rows.get(pk) or (None,) * len(columns) for pk in ids], len(columns))


def sample_titles(ids: Sequence[int]) -> dict[int, str]:
    return {row[0]: sample_title(*row) for row in sample_columns(ids, 'id, name, "key"')}


def read_sample(dataset: Dataset, sample_id: int) -> StoredSample:
    with consistent_read():
        schema = current_schema(dataset.pk)
        return describe_samples(schema, [get_sample(schema.dataset, sample_id)])[0]


def stream_samples(
    schema: Schema, *columns: str, among: QuerySet[Sample] | None = None
) -> Iterator[list[tuple[Any, ...]]]:
    """The samples' ids and columns, in id order, a few megabytes at a time. Use it in a `consistent_read`."""
    extras = len(schema.dataset.extra_columns) if "extra_json" in columns else 0
    most = max(100, 400_000 // (len(schema.slots) + extras + 10))
    samples, after = samples_of(schema.dataset) if among is None else among, 0
    while True:
        rest, size = samples.filter(pk__gt=after), most
        if extras:
            lengths = rest.values_list(Length("extra_json"), flat=True)[: min(most, 2000)]
            size = max(1, bisect(list(accumulate(lengths)), _CHUNK_CHARACTERS))
        if not (chunk := list(rest.values_list("pk", *columns)[:size])):
            return
        yield chunk
        after = chunk[-1][0]

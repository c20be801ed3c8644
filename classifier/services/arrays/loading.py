"""From stored samples to the engine's arrays: all of them, or only what has changed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db.models import Count, Max, Min
from numpy.typing import NDArray

from classifier.knn.samples import Samples
from classifier.models import Change, Sample
from classifier.services.arrays import cache_files
from classifier.services.arrays.cache_files import Version
from classifier.services.database import as_columns
from classifier.services.store.browsing import samples_by_id, stream_samples
from classifier.services.store.changes import MOST_TOUCHED
from classifier.services.store.packing import unpack
from classifier.services.store.schema import Schema, schema_of
from classifier.services.store.staging import Staged


def _columns(schema: Schema) -> list[str]:
    """Those of a stored sample that its arrays are made from."""
    texts, number = bool(schema.layout.textual), schema.dataset.predicts_number
    return ["label_id", "packed", *["texts_json"] * texts, *["number"] * number]


def _as_arrays(
    schema: Schema, rows: Sequence[tuple[Any, ...]]
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.int32]]:
    """Rows of an id and `_columns` as ids [n], all the engine's columns [n, d], and label codes [n]."""
    names = ["id", *_columns(schema)]
    stored = dict(zip(names, as_columns(rows, len(names)), strict=True))
    different, places = np.unique(np.array(stored["label_id"], np.int64), return_inverse=True)
    # The label that numbers share has another code in a dataset that once had categories.
    codes = [0 if "number" in stored else schema.labels_by_id[pk].code for pk in different.tolist()]
    values = schema.layout.measure(unpack(stored["packed"], schema.stored_slots))
    values = schema.extend(values, schema.texts(stored.get("texts_json", ())), stored.get("number", np.nan))
    return np.array(stored["id"], np.int64), values, np.array(codes, np.int32)[places]


def load_samples(schema: Schema) -> Samples:
    """Call it in the `consistent_read` that gave the schema."""
    count = schema.dataset.sample_count
    ids, labels = np.empty(count, np.int64), np.empty(count, np.int32)
    values = np.empty((count, len(schema.all_weights)))
    done = 0
    for rows in stream_samples(schema, *_columns(schema)):
        part = slice(done, done := done + len(rows))
        ids[part], values[part], labels[part] = _as_arrays(schema, rows)
    return Samples.from_arrays(values[:done], labels[:done], ids[:done], schema.all_types)


def cache_new_dataset(staged: Staged) -> None:
    """Write a new dataset's cache file from the imported table, which spares reading the samples back.

    Skipped unless their ids are consecutive, as otherwise only the database knows them.
    """
    dataset, schema, (values, labels) = staged.dataset, schema_of(staged.dataset), staged.arrays()
    rows = Sample.every.filter(batch=staged.new, pk__gte=staged.new.first_id)
    with cache_files.lock(dataset.pk):
        found = rows.aggregate(first=Min("pk"), last=Max("pk"), count=Count("pk"))
        consecutive = found["count"] == len(values) == found["last"] - found["first"] + 1
        if not consecutive or schema.revision != dataset.revision:
            return
        ids = np.arange(found["first"], found["last"] + 1)
        layout, table = schema.layout, staged.table
        texts = {
            int(layout.starts[layout.stored.places[at]]): list(each[:]) for at, each in table.texts.items()
        }
        values = schema.extend(
            layout.measure(values), texts, np.nan if table.numbers is None else table.numbers
        )
        samples = Samples.from_arrays(values, labels, ids, schema.all_types)
        if samples.needs_rebuild(schema.settings, schema.all_weights):
            samples = samples.indexed(schema.settings, schema.all_weights)
        cache_files.write(dataset, samples)


def catch_up(schema: Schema, old: Version) -> Samples | None:
    """The old samples with the changes since, or None if only loading them again will do.

    Call it in the `consistent_read` that gave the schema.
    """
    if not old.samples.intact():
        return None
    if old.stamp == schema.dataset.stamp:
        return old.samples
    since = Change.objects.filter(dataset=schema.dataset, revision__gte=old.revision).order_by("revision")
    changes = list(since.values_list("stamp", "touched")[:MOST_TOUCHED])
    if not changes or (changes[0][0], changes[-1][0]) != (old.stamp, schema.dataset.stamp):
        return None
    touched: set[int] = set()
    for _, ids in changes[1:]:
        if ids is None or len(touched) > MOST_TOUCHED:
            return None
        touched.update(ids)
    if not touched:
        return old.samples
    queries = samples_by_id(schema.dataset, sorted(touched))
    rows = [row for query in queries for row in query.values_list("pk", *_columns(schema))]
    present, values, labels = _as_arrays(schema, rows)
    removed = np.array(sorted(touched.difference(present.tolist())), np.int64)
    return old.samples.edited(removed, present, values, labels)

"""From stored samples to the engine's arrays: all of them, or only what has changed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classifier.knn.samples import Samples
from classifier.models import Change
from classifier.services.arrays.cache_files import Version
from classifier.services.database import as_columns
from classifier.services.store.browsing import samples_by_id, stream_samples
from classifier.services.store.changes import MOST_TOUCHED
from classifier.services.store.packing import unpack
from classifier.services.store.schema import Schema


def _as_arrays(
    schema: Schema, rows: Sequence[tuple[Any, ...]]
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.int32]]:
    """Rows of (id, label id, packed values) as ids [n], values [n, d] and label codes [n]."""
    ids, label_ids, packed = as_columns(rows, 3)
    # A dataset's labels are stored in the order of their codes, so their ids ascend too.
    codes = np.searchsorted([label.pk for label in schema.labels], label_ids).astype(np.int32)
    return np.array(ids, np.int64), unpack(packed, schema.slots), codes


def load_samples(schema: Schema) -> Samples:
    """Call it in the `consistent_read` that gave the schema."""
    count = schema.dataset.sample_count
    ids, labels = np.empty(count, np.int64), np.empty(count, np.int32)
    values = np.empty((count, len(schema.features)))
    done = 0
    for rows in stream_samples(schema, "label_id", "packed"):
        part = slice(done, done := done + len(rows))
        ids[part], values[part], labels[part] = _as_arrays(schema, rows)
    return Samples.from_arrays(values[:done], labels[:done], ids[:done], schema.nominal)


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
    rows = [row for query in queries for row in query.values_list("pk", "label_id", "packed")]
    present, values, labels = _as_arrays(schema, rows)
    removed = np.array(sorted(touched.difference(present.tolist())), np.int64)
    return old.samples.edited(removed, present, values, labels)

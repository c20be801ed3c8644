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

"""A new dataset's arrays and index, made from the imported table and not read back from the database."""

from concurrent.futures import Executor, Future
from dataclasses import replace

import numpy as np

from classifier.knn.arrays import frozen
from classifier.knn.samples import Samples
from classifier.models import Dataset, Sample
from classifier.services.arrays import cache_files
from classifier.services.store.schema import Schema, current_schema
from classifier.services.store.staging import Staged


class FirstArrays:
    """They are built on another thread, so that this can go on while the samples are written."""

    _built: Future[Samples]

    def __init__(self, pool: Executor):
        self._pool = pool

    def start(self, staged: Staged) -> None:
        """The dataset's features and scores must be final."""
        self._built = self._pool.submit(_build, current_schema(staged.dataset.pk), staged)

    def save(self, staged: Staged) -> None:
        """Once the table is shown. Skipped if someone has edited the dataset already."""
        dataset = staged.dataset
        with cache_files.lock(dataset.pk):
            body, ids = self._built.result().body, _stored_ids(staged)
            if Dataset.objects.filter(pk=dataset.pk, stamp=dataset.stamp).exists():
                cache_files.write(dataset, Samples(replace(body, ids=frozen(ids[body.ids], np.int64))))


def _build(schema: Schema, staged: Staged) -> Samples:
    """With the table's row numbers for ids."""
    layout, table, (values, labels) = schema.layout, staged.table, staged.arrays()
    texts = {int(layout.starts[layout.stored.places[at]]): list(each[:]) for at, each in table.texts.items()}
    values = schema.extend(layout.measure(values), texts, np.nan if table.numbers is None else table.numbers)
    samples = Samples.from_arrays(values, labels, np.arange(len(labels)), schema.all_types)
    if samples.needs_rebuild(schema.settings, schema.all_weights):
        return samples.indexed(schema.settings, schema.all_weights)
    return samples


def _stored_ids(staged: Staged) -> np.ndarray:
    """By row of the table. They are consecutive unless others added samples meanwhile."""
    rows = Sample.every.filter(batch=staged.new, pk__gte=staged.new.first_id)
    ids = rows.order_by("pk").values_list("pk", flat=True)
    first, last = ids.first() or 0, ids.last() or 0
    if last - first + 1 == staged.imported:
        return np.arange(first, last + 1)
    return np.fromiter(ids.iterator(), np.int64)

"""A dataset's samples as arrays, at its present revision.

A process that is behind applies the changes since. It reads the machine's cache file after a start or
a bulk change, and the database only if no such file will do. Indexes are built in the background.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Lock, Thread

import numpy as np
from django.db import connection
from numpy.typing import ArrayLike

from classifier.errors import NotFound
from classifier.kinds.base import Texts, Value
from classifier.knn.samples import Samples
from classifier.models import Dataset
from classifier.services.arrays import cache_files
from classifier.services.arrays.cache_files import Version
from classifier.services.arrays.loading import catch_up, load_samples
from classifier.services.database import consistent_read
from classifier.services.recent import Recent
from classifier.services.store.browsing import columns_by_id
from classifier.services.store.schema import Schema, current_schema

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`samples` has the features' columns, then those of the scores, and last a label that is a number."""

    schema: Schema
    samples: Samples

    @property
    def version(self) -> Version:
        return Version(self.schema.revision, self.schema.dataset.stamp, self.samples)

    def take(self, ids: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The features' engine columns, without the scores, and the label codes of these samples."""
        values, labels = self.samples.take(ids)
        return values[:, : len(self.schema.slots)], labels

    def texts(self, ids: ArrayLike) -> Texts:
        """From the database, so outside `pinned` they may be newer than the snapshot."""
        if not self.schema.layout.textual:
            return {}
        return self.schema.texts(*columns_by_id(np.ravel(ids).tolist(), "texts_json"))

    def values(self, ids: ArrayLike) -> list[list[Value]]:
        """As users gave them, which `take` is not. From the database, like `texts`."""
        packed, texts = columns_by_id(np.ravel(ids).tolist(), "packed", "texts_json")
        return self.schema.stored_rows([row or b"" for row in packed], texts)

    @property
    def needs_rebuild(self) -> bool:
        return self.samples.needs_rebuild(self.schema.settings, self.schema.all_weights)


_held: Recent[Snapshot] = Recent(share=0.9)
_refreshing: defaultdict[int, Lock] = defaultdict(Lock)
_rebuilding: defaultdict[int, Lock] = defaultdict(Lock)
_in_background = False


def rebuild_in_background() -> None:
    """For processes that stay up. A command would exit before such a thread had paid for itself."""
    global _in_background
    _in_background = True


def current(dataset: Dataset) -> Snapshot:
    """At the revision `dataset` was read at, or a later one. It may lack an index for a while."""
    if snapshot := _held_for(dataset):
        return snapshot
    with _refreshing[dataset.pk]:
        snapshot = _held_for(dataset) or _hold(_refresh(dataset.pk))
    if _in_background and snapshot.needs_rebuild and _rebuilding[dataset.pk].acquire(blocking=False):
        Thread(target=_rebuild_and_release, args=[dataset], daemon=True).start()
    return snapshot


def indexed(dataset: Dataset) -> Snapshot:
    """As `current`, but waits for the index. For long work."""
    snapshot = current(dataset)
    if not snapshot.needs_rebuild:
        return snapshot
    with cache_files.lock(dataset.pk):
        rebuilt = _advance(dataset.pk, cache_files.read(dataset.pk))
        if rebuilt is None or rebuilt.needs_rebuild:
            snapshot = rebuilt or snapshot
            samples = snapshot.samples.indexed(snapshot.schema.settings, snapshot.schema.all_weights)
            rebuilt = Snapshot(snapshot.schema, cache_files.write(snapshot.schema.dataset, samples))
    with _refreshing[dataset.pk]:
        latest = _advance(dataset.pk, rebuilt.version)
        return _hold(latest) if latest else rebuilt


@contextmanager
def pinned(dataset: Dataset, *, wait_for_index: bool = False) -> Iterator[Snapshot]:
    """The present snapshot, with every query inside seeing that same revision. Do not write inside."""
    while True:
        snapshot = indexed(dataset) if wait_for_index else current(dataset)
        with consistent_read():
            if latest := _advance(dataset.pk, snapshot.version):
                yield snapshot if latest.schema is snapshot.schema else latest
                return
        dataset = current_schema(dataset.pk).dataset


def _held_for(dataset: Dataset) -> Snapshot | None:
    held = _held.get(dataset.pk)
    return held if held and held.schema.dataset.stamp == dataset.stamp and held.samples.intact() else None


def _hold(snapshot: Snapshot) -> Snapshot:
    _held.put(snapshot.schema.dataset.pk, snapshot, snapshot.samples.nbytes)
    return snapshot


def _refresh(dataset_id: int) -> Snapshot:
    held = _held.get(dataset_id)
    snapshot = held and _advance(dataset_id, held.version)
    return snapshot or _advance(dataset_id, cache_files.read(dataset_id)) or _load(dataset_id)


def _advance(dataset_id: int, old: Version | None) -> Snapshot | None:
    if old is None:
        return None
    with consistent_read():
        schema = current_schema(dataset_id)
        samples = catch_up(schema, old)
    return None if samples is None else Snapshot(schema, samples)


def _load(dataset_id: int) -> Snapshot:
    with cache_files.lock(dataset_id):
        if loaded_meanwhile := _advance(dataset_id, cache_files.read(dataset_id)):
            return loaded_meanwhile
        with consistent_read():
            schema = current_schema(dataset_id)
            samples = load_samples(schema)
        return Snapshot(schema, cache_files.write(schema.dataset, samples))


def _rebuild_and_release(dataset: Dataset) -> None:
    try:
        with suppress(NotFound):
            indexed(dataset)
    except Exception:
        logger.exception("Dataset %s could not be indexed, so its answers scan", dataset.pk)
    finally:
        connection.close()
        _rebuilding[dataset.pk].release()

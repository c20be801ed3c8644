"""Changing how every sample is stored. The new versions are written unseen, and one edit swaps them in."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from classifier.errors import Conflict
from classifier.models import Batch, Dataset
from classifier.services.store.browsing import stream_samples
from classifier.services.store.bulk import hidden_writes
from classifier.services.store.changes import Edit, locked
from classifier.services.store.schema import Schema
from classifier.services.store.staged_batches import check_none_staged, keep_alive, staged_batch
from classifier.services.store.versions import Version, insert_versions

_ACTION = "A change to every sample"


class Conversion(ABC):
    """Making one reads and checks the samples, and stores nothing."""

    @abstractmethod
    def reserve(self, dataset: Dataset) -> None:
        """Under the dataset's lock, store the hidden features, values or labels that the versions need."""

    @abstractmethod
    def convert(self, versions: list[Version], rows: slice) -> list[Version]:
        """`rows` are their places among all the samples, in id order."""

    @abstractmethod
    def finish(self, edit: Edit) -> list[str]:
        """Make the dataset describe the converted samples. Returns what changed."""


@contextmanager
def converting(schema: Schema, conversions: Sequence[Conversion]) -> Iterator[Callable[[Edit], list[str]]]:
    """Gives the step that shows the result, which must come before an edit's other changes to samples.

    The conversions were made from `schema`, and are refused if the dataset has changed since.
    """
    if not conversions:
        yield lambda edit: []
        return
    check_none_staged(schema.dataset, _ACTION)
    with staged_batch(schema.dataset) as batch:
        with locked(schema.dataset) as dataset:
            _check_unchanged(schema)
            for conversion in conversions:
                conversion.reserve(dataset)
        yield partial(_show, schema, conversions, batch, _write(schema, conversions, batch))


def _check_unchanged(schema: Schema) -> None:
    if not Dataset.objects.filter(pk=schema.dataset.pk, stamp=schema.dataset.stamp).exists():
        raise Conflict(
            "Someone changed the dataset while its samples were converted. Nothing was stored; try again."
        )


def _write(schema: Schema, conversions: Sequence[Conversion], batch: Batch) -> Counter[int]:
    """Returns the samples that each label gains, by its id."""
    gained, done = Counter[int](), 0
    for rows in stream_samples(schema, "label_id", "name", "packed", "extra_json", "number", "texts_json"):
        _check_unchanged(schema)
        # Keys stay, and leaving them out spares their index.
        versions = [
            Version(pk, label, name, "", bytes(packed), *rest) for pk, label, name, packed, *rest in rows
        ]
        gained.subtract(Counter(each.label_id for each in versions))
        for conversion in conversions:
            versions = conversion.convert(versions, slice(done, done + len(rows)))
        gained.update(each.label_id for each in versions)
        done += len(rows)
        with hidden_writes():
            keep_alive([batch])
            insert_versions(batch, versions)
    return gained


def _show(
    schema: Schema, conversions: Sequence[Conversion], batch: Batch, gained: Counter[int], edit: Edit
) -> list[str]:
    _check_unchanged(schema)
    keep_alive([batch])
    Batch.objects.filter(pk=batch.pk).update(state=Batch.State.KEPT, kept_for=edit.revision)
    check_none_staged(edit.dataset, _ACTION)
    edit.kept_samples += edit.dataset.sample_count
    edit.swap_versions(batch, with_keys=False)
    edit.count(gained)
    edit.touch(None)
    return [phrase for conversion in conversions for phrase in conversion.finish(edit)]

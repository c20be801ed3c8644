"""Storing a whole table: written unseen in short transactions, then shown in one last step."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import repeat

import numpy as np
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import transaction
from django.utils import timezone
from numpy.typing import NDArray

from classifier.errors import Conflict
from classifier.models import Batch, Dataset, Feature, Label, Role, Sample
from classifier.services.access import Actor, require_role
from classifier.services.database import insert_rows, let_others_write
from classifier.services.store.browsing import samples_by_key
from classifier.services.store.bulk import insert_samples
from classifier.services.store.changes import Edit, editing, locked, next_sample_id
from classifier.services.store.datasets import reveal_dataset
from classifier.services.store.packing import pack, unpack
from classifier.services.store.samples import content, extra_json
from classifier.services.store.vocabulary import store_categories, store_labels
from classifier.values import counted

_COLUMNS = (
    "dataset_id",
    "batch_id",
    "revision",
    "version_of",
    "label_id",
    "name",
    "key",
    "packed",
    "extra_json",
)


@dataclass
class SampleTable:
    """n checked samples. The sequences are only sliced, so they may build their lists on demand.

    A sample that a key updates keeps what the table has no column for.
    """

    features: list[Feature]  # the dataset's features that `values` has, in that order
    values: NDArray[np.float64]  # [n, column]; NaN is a blank; a nominal value indexes `categories`
    categories: Mapping[int, Sequence[str]]  # by column of `values`
    labels: NDArray[np.integer]  # [n], indexing `label_texts`
    label_texts: Sequence[str]
    names: Sequence[str] | None = None
    keys: Sequence[str] | None = None  # no two alike, but "" is no key
    extras: Sequence[Mapping[str, str]] | None = None
    extra_columns: Sequence[str] = ()


@dataclass
class Staged:
    """A table that is written but not yet seen."""

    user: Actor
    dataset: Dataset
    table: SampleTable
    replace: bool
    new: Batch
    versions: Batch
    labels: list[Label]
    codes: Mapping[int, NDArray]  # by nominal column: the stored code of each of the table's texts
    imported: int = 0
    updated: int = 0  # rows whose key exists, changed or not
    changed_ids: list[int] = field(default_factory=list)
    counts: Counter[int] = field(default_factory=Counter)

    @contextmanager
    def showing(self, source: str) -> Iterator[Edit]:
        """The last step, as one Change. What the caller writes inside commits with it."""
        began_at = self.dataset.revision
        with editing(user=self.user, dataset=self.dataset) as edit:
            _keep_alive(self)
            if edit.dataset.revision != began_at:
                _check_no_clash(self, edit.dataset, began_at)
            if self.replace:
                _hide_all(edit, self.new)
            _show(edit, self)
            edit.summary = _summary(self, source)
            if edit.dataset.state == Dataset.State.STAGING:
                reveal_dataset(edit.dataset)
            yield edit

    def arrays(self) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """The table's values and labels in the dataset's own codes."""
        labels = np.array([label.code for label in self.labels], np.int32)[self.table.labels]
        return _recode(self.table.values, self.codes), labels


@contextmanager
def staging(
    *,
    user: Actor,
    dataset: Dataset,
    table: SampleTable,
    replace: bool = False,
    report: Callable[[float], None] = lambda share: None,
) -> Iterator[Staged]:
    """Write the table unseen. Unless `showing` is entered and commits, none of it ever appears.

    `dataset` is a live one, or a new one from `stage_dataset`.
    """
    require_role(user, dataset, Role.EDITOR)
    batches = [dataset.batches.create(state=Batch.State.STAGING, first_id=next_sample_id()) for _ in range(2)]
    owners = [feature for feature in table.features for _ in feature.slots]  # by column of the values
    try:
        with locked(dataset) as fresh:
            _check_size(fresh, table, replace)
            dataset.revision, dataset.sample_count = fresh.revision, fresh.sample_count
            labels = store_labels(fresh, table.label_texts)
            texts = {owners[column]: given for column, given in table.categories.items()}
            vocabularies = store_categories(fresh, texts)
        codes = {
            column: np.array([vocabularies[owners[column].pk].code(text) for text in given])
            for column, given in table.categories.items()
        }
        staged = Staged(user, dataset, table, replace, batches[0], batches[1], labels, codes)
        _write(staged, report)
        yield staged
    finally:
        # If the database is what failed, housekeeping discards them once they have lain untouched.
        with suppress(DatabaseError):
            unshown = Batch.objects.filter(pk__in=[batch.pk for batch in batches], state=Batch.State.STAGING)
            unshown.update(state=Batch.State.DISCARDED)
            Dataset.every.filter(pk=dataset.pk, state=Dataset.State.STAGING).update(
                state=Dataset.State.DELETED
            )


def _check_size(dataset: Dataset, table: SampleTable, replace: bool) -> None:
    """Refuse before writing what is sure to be refused after."""
    may_replace = replace or table.keys is not None
    samples = len(table.labels) + (0 if may_replace else dataset.sample_count)
    settings.LIMITS.check_dataset(samples=samples, features=dataset.features.count())


def _write(staged: Staged, report: Callable[[float], None]) -> None:
    table = staged.table
    slots = np.array([slot for feature in table.features for slot in feature.slots], np.intp)
    label_ids = np.array([label.pk for label in staged.labels], np.int64)
    may_update = table.keys is not None and not staged.replace and staged.dataset.sample_count > 0
    # About a tenth of a second of writing.
    size = max(50, 1_000_000 // (len(slots) + 4 * len(table.extra_columns) + 16))
    for start in range(0, len(table.labels), size):
        part = slice(start, start + size)
        values = _recode(table.values[part], staged.codes)
        labels = label_ids[table.labels[part]].tolist()
        texts, packed = _texts(table, part), pack(values, slots)
        staged.counts.update(labels)
        if may_update:
            head = map(repeat, (staged.dataset.pk, staged.new.pk, 0, None))
            names, keys, extras = (texts.get(name, repeat("")) for name in ("name", "key", "extra_json"))
            rows = list(zip(*head, labels, names, keys, packed, extras, strict=False))
            rows = _with_updates(staged, rows, part, values, slots)
            write = partial(insert_rows, Sample._meta.db_table, _COLUMNS, rows)
        else:
            staged.imported += len(labels)
            write = partial(insert_samples, staged.new, labels, packed, texts)
        began = time.monotonic()
        with transaction.atomic():
            _keep_alive(staged)
            write()
        let_others_write(began)
        report(min(1.0, part.stop / len(table.labels)))


def _texts(table: SampleTable, part: slice) -> dict[str, Sequence[str]]:
    texts = {column: each[part] for column, each in (("name", table.names), ("key", table.keys)) if each}
    if table.extras:
        texts["extra_json"] = list(map(extra_json, table.extras[part]))
    return texts


def _recode(values: NDArray[np.float64], codes: Mapping[int, NDArray]) -> NDArray[np.float64]:
    """From the table's own codes for nominal values to the dataset's."""
    values = values.copy() if codes else values
    for column, stored_codes in codes.items():
        filled = ~np.isnan(values[:, column])
        values[filled, column] = stored_codes[values[filled, column].astype(np.intp)]
    return values


def _with_updates(
    staged: Staged, rows: list[tuple], part: slice, values: NDArray[np.float64], slots: NDArray[np.intp]
) -> list[tuple]:
    """The rows, with each whose key exists made a hidden version of that sample, or dropped if alike."""
    table, key_at = staged.table, _COLUMNS.index("key")
    stored = samples_by_key(staged.dataset, [row[key_at] for row in rows])
    places = [place for place, row in enumerate(rows) if row[key_at] in stored]
    samples = [stored[rows[place][key_at]] for place in places]
    to_write = [row for row in rows if row[key_at] not in stored]
    staged.imported += len(to_write)
    staged.updated += len(samples)
    staged.counts.subtract(sample.label_id for sample in samples)

    every_slot = np.arange(max([slots.max(initial=0) + 1, *(len(each.packed) // 8 for each in samples)]))
    merged = unpack([sample.packed for sample in samples], every_slot)
    merged[:, slots] = values[places]
    extras = None if table.extras is None else table.extras[part]
    for place, sample, packed in zip(places, samples, pack(merged, every_slot), strict=True):
        label_id, name, key = rows[place][key_at - 2 : key_at + 1]
        extra = sample.extra_json if extras is None else extra_json({**sample.extra, **extras[place]})
        name = sample.name if table.names is None else name
        if (label_id, name, key, packed, extra) != content(sample):
            staged.changed_ids.append(sample.pk)
            to_write.append(
                (staged.dataset.pk, staged.versions.pk, 0, sample.pk, label_id, name, "", packed, extra)
            )
    return to_write


def _keep_alive(staged: Staged) -> None:
    batches = Batch.objects.filter(pk__in=[staged.new.pk, staged.versions.pk], state=Batch.State.STAGING)
    if batches.update(touched=timezone.now()) != 2:
        raise Conflict("The import stalled for too long and was dropped. Nothing was stored; try again.")


def _check_no_clash(staged: Staged, dataset: Dataset, began_at: int) -> None:
    """Others may edit during an import, but not the labels or keyed samples that it was matched against."""
    clash = store_labels(dataset, staged.table.label_texts) != staged.labels
    if staged.table.keys is not None and not staged.replace and not clash:
        touched = list(dataset.changes.filter(revision__gt=began_at).values_list("touched", flat=True))
        clash = None in touched or _touches_keys(staged, began_at, touched)
    if clash:
        raise Conflict(
            "Someone changed the same samples or labels during the import. Nothing was stored; try again."
        )


def _touches_keys(staged: Staged, began_at: int, touched: list) -> bool:
    ids = {sample_id for each in touched for sample_id in each}
    if not ids:
        return False
    # Hidden rows too: they hold deleted samples, and the keys that edited ones had before.
    edited = Sample.every.filter(dataset=staged.dataset, revision__gt=began_at, pk__gte=min(ids))
    keys = set(edited.values_list("key", flat=True)) - {""}
    return not ids.isdisjoint(staged.changed_ids) or not keys.isdisjoint((staged.table.keys or [])[:])


def _hide_all(edit: Edit, new: Batch) -> None:
    edit.kept_samples += edit.dataset.sample_count
    for batch in edit.dataset.batches.filter(state=Batch.State.VISIBLE):
        edit.set(batch, state=Batch.State.KEPT, kept_for=edit.revision)
    edit.count({label.pk: -label.sample_count for label in edit.dataset.labels.all()})
    edit.set(edit.dataset, first_sample_id=new.first_id)


def _show(edit: Edit, staged: Staged) -> None:
    # What undo will put back: an undone import is erased, not staged again.
    staged.new.state = Batch.State.DISCARDED
    edit.set(staged.new, state=Batch.State.VISIBLE)
    edit.set(edit.dataset, first_sample_id=min(edit.dataset.first_sample_id, staged.new.first_id))
    if staged.changed_ids:
        Batch.objects.filter(pk=staged.versions.pk).update(state=Batch.State.KEPT, kept_for=edit.revision)
        edit.kept_samples += len(staged.changed_ids)
        edit.swap_versions(staged.versions, with_keys=False)
    edit.count(staged.counts)
    edit.check_size()
    edit.note_extra_columns(staged.table.extra_columns)
    edit.touch(None)


def _summary(staged: Staged, source: str) -> str:
    if staged.replace:
        return f"Replaced all samples with {staged.imported:,} from {source}"
    updated = f" and updated {staged.updated:,}" if staged.updated else ""
    return f"Imported {counted(staged.imported, 'sample')}{updated} from {source}"

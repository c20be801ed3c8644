"""Storing a whole table: written unseen in short transactions, then shown in one last step."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from django.conf import settings
from django.db import Error as DatabaseError
from numpy.typing import NDArray

from classifier.errors import Conflict
from classifier.models import Batch, Dataset, Label, Role, Sample
from classifier.services.access import Actor, require_role
from classifier.services.database import chunks
from classifier.services.store.browsing import samples_by_id
from classifier.services.store.bulk import hidden_writes, insert_samples
from classifier.services.store.changes import Edit, editing, locked
from classifier.services.store.datasets import reveal_dataset
from classifier.services.store.packing import pack_array, pack_texts
from classifier.services.store.sample_table import SampleTable
from classifier.services.store.samples import extra_json
from classifier.services.store.spellings import respell_unused_labels, respell_unused_values
from classifier.services.store.staged_batches import keep_alive, staged_batch
from classifier.services.store.updates import KEEP_LABEL, find_updates, rekeyed
from classifier.services.store.versions import Version, insert_versions
from classifier.services.store.vocabulary import store_categories, store_labels
from classifier.values import counted, listed

_CLASH = "Someone changed the same samples or labels during the import. Nothing was stored; try again."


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
    changed: int = 0
    unchanged: int = 0
    changed_ids: list[int] = field(default_factory=list)  # those that only get a key too
    counts: Counter[int] = field(default_factory=Counter)

    @contextmanager
    def showing(self, source: str) -> Iterator[Edit]:
        """The last step, as one Change if it changes anything. What the caller writes commits with it."""
        began_at = self.dataset.revision
        with editing(user=self.user, dataset=self.dataset) as edit:
            keep_alive([self.new, self.versions])
            if edit.dataset.revision != began_at:
                _check_no_clash(self, edit.dataset, began_at)
            if self.replace:
                _hide_all(edit, self.new)
            if self.imported or self.changed_ids or edit.dataset.state == Dataset.State.STAGING:
                _show(edit, self)
                edit.summary = _summary(self, source)
            if edit.dataset.state == Dataset.State.STAGING:
                reveal_dataset(edit.dataset)
            yield edit

    def arrays(self) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """The table's stored numbers and labels in the dataset's own codes."""
        labels = np.array([label.code for label in self.labels], np.int32)[self.table.labels]
        return self.table.recoded(slice(None), self.codes), labels


@contextmanager
def staging(
    *,
    user: Actor,
    dataset: Dataset,
    table: SampleTable,
    replace: bool = False,
    report: Callable[[float], None] = lambda share: None,
    before_writing: Callable[[Staged], None] | None = None,
) -> Iterator[Staged]:
    """Write the table unseen. Unless `showing` is entered and commits, none of it ever appears.

    `dataset` is a live one, or a new one from `stage_dataset`.
    """
    require_role(user, dataset, Role.EDITOR)
    with _deleted_unless_shown(dataset), staged_batch(dataset) as new, staged_batch(dataset) as versions:
        with locked(dataset) as fresh:
            _check_size(fresh, table, replace)
            _check_label_kind(fresh, table)
            if table.new_keys.ids and table.new_keys.revision != fresh.revision:
                raise Conflict(_CLASH)
            dataset.revision, dataset.sample_count = fresh.revision, fresh.sample_count
            labels = store_labels(fresh, table.label_texts, distinct=True)
            vocabularies = store_categories(fresh, table.nominal_texts, distinct=True)
        codes = {
            column: np.array([vocabularies[table.owners[column].pk].code(text) for text in given])
            for column, given in table.categories.items()
        }
        staged = Staged(user, dataset, table, replace, new, versions, labels, codes)
        if before_writing:
            before_writing(staged)
        _write(staged, report)
        yield staged


@contextmanager
def _deleted_unless_shown(dataset: Dataset) -> Iterator[None]:
    try:
        yield
    finally:
        # If the database is what failed, housekeeping deletes it once it has lain untouched.
        with suppress(DatabaseError):
            unshown = Dataset.every.filter(pk=dataset.pk, state=Dataset.State.STAGING)
            unshown.update(state=Dataset.State.DELETED)


def _check_label_kind(dataset: Dataset, table: SampleTable) -> None:
    if dataset.predicts_number != (table.numbers is not None):
        raise Conflict(_CLASH)


def _check_size(dataset: Dataset, table: SampleTable, replace: bool) -> None:
    """Refuse before writing what is sure to be refused after."""
    may_replace = replace or table.keys is not None
    samples = len(table.labels) + (0 if may_replace else dataset.sample_count)
    settings.LIMITS.check_dataset(
        samples=samples, features=dataset.features.count(), columns=dataset.count_columns()
    )


def _write(staged: Staged, report: Callable[[float], None]) -> None:
    table = staged.table
    label_ids = np.array([*(label.pk for label in staged.labels), KEEP_LABEL], np.int64)
    may_update = table.keys is not None and not staged.replace and staged.dataset.sample_count > 0
    for part in table.parts():
        labels, values = label_ids[table.labels[part]], table.recoded(part, staged.codes)
        texts, versions = _texts(table, part), list[Version]()
        if may_update:
            new, versions = _take_updates(staged, part, labels.tolist(), values)
            labels, values = labels[new], values[new]
            texts = {column: [each[row] for row in new] for column, each in texts.items()}
        if KEEP_LABEL in labels:  # The sample that this row was to update is gone.
            raise Conflict(_CLASH)
        ids, packed = labels.tolist(), pack_array(values, table.slots)
        staged.imported += len(ids)
        staged.counts.update(dict(zip(*(each.tolist() for each in np.unique_counts(labels)), strict=True)))
        with hidden_writes():
            keep_alive([staged.new, staged.versions])
            if ids:
                insert_samples(staged.new, packed, {"label_id": ids} | texts)
            _insert_versions(staged, versions)
        report(min(1.0, part.stop / len(table.labels)))
    _write_other_keys(staged)


def _texts(table: SampleTable, part: slice) -> dict[str, Sequence[Any]]:
    """The filled columns besides `packed` and `label_id`."""
    texts: dict[str, Sequence[Any]] = {
        column: each[part] for column, each in (("name", table.names), ("key", table.keys)) if each
    }
    if table.extras:
        texts["extra_json"] = list(map(extra_json, table.extras[part]))
    if table.texts:
        texts["texts_json"] = pack_texts(table.texts_by_slot(part), len(table.labels[part]))
    if table.numbers is not None:
        texts["number"] = table.numbers[part].tolist()
    return texts


def _take_updates(
    staged: Staged, part: slice, label_ids: list[int], values: NDArray[np.float64]
) -> tuple[list[int], list[Version]]:
    """The rows that are new samples, and the new versions of those that the others change."""
    updates = list(find_updates(staged.dataset, staged.table, part, label_ids, values))
    changed = sum(update.changes for update in updates)
    staged.changed += changed
    staged.unchanged += len(updates) - changed
    staged.counts.update(update.version.label_id for update in updates)
    staged.counts.subtract(update.sample.label_id for update in updates)
    new = sorted(set(range(len(label_ids))) - {update.row for update in updates})
    return new, [each.version for each in updates if each.changes or each.version.key != each.sample.key]


def _write_other_keys(staged: Staged) -> None:
    """Samples that the table has no row for get their key as well, so that the next file finds them."""
    new_keys, done = staged.table.new_keys, set(staged.changed_ids)
    keys = {sample_id: key for key, sample_id in new_keys.ids.items() if sample_id not in done}
    for ids in chunks(list(keys), 2000):
        samples = [sample for query in samples_by_id(staged.dataset, ids) for sample in query]
        with hidden_writes():
            keep_alive([staged.new, staged.versions])
            _insert_versions(staged, [rekeyed(sample, keys[sample.pk], new_keys) for sample in samples])


def _insert_versions(staged: Staged, versions: list[Version]) -> None:
    """As hidden rows. Keys that stay are left out, which spares their index."""
    if not staged.table.new_keys.ids:
        versions = [version._replace(key="") for version in versions]
    if versions:
        insert_versions(staged.versions, versions)
        staged.changed_ids += [version.version_of for version in versions]


def _check_no_clash(staged: Staged, dataset: Dataset, began_at: int) -> None:
    """Others may edit during an import, but not the labels or keyed samples that it was matched against."""
    _check_label_kind(dataset, staged.table)
    clash = store_labels(dataset, staged.table.label_texts, distinct=True) != staged.labels
    if staged.table.keys is not None and not staged.replace and not clash:
        touched = list(dataset.changes.filter(revision__gt=began_at).values_list("touched", flat=True))
        clash = None in touched or _touches_keys(staged, began_at, touched)
    if clash:
        raise Conflict(_CLASH)


def _touches_keys(staged: Staged, began_at: int, touched: list) -> bool:
    ids = {sample_id for each in touched for sample_id in each}
    if not ids:
        return False
    # Hidden rows too: they hold deleted samples, and the keys that edited ones had before.
    edited = Sample.every.filter(dataset=staged.dataset, revision__gt=began_at, pk__gte=min(ids))
    keys = set(edited.values_list("key", flat=True)) - {""}
    table_keys = [*(staged.table.keys or [])[:], *staged.table.new_keys.ids]
    return not ids.isdisjoint(staged.changed_ids) or not keys.isdisjoint(table_keys)


def _hide_all(edit: Edit, new: Batch) -> None:
    edit.kept_samples += edit.dataset.sample_count
    for batch in edit.dataset.batches.filter(state=Batch.State.VISIBLE):
        edit.set(batch, state=Batch.State.KEPT, kept_for=edit.revision)
    edit.count({label.pk: -label.sample_count for label in edit.dataset.labels.all()})
    edit.set(edit.dataset, first_sample_id=new.first_id)


def _show(edit: Edit, staged: Staged) -> None:
    if edit.dataset.state == Dataset.State.LIVE:
        respell_unused_values(edit, staged.table.nominal_texts)
        respell_unused_labels(edit, staged.table.label_texts)
    # What undo will put back: an undone import is erased, not staged again.
    staged.new.state = Batch.State.DISCARDED
    edit.set(staged.new, state=Batch.State.VISIBLE)
    edit.set(edit.dataset, first_sample_id=min(edit.dataset.first_sample_id, staged.new.first_id))
    if staged.changed_ids:
        Batch.objects.filter(pk=staged.versions.pk).update(state=Batch.State.KEPT, kept_for=edit.revision)
        edit.kept_samples += len(staged.changed_ids)
        edit.swap_versions(staged.versions, with_keys=bool(staged.table.new_keys.ids))
    edit.count(staged.counts)
    edit.check_size()
    edit.note_extra_columns(filter(None, [*staged.table.extra_columns, staged.table.new_keys.former_column]))
    edit.touch(None)


def _summary(staged: Staged, source: str) -> str:
    if staged.replace:
        return f"Replaced all samples with {staged.imported:,} from {source}"
    counts = {"imported": staged.imported, "changed": staged.changed, "keyed": len(staged.table.new_keys.ids)}
    done = [f"{verb} {counted(count, 'sample')}" for verb, count in counts.items() if count]
    return f"{listed(done).capitalize() or 'Imported no samples'} from {source}"

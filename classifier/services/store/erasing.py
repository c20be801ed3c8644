"""Erasing the labels, values and names that neither a sample nor undo can need any more."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import Exists, OuterRef, Q
from numpy.typing import NDArray

from classifier.models import Batch, Category, Change, Dataset, Evaluation, Feature, Job, KeptSample, Sample
from classifier.models.datasets import new_stamp
from classifier.services.database import as_columns, chunks, consistent_read, yielding_transaction
from classifier.services.store.browsing import sample_titles
from classifier.services.store.changes import locked
from classifier.services.store.features import next_slot
from classifier.services.store.packing import unpack, with_cells, with_texts
from classifier.services.store.unused_ngrams import store_rewrites, without_unused_ngrams
from classifier.values import quote

# From the first quotation mark to the last, as a quoted text may hold such marks itself.
_QUOTED = re.compile("“.*”", re.DOTALL)
_ERASED = "“…”"
_LONGEST_QUOTED = 2000
_CELLS_A_READ = 200_000


def erase_unused(dataset: Dataset) -> bool:
    """False if the dataset is in use or changes meanwhile, and so still needs erasing.

    The samples are read without the lock, so what was found counts only if the revision still stands.
    """
    if _in_use(dataset):
        return False
    needed = _named_by_undo(dataset)
    removed = list(Feature.every.filter(dataset=dataset, removed=True).exclude(name=""))
    removed = [feature for feature in removed if feature.pk not in needed["feature"]]
    slots = np.array([slot for feature in removed for slot in feature.slots], np.intp)
    _blank_cells(dataset, slots)
    _blank_texts(dataset, removed)
    _erase_kept_copies(dataset, slots)
    categories = _unused_categories(dataset)
    labels = list(set(_labels_without_samples(dataset)) - needed["label"])
    gone = {
        quote(each) for each in chain(removed, *(dataset.labels.filter(pk__in=ids) for ids in chunks(labels)))
    }
    rewritten = _history_without(dataset, gone)
    scores = without_unused_ngrams(
        dataset, (as_columns(rows, 2)[1] for rows in _every_row(dataset, "texts_json"))
    )
    with locked(dataset) as fresh:
        if fresh.stamp != dataset.stamp or _in_use(dataset):
            return False
        _delete(fresh, categories, labels, removed)
        store_rewrites(fresh, scores)
        Change.objects.bulk_update(rewritten, ["summary"], batch_size=500)
        fresh.needs_erasing = False
        fresh.save(update_fields=["needs_erasing", "categories_stamp", "evaluation_stamp"])
    return True


def _in_use(dataset: Dataset) -> bool:
    """An import or another job may hold codes that no sample has yet. Discarded samples go first."""
    unsettled = dataset.batches.filter(state__in=[Batch.State.STAGING, Batch.State.DISCARDED])
    return unsettled.exists() or dataset.jobs.filter(state__in=Job.OPEN).exists()


def _named_by_undo(dataset: Dataset) -> dict[str, set[int]]:
    """By model: the ids that some step of undo or redo refers to."""
    named = defaultdict(set)
    for steps in dataset.changes.filter(undo_bytes__gt=0).values_list("undo_steps", flat=True).iterator(10):
        for step in steps:
            match step:
                case "set", model, pk, _:
                    named[model].add(pk)
                case "count", changes:
                    named["label"].update(label_id for label_id, _ in changes)
    return named


def _every_row(dataset: Dataset, column: str = "packed") -> Iterator[list[tuple[int, Any]]]:
    """Ids and that column, of the samples kept for undo too."""
    # The second value steers PostgreSQL to the index on (dataset, id), as in `samples_of`.
    rows = Sample.every.filter(dataset_id__in=[dataset.pk, 0]).order_by("dataset_id", "pk")
    size, after = max(100, _CELLS_A_READ // (next_slot(dataset) + (10 if column == "packed" else 200))), 0
    while chunk := list(rows.filter(pk__gt=after).values_list("pk", column)[:size]):
        yield chunk
        after = chunk[-1][0]


def _blank_cells(dataset: Dataset, slots: NDArray[np.intp]) -> None:
    for rows in _every_row(dataset) if len(slots) else ():
        ids, packed = as_columns(rows, 2)
        filled = np.flatnonzero(~np.isnan(unpack(packed, slots)).all(axis=1))
        changes = [(with_cells(packed[at], slots, np.nan), ids[at], packed[at]) for at in filled]
        _overwrite(dataset, "packed", changes)


def _erase_kept_copies(dataset: Dataset, slots: NDArray[np.intp]) -> None:
    """Keeping a doubted sample copies its values and its number, which must not outlast the sample's own."""
    copies, versions = list(dataset.kept_samples.all()), defaultdict(list)
    with consistent_read():
        for ids in chunks([each.sample_id for each in copies]):
            rows = Sample.every.filter(Q(pk__in=ids) | Q(version_of__in=ids), dataset=dataset)
            for pk, version_of, packed, number in rows.values_list("pk", "version_of", "packed", "number"):
                versions[version_of or pk].append((bytes(packed), number))
    for each in copies:
        values, numbers = as_columns(versions[each.sample_id], 2)
        unchanged = KeptSample.objects.filter(pk=each.pk, packed=each.packed, number=each.number)
        if each.number not in numbers:
            unchanged.delete()
        elif each.packed and bytes(each.packed) not in values:
            blanked = with_cells(each.packed, slots, np.nan)
            unchanged.update(packed=blanked if blanked in values else b"")


def _blank_texts(dataset: Dataset, features: Sequence[Feature]) -> None:
    blanks = {feature.slot: None for feature in features if feature.new_kind().textual}
    for rows in _every_row(dataset, "texts_json") if blanks else ():
        changes = [(new, pk, old) for pk, old in rows if (new := with_texts(old, blanks)) != old]
        _overwrite(dataset, "texts_json", changes)


def _overwrite(dataset: Dataset, column: str, changes: list[tuple[Any, int, Any]]) -> None:
    """Each is the new value, the id and the old value. A row that was edited since is left alone."""
    if changes:
        update = f"UPDATE {Sample._meta.db_table} SET {column} = %s WHERE id = %s AND {column} = %s"
        with yielding_transaction(), locked(dataset), connection.cursor() as cursor:
            cursor.executemany(update, changes)


def _unused_categories(dataset: Dataset) -> list[int]:
    """Their ids. The samples are read only until every value has been met."""
    unmet = defaultdict[int, dict[float, int]](dict)
    stored = Category.objects.filter(feature__dataset=dataset)
    for slot, code, pk in stored.values_list("feature__slot", "code", "pk"):
        unmet[slot][code] = pk
    for rows in _every_row(dataset) if unmet else ():
        slots = [slot for slot, codes in unmet.items() if codes]
        if not slots:
            break
        for slot, column in zip(slots, unpack(as_columns(rows, 2)[1], np.array(slots)).T, strict=True):
            for code in np.unique(column).tolist():
                unmet[slot].pop(code, None)
    return [pk for codes in unmet.values() for pk in codes.values()]


def _labels_without_samples(dataset: Dataset) -> list[int]:
    kept_for_undo = Exists(Sample.every.filter(label=OuterRef("pk")))
    return list(dataset.labels.filter(~kept_for_undo, sample_count=0).values_list("pk", flat=True))


def _delete(dataset: Dataset, categories: list[int], labels: list[int], features: list[Feature]) -> None:
    for ids in chunks(categories):
        Category.objects.filter(pk__in=ids).delete()
    for ids in chunks(labels):
        dataset.labels.filter(pk__in=ids).delete()
    # The row stays, so that its slot is never given out again.
    for ids in chunks([feature.pk for feature in features]):
        Feature.every.filter(pk__in=ids).update(name="")
    if categories or labels:
        dataset.categories_stamp = new_stamp()
    # An evaluation of an earlier revision may hold the codes of these labels. It was due for a refresh.
    if labels and Evaluation.objects.filter(dataset=dataset).exclude(stamp=dataset.stamp).delete()[0]:
        dataset.evaluation_stamp = ""


def _history_without(dataset: Dataset, gone: set[str]) -> list[Change]:
    """The changes whose summaries quote a name that is erased, rewritten. All other history stays whole.

    `gone` holds the labels and features being erased, as quoted.
    """
    reachable = Q(state=Change.State.UNDOABLE) | Q(state=Change.State.UNDONE, undo_bytes__gt=0)
    changes = list(
        dataset.changes.filter(~reachable, summary__contains="“").only("summary", "touched", "dataset")
    )
    names = chain(dataset.labels.all(), Feature.every.filter(dataset=dataset), dataset.extra_columns)
    held = set(map(quote, names)) - gone | {_ERASED}
    # Only a change to one sample quotes its title.
    of_one = [(each.touched[0], each.summary) for each in changes if each.touched and len(each.touched) == 1]
    titles = sample_titles(list({sample_id for sample_id, _ in of_one}))
    for sample_id, summary in of_one:
        gone = gone.union(_quoted_but_not(summary, held, quote(titles.get(sample_id, "…"))))
    rewritten = []
    for change in changes:
        parts = gone.intersection(_spans(change.summary))
        for part in sorted(parts, key=len, reverse=True):
            change.summary = change.summary.replace(part, _ERASED)
        rewritten += [change] * bool(parts)
    return rewritten


def _spans(summary: str) -> Iterator[str]:
    """Whatever may be one quoted name. A name may hold quotation marks itself."""
    for start in re.finditer("“", summary):
        name = summary[start.start() : start.start() + _LONGEST_QUOTED]
        yield from (name[: end.end()] for end in re.finditer("”", name))


def _quoted_but_not(summary: str, held: set[str], title: str) -> list[str]:
    for part in sorted(
        {span for span in _spans(summary) if span == title or span in held}, key=len, reverse=True
    ):
        summary = summary.replace(part, "\0")
    return [part for piece in summary.split("\0") for part in _QUOTED.findall(piece)]

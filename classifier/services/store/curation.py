"""Bulk actions: relabelling and deleting samples, renaming and merging labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from django.conf import settings
from django.db.models import QuerySet

from classifier.errors import Conflict, NotFound, TooLarge
from classifier.models import Dataset, Label, Sample
from classifier.services.access import Actor
from classifier.services.store.browsing import find_samples, get_sample, samples_by_id, samples_of
from classifier.services.store.changes import Edit, editing, locked
from classifier.services.store.samples import parse_any_label, parse_label
from classifier.services.store.versions import Version, replace_samples
from classifier.services.store.vocabulary import store_labels
from classifier.values import counted, number_text, quote

# Ids, or a query for a whole filter. Samples of other datasets are passed over.
Selection = Sequence[int] | QuerySet[Sample]


class _Chosen(NamedTuple):
    id: int
    label_id: int
    batch_id: int


@dataclass(frozen=True)
class BulkPreview:
    """What a bulk edit would act on. It covers no more samples than one may change, and one over."""

    labels: list[tuple[str, int]]  # with their samples, the commonest first
    fingerprint: str

    @property
    def count(self) -> int:
        return sum(count for _, count in self.labels)


def preview_of(samples: QuerySet[Sample]) -> BulkPreview:
    rows = list(
        samples.values_list("pk", "revision", "label_id", "number")[: settings.LIMITS.bulk_samples + 1]
    )
    counts = Counter(row[2:] for row in rows)
    labels = Label.objects.in_bulk({label_id for label_id, _ in counts})
    named = [
        (labels[label_id].text if number is None else number_text(number), count)
        for (label_id, number), count in counts.most_common()
    ]
    return BulkPreview(named, sha256(repr(sorted(rows)).encode()).hexdigest())


@contextmanager
def as_previewed(datasets: Sequence[Dataset], samples: QuerySet[Sample], fingerprint: str) -> Iterator[None]:
    """One transaction over the datasets, entered only if the samples are still just as they were shown."""
    with ExitStack() as locks:
        # In order, so that two requests take their locks the same way round.
        for dataset in sorted(datasets, key=lambda each: each.pk):
            locks.enter_context(locked(dataset))
        if preview_of(samples).fingerprint != fingerprint:
            raise Conflict(
                "Someone changed these samples after you were asked, so nothing was done. "
                "This page now shows them as they are."
            )
        yield


def _choose(dataset: Dataset, selection: Selection) -> list[_Chosen]:
    limit = settings.LIMITS.bulk_samples
    if isinstance(selection, QuerySet):
        selection = list(selection.values_list("pk", flat=True)[: limit + 1])
    if len(selection) > limit:
        raise TooLarge(f"One bulk edit may change at most {limit:,} samples. Narrow the selection.")
    queries = samples_by_id(dataset, sorted(set(selection)))
    return [_Chosen(*row) for query in queries for row in query.values_list(*_Chosen._fields)]


def _named(dataset: Dataset, ids: Sequence[int]) -> str:
    return quote(get_sample(dataset, ids[0])) if len(ids) == 1 else counted(len(ids), "sample")


def delete_samples(*, user: Actor, dataset: Dataset, selection: Selection) -> None:
    with editing(user=user, dataset=dataset) as edit:
        if chosen := _choose(edit.dataset, selection):
            edit.summary = f"Deleted {_named(edit.dataset, [each.id for each in chosen])}"
            kept = edit.kept_batch(first_id=chosen[0].id, size=len(chosen))
            edit.set_samples("batch_id", kept.pk, {each.id: each.batch_id for each in chosen})
            edit.count(lost=[each.label_id for each in chosen])
            # The deleted rows stay for undo, and a list's first page should not have to walk past them.
            if first_id := samples_of(edit.dataset).values_list("pk", flat=True).first():
                edit.set(edit.dataset, first_sample_id=first_id)


def relabel_samples(*, user: Actor, dataset: Dataset, selection: Selection, label: object) -> None:
    with editing(user=user, dataset=dataset) as edit:
        if edit.dataset.predicts_number:
            _set_numbers(edit, _choose(edit.dataset, selection), float(parse_any_label(edit.schema, label)))
            return
        (target,) = store_labels(edit.dataset, [parse_label(label)])
        if chosen := [each for each in _choose(edit.dataset, selection) if each.label_id != target.pk]:
            named = _named(edit.dataset, [each.id for each in chosen])
            edit.summary = f"Relabelled {named} as {quote(target)}"
            _relabel(edit, chosen, target)


def _set_numbers(edit: Edit, chosen: Sequence[_Chosen], number: float) -> None:
    queries = samples_by_id(edit.dataset, [each.id for each in chosen])
    others = [Version.of(sample) for query in queries for sample in query.exclude(number=number)]
    if others:
        named = _named(edit.dataset, [each.version_of for each in others])
        edit.summary = f"Relabelled {named} as {quote(number_text(number))}"
        replace_samples(edit, [each._replace(number=number) for each in others])


def _relabel(edit: Edit, chosen: Sequence[_Chosen], target: Label) -> None:
    edit.set_samples("label_id", target.pk, {each.id: each.label_id for each in chosen})
    edit.count(gained={target.pk: len(chosen)}, lost=[each.label_id for each in chosen])
    edit.check_size()


def rename_label(*, user: Actor, dataset: Dataset, label: object, to: object) -> None:
    """If the new name is another label's, the two are merged, which is a bulk edit."""
    with editing(user=user, dataset=dataset) as edit:
        text, source = parse_label(to), edit.schema.label(parse_label(label))
        if source is None:
            raise NotFound(f"This dataset has no label {quote(label)}.")
        target = edit.schema.label(text)
        if target in (None, source):
            if edit.set(Label.objects.get(pk=source.pk), text=text):
                edit.summary = f"Renamed the label {quote(source)} to {quote(text)}"
        else:
            _relabel(edit, _choose(edit.dataset, find_samples(edit.schema, label=source.text)), target)
            edit.summary = f"Merged the label {quote(source)} into {quote(target)}"

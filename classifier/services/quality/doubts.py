"""Samples that deserve a second look, and an editor's rulings on them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from msgspec import convert

from classifier.errors import Conflict
from classifier.knn.quality.split_finding import Relation
from classifier.knn.quality.suspects import Suspect
from classifier.knn.split import Split
from classifier.models import Batch, Dataset, Doubt, Evaluation, KeptSample, Role
from classifier.services.access import Actor, require_role
from classifier.services.arrays import snapshots
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.database import insert_rows
from classifier.services.quality.evidence import Evidence, weigh
from classifier.services.quality.results import DoubtedSample
from classifier.services.quality.splits import build_split
from classifier.services.recent import Recent
from classifier.services.store.browsing import StoredSample, describe_samples, get_sample, samples_of
from classifier.services.store.changes import locked
from classifier.services.store.curation import delete_samples, relabel_samples
from classifier.services.store.samples import parse_label
from classifier.services.store.schema import Schema, schema_of
from classifier.values import quote

RULINGS = ("keep", "relabel", "delete")
_CHECKED_AT_ONCE = 50
_splits: Recent[tuple[str, Split]] = Recent(share=0.02)
_COLUMNS = (
    "dataset_id", "sample_id", "score", "reason", "feature_id",
    "label_id", "suggested_id", "number", "suggested_number",
)  # fmt: skip


def replace_doubts(schema: Schema, suspects: Iterable[Suspect]) -> None:
    """Kept samples are stored too, in case the keeping is taken back."""
    dataset, labels = schema.dataset, [label.pk for label in schema.labels]
    rows = []
    for each in suspects:
        feature = schema.feature_at(each.column).pk if each.column >= 0 else None
        claims = (
            (labels[0], labels[0], each.label, each.suggested)
            if dataset.predicts_number
            else (labels[int(each.label)], labels[int(each.suggested)], None, None)
        )
        rows.append((dataset.pk, each.id, each.score, each.reason, feature, *claims))
    dataset.doubts.all().delete()
    insert_rows(Doubt._meta.db_table, _COLUMNS, rows)


def open_doubts(*, user: Actor, dataset: Dataset) -> QuerySet[Doubt]:
    """From the last evaluation, most doubtful first, less those that have been dealt with since."""
    require_role(user, dataset, Role.EDITOR)
    kept = KeptSample.objects.filter(sample=OuterRef("sample"), label=OuterRef("label"))
    doubts = dataset.doubts.all()
    if dataset.predicts_number:
        doubts, kept = doubts.filter(sample__number=F("number")), kept.filter(number=OuterRef("number"))
    extreme, same_values = Q(reason=Doubt.Reason.EXTREME), kept.filter(packed=OuterRef("sample__packed"))
    maybe_corrected = Q(sample__revision__gt=F("dataset__evaluation__revision")) | Q(feature__removed=True)
    return (
        doubts.filter(
            sample__batch__state=Batch.State.VISIBLE, sample__label=F("label"), suggested__sample_count__gt=0
        )
        .exclude(extreme & (maybe_corrected | Exists(same_values)))
        .exclude(~extreme & Exists(kept))
        .select_related("sample", "label", "suggested", "feature")
        .defer("sample__packed", "sample__extra_json", "sample__texts_json")
        .order_by("pk")
    )


class Case(NamedTuple):
    """A doubt that still stands. Its `suggested` label is the one that the evidence now points to."""

    doubt: Doubt
    evidence: Evidence


def standing(snapshot: Snapshot, doubts: Sequence[Doubt]) -> list[Case]:
    """Those of the open doubts that the samples still bear out. Call it while pinned."""
    if not doubts:
        return []
    cases, evidence = [], weigh(snapshot, list(map(_suspect, doubts)), _evaluated_split(snapshot))
    for doubt, found in zip(doubts, evidence, strict=True):
        if found is None:
            continue
        if doubt.number is None:
            doubt.suggested = snapshot.schema.labels[int(found.suggested)]
        else:
            doubt.suggested_number = found.suggested
        cases.append(Case(doubt, found))
    return cases


def _suspect(doubt: Doubt) -> Suspect:
    if doubt.number is None or doubt.suggested_number is None:
        return Suspect(doubt.sample_id, doubt.label.code, doubt.suggested.code, doubt.score, doubt.reason)
    return Suspect(doubt.sample_id, doubt.number, doubt.suggested_number, doubt.score, doubt.reason)


def next_case(snapshot: Snapshot, doubts: QuerySet[Doubt]) -> tuple[Case | None, int]:
    """The first that stands, and how many may be left. Only the first few are checked."""
    count = doubts.count()
    for start in range(0, count, _CHECKED_AT_ONCE):
        checked = list(doubts[start : start + _CHECKED_AT_ONCE])
        if cases := standing(snapshot, checked):
            return cases[0], count - start - len(checked) + len(cases)
    return None, 0


def _evaluated_split(snapshot: Snapshot) -> Split:
    """Reading its column is slow, so it is held until the next evaluation."""
    stored = Evaluation.objects.filter(dataset=snapshot.schema.dataset)
    stamp, relation = stored.values_list("stamp", "findings__relation").first() or ("", None)
    held = _splits.get(snapshot.schema.dataset.pk)
    if held is None or held[0] != stamp:
        held = stamp, build_split(snapshot, convert(relation or {}, Relation))
        _splits.put(snapshot.schema.dataset.pk, held, 40 * len(held[1].ids))
    # A split remembers the samples that it last served, which must not outlive their own cache.
    return replace(held[1])


def describe_doubt(doubt: Doubt) -> DoubtedSample:
    label = doubt.label.text if doubt.number is None else doubt.number
    suggested = doubt.suggested.text if doubt.suggested_number is None else doubt.suggested_number
    feature = doubt.feature.name if doubt.feature else None
    return DoubtedSample(
        doubt.sample_id, doubt.sample.name, label, suggested, doubt.score, doubt.reason, feature
    )


class Witness(NamedTuple):
    sample: StoredSample
    distance: float
    adjusted: float | None


def lay_out(snapshot: Snapshot, case: Case) -> tuple[StoredSample, list[Witness]]:
    """The sample and its evidence, as they are stored. Call it while pinned."""
    schema, found = snapshot.schema, case.evidence
    ids = [case.doubt.sample_id, *found.ids]
    stored = samples_of(schema.dataset).in_bulk(ids)
    sample, *neighbours = describe_samples(schema, [stored[pk] for pk in ids])
    return sample, list(map(Witness, neighbours, found.distances, found.adjusted or repeat(None)))


def keep_sample(*, user: Actor, dataset: Dataset, sample_id: int) -> None:
    """It stays out of the doubts for as long as it has its present label, unless it gains a wild value."""
    with locked(dataset) as dataset:
        require_role(user, dataset, Role.EDITOR)
        sample = get_sample(dataset, sample_id)
        dataset.kept_samples.update_or_create(
            sample=sample,
            label_id=sample.label_id,
            defaults={"packed": sample.packed, "number": sample.number},
        )


def unkeep_sample(*, user: Actor, dataset: Dataset, sample_id: int) -> None:
    require_role(user, dataset, Role.EDITOR)
    dataset.kept_samples.filter(sample=get_sample(dataset, sample_id)).delete()


def rule_on(
    *, user: Actor, dataset: Dataset, sample_id: int, seen_revision: int, action: str, label: object = None
) -> tuple[str, int | None]:
    """Apply one of RULINGS, unless someone has changed the sample since `seen_revision`.

    Returns what was done, and the revision that it made, if any. A relabelled sample is kept too.
    """
    if action == "relabel":
        with snapshots.pinned(dataset) as snapshot:
            if not standing(snapshot, list(open_doubts(user=user, dataset=dataset).filter(sample=sample_id))):
                raise Conflict("This sample is no longer in doubt, so it was left alone.")
    with locked(dataset) as dataset:
        require_role(user, dataset, Role.EDITOR)
        sample, before = get_sample(dataset, sample_id), dataset.revision
        if sample.revision != seen_revision:
            raise Conflict("Someone changed this sample since you opened it, so it was left alone.")
        if action == "delete":
            delete_samples(user=user, dataset=dataset, selection=[sample_id])
        else:
            if action == "relabel":
                _require_label(dataset, label)
                relabel_samples(user=user, dataset=dataset, selection=[sample_id], label=label)
            keep_sample(user=user, dataset=dataset, sample_id=sample_id)
        if dataset.revision == before:
            return f"Kept {quote(sample)}", None
        return dataset.changes.get(revision=dataset.revision).summary, dataset.revision


def _require_label(dataset: Dataset, label: object) -> None:
    """A card must not bring back a label that has since been renamed."""
    if not dataset.predicts_number:
        known = schema_of(dataset).label(parse_label(label))
        if known is None or not known.sample_count:
            raise Conflict(f"There is no label {quote(label)} any more, so the sample was left alone.")

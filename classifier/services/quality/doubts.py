"""Samples that deserve a second look, and an editor's rulings on them."""

from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from classifier.errors import Conflict
from classifier.knn.quality.doubts import Suspect
from classifier.knn.quality.evaluation import review_settings
from classifier.knn.quality.importance import importance
from classifier.models import Batch, Dataset, Doubt, KeptSample, Role
from classifier.services.access import Actor, require_role
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.database import insert_rows
from classifier.services.quality.results import DoubtedSample
from classifier.services.store.browsing import StoredSample, describe_samples, get_sample, samples_of
from classifier.services.store.changes import locked
from classifier.services.store.curation import delete_samples, relabel_samples
from classifier.services.store.schema import Schema
from classifier.values import quote

RULINGS = ("keep", "relabel", "delete")
SHOWN_FEATURES = 8
_COLUMNS = ("dataset_id", "sample_id", "label_id", "suggested_id", "score", "reason", "feature_id")


def replace_doubts(schema: Schema, suspects: Iterable[Suspect]) -> None:
    """Kept samples are stored too, in case the keeping is taken back."""
    dataset, labels = schema.dataset, [label.pk for label in schema.labels]
    rows = []
    for sample_id, label, suggested, score, reason, column in suspects:
        feature = schema.feature_at(column).pk if column >= 0 else None
        rows.append((dataset.pk, sample_id, labels[label], labels[suggested], score, reason, feature))
    dataset.doubts.all().delete()
    insert_rows(Doubt._meta.db_table, _COLUMNS, rows)


def open_doubts(*, user: Actor, dataset: Dataset) -> QuerySet[Doubt]:
    """From the last evaluation, most doubtful first, less those that have been dealt with since."""
    require_role(user, dataset, Role.EDITOR)
    kept = KeptSample.objects.filter(sample=OuterRef("sample"), label=OuterRef("label"))
    maybe_corrected = Q(sample__revision__gt=F("dataset__evaluation__revision")) | Q(feature__removed=True)
    return (
        dataset.doubts.filter(
            sample__batch__state=Batch.State.VISIBLE, sample__label=F("label"), suggested__sample_count__gt=0
        )
        .exclude(Q(reason=Doubt.Reason.EXTREME) & maybe_corrected)
        .exclude(Exists(kept))
        .select_related("sample", "label", "suggested", "feature")
        .defer("sample__packed", "sample__extra_json")
        .order_by("pk")
    )


def describe_doubt(doubt: Doubt) -> DoubtedSample:
    labels, feature = (doubt.label.text, doubt.suggested.text), doubt.feature.name if doubt.feature else None
    return DoubtedSample(doubt.sample_id, doubt.sample.name, *labels, doubt.score, doubt.reason, feature)


class Comparison(NamedTuple):
    sample: StoredSample
    neighbours: list[tuple[StoredSample, float]]
    features: list[str]


def lay_out(snapshot: Snapshot, doubt: Doubt) -> Comparison:
    """The sample beside its nearest neighbours, on the features that matter most. Call it while pinned."""
    schema, samples, own = snapshot.schema, snapshot.samples, [doubt.sample_id]
    settings = review_settings(schema.settings, samples)
    found = snapshot.classify(samples.take(own)[0], settings, show=settings.k, leave_out=own).neighbours(0)
    ids, distances = found["id"].tolist(), found["distance"].tolist()
    stored = samples_of(schema.dataset).in_bulk(own + ids)
    sample, *neighbours = describe_samples(schema, [stored[pk] for pk in own + ids])
    shares = importance(samples, settings, schema.weights, schema.layout.starts)
    ranked = [schema.names[place] for place in (-shares).argsort(kind="stable")]
    features = dict.fromkeys([doubt.feature.name, *ranked] if doubt.feature else ranked)
    return Comparison(sample, list(zip(neighbours, distances, strict=True)), list(features)[:SHOWN_FEATURES])


def keep_sample(*, user: Actor, dataset: Dataset, sample_id: int) -> None:
    """It stays out of the doubts for as long as it has its present label."""
    with locked(dataset) as dataset:
        require_role(user, dataset, Role.EDITOR)
        sample = get_sample(dataset, sample_id)
        dataset.kept_samples.get_or_create(sample=sample, label_id=sample.label_id)


def unkeep_sample(*, user: Actor, dataset: Dataset, sample_id: int) -> None:
    require_role(user, dataset, Role.EDITOR)
    dataset.kept_samples.filter(sample=get_sample(dataset, sample_id)).delete()


def rule_on(
    *, user: Actor, dataset: Dataset, sample_id: int, seen_revision: int, action: str, label: object = None
) -> tuple[str, int | None]:
    """Apply one of RULINGS, unless someone has changed the sample since `seen_revision`.

    Returns what was done, and the revision that it made, if any. A relabelled sample is kept too.
    """
    with locked(dataset) as dataset:
        require_role(user, dataset, Role.EDITOR)
        sample, before = get_sample(dataset, sample_id), dataset.revision
        if sample.revision != seen_revision:
            raise Conflict("Someone changed this sample since you opened it, so it was left alone.")
        if action == "delete":
            delete_samples(user=user, dataset=dataset, selection=[sample_id])
        else:
            if action == "relabel":
                relabel_samples(user=user, dataset=dataset, selection=[sample_id], label=label)
            keep_sample(user=user, dataset=dataset, sample_id=sample_id)
        if dataset.revision == before:
            return f"Kept {quote(sample)}", None
        return dataset.changes.get(revision=dataset.revision).summary, dataset.revision

"""Giving stored samples other contents. The former ones stay as hidden rows, for undo."""

from collections.abc import Sequence
from typing import NamedTuple

from django.conf import settings

from classifier.errors import Conflict, TooLarge
from classifier.models import Batch, Sample
from classifier.services.database import insert_rows
from classifier.services.store.browsing import stream_samples
from classifier.services.store.changes import Edit, next_sample_id


class Version(NamedTuple):
    """What a stored sample is to become, under the names of its columns."""

    version_of: int
    label_id: int
    name: str
    key: str
    packed: bytes
    extra_json: str
    number: float | None
    texts_json: str | None

    @classmethod
    def of(cls, sample: Sample) -> "Version":
        fields = (
            sample.pk,
            sample.label_id,
            sample.name,
            sample.key,
            bytes(sample.packed),
            sample.extra_json,
        )
        return cls(*fields, sample.number, sample.texts_json)


def every_version(edit: Edit, action: str) -> list[Version]:
    """All the samples as they are, for an edit that changes each one. `action` names it in a refusal."""
    dataset, limit = edit.dataset, settings.LIMITS.bulk_samples
    if dataset.sample_count > limit:
        raise TooLarge(
            f"{action} would change {dataset.sample_count:,} samples, and one edit may change at most "
            f"{limit:,}. Export the dataset and import it as you want it."
        )
    if dataset.batches.filter(state=Batch.State.STAGING).exists():
        raise Conflict(f"A file is being imported. {action} must wait until that has ended.")
    rows = stream_samples(edit.schema, *Version._fields[1:])
    return [Version._make((*row[:4], bytes(row[4]), *row[5:])) for chunk in rows for row in chunk]


def insert_versions(batch: Batch, versions: Sequence[Version], revision: int = 0) -> None:
    rows = [(batch.dataset_id, batch.pk, revision, *version) for version in versions]
    insert_rows(Sample._meta.db_table, ("dataset_id", "batch_id", "revision", *Version._fields), rows)


def replace_samples(edit: Edit, versions: Sequence[Version]) -> None:
    """The caller keeps the labels' counts."""
    if versions:
        batch = edit.kept_batch(first_id=next_sample_id(), size=len(versions))
        insert_versions(batch, versions, edit.revision)
        edit.swap_versions(batch, with_keys=True)
        edit.touch(version.version_of for version in versions)

"""Giving stored samples other contents. The former ones stay as hidden rows, for undo."""

from collections.abc import Sequence
from typing import NamedTuple

from classifier.models import Batch, Sample
from classifier.services.database import insert_rows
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
        return cls(
            sample.pk,
            sample.label_id,
            sample.name,
            sample.key,
            bytes(sample.packed),
            sample.extra_json,
            sample.number,
            sample.texts_json,
        )


def insert_versions(batch: Batch, versions: Sequence[Version], revision: int = 0) -> None:
    rows = [(batch.dataset_id, batch.pk, revision, *version) for version in versions]
    insert_rows(Sample._meta.db_table, ("dataset_id", "batch_id", "revision", *Version._fields), rows)


def replace_samples(edit: Edit, versions: Sequence[Version], *, with_keys: bool = False) -> None:
    """The caller keeps the labels' counts. Keys that stay are left out, which spares their index."""
    if versions:
        versions = versions if with_keys else [version._replace(key="") for version in versions]
        batch = edit.kept_batch(first_id=next_sample_id(), size=len(versions))
        insert_versions(batch, versions, edit.revision)
        edit.swap_versions(batch, with_keys=with_keys)
        edit.touch(version.version_of for version in versions)

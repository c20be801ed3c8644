"""Copying a dataset, for a user who wants their own to change."""

import numpy as np
import orjson
from msgspec import Struct, convert, to_builtins
from msgspec.structs import replace

from classifier.models import Dataset, Job
from classifier.services.access import Actor
from classifier.services.arrays import snapshots
from classifier.services.inputs import text_field
from classifier.services.quality.split_choice import copy_split
from classifier.services.store.browsing import stream_samples
from classifier.services.store.datasets import DatasetDefinition, stage_dataset
from classifier.services.store.scores import describe_scores, restore_scores
from classifier.services.store.staging import SampleTable, staging
from classifier.services.work.job_runs import Run
from classifier.services.work.jobs import require_disk_space, start_job
from classifier.tables.profile import Profile
from classifier.values import MAX_TEXT, quote

_LONG_CELLS = 2_000_000


class CopyResult(Struct):
    dataset: str
    imported: int


def start_copy(*, user: Actor, dataset: Dataset, name: object = None) -> Job:
    """The copy is private, and has the samples, features and settings but not the history."""
    options = {"name": text_field(name, "name") or f"Copy of {dataset.name}"[:MAX_TEXT]}
    cells = dataset.cell_count
    require_disk_space(8 * cells)
    return start_job(user=user, kind="copy", dataset=dataset, options=options, long=cells > _LONG_CELLS)


def run_copy(run: Run) -> CopyResult:
    with snapshots.pinned(run.dataset) as snapshot:
        schema, source = snapshot.schema, run.dataset
        definition = DatasetDefinition.of(schema.dataset)
        scores = describe_scores(schema)
        values, labels = snapshot.take(snapshot.samples.ids())
        texts = [row[1:] for rows in stream_samples(schema, "name", "key", "extra_json") for row in rows]
    names, keys, extras = zip(*texts, strict=True) if texts else ((), (), ())
    definition = replace(definition, name=run.options["name"], public=False)
    copy = stage_dataset(user=run.user, data=to_builtins(definition), k_follows_size=source.k_follows_size)
    # An old spelling that has no samples must not stand in for the present one.
    used, labels = np.unique(labels, return_inverse=True)
    table = SampleTable(
        features=list(copy.features.all()),
        values=values,
        categories={
            schema.layout.starts[at]: schema.kinds[at].vocabulary.texts for at in schema.layout.coded
        },
        labels=labels,
        label_texts=[schema.label_kind.texts[code] for code in used],
        names=names,
        keys=keys,
        extras=[orjson.loads(extra or "{}") for extra in extras] if any(extras) else None,
        extra_columns=source.extra_columns,
    )
    with (
        staging(user=run.user, dataset=copy, table=table, report=run.part(0.2, 1)) as staged,
        staged.showing(quote(run.dataset)) as edit,
    ):
        profile = convert(source.import_profile, Profile).with_slots(
            (each.slot for each in schema.features), (each.slot for each in table.features)
        )
        edit.set(edit.dataset, import_profile=to_builtins(profile), settings_by_user=source.settings_by_user)
        copy_split(edit, source)
        restore_scores(edit, scores)
        result = CopyResult(edit.dataset.slug, staged.imported)
        run.commit(result, dataset=edit.dataset)
    return result

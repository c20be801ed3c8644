"""Copying a dataset, for a user who wants their own to change."""

import numpy as np
import orjson
from msgspec import Struct, convert, to_builtins
from msgspec.structs import replace

from classifier.knn.definitions import DatasetDefinition
from classifier.models import Dataset, Job
from classifier.services.access import Actor
from classifier.services.database import as_columns, consistent_read
from classifier.services.inputs import text_field
from classifier.services.quality.calibration import exported_trust, restore_trust
from classifier.services.quality.split_choice import copy_split
from classifier.services.store.browsing import stream_samples
from classifier.services.store.datasets import stage_dataset
from classifier.services.store.packing import unpack
from classifier.services.store.sample_table import SampleTable
from classifier.services.store.schema import Schema, current_schema
from classifier.services.store.scores import describe_scores, restore_scores
from classifier.services.store.staging import staging
from classifier.services.work.job_runs import Run
from classifier.services.work.jobs import require_disk_space, start_job
from classifier.tables.profile import Profile
from classifier.values import MAX_TEXT, quote

_LONG_CELLS = 2_000_000
_COPIED = ("label_id", "number", "texts_json", "name", "key", "extra_json")


class CopyResult(Struct):
    dataset: str
    imported: int


def start_copy(*, user: Actor, dataset: Dataset, name: object = None) -> Job:
    """The copy is private, and has the samples, features and settings but not the history."""
    options = {"name": text_field(name, "name") or f"Copy of {dataset.name}"[:MAX_TEXT]}
    cells = dataset.cell_count
    require_disk_space(8 * cells)
    return start_job(user=user, kind="copy", dataset=dataset, options=options, long=cells > _LONG_CELLS)


def _table_of(schema: Schema) -> SampleTable:
    """All the samples, as they are stored. Call it in the read that gave the schema."""
    layout, others = schema.layout, list[tuple]()
    values = np.empty((schema.dataset.sample_count, layout.stored.width))
    for rows in stream_samples(schema, "packed", *_COPIED):
        values[len(others) : len(others) + len(rows)] = unpack([row[1] for row in rows], schema.stored_slots)
        others += [row[2:] for row in rows]
    label_ids, numbers, texts, names, keys, extras = as_columns(others, len(_COPIED))
    # An old spelling that has no samples must not stand in for the present one.
    used, labels = np.unique([schema.labels_by_id[pk].code for pk in label_ids], return_inverse=True)
    return SampleTable(
        features=schema.features,
        values=values,
        categories={layout.stored.starts[at]: schema.kinds[at].vocabulary.texts for at in layout.coded},
        labels=labels,
        label_texts=[schema.labels[code].text for code in used],
        names=names,
        keys=keys,
        extras=[orjson.loads(extra or "{}") for extra in extras] if any(extras) else None,
        extra_columns=schema.dataset.extra_columns,
        texts=dict(zip(layout.stored.starts[layout.textual], schema.texts(texts).values(), strict=True)),
        numbers=np.array(numbers, np.float64) if schema.dataset.predicts_number else None,
    )


def run_copy(run: Run) -> CopyResult:
    with consistent_read():
        schema, source = current_schema(run.dataset.pk), run.dataset
        definition = DatasetDefinition.of(schema.dataset)
        scores = describe_scores(schema)
        table, trust = _table_of(schema), exported_trust(schema)
    definition = replace(definition, name=run.options["name"], public=False)
    copy = stage_dataset(user=run.user, data=to_builtins(definition), k_follows_size=source.k_follows_size)
    table.features = list(copy.features.all())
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
    restore_trust(copy, trust)
    return result

"""Importing a file, as a new dataset or into an existing one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from django.conf import settings

from classifier.models import Dataset, Feature
from classifier.services.arrays import snapshots
from classifier.services.arrays.loading import cache_new_dataset
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.database import chunks
from classifier.services.files.drafts import discard_draft
from classifier.services.files.file_options import file_of
from classifier.services.files.file_reading import (
    destination_of,
    plan_columns,
    read_file,
    refuse_if_too_large,
)
from classifier.services.quality.tuning import tune_after_import
from classifier.services.store.browsing import samples_by_key
from classifier.services.store.datasets import stage_dataset
from classifier.services.store.staging import SampleTable, staging
from classifier.services.work.job_runs import Run
from classifier.tables.options import ColumnRole
from classifier.tables.parsing.samples import ParsedSamples, read_samples
from classifier.tables.parsing.surprises import extremes, news
from classifier.tables.roles.matching import Destination, make_profile
from classifier.tables.roles.plan import ColumnPlan
from classifier.values import counted, quote


@dataclass
class _File:
    """A file that is read and checked. `snapshot` is of the dataset it goes into, unless that is new."""

    plan: ColumnPlan
    samples: ParsedSamples
    snapshot: Snapshot | None
    destination: Destination | None

    @property
    def places(self) -> list[int]:
        """Where the file's features are among the existing dataset's."""
        return [self.plan.choices[column].feature or 0 for column in self.plan.features]


def run_import(run: Run) -> dict[str, Any]:
    result = run.job.result or _import(run)
    if result["dry_run"]:
        return result
    if draft := run.options.get("draft"):
        discard_draft(user=run.user, token=draft)
    pa.default_memory_pool().release_unused()
    if run.options.get("tune", result["new"]):
        report = tune_after_import(user=run.user, dataset=run.dataset, progress=run.part(run.progress, 0.98))
        result = result | {
            "tuning": report,
            "messages": result["messages"] + ([report["message"]] if report else []),
        }
    snapshots.indexed(run.dataset)
    return result


def _import(run: Run) -> dict[str, Any]:
    dataset = run.dataset if run.job.dataset_id else None
    replace = dataset is not None and run.options.get("mode") == "replace"
    file = _read(run, dataset)
    result = _report(run, file, dataset, replace=replace)
    if result["dry_run"]:
        return result
    dataset = dataset or stage_dataset(user=run.user, data=_definition(run, file.plan))
    features = (
        list(dataset.features.all()) if file.snapshot is None else _matched_features(file, file.snapshot)
    )
    progress = run.part(0.3, 0.6 if run.options.get("tune", result["new"]) else 0.9)
    table = _sample_table(file, features)
    with (
        staging(user=run.user, dataset=dataset, table=table, replace=replace, report=progress) as staged,
        staged.showing(quote(run.options["file_name"])) as edit,
    ):
        edit.set(edit.dataset, import_profile=_profile(file, features))
        result |= {"dataset": edit.dataset.slug, "imported": staged.imported, "updated": staged.updated}
        run.commit(result, dataset=edit.dataset, done=False)
    if result["new"]:
        cache_new_dataset(staged)
    return result


def _read(run: Run, dataset: Dataset | None) -> _File:
    snapshot = snapshots.current(dataset) if dataset else None
    destination = destination_of(snapshot, run.options) if snapshot else None
    run.report(0.02)
    refuse_if_too_large(file_of(run), run.options, destination)
    table = read_file(file_of(run), run.options, destination)
    run.report(0.15)
    plan = plan_columns(table, run.options, destination)
    run.report(0.22)
    settings.LIMITS.check_dataset(features=len(plan.features))
    samples = read_samples(plan, destination, skip_bad_rows=run.options.get("skip_bad_rows", False))
    settings.LIMITS.check_dataset(
        samples=len(samples.values), features=len(plan.features), labels=len(samples.labels.texts)
    )
    return _File(plan, samples, snapshot, destination)


def _report(run: Run, file: _File, dataset: Dataset | None, *, replace: bool) -> dict[str, Any]:
    plan, samples = file.plan, file.samples
    dry_run = run.options.get("dry_run", False)
    updated = _count_known_keys(dataset, samples) if dry_run and dataset and not replace else 0
    stored = None
    if file.snapshot:
        stats, layout = file.snapshot.samples.stats, file.snapshot.schema.layout
        columns = [column for place in file.places for column in layout.span(place)]
        stored = stats.low[columns], stats.high[columns]
    messages = [
        *samples.messages,
        *(news(plan, samples, file.destination) if file.destination else ()),
        *extremes(samples, stored),
    ]
    if dataset and replace:
        messages.append(f"The file replaces the dataset's {counted(dataset.sample_count, 'sample')}.")
    return {
        "dataset": dataset.slug if dataset else None,
        "new": dataset is None,
        "dry_run": dry_run,
        "imported": len(samples.values) - updated,
        "updated": updated,
        "skipped": samples.skipped,
        "messages": messages,
        "columns": [
            {"name": column.name, "role": plan.choices[column].role} for column in plan.table.columns
        ],
    }


def _count_known_keys(dataset: Dataset, samples: ParsedSamples) -> int:
    return sum(len(samples_by_key(dataset, keys)) for keys in chunks(samples.keys or []))


def _definition(run: Run, plan: ColumnPlan) -> dict[str, Any]:
    return {
        "name": run.options.get("name") or Path(run.options["file_name"]).stem.strip() or "Table",
        "label_name": plan.having(ColumnRole.LABEL)[0].name,
        "features": [{"name": column.name, "kind": plan.choices[column].role} for column in plan.features],
    }


def _matched_features(file: _File, snapshot: Snapshot) -> list[Feature]:
    return [snapshot.schema.features[place] for place in file.places]


def _sample_table(file: _File, features: list[Feature]) -> SampleTable:
    samples = file.samples
    return SampleTable(
        features=features,
        values=samples.values,
        categories=samples.categories,
        labels=samples.labels.codes,
        label_texts=samples.labels.texts,
        names=samples.names,
        keys=samples.keys,
        extras=samples.extras,
        extra_columns=[column.name for column in file.plan.extras],
    )


def _profile(file: _File, features: list[Feature]) -> dict[str, Any]:
    slots, earlier = (
        [feature.slot for feature in features],
        file.destination.remembered if file.destination else [],
    )
    return make_profile(file.plan, slots, earlier, blanks=file.samples.blanks, decimal=file.samples.decimal)

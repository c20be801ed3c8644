"""Importing a file, as a new dataset or into an existing one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from django.conf import settings
from msgspec import convert, to_builtins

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
from classifier.services.files.results import ImportedColumn, ImportReport
from classifier.services.quality.tuning import tune_after_import
from classifier.services.store.browsing import samples_by_key
from classifier.services.store.datasets import stage_dataset
from classifier.services.store.staging import SampleTable, staging
from classifier.services.work.job_runs import Run
from classifier.tables.options import ColumnRole, ImportOptions, Profile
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


def run_import(run: Run) -> ImportReport:
    options = convert(run.options, ImportOptions)
    result = convert(run.job.result, ImportReport) if run.job.result else _import(run, options)
    if result.dry_run:
        return result
    if draft := run.options.get("draft"):
        discard_draft(user=run.user, token=draft)
    pa.default_memory_pool().release_unused()
    if _tunes(options, result):
        report = tune_after_import(user=run.user, dataset=run.dataset, progress=run.part(run.progress, 0.98))
        result.tuning = to_builtins(report)
        result.messages += [result.tuning["message"]] if report else []
    snapshots.indexed(run.dataset)
    return result


def _tunes(options: ImportOptions, result: ImportReport) -> bool:
    return result.new if options.tune is None else options.tune


def _import(run: Run, options: ImportOptions) -> ImportReport:
    dataset = run.dataset if run.job.dataset_id else None
    replace = dataset is not None and options.mode == "replace"
    file = _read(run, options, dataset)
    result = _report(file, dataset, replace=replace, dry_run=options.dry_run)
    if result.dry_run:
        return result
    name = options.name or Path(run.options["file_name"]).stem.strip() or "Table"
    dataset = dataset or stage_dataset(user=run.user, data=_definition(name, file.plan))
    stored = file.snapshot.schema.features if file.snapshot else None
    features = [stored[place] for place in file.places] if stored else list(dataset.features.all())
    progress = run.part(0.3, 0.6 if _tunes(options, result) else 0.9)
    table = _sample_table(file, features)
    with (
        staging(user=run.user, dataset=dataset, table=table, replace=replace, report=progress) as staged,
        staged.showing(quote(run.options["file_name"])) as edit,
    ):
        edit.set(edit.dataset, import_profile=to_builtins(_profile(file, features)))
        result.dataset, result.imported, result.updated = edit.dataset.slug, staged.imported, staged.updated
        run.commit(result, dataset=edit.dataset, done=False)
    if result.new:
        cache_new_dataset(staged)
    return result


def _read(run: Run, options: ImportOptions, dataset: Dataset | None) -> _File:
    snapshot = snapshots.current(dataset) if dataset else None
    destination = destination_of(snapshot, replace=options.mode == "replace") if snapshot else None
    run.report(0.02)
    refuse_if_too_large(file_of(run), options, destination)
    table = read_file(file_of(run), options, destination)
    run.report(0.15)
    plan = plan_columns(table, options, destination)
    run.report(0.22)
    settings.LIMITS.check_dataset(features=len(plan.features))
    samples = read_samples(plan, destination, skip_bad_rows=options.skip_bad_rows)
    settings.LIMITS.check_dataset(
        samples=len(samples.values), features=len(plan.features), labels=len(samples.labels.texts)
    )
    return _File(plan, samples, snapshot, destination)


def _report(file: _File, dataset: Dataset | None, *, replace: bool, dry_run: bool) -> ImportReport:
    plan, samples = file.plan, file.samples
    keys = samples.keys if dry_run and not replace else None
    updated = sum(len(samples_by_key(dataset, part)) for part in chunks(keys or [])) if dataset else 0
    stored = None
    if file.snapshot:
        stats, layout = file.snapshot.samples.stats, file.snapshot.schema.layout
        columns = [column for place in file.places for column in layout.span(place)]
        stored = stats.low[columns], stats.high[columns]
    new_to_dataset = news(plan, samples, file.destination) if file.destination else ()
    messages = [*samples.messages, *new_to_dataset, *extremes(samples, stored)]
    if dataset and replace:
        messages.append(f"The file replaces the dataset's {counted(dataset.sample_count, 'sample')}.")
    return ImportReport(
        dataset=dataset.slug if dataset else None,
        new=dataset is None,
        dry_run=dry_run,
        imported=len(samples.values) - updated,
        updated=updated,
        skipped=samples.skipped,
        messages=messages,
        columns=[ImportedColumn(column.name, plan.choices[column].role) for column in plan.table.columns],
    )


def _definition(name: str, plan: ColumnPlan) -> dict[str, Any]:
    return {
        "name": name,
        "label_name": plan.having(ColumnRole.LABEL)[0].name,
        "features": [{"name": column.name, "kind": plan.choices[column].role} for column in plan.features],
    }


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


def _profile(file: _File, features: list[Feature]) -> Profile:
    slots = [feature.slot for feature in features]
    earlier = file.destination.profile.columns if file.destination else []
    return make_profile(file.plan, slots, earlier, file.samples.blanks, file.samples.decimal)

"""Importing a file, as a new dataset or into an existing one."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
from django.conf import settings
from msgspec import convert, to_builtins

from classifier.errors import BadInput
from classifier.models import Dataset, Feature
from classifier.services.arrays import snapshots
from classifier.services.files.drafts import discard_draft
from classifier.services.files.file_options import file_of
from classifier.services.files.first_arrays import FirstArrays
from classifier.services.files.import_file import ImportFile
from classifier.services.files.imported_settings import definition_of, relate_rows, remember_file
from classifier.services.files.results import ImportedColumn, ImportReport
from classifier.services.quality.calibration import restore_trust
from classifier.services.quality.tuning import tune_after_import
from classifier.services.store.datasets import stage_dataset
from classifier.services.store.open_options import settle_options
from classifier.services.store.sample_table import NewKeys, SampleTable
from classifier.services.store.staging import Staged, staging
from classifier.services.store.updates import count_updates
from classifier.services.work.job_runs import Run
from classifier.tables.options import ImportOptions
from classifier.tables.reader import PREVIEW_BYTES, count_file_lines, estimate_rows, is_plain_text
from classifier.values import counted, quote


def run_import(run: Run) -> ImportReport:
    options = convert(run.options, ImportOptions)
    earlier = run.job.result
    result = convert(earlier, ImportReport) if earlier else _import(run, options)
    if result.dry_run:
        return result
    if draft := run.options.get("draft"):
        discard_draft(user=run.user, token=draft)
    pa.default_memory_pool().release_unused()
    if _tunes(options, result):
        progress = run.part(run.progress, 0.98)
        result.tuning = tune_after_import(user=run.user, dataset=run.dataset, progress=progress)
        result.messages += [result.tuning.message] if result.tuning else []
    # A new dataset's index has just been saved, and mapping it reads the whole file.
    if earlier or result.tuning or not result.new:
        snapshots.indexed(run.dataset)
    return result


def _tunes(options: ImportOptions, result: ImportReport) -> bool:
    return result.new and not result.restored if options.tune is None else options.tune


def _import(run: Run, options: ImportOptions) -> ImportReport:
    dataset = run.dataset if run.job.dataset_id else None
    run.report(0.02)
    _refuse_if_too_large(file_of(run), options, dataset)
    file = ImportFile(file_of(run), options, dataset, report=run.part(0, 0.3))
    result = _report(file, dataset)
    if result.dry_run:
        _count_updates(file, result)
    elif dataset:
        _store(run, file, dataset, result)
    else:
        _store_new(run, file, result)
    return result


def _count_updates(file: ImportFile, result: ImportReport) -> None:
    if file.stored_keys and file.samples.keys and file.first_values:
        # No stored sample has a value for such a feature yet.
        _set_counts(result, int(file.stored_keys.has(pa.chunked_array([file.samples.keys[:]])).sum()), 0)
    elif file.snapshot and file.stored_keys:
        schema = file.snapshot.schema
        _set_counts(result, *count_updates(schema, _sample_table(file, schema.features)))


def _store_new(run: Run, file: ImportFile, result: ImportReport) -> None:
    dataset = _stage(run, file)
    with ThreadPoolExecutor(1) as pool:
        arrays = FirstArrays(pool)
        # A restored dataset gets its scores only as it is shown.
        staged = _store(run, file, dataset, result, None if file.restored else arrays.start)
        if file.restored:
            restore_trust(dataset, file.restored.trust)
            arrays.start(staged)
        arrays.save(staged)


def _store(
    run: Run,
    file: ImportFile,
    dataset: Dataset,
    result: ImportReport,
    before_writing: Callable[[Staged], None] | None = None,
) -> Staged:
    table = _sample_table(file, _features(run, file, dataset))
    with (
        staging(
            user=run.user,
            dataset=dataset,
            table=table,
            replace=file.replaces,
            report=run.part(0.3, 0.6 if _tunes(file.options, result) else 0.9),
            before_writing=before_writing,
        ) as staged,
        staged.showing(quote(run.options["file_name"])) as edit,
    ):
        remember_file(edit, file, table.features)
        relate_rows(edit, file)
        result.dataset, result.undoable = edit.dataset.slug, bool(edit.summary)
        _set_counts(result, staged.changed, staged.unchanged)
        if not edit.summary:
            result.messages.append("The file changes nothing, so there is nothing to undo.")
        run.commit(result, dataset=edit.dataset, done=False)
    return staged


def _refuse_if_too_large(path: Path, options: ImportOptions, dataset: Dataset | None) -> None:
    """Judge a large text file by its start and its line ends, before it takes any memory."""
    if path.stat().st_size <= 2 * PREVIEW_BYTES or not is_plain_text(path):
        return
    lines, limits = count_file_lines(path), settings.LIMITS
    # Previewing thousands of columns takes seconds, and a short table fits whatever they are.
    if lines <= min(limits.samples, limits.cells // limits.columns):
        return
    # Reading the whole file words any other fault better.
    with suppress(BadInput):
        start = ImportFile(path, options, dataset, preview=True)
        rows = estimate_rows(lines, start.table)
        features = len((start.destination or start.plan).features)
        # Optional texts are left unmeasured in a long file.
        columns = 0 if start.plan.unweighted else start.count_columns()
        limits.check_dataset(samples=rows, features=features, columns=columns)


def _report(file: ImportFile, dataset: Dataset | None) -> ImportReport:
    """As if every row were a new sample."""
    messages, repeated, choices = file.messages(), file.repeated_ids, file.plan.choices
    if dataset and file.replaces:
        messages.append(f"The file replaces the dataset's {counted(dataset.sample_count, 'sample')}.")
    if repeated:
        messages.append(
            f"In {counted(repeated.rows, 'row')}, {quote(repeated.column)} is that of a stored sample. "
            "No key is set, so every row is a new sample. To update those samples instead, make that column "
            "the key (option: key)."
        )
    return ImportReport(
        dataset=dataset.slug if dataset else None,
        new=dataset is None,
        restored=file.restored is not None,
        dry_run=file.options.dry_run,
        imported=len(file.samples.values),
        updated=0,
        skipped=file.samples.skipped,
        messages=messages,
        columns=[ImportedColumn(c.name, choices[c].role, choices[c].reason) for c in file.table.columns],
        label_kind=file.plan.label_kind,
        repeated_ids=repeated,
    )


def _set_counts(result: ImportReport, changed: int, unchanged: int) -> None:
    result.changed, result.unchanged, result.updated = changed, unchanged, changed + unchanged
    result.imported -= result.updated


def _stage(run: Run, file: ImportFile) -> Dataset:
    definition = to_builtins(definition_of(file, run.options["file_name"]))
    k_follows_size = file.restored.k_follows_size if file.restored else "draft" in run.options
    return stage_dataset(user=run.user, data=definition, k_follows_size=k_follows_size)


def _features(run: Run, file: ImportFile, dataset: Dataset) -> list[Feature]:
    """All of the dataset's, ready for the file's values."""
    if file.snapshot is None:
        return [*dataset.features.all()]
    features = file.snapshot.schema.features
    if first_values := file.first_values:
        settle_options(user=run.user, dataset=dataset, values=first_values)
        settled = dataset.features.in_bulk(list(first_values))
        return [settled.get(feature.pk, feature) for feature in features]
    return features


def _sample_table(file: ImportFile, features: list[Feature]) -> SampleTable:
    """`features` are all of the dataset's."""
    samples = file.samples
    return SampleTable(
        features=[features[place] for place in file.places] if file.snapshot else features,
        values=samples.values,
        categories=samples.categories,
        texts=samples.texts,
        numbers=samples.numbers,
        labels=samples.labels.codes,
        label_texts=samples.labels.texts,
        names=samples.names,
        keys=samples.keys,
        extras=samples.extras,
        extra_columns=list(file.plan.extras),
        new_keys=file.stored_keys.new_keys if file.stored_keys else NewKeys(),
    )

"""Classifying every row of a file, at one revision, into a file to download."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
from django.urls import reverse
from msgspec import convert

from classifier.bulk.answers import Answerer, RowAnswers
from classifier.bulk.conditions import filter_values
from classifier.bulk.items import Items, read_items
from classifier.bulk.totals import SHOWN_ROWS, Totals
from classifier.errors import BadInput
from classifier.knn.model import Model
from classifier.knn.reading.where import parse_filter
from classifier.services.answering.models import model_of
from classifier.services.arrays import snapshots
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.files.classified_files import ClassifiedWriter
from classifier.services.files.drafts import discard_draft
from classifier.services.files.file_options import file_of, file_stem
from classifier.services.files.file_reading import destination_of, read_file
from classifier.services.files.results import ClassifiedFile, ClassifiedRow
from classifier.services.files.uploads import download_path
from classifier.services.store.browsing import sample_titles
from classifier.services.store.schema import Schema
from classifier.services.work.job_runs import Run
from classifier.services.work.jobs import require_disk_space
from classifier.tables.options import ClassifyOptions
from classifier.tables.wording import quoted
from classifier.tables.writing.sheet_writer import check_fits_xlsx
from classifier.tables.writing.writers import ColumnChunk
from classifier.values import MAX_TEXT, quote

PART_CELLS = 500_000


def run_classify_file(run: Run) -> ClassifiedFile:
    options, path = convert(run.options, ClassifyOptions), file_of(run)
    with snapshots.pinned(run.dataset, wait_for_index=True) as snapshot:
        rank_by = _rank_code(snapshot.schema, options.rank_by)
        answerer, destination = answerer_of(snapshot, options), destination_of(snapshot)
        items = read_items(read_file(path, options, destination), options, destination, answerer.model)
        pasted, count = run.options.get("pasted", False), len(items.table)
        writer = ClassifiedWriter(items, path, options.type, answerer.headings, pasted=pasted)
        if options.type == "xlsx":
            check_fits_xlsx(rows=count, columns=len(writer.header))
        require_disk_space(count * len(writer.header))
        answers = answerer.answer(items, run.part(0.1, 0.7))
        order = np.arange(count) if rank_by is None else answers.ranked_by(rank_by)
        batches = _batches(answerer, writer.own_columns(), answers, order, run.part(0.7, 1))
        writer.write(download_path(run.job), batches)
    result = summary_of(answerer.model, Totals.of(answerer.model, items, answers))
    result.first_column = items.table.columns[0].name
    result.first_rows = [
        _shown_row(answerer.model, items, answers, row) for row in order[:SHOWN_ROWS].tolist()
    ]
    result.download = reverse("api:download", args=[run.job.pk])
    result.file_name = f"{file_stem(run.options['file_name'])}-classified.{writer.suffix}"
    if options.type == "csv":
        result.delimiter = writer.style.delimiter
    if draft := run.options.get("draft"):
        discard_draft(user=run.user, token=draft)
    return result


def answerer_of(snapshot: Snapshot, options: ClassifyOptions) -> Answerer:
    """It reads the samples' names as it goes, so use it while the snapshot is pinned."""
    model, given = model_of(snapshot), filter_values(options.where, options.same)
    return Answerer(model, parse_filter(model, given.get("where"), given.get("same")), _titles)


def _titles(ids: np.ndarray) -> Sequence[str]:
    titles = sample_titles(ids.tolist())
    return [titles[pk] for pk in ids.tolist()]


def _rank_code(schema: Schema, wanted: str) -> int | None:
    if not wanted:
        return None
    if schema.dataset.predicts_number:
        raise BadInput("rank_by goes with labels that are categories, not numbers.", field="rank_by")
    if label := schema.label(wanted):
        return label.code
    labels = quoted([label.text for label in schema.used_labels])
    raise BadInput(f"rank_by: the dataset has no label {quote(wanted)}. It has {labels}.", field="rank_by")


def _batches(
    answerer: Answerer,
    own: list[pa.Array],
    answers: RowAnswers,
    order: np.ndarray,
    report: Callable[[float], None],
) -> Iterator[ColumnChunk]:
    size = max(20, PART_CELLS // (len(own) + len(answerer.headings)))
    for start in range(0, len(order), size):
        rows = order[start : start + size]
        yield [*(column.take(rows) for column in own), *answerer.columns(answers, rows)]
        report((start + size) / len(order))


def summary_of(model: Model, totals: Totals) -> ClassifiedFile:
    summary = ClassifiedFile(
        revision=model.revision,
        rows=totals.rows,
        failed=totals.failed,
        errors=totals.errors,
        labels=dict(totals.labels),
        first_column="",
        first_rows=[],
        messages=totals.messages + totals.warnings(),
    )
    if totals.scored:
        summary.scored = totals.scored
        if model.predicts_number:
            summary.mean_absolute_error = totals.absolute_error / totals.scored
        else:
            summary.right, summary.accuracy = totals.right, totals.right / totals.scored
    return summary


def _shown_row(model: Model, items: Items, answers: RowAnswers, row: int) -> ClassifiedRow:
    code, first_cell = answers.labels[row], items.table.columns[0].text(row)[:MAX_TEXT].replace("\x00", "")
    notes = (answers.notes if code >= 0 else answers.errors)[row].as_py() or ""
    shown = ClassifiedRow(int(items.table.lines[row]), first_cell, None, None, notes)
    if model.predicts_number:
        shown.value = float(answers.numbers[row, 0]) if code >= 0 else None
    elif code >= 0:
        shown.label = model.label_kind.texts[code]
        shown.share = float(answers.votes(np.array([row]), len(model.label_kind.texts))[0, code])
    return shown

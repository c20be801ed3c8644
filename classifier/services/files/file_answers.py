"""Classifying every row of a file, at one revision, into a file to download."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from django.urls import reverse
from msgspec import convert

from classifier.errors import BadInput
from classifier.models import Dataset
from classifier.services.answering.verdicts import NO_VALUES, Verdicts
from classifier.services.arrays import snapshots
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.files.classified_files import ClassifiedWriter
from classifier.services.files.drafts import discard_draft
from classifier.services.files.file_items import Items, read_items
from classifier.services.files.file_options import file_of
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
from classifier.values import MAX_TEXT, counted, quote

PART_CELLS = 500_000
SHOWN_ROWS = 10


@dataclass
class _Answers:
    """By row. Few labels get any vote, so the votes are flat: each row has the next `counts` of them."""

    labels: np.ndarray
    counts: np.ndarray
    voted: np.ndarray
    shares: np.ndarray
    nearest: np.ndarray
    distances: np.ndarray
    notes: pa.Array
    plausible: pa.Array

    @cached_property
    def starts(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.counts)])

    def votes(self, rows: np.ndarray, label_count: int) -> np.ndarray:
        """[row, label code]"""
        counts = self.counts[rows]
        places = np.repeat(self.starts[rows] - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
        dense = np.zeros((len(rows), label_count))
        dense[np.repeat(np.arange(len(rows)), counts), self.voted[places]] = self.shares[places]
        return dense

    def ranked_by(self, code: int) -> np.ndarray:
        """Rows by falling share of one label; level rows keep their order, and failed ones come last."""
        share = np.where(self.labels < 0, -1.0, 0.0)
        mine = np.flatnonzero(self.voted == code)
        share[np.searchsorted(self.starts, mine, side="right") - 1] = self.shares[mine].round(12)
        return np.argsort(-share, kind="stable")


def run_classify_file(run: Run) -> ClassifiedFile:
    options = convert(run.options, ClassifyOptions)
    with snapshots.pinned(run.dataset, wait_for_index=True) as snapshot:
        schema = snapshot.schema
        rank_by = _rank_code(schema, options.rank_by)
        items = read_items(file_of(run), options, snapshot)
        pasted = run.options.get("pasted", False)
        writer = ClassifiedWriter(items, file_of(run), options.type, _added_headings(schema), pasted=pasted)
        if options.type == "xlsx":
            check_fits_xlsx(rows=len(items.values), columns=len(writer.header))
        require_disk_space(len(items.values) * len(writer.header))
        answers = _classify(snapshot, items, run.part(0.1, 0.7))
        order = np.arange(len(items.values)) if rank_by is None else answers.ranked_by(rank_by)
        batches = _batches(schema, items, writer.own_columns(), answers, order, run.part(0.7, 1))
        writer.write(download_path(run.job), batches)
    result = _summary(schema, items, answers, order)
    result.download = reverse("api:download", args=[run.job.pk])
    result.file_name = f"{Path(run.options['file_name']).stem}-classified.{writer.suffix}"
    if options.type == "csv":
        result.delimiter = writer.style.delimiter
    if draft := run.options.get("draft"):
        discard_draft(user=run.user, token=draft)
    return result


def _rank_code(schema: Schema, wanted: str) -> int | None:
    if not wanted:
        return None
    if label := schema.label(wanted):
        return label.code
    labels = quoted([label.text for label in schema.used_labels])
    raise BadInput(f"rank_by: the dataset has no label {quote(wanted)}. It has {labels}.", field="rank_by")


def _added_headings(schema: Schema) -> list[str]:
    shares = [f"share {label.text}" for label in schema.used_labels]
    others = ["plausible labels", "nearest sample", "nearest distance", "notes", "error"]
    return ["predicted label", *shares, *others]


def _classify(snapshot: Snapshot, items: Items, report: Callable[[float], None]) -> _Answers:
    """In growing parts, so that progress shows and cancelling works even where each answer is slow."""
    stamp = Dataset.every.values_list("evaluation_stamp", flat=True).get(pk=snapshot.schema.dataset.pk)
    parts, start, size = [], 0, 256
    while start < len(items.values):
        parts.append(_classify_part(snapshot, items, start, start + size, stamp))
        start, size = start + size, min(2 * size, 8192)
        report(start / len(items.values))
    return _Answers(*(_joined([getattr(part, each.name) for part in parts]) for each in fields(_Answers)))


def _joined(parts: list[Any]) -> Any:
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pa.concat_arrays(parts)


def _classify_part(snapshot: Snapshot, items: Items, start: int, stop: int, stamp: str) -> _Answers:
    verdicts = Verdicts(
        snapshot,
        snapshot.schema.settings,
        items.values[start:stop],
        show=1,
        text_of=lambda item, column: items.text_of(start + item, column),
        evaluation_stamp=stamp,
    )
    labels = verdicts.answers.labels
    starts, voted, shares = verdicts.answers.flat_votes()
    ids, distances = verdicts.answers.nearest()

    def texts(describe: Callable[[Verdicts, int], str]) -> pa.Array:
        answered = enumerate((labels >= 0).tolist())
        return pa.array([describe(verdicts, item) if done else "" for item, done in answered], pa.string())

    return _Answers(
        labels, np.diff(starts), voted, shares, ids[:, 0], distances[:, 0], texts(_notes), texts(_plausible)
    )


def _plausible(verdicts: Verdicts, item: int) -> str:
    return "; ".join(verdicts.plausible_labels(item) or ())


def _notes(verdicts: Verdicts, item: int) -> str:
    tie = ["The vote was tied."] if verdicts.answers.tie_rule[item] else []
    return " ".join(tie + [note.message for note in verdicts.notes(item)])


def _batches(
    schema: Schema,
    items: Items,
    own: list[pa.Array],
    answers: _Answers,
    order: np.ndarray,
    report: Callable[[float], None],
) -> Iterator[ColumnChunk]:
    size = max(20, PART_CELLS // (len(items.table.columns) + len(schema.labels) + 5))
    for start in range(0, len(order), size):
        rows = order[start : start + size]
        failed = answers.labels[rows] < 0
        votes = answers.votes(rows, len(schema.labels))
        yield [
            *(column.take(rows) for column in own),
            schema.label_kind.export(answers.labels[rows]),
            *(pa.array(votes[:, label.code], mask=failed) for label in schema.used_labels),
            answers.plausible.take(rows),
            _sample_names(answers.nearest[rows], failed),
            pa.array(answers.distances[rows], mask=failed),
            answers.notes.take(rows),
            pa.array([_error(items, row) if answers.labels[row] < 0 else None for row in rows], pa.string()),
        ]
        report((start + size) / len(order))


def _sample_names(ids: np.ndarray, failed: np.ndarray) -> pa.Array:
    names = sample_titles(np.unique(ids[~failed]).tolist())
    return pa.array([names.get(pk) for pk in np.where(failed, -1, ids).tolist()], pa.string())


def _error(items: Items, row: int) -> str:
    return items.faults.describe(row) or f"Line {items.table.lines[row]}: {NO_VALUES}"


def _summary(schema: Schema, items: Items, answers: _Answers, order: np.ndarray) -> ClassifiedFile:
    failed = np.flatnonzero(answers.labels < 0)
    counts = np.bincount(answers.labels[answers.labels >= 0], minlength=len(schema.labels))
    summary = ClassifiedFile(
        revision=schema.revision,
        rows=len(order),
        failed=len(failed),
        errors=[_error(items, row) for row in failed[:SHOWN_ROWS].tolist()],
        labels={label.text: int(counts[label.code]) for label in schema.used_labels if counts[label.code]},
        first_column=items.table.columns[0].name,
        first_rows=[_shown_row(schema, items, answers, row) for row in order[:SHOWN_ROWS].tolist()],
        messages=items.messages,
    )
    _score(summary, schema, items, answers)
    return summary


def _shown_row(schema: Schema, items: Items, answers: _Answers, row: int) -> ClassifiedRow:
    code = answers.labels[row]
    return ClassifiedRow(
        line=int(items.table.lines[row]),
        first_cell=items.table.columns[0].text(row)[:MAX_TEXT].replace("\x00", ""),
        label=schema.label_kind.texts[code] if code >= 0 else None,
        share=float(answers.votes(np.array([row]), len(schema.labels))[0, code]) if code >= 0 else None,
        notes=answers.notes[row].as_py() if code >= 0 else _error(items, row),
    )


def _score(summary: ClassifiedFile, schema: Schema, items: Items, answers: _Answers) -> None:
    """Over the rows that have both a label and an answer. A label that the dataset lacks counts as wrong."""
    if items.labels is None or not (scored := (items.labels.codes >= 0) & (answers.labels >= 0)).any():
        return
    truth = np.array([schema.label_kind.encode(text) for text in items.labels.texts])
    right = int((truth[items.labels.codes[scored]] == answers.labels[scored]).sum())
    if unknown := [text for text, code in zip(items.labels.texts, truth, strict=True) if code < 0]:
        summary.messages.append(
            f"The file has {counted(len(unknown), 'label')} that no sample has: {quoted(unknown)}."
        )
    if 2 * (copies := int((answers.distances[scored] == 0).sum())) > scored.sum():
        summary.messages.append(
            f"{copies:,} of the labelled rows equal a stored sample. If they are those samples, this "
            "accuracy is flattered; the dataset's evaluation gives a fair one."
        )
    summary.right, summary.scored, summary.accuracy = right, int(scored.sum()), right / int(scored.sum())

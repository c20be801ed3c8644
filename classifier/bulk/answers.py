"""A table's answers, and the columns that a classified file gains."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pyarrow as pa

from classifier.bulk.items import Items
from classifier.knn.filters import Filter
from classifier.knn.model import Model
from classifier.knn.reading.verdicts import Verdicts
from classifier.lazy import lazy
from classifier.tables.headings import earlier_answers, made_unique
from classifier.tables.table import Table

_LARGEST_PART = 16_384


@dataclass
class RowAnswers:
    """By row. Few labels get any vote, so the votes are flat: each row has the next `counts` of them."""

    labels: np.ndarray  # -1 for a row that failed
    counts: np.ndarray
    voted: np.ndarray
    shares: np.ndarray
    numbers: np.ndarray  # [row, value or low or high]; all NaN where labels are categories
    qualified: np.ndarray
    nearest: np.ndarray
    distances: np.ndarray
    plausible: pa.Array
    notes: pa.Array
    errors: pa.Array

    @lazy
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


@dataclass(frozen=True)
class Answerer:
    """`titles` gives those of the samples with some ids."""

    model: Model
    where: Filter
    titles: Callable[[np.ndarray], Sequence[str]]

    @lazy
    def label_codes(self) -> list[int]:
        """Of the labels that have samples, in alphabetical order."""
        kind = self.model.label_kind
        return [] if self.model.predicts_number else np.argsort(kind.rank)[: len(kind.in_use)].tolist()

    @lazy
    def headings(self) -> list[str]:
        shares = [f"share {self.model.label_kind.texts[code]}" for code in self.label_codes]
        labels = ["predicted label", *shares, "plausible labels"]
        return [
            *(["predicted value", "low", "high"] if self.model.predicts_number else labels),
            *(["qualified samples"] if self.where else []),
            *("nearest sample", "nearest distance", "notes", "error"),
        ]

    def answer(self, items: Items, report: Callable[[float], None] = lambda share: None) -> RowAnswers:
        """In growing parts, so that progress shows and cancelling works even where each answer is slow."""
        parts, start, size = [], 0, 256
        while start < len(items.table):
            parts.append(self._answer_part(items, slice(start, start + size)))
            start, size = start + size, min(2 * size, _LARGEST_PART)
            report(start / len(items.table))
        return RowAnswers(
            *(_joined([getattr(part, each.name) for part in parts]) for each in fields(RowAnswers))
        )

    def _answer_part(self, items: Items, rows: slice) -> RowAnswers:
        verdicts = Verdicts(
            self.model,
            *items.measured(rows),
            show=1,
            where=self.where,
            text_of=lambda item, column: items.text_of(rows.start + item, column),
        )
        answers, count = verdicts.answers, len(verdicts.answers)
        starts, voted, shares = answers.flat_votes()
        ids, distances = answers.nearest()
        failed = answers.labels < 0
        noted = np.zeros(count, np.bool_)
        noted[verdicts.noted] = True

        def error(item: int) -> str:
            row = rows.start + item
            return (
                items.parsed.faults.describe(row)
                or f"Line {items.table.lines[row]}: {verdicts.problem(item)}"
            )

        return RowAnswers(
            labels=answers.labels,
            counts=np.diff(starts),
            voted=voted,
            shares=shares,
            numbers=self._numbers(verdicts),
            qualified=answers.qualified if self.where else np.zeros(count, np.int64),
            nearest=ids[:, 0],
            distances=distances[:, 0],
            plausible=_plausible(verdicts),
            notes=_texts((noted | (answers.tie_rule > 0)) & ~failed, lambda item: _notes(verdicts, item)),
            errors=_texts(failed, error),
        )

    def _numbers(self, verdicts: Verdicts) -> np.ndarray:
        numbers = np.full((len(verdicts.answers), 3), np.nan)
        if self.model.predicts_number:
            numbers[:, 0] = verdicts.values
            numbers[:, 1:] = np.nan if verdicts.intervals is None else verdicts.intervals
        return numbers

    def columns(self, answers: RowAnswers, rows: np.ndarray) -> list[pa.Array]:
        """Those that `headings` names, for these rows."""
        failed = answers.labels[rows] < 0
        ids, places = np.unique(answers.nearest[rows][~failed], return_inverse=True)
        nearest = np.zeros(len(rows), np.int64)
        nearest[~failed] = places
        return [
            *self._verdict_columns(answers, rows, failed),
            *([pa.array(answers.qualified[rows], mask=failed)] if self.where else []),
            pa.array(self.titles(ids), pa.string()).take(pa.array(nearest, mask=failed)),
            pa.array(answers.distances[rows], mask=failed),
            answers.notes.take(rows),
            answers.errors.take(rows),
        ]

    def _verdict_columns(self, answers: RowAnswers, rows: np.ndarray, failed: np.ndarray) -> list[pa.Array]:
        if self.model.predicts_number:
            return [pa.array(numbers, from_pandas=True) for numbers in answers.numbers[rows].T]
        votes = answers.votes(rows, len(self.model.label_kind.texts))
        return [
            self.model.label_kind.export(answers.labels[rows]),
            *(pa.array(votes[:, code], mask=failed) for code in self.label_codes),
            answers.plausible.take(rows),
        ]


def header_of(table: Table, added: Sequence[str], *, unique: bool = False) -> list[str]:
    """The table's own headings stay as they were written, unless all must be `unique` and none empty."""
    own = [each.written_heading if table.has_header and not unique else each.name for each in table.columns]
    # So that in a download that is classified again, `predicted label` is the new answer.
    for at in earlier_answers(own):
        own[at] = f"earlier {own[at]}"
    return own + made_unique([*own, *added])[len(own) :]


def _joined(parts: list[Any]) -> Any:
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pa.concat_arrays(parts)


def _texts(chosen: np.ndarray, describe: Callable[[int], str]) -> pa.Array:
    """Null for the items not chosen."""
    texts = pa.array(map(describe, np.flatnonzero(chosen).tolist()), pa.string())
    return texts.take(pa.array(np.cumsum(chosen) - 1, mask=~chosen))


def _plausible(verdicts: Verdicts) -> pa.Array:
    sets, which = verdicts.plausible_sets()
    return pa.array(["; ".join(labels) if labels else None for labels in sets], pa.string()).take(which)


def _notes(verdicts: Verdicts, item: int) -> str:
    tie = ["The vote was tied."] if verdicts.answers.tie_rule[item] else []
    return " ".join(tie + [note.message for note in verdicts.notes(item)])

"""What a classified table comes to, in sums that the pieces of a folder can add to."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from classifier.bulk.answers import RowAnswers
from classifier.bulk.items import Items
from classifier.knn.model import Model
from classifier.tables.wording import quoted
from classifier.values import counted

SHOWN_ROWS = 10
_MOST_MESSAGES = 100


@dataclass
class Totals:
    """The `scored` rows have both a label and an answer. `copies` of those equal a stored sample."""

    rows: int = 0
    failed: int = 0
    errors: list[str] = field(default_factory=list)
    labels: Counter[str] = field(default_factory=Counter)
    messages: list[str] = field(default_factory=list)
    scored: int = 0
    right: int = 0
    absolute_error: float = 0
    copies: int = 0

    @classmethod
    def of(cls, model: Model, items: Items, answers: RowAnswers) -> "Totals":
        failed = np.flatnonzero(answers.labels < 0)
        totals = cls(len(answers.labels), len(failed), answers.errors.take(failed[:SHOWN_ROWS]).to_pylist())
        totals.messages += items.messages
        scored = (
            totals._score_numbers(items, answers)
            if model.predicts_number
            else totals._score_labels(model, items, answers)
        )
        totals.scored, totals.copies = int(scored.sum()), int((answers.distances[scored] == 0).sum())
        return totals

    def _score_numbers(self, items: Items, answers: RowAnswers) -> np.ndarray:
        truth = items.parsed.numbers
        errors = np.abs(answers.numbers[:, 0] - (np.nan if truth is None else truth))
        self.absolute_error = float(np.nansum(errors))
        return ~np.isnan(errors)

    def _score_labels(self, model: Model, items: Items, answers: RowAnswers) -> np.ndarray:
        """A label that the dataset lacks counts as wrong."""
        kind, given, answered = model.label_kind, items.parsed.labels, answers.labels >= 0
        codes, counts = np.unique(answers.labels[answered], return_counts=True)
        self.labels.update({kind.texts[codes[at]]: int(counts[at]) for at in np.argsort(kind.rank[codes])})
        if given is None or not (scored := (given.codes >= 0) & answered).any():
            return np.zeros_like(answered)
        truth = np.array([kind.encode(text) for text in given.texts])
        self.right = int((truth[given.codes[scored]] == answers.labels[scored]).sum())
        if unknown := [text for text, code in zip(given.texts, truth, strict=True) if code < 0]:
            self.messages.append(
                f"The file has {counted(len(unknown), 'label')} that no sample has: {quoted(unknown)}."
            )
        return scored

    def add(self, more: "Totals") -> None:
        for name in ("rows", "failed", "labels", "scored", "right", "absolute_error", "copies"):
            setattr(self, name, getattr(self, name) + getattr(more, name))
        self.errors = (self.errors + more.errors)[:SHOWN_ROWS]
        self.messages = list(dict.fromkeys(self.messages + more.messages))[:_MOST_MESSAGES]

    def warnings(self) -> list[str]:
        flattered = (
            f"{self.copies:,} of the labelled rows equal a stored sample. If they are those samples, this "
            "accuracy is flattered; the dataset's evaluation gives a fair one."
        )
        return [flattered] if 2 * self.copies > self.scored else []

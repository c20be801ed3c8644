"""What a user should know about an answer, in sentences."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from classifier.kinds.base import Texts
from classifier.knn.answers import Answers, left_out_as_constant
from classifier.knn.model import Model
from classifier.knn.quality.unusual import odd_features
from classifier.knn.reading.results import Note
from classifier.knn.settings import Settings
from classifier.values import counted, listed, number_text, quote

# Gives an item's nominal value in a column as the user wrote it.
TextOf = Callable[[int, int], object]


class Notes:
    """Found for a whole batch at once; worded only for the items that have any, which `noted` marks."""

    def __init__(
        self,
        model: Model,
        settings: Settings,
        items: np.ndarray,
        texts: Texts,
        answers: Answers,
        text_of: TextOf,
        *,
        filtered: bool,
    ):
        """`items` have all the samples' columns. How far is unusual is not known for a `filtered` search."""
        self._model, self._settings, self._items = model, settings, items
        self._answers, self._text_of = answers, text_of
        self._blank = np.isnan(items) & (model.all_weights > 0)
        self._blank_sentences: dict[bytes, str] = {}
        self._unseen = _unseen(model, items)
        self._constant = left_out_as_constant(model.samples, items, settings, model.all_weights)
        self._constant[:, model.width :] = False
        self._filtered = filtered
        self._few_samples = answers.qualified <= settings.k
        self._far = {} if filtered else self._far_items(texts)
        self._strangers = {
            column: model.strangers(column, each) for column, each in texts.items() if model.weights[column]
        }
        self.noted: np.ndarray = answers.many_tied | self._few_samples
        # For each of the three, the items that have any such feature.
        self._marked = [
            set(np.flatnonzero(marks.any(axis=1)).tolist()) if np.count_nonzero(marks) else set()
            for marks in (self._blank, self._unseen, self._constant)
        ]
        for item in chain(self._far, *self._marked):
            self.noted[item] = True
        for strange in self._strangers.values():
            self.noted |= strange

    def of(self, item: int) -> list[Note]:
        if not self.noted[item]:
            return []
        blank, unseen, constant = (item in marked for marked in self._marked)
        sentences = {
            "blank_feature": blank and self._blank_feature(item),
            "unseen_value": unseen and self._unseen_value(item),
            "constant_feature": constant and self._constant_feature(item),
            "few_samples": self._few_samples[item] and self._all_vote(item),
            "many_tied": self._answers.many_tied[item] and self._many_tied(item),
            "unusual": self._strange_text(item) or (item in self._far and self._unusual(item)),
        }
        return [Note(code, message) for code, message in sentences.items() if message]

    def _name(self, column: int) -> str:
        return quote(self._model.column_name(column))

    def _names(self, columns: np.ndarray, most: int = 8) -> str:
        """Each feature once, however many of its columns there are."""
        layout, names = self._model.layout, self._model.names
        places = np.unique(layout.places[columns]).tolist()
        return listed([quote(names[place]) if at < most else "" for at, place in enumerate(places)], most)

    def _blank_feature(self, item: int) -> str:
        """Many items leave the same features blank."""
        if (marks := self._blank[item].tobytes()) not in self._blank_sentences:
            self._blank_sentences[marks] = self._left_blank(np.flatnonzero(self._blank[item]))
        return self._blank_sentences[marks]

    def _left_blank(self, columns: np.ndarray) -> str:
        width = self._model.width
        scores = listed([self._name(column) for column in columns[columns >= width].tolist()])
        return f"Left blank, and so left out of the distances: {self._names(columns[columns < width])}." + (
            scores and f" Left out too, for resting on what is blank: {scores}."
        )

    def _unseen_value(self, item: int) -> str:
        columns = np.flatnonzero(self._unseen[item]).tolist()
        values = listed(
            [f"{quote(self._text_of(item, column))} for {self._name(column)}" for column in columns]
        )
        return f"No sample has {values}, so the item differs from all of them there."

    def _constant_feature(self, item: int) -> str:
        differences = listed(
            [self._constant_column(item, column) for column in np.flatnonzero(self._constant[item]).tolist()]
        )
        return f"Left out of the distances for having no spread: {differences}."

    def _constant_column(self, item: int, column: int) -> str:
        if self._is_wide(column):
            return f"{self._name(column)} is the same in every sample"
        here, there = (
            number_text(self._items[item, column]),
            number_text(self._model.samples.stats.low[column]),
        )
        return f"{self._name(column)} is {here} here but {there} in every sample"

    def _is_wide(self, column: int) -> bool:
        """A column of such a feature holds no number that the user would recognise."""
        return self._model.layout.widths[self._model.layout.places[column]] > 1

    def _all_vote(self, item: int) -> str:
        samples = counted(int(self._answers.qualified[item]), "sample")
        only = f"The filter leaves only {samples}" if self._filtered else f"The dataset has only {samples}"
        return f"{only} and k is {self._settings.k}, so every sample has a seat."

    def _many_tied(self, item: int) -> str:
        return (
            f"{self._answers.voter_count[item]:,} samples share the {counted(self._settings.k, 'seat')}, "
            "because the item's values do not tell them apart."
        )

    def _strange_text(self, item: int) -> str:
        names = listed([self._name(column) for column, strange in self._strangers.items() if strange[item]])
        return names and f"The text for {names} has no word in common with any sample."

    def _far_items(self, texts: Texts) -> dict[int, list[int]]:
        """The items that are far from their neighbours, each with the columns that are most to blame."""
        model, threshold = self._model, self._model.threshold(self._settings)
        (far,) = threshold.unusual(model.samples, self._answers.reach).nonzero()
        if not len(far):
            return {}
        items, dates = self._items[far], model.dates
        # New items are usually later than every sample, so those are judged by their other features alone.
        if (late := items[:, dates] > model.samples.stats.high[dates]).any():
            for column, rows in zip(dates, late.T, strict=True):
                items[rows, model.layout.columns(model.layout.places[column])] = np.nan
            own = {column: [each[item] for item in far] for column, each in texts.items()}
            reach = model.classify(model.extend(items[:, : model.width], own), self._settings, show=0).reach
            still = threshold.unusual(model.samples, reach)
            far, items = far[still], items[still]
        items[:, model.width :] = np.nan  # The note names features, never scores.
        odd = odd_features(model.samples, items, self._settings, model.all_weights)
        return dict(zip(far.tolist(), odd, strict=True))

    def _unusual(self, item: int) -> str:
        oddities = listed(list(dict.fromkeys(self._oddity(item, column) for column in self._far[item])))
        counting = oddities or self._names(np.flatnonzero(self._model.weights), most=4)
        reason = oddities or f"few samples have values like these for {counting}"
        return f"The item is much farther from its neighbours than samples are from theirs: {reason}."

    def _oddity(self, item: int, column: int) -> str:
        name, stats = self._name(column), self._model.samples.stats
        if self._model.layout.nominal[column]:
            return f"{name} is {quote(self._text_of(item, column))}, which no sample has"
        if self._is_wide(column):
            return f"{name} is far from the samples' values"
        value, low, high = (number_text(each[column]) for each in (self._items[item], stats.low, stats.high))
        return f"{name} is {value} (samples run from {low} to {high})"


def _unseen(model: Model, items: np.ndarray) -> np.ndarray:
    """[m, d]: nominal values that no present sample has. One whose samples were deleted is unseen too."""
    unseen = np.zeros(items.shape, np.bool_)
    for place in model.layout.coded:
        column = model.layout.starts[place]
        if model.weights[column] > 0:
            counts, codes = model.samples.code_counts(column), items[:, column]
            unseen[:, column] = (codes < 0) | (codes >= len(counts))
            stored = (codes >= 0) & (codes < len(counts))
            unseen[stored, column] = counts[codes[stored].astype(np.intp)] == 0
    return unseen

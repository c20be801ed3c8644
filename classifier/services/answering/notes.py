"""What a user should know about an answer, in sentences."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from classifier.knn.answers import Answers, left_out_as_constant
from classifier.knn.settings import Settings
from classifier.services.answering.results import Note
from classifier.services.arrays.snapshots import Snapshot
from classifier.values import counted, listed, number_text, quote


class Notes:
    """Found for a whole batch at once; worded only for the items that have any."""

    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        items: NDArray[np.float64],
        answers: Answers,
        text_of: Callable[[int, int], object],
    ):
        """`items` have their scores. `text_of(item, column)` is a nominal value as the user gave it."""
        self._snapshot, self._settings, self._items = snapshot, settings, items
        self._answers, self._text_of = answers, text_of
        weights, width = snapshot.schema.all_weights, len(snapshot.schema.slots)
        self._blank = np.isnan(items) & (weights > 0)
        self._unseen = _unseen(snapshot, items)
        self._constant = left_out_as_constant(snapshot.samples, items, settings, weights)
        self._constant[:, width:] = False
        self._few_samples = len(snapshot.samples) <= settings.k
        of_features = (self._blank | self._unseen | self._constant).any(axis=1)
        self._any = of_features | answers.many_tied | self._few_samples

    def of(self, item: int) -> list[Note]:
        if not self._any[item]:
            return []
        sentences = {
            "blank_feature": self._blank_feature(item),
            "unseen_value": self._unseen_value(item),
            "constant_feature": self._constant_feature(item),
            "few_samples": self._few_samples and self._all_vote(),
            "many_tied": self._answers.many_tied[item] and self._many_tied(item),
        }
        return [Note(code, message) for code, message in sentences.items() if message]

    def _name(self, column: int) -> str:
        return quote(self._snapshot.schema.column_name(column))

    def _blank_feature(self, item: int) -> str:
        width = len(self._snapshot.schema.slots)
        columns = np.flatnonzero(self._blank[item])
        names, scores = (
            listed([*dict.fromkeys(map(self._name, each.tolist()))])
            for each in (columns[columns < width], columns[columns >= width])
        )
        return names and f"Left blank, and so left out of the distances: {names}." + (
            scores and f" Left out too, for resting on what is blank: {scores}."
        )

    def _unseen_value(self, item: int) -> str:
        columns = np.flatnonzero(self._unseen[item]).tolist()
        values = listed(
            [f"{quote(self._text_of(item, column))} for {self._name(column)}" for column in columns]
        )
        return values and f"No sample has {values}, so the item differs from all of them there."

    def _constant_feature(self, item: int) -> str:
        low = self._snapshot.samples.stats.low
        differences = listed(
            [
                f"{self._name(column)} is {number_text(self._items[item, column])} here "
                f"but {number_text(low[column])} in every sample"
                for column in np.flatnonzero(self._constant[item]).tolist()
            ]
        )
        return differences and f"Left out of the distances for having no spread: {differences}."

    def _all_vote(self) -> str:
        samples = counted(len(self._snapshot.samples), "sample")
        return f"The dataset has only {samples} and k is {self._settings.k}, so every sample has a seat."

    def _many_tied(self, item: int) -> str:
        return (
            f"{self._answers.voter_count[item]:,} samples share the {counted(self._settings.k, 'seat')}, "
            "because the item's values do not tell them apart."
        )


def _unseen(snapshot: Snapshot, items: NDArray[np.float64]) -> NDArray[np.bool_]:
    """[m, d]: nominal values that no present sample has. One whose samples were deleted is unseen too."""
    unseen = np.zeros(items.shape, np.bool_)
    for column in snapshot.schema.layout.starts[snapshot.schema.layout.coded]:
        if snapshot.schema.weights[column] > 0:
            counts, codes = snapshot.samples.code_counts(column), items[:, column]
            unseen[:, column] = (codes < 0) | (codes >= len(counts))
            stored = (codes >= 0) & (codes < len(counts))
            unseen[stored, column] = counts[codes[stored].astype(np.intp)] == 0
    return unseen

"""The engine's answers for a batch of items, with all that the site adds to them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from classifier.knn.settings import Settings
from classifier.services.answering import trust
from classifier.services.answering.notes import Notes
from classifier.services.answering.results import Answer, Note, Vote
from classifier.services.arrays.snapshots import Snapshot

NO_VALUES = "The item gives no value for any feature that counts. Fill in at least one."


class Verdicts:
    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        items: NDArray[np.float64],
        *,
        show: int | None,
        text_of: Callable[[int, int], object],
        evaluation_stamp: str | None = None,
    ):
        """items [m, d] are encoded; `text_of(item, column)` is a nominal value as given."""
        schema = snapshot.schema
        self._texts, self._revision, self._settings = schema.label_kind.texts, schema.revision, settings
        items = snapshot.scored(items)
        self.answers = snapshot.classify(items, settings, show=show)
        self._notes = Notes(snapshot, settings, items, self.answers, text_of)
        calibration = trust.calibration_of(schema, evaluation_stamp)
        self._unusual = trust.unusual_notes(
            snapshot, settings, items, self.answers.reach, text_of, calibration
        )
        self._plausible = calibration.plausible if settings == schema.settings else None

    def answered(self, item: int) -> bool:
        """False for an item with no values; tell the user `NO_VALUES`."""
        return bool(self.answers.labels[item] >= 0)

    def notes(self, item: int) -> list[Note]:
        notes = self._notes.of(item)
        if item in self._unusual:
            notes.append(Note("unusual", self._unusual[item]))
        return notes

    def plausible_labels(self, item: int) -> list[str] | None:
        if self._plausible is None:
            return None
        return self._plausible_among(*(column.tolist() for column in self.answers.votes(item)))

    def _plausible_among(self, codes: list[int], shares: list[float]) -> list[str] | None:
        plausible = self._plausible(codes, shares) if self._plausible else None
        return None if plausible is None else [self._texts[code] for code in plausible]

    def describe(self, item: int) -> Answer:
        codes, shares = (column.tolist() for column in self.answers.votes(item))
        return Answer(
            label=self._texts[self.answers.labels[item]],
            tie=bool(self.answers.tie_rule[item]),
            votes=[Vote(self._texts[code], share) for code, share in zip(codes, shares, strict=True)],
            voter_count=int(self.answers.voter_count[item]),
            plausible_labels=self._plausible_among(codes, shares),
            notes=self.notes(item),
            revision=self._revision,
            settings=self._settings,
        )

"""The engine's answers for a batch of items, with all that the site adds to them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from classifier.knn.answers import classify
from classifier.knn.settings import Settings
from classifier.models import Sample
from classifier.services.answering import trust
from classifier.services.answering.notes import Notes
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.database import chunks, fetch_rows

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
        """items [m, d] are as from `encode_items`; `text_of(item, column)` is a nominal value as given."""
        schema = snapshot.schema
        self._texts = schema.label_texts
        self.answers = classify(
            snapshot.samples, items, settings, schema.weights, schema.label_rank, show=show
        )
        self._notes = Notes(snapshot, settings, items, self.answers, text_of)
        self._unusual = trust.unusual_notes(snapshot, settings, items, self.answers.reach, text_of)
        self._plausible = trust.plausible_labels(schema, settings, evaluation_stamp)

    def answered(self, item: int) -> bool:
        """False for an item with no values; tell the user `NO_VALUES`."""
        return bool(self.answers.labels[item] >= 0)

    def notes(self, item: int) -> list[dict[str, str]]:
        notes = self._notes.of(item)
        if item in self._unusual:
            notes.append({"code": "unusual", "message": self._unusual[item]})
        return notes

    def plausible_labels(self, item: int) -> list[str] | None:
        if self._plausible is None:
            return None
        return self._plausible_among(*(column.tolist() for column in self.answers.votes(item)))

    def _plausible_among(self, codes: list[int], shares: list[float]) -> list[str] | None:
        plausible = self._plausible(codes, shares) if self._plausible else None
        return None if plausible is None else [self._texts[code] for code in plausible]

    def describe(self, item: int) -> dict[str, Any]:
        codes, shares = (column.tolist() for column in self.answers.votes(item))
        return {
            "label": self._texts[self.answers.labels[item]],
            "tie": bool(self.answers.tie_rule[item]),
            "votes": [
                {"label": self._texts[code], "share": share}
                for code, share in zip(codes, shares, strict=True)
            ],
            "voter_count": int(self.answers.voter_count[item]),
            "plausible_labels": self._plausible_among(codes, shares),
            "notes": self.notes(item),
        }


class StoredNeighbour(NamedTuple):
    name: str
    key: str
    revision: int
    packed: bytes


def stored_neighbours(ids: Sequence[int]) -> dict[int, StoredNeighbour]:
    """By id. Unless read inside `snapshots.pinned`, they may be newer than the snapshot, or gone."""
    query = f'SELECT id, name, "key", revision, packed FROM {Sample._meta.db_table} WHERE id IN '
    return {
        row[0]: StoredNeighbour(*row[1:])
        for chunk in chunks(ids)
        for row in fetch_rows(f"{query}({', '.join(['%s'] * len(chunk))})", chunk)
    }

"""Erasing from stored scores the n-grams that no sample has any more.

They are only hashes, but anyone can hash words and short runs, and so spell out a text that was deleted.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from django.db.models import QuerySet
from msgspec import json

from classifier.knn.ngrams import absent_ngrams
from classifier.knn.score_definitions import BlockDefinition
from classifier.models import Dataset, Tuning
from classifier.models.datasets import Formula, new_stamp
from classifier.services.store.packing import unpack_texts
from classifier.services.store.stored_scores import StoredScores


class Rewrite(NamedTuple):
    """Of a column that holds stored scores, one a line."""

    row: QuerySet
    column: str
    old: str
    new: str


def without_unused_ngrams(dataset: Dataset, texts: Iterable[Iterable[str | None]]) -> list[Rewrite]:
    """`texts` gives the stored texts of every sample in chunks, and is read only as far as is needed."""
    unmet = defaultdict[int, np.ndarray](lambda: np.empty(0, np.uint32))
    for *_, stored in _with_ngrams(dataset):
        for line in filter(None, stored.split("\n")):
            for term in json.decode(line, type=StoredScores).terms:
                if term.block and term.block.ngrams:
                    unmet[term.slot] = np.union1d(unmet[term.slot], term.block.keys())
    for rows in texts if unmet else ():
        slots = [slot for slot, keys in unmet.items() if len(keys)]
        if not slots:
            return []
        for slot, own in zip(slots, unpack_texts(list(rows), slots), strict=True):
            unmet[slot] = absent_ngrams(unmet[slot], own)
    rewrites = (
        Rewrite(row, column, old, "\n".join(line and _without(line, unmet) for line in old.split("\n")))
        for row, column, old in (_with_ngrams(dataset) if unmet else ())
    )
    return [each for each in rewrites if each.new != each.old]


def store_rewrites(dataset: Dataset, rewrites: Iterable[Rewrite]) -> None:
    """The dataset is locked, and is saved afterwards. A row that has changed meanwhile is left alone."""
    for row, column, old, new in rewrites:
        row.filter(**{column: old}).update(**{column: new})
        # Each process then reads the scores again. No sample moves, so the calibration stands.
        dataset.categories_stamp = new_stamp()


def _with_ngrams(dataset: Dataset) -> Iterator[tuple[QuerySet, str, str]]:
    for model, column in ((Formula, "scores"), (Tuning, "formulas")):
        rows = model.objects.filter(dataset=dataset, **{f"{column}__contains": '"ngrams"'})
        for pk, stored in rows.values_list("pk", column):
            yield rows.filter(pk=pk), column, stored


def _without(line: str, unused: Mapping[int, np.ndarray]) -> str:
    scores = json.decode(line, type=StoredScores)
    for stored in scores.terms:
        if stored.block and stored.block.ngrams:
            kept = ~np.isin(stored.block.keys(), unused[stored.slot])
            if not kept.all():
                term = stored.block.term(stored.slot, np.array(stored.spreads))
                stored.block = BlockDefinition.of(term.at_points(kept))
    return json.encode(scores).decode()

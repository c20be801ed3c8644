"""Checking doubts against the samples as they are now. A review card shows this same evidence."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from classifier.knn.answers import classify
from classifier.knn.quality.doubts import review_settings
from classifier.knn.quality.number_doubts import review_numbers
from classifier.knn.quality.suspects import Suspect
from classifier.knn.split import Split
from classifier.services.arrays.snapshots import Snapshot

_MOST_TWINS = 100


class Evidence(NamedTuple):
    """The nearest samples, or the identical ones, and the label or number that they point to."""

    suggested: float
    ids: list[int]
    distances: list[float]
    # Only for a number: the neighbours' adjusted values, and their median.
    adjusted: Sequence[float] = ()
    expected: float | None = None


def weigh(snapshot: Snapshot, suspects: Sequence[Suspect], split: Split) -> list[Evidence | None]:
    """None for a doubt that the samples no longer bear out."""
    if len(snapshot.samples) < 2 or not suspects:
        return [None] * len(suspects)
    return (_weigh_numbers if snapshot.schema.dataset.predicts_number else _weigh_labels)(
        snapshot, suspects, split
    )


def _weigh_numbers(snapshot: Snapshot, suspects: Sequence[Suspect], split: Split) -> list[Evidence | None]:
    schema, ids = snapshot.schema, np.array([each.id for each in suspects])
    measure = schema.settings, schema.weights, schema.scores
    review = review_numbers(snapshot.samples, ids, *measure, split, snapshot.texts)

    def evidence(at: int, suggested: float) -> Evidence:
        found = review.neighbours[at] >= 0
        ids, distances = review.neighbours[at, found].tolist(), review.distances[at, found].tolist()
        return Evidence(
            suggested, ids, distances, review.adjusted[at, found].tolist(), float(review.expected[at])
        )

    return [
        evidence(at, each.label)
        if each.reason == "extreme"
        else evidence(at, review.suggested(at))
        if outside
        else None
        for at, (each, outside) in enumerate(zip(suspects, review.outside, strict=True))
    ]


def _weigh_labels(snapshot: Snapshot, suspects: Sequence[Suspect], split: Split) -> list[Evidence | None]:
    schema, samples, found = snapshot.schema, snapshot.samples, list[Evidence | None]([None] * len(suspects))
    settings, rank = review_settings(schema.settings, samples), schema.label_kind.rank

    def ask(reasons: Collection[str], width: int | None = None, **options: Any) -> None:
        """For those that have no evidence yet. Columns from `width` on are left blank."""
        if not (
            places := [at for at, each in enumerate(suspects) if each.reason in reasons and not found[at]]
        ):
            return
        ids = [suspects[at].id for at in places]
        values = samples.take(ids)[0]
        if width:
            values[:, width:] = np.nan
        answers = classify(samples, values, settings, schema.all_weights, rank, leave_out=ids, **options)
        for item, at in enumerate(places):
            suspect, nearest = suspects[at], answers.neighbours(item)
            if suspect.reason == "extreme":
                found[at] = _pointing_to(suspect.label, nearest)
            elif suspect.reason == "identical":
                found[at] = _conflict(snapshot, suspect, values[item], nearest)
            else:
                found[at] = _outvoted(suspect, nearest)

    ask({"identical"}, show=_MOST_TWINS)
    ask({"neighbours", "extreme"}, show=settings.k, split=split.both_ways())
    # Scores with a term for each word or gene have learned the sample's own label, right or wrong.
    if len(schema.scores):
        ask({"neighbours"}, schema.layout.width, show=settings.k, split=split.both_ways())
    return found


def _pointing_to(label: float, neighbours: np.ndarray) -> Evidence:
    return Evidence(label, neighbours["id"].tolist(), neighbours["distance"].tolist())


def _outvoted(suspect: Suspect, voters: np.ndarray) -> Evidence | None:
    """If another label has more of these samples. A level one would be no reason to relabel."""
    counts = Counter(voters["label"].tolist())
    own = counts.pop(suspect.label, 0)
    rival = max(counts, key=lambda label: (counts[label], label == suspect.suggested), default=None)
    return _pointing_to(rival, voters) if rival is not None and counts[rival] > own else None


def _conflict(snapshot: Snapshot, suspect: Suspect, own: np.ndarray, nearest: np.ndarray) -> Evidence | None:
    values = snapshot.samples.take(nearest["id"])[0]
    return _outvoted(suspect, nearest[((values == own) | (np.isnan(values) & np.isnan(own))).all(axis=1)])

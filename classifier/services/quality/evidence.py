"""Checking doubts against the samples as they are now. A review card shows this same evidence."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from classifier.knn.quality.doubts import Suspect
from classifier.knn.quality.evaluation import review_settings
from classifier.knn.split import Split
from classifier.services.arrays.snapshots import Snapshot

_MOST_TWINS = 100


class Evidence(NamedTuple):
    suggested: int
    neighbours: np.ndarray  # NEIGHBOUR records: the nearest samples, or the identical ones


def weigh(snapshot: Snapshot, suspects: Sequence[Suspect], split: Split) -> list[Evidence | None]:
    """None for a doubt that the samples no longer bear out."""
    samples, found = snapshot.samples, list[Evidence | None]([None] * len(suspects))
    if len(samples) < 2:
        return found
    settings = review_settings(snapshot.schema.settings, samples)
    for identical in (False, True):
        places = [at for at, each in enumerate(suspects) if (each.reason == "identical") == identical]
        if not places:
            continue
        ids = [suspects[at].id for at in places]
        values = samples.take(ids)[0]
        options = {"show": _MOST_TWINS} if identical else {"show": settings.k, "split": split.both_ways()}
        answers = snapshot.classify(values, settings, leave_out=ids, **options)
        for item, at in enumerate(places):
            suspect, nearest = suspects[at], answers.neighbours(item)
            if suspect.reason == "extreme":
                found[at] = Evidence(suspect.label, nearest)
            elif identical:
                found[at] = _conflict(snapshot, suspect, values[item], nearest)
            else:
                found[at] = _outvoted(suspect, nearest)
    return found


def _outvoted(suspect: Suspect, voters: np.ndarray) -> Evidence | None:
    """If another label has more of these samples. A level one would be no reason to relabel."""
    counts = Counter(voters["label"].tolist())
    own = counts.pop(suspect.label, 0)
    rival = max(counts, key=lambda label: (counts[label], label == suspect.suggested), default=None)
    return Evidence(rival, voters) if rival is not None and counts[rival] > own else None


def _conflict(snapshot: Snapshot, suspect: Suspect, own: np.ndarray, nearest: np.ndarray) -> Evidence | None:
    values = snapshot.samples.take(nearest["id"])[0]
    return _outvoted(suspect, nearest[((values == own) | (np.isnan(values) & np.isnan(own))).all(axis=1)])

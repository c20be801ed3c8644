"""Which features matter most, for pages that have no room for all of them."""

import numpy as np
from numpy.typing import NDArray

from classifier.services.arrays.snapshots import Snapshot
from classifier.services.recent import Recent

_JUDGED_SAMPLES = 1000
_recent: Recent[list[int]] = Recent(share=0.01)


def ranked_features(snapshot: Snapshot) -> list[int]:
    """Their places, by a feature's weight times the share of its spread that lies between the labels.

    A score's worth goes to the features that make it up.
    """
    schema = snapshot.schema
    key = (schema.dataset.pk, schema.dataset.stamp)
    if (ranked := _recent.get(key)) is None:
        values, labels = snapshot.samples.take(snapshot.samples.pick(_JUDGED_SAMPLES))
        columns = zip(values.T.copy(), schema.all_nominal, strict=True)
        shares = [_explained_variance(column, nominal, labels) for column, nominal in columns]
        own, of_scores = np.split(schema.all_weights * shares, [len(schema.slots)])
        worth = np.maximum.reduceat(own + schema.scores.make_up(len(own)) @ of_scores, schema.layout.starts)
        ranked = np.lexsort((-schema.weights[schema.layout.starts], -worth)).tolist()
        _recent.put(key, ranked, 40 * len(ranked))
    return ranked


def leading_features(snapshot: Snapshot, most: int) -> list[int]:
    """At most `most` places, in the dataset's order."""
    width = len(snapshot.schema.features)
    return list(range(width)) if width <= most else sorted(ranked_features(snapshot)[:most])


def _explained_variance(values: NDArray[np.float64], nominal: np.bool_, labels: NDArray[np.int32]) -> float:
    """A nominal feature counts as one column of 0 and 1 for each of its values."""
    given = ~np.isnan(values)
    values, labels = values[given], labels[given]
    if not len(values) or values.min() == values.max():
        return 0.0
    sizes = np.bincount(labels)
    if nominal:
        pairs, counts = np.unique(values.astype(np.int64) * len(sizes) + labels, return_counts=True)
        by_chance = (np.unique(values, return_counts=True)[1] ** 2).sum() / len(values)
        return ((counts**2 / sizes[pairs % len(sizes)]).sum() - by_chance) / (len(values) - by_chance)
    centred = (values - values.mean()) / np.ptp(values)
    between = np.bincount(labels, centred) ** 2 / np.maximum(sizes, 1)
    return between.sum() / (centred @ centred)

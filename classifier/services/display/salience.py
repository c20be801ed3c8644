"""Which features matter most, for pages that have no room for all of them."""

import numpy as np
from numpy.typing import NDArray

from classifier.services.arrays.snapshots import Snapshot
from classifier.services.display.subsets import subset
from classifier.services.recent import Recent

_JUDGED_SAMPLES = 1000
_BANDS = 8
_recent: Recent[list[int]] = Recent(share=0.01)


def ranked_features(snapshot: Snapshot) -> list[int]:
    """Their places, by a feature's weight times the share of its spread that lies between the labels.

    A score's worth goes to the features that make it up. Labels that are numbers count as a few bands.
    """
    schema = snapshot.schema
    key = (schema.dataset.pk, schema.dataset.stamp)
    if (ranked := _recent.get(key)) is None:
        values, labels = snapshot.samples.take(subset(snapshot.samples, _JUDGED_SAMPLES))
        if schema.dataset.predicts_number:
            labels = np.sort(values[:, -1]).searchsorted(values[:, -1]) * _BANDS // max(1, len(values))
        shares = _explained_variances(values, labels)
        for column in np.flatnonzero(schema.layout.nominal).tolist():
            shares[column] = _explained_by_value(values[:, column], labels)
        width = schema.layout.width
        own, of_scores, _ = np.split(schema.all_weights * shares, [width, width + len(schema.scores)])
        worth = np.maximum.reduceat(own + schema.scores.make_up(len(own)) @ of_scores, schema.layout.starts)
        ranked = np.lexsort((-np.array([feature.weight for feature in schema.features]), -worth)).tolist()
        _recent.put(key, ranked, 40 * len(ranked))
    return ranked


def leading_features(snapshot: Snapshot, most: int) -> list[int]:
    """At most `most` places, in the dataset's order."""
    width = len(snapshot.schema.features)
    return list(range(width)) if width <= most else sorted(ranked_features(snapshot)[:most])


def _explained_variances(values: NDArray[np.float64], labels: np.ndarray) -> NDArray[np.float64]:
    """[column]: the share of its variance that lies between the labels."""
    if not len(values):
        return np.zeros(values.shape[1])
    order = np.argsort(labels, kind="stable")
    values, starts = values[order], np.unique(labels[order], return_index=True)[1]
    given, low = ~np.isnan(values), np.fmin.reduce(values)
    span = np.fmax.reduce(values) - low
    centred = np.where(given, values - low, 0) / np.where(span > 0, span, np.inf)
    centred -= given * (centred.sum(axis=0) / np.maximum(given.sum(axis=0), 1))
    sizes = np.maximum(np.add.reduceat(given, starts, dtype=np.int64), 1)
    between = (np.add.reduceat(centred, starts) ** 2 / sizes).sum(axis=0)
    return between / np.maximum(np.square(centred).sum(axis=0), 1e-300)


def _explained_by_value(codes: NDArray[np.float64], labels: np.ndarray) -> float:
    """The same for a nominal feature, which counts as one column of 0 and 1 for each of its values."""
    given = ~np.isnan(codes)
    codes, labels = codes[given].astype(np.int64), labels[given]
    if not len(codes) or codes.min() == codes.max():
        return 0.0
    sizes = np.bincount(labels)
    pairs, counts = np.unique(codes * len(sizes) + labels, return_counts=True)
    by_chance = (np.unique(codes, return_counts=True)[1] ** 2).sum() / len(codes)
    return ((counts**2 / sizes[pairs % len(sizes)]).sum() - by_chance) / (len(codes) - by_chance)

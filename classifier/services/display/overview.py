"""What a dataset holds: the sizes of its labels, and each feature's spread and blanks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from classifier.services.arrays.snapshots import Snapshot
from classifier.services.store.schema import Schema

HISTOGRAM_SAMPLES = 2000
_BINS = 20
_COMMONEST = 4


def label_sizes(schema: Schema, most: int) -> list[dict[str, Any]]:
    """The largest labels first."""
    labels = sorted(schema.used_labels, key=lambda label: -label.sample_count)[:most]
    return [
        {
            "text": label.text,
            "count": label.sample_count,
            "share": label.sample_count / schema.dataset.sample_count,
            "of_largest": label.sample_count / labels[0].sample_count,
        }
        for label in labels
    ]


def feature_spreads(snapshot: Snapshot, columns: range) -> list[dict[str, Any]]:
    """The figures are of all the samples; histograms are of at most HISTOGRAM_SAMPLES."""
    samples = snapshot.samples
    drawn, _ = samples.take(samples.pick(HISTOGRAM_SAMPLES))
    spreads = []
    for column in columns:
        feature, given = snapshot.schema.features[column], int(samples.stats.count[column])
        spread = {"feature": feature, "given": given, "blanks": len(samples) - given}
        if given and feature.nominal:
            spread |= _nominal_spread(snapshot, column)
        elif given:
            spread |= _numeric_spread(snapshot, column, drawn[:, column])
        spreads.append(spread)
    return spreads


def _nominal_spread(snapshot: Snapshot, column: int) -> dict[str, Any]:
    texts, counts = commonest_values(snapshot, column, _COMMONEST)
    distinct = np.count_nonzero(snapshot.samples.code_counts(column))
    return {"commonest": list(zip(texts, counts, strict=True)), "others": distinct - len(texts)}


def commonest_values(snapshot: Snapshot, column: int, most: int) -> tuple[list[str], list[int]]:
    """Of a nominal feature, and how many samples have each. A value that none has is left out."""
    counts, texts = snapshot.samples.code_counts(column), snapshot.schema.vocabulary(column).texts
    present = np.flatnonzero(counts)
    kept = present[np.argsort(-counts[present], kind="stable")[:most]]
    return [texts[code] for code in kept], counts[kept].tolist()


def _numeric_spread(snapshot: Snapshot, column: int, drawn: NDArray[np.float64]) -> dict[str, Any]:
    stats = snapshot.samples.stats
    low, high = stats.low[column], stats.high[column]
    places = (drawn[~np.isnan(drawn)] - low) / (high - low or 1)
    counts = np.histogram(places, _BINS, (0, 1))[0]
    return {
        "low": low,
        "high": high,
        "mean": stats.mean[column],
        "deviation": np.sqrt(stats.variance[column]),
        "histogram": np.ceil(100 * counts / max(1, counts.max())).astype(int).tolist(),
    }

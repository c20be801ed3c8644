"""What a dataset holds: each feature's spread and blanks."""

from typing import NamedTuple

import numpy as np

from classifier.models import Feature
from classifier.services.arrays.snapshots import Snapshot

HISTOGRAM_SAMPLES = 2000
_BINS = 20
_COMMONEST = 4


class ValueCounts(NamedTuple):
    commonest: list[tuple[str, int]]
    others: int


class NumberRange(NamedTuple):
    low: float
    high: float
    mean: float
    deviation: float
    histogram: list[int]


class Spread(NamedTuple):
    feature: Feature
    blanks: int
    values: ValueCounts | NumberRange | None


def feature_spreads(snapshot: Snapshot, places: range) -> list[Spread]:
    """Of each one's first column. The figures are of all the samples; histograms of HISTOGRAM_SAMPLES."""
    schema, samples, spreads = snapshot.schema, snapshot.samples, []
    drawn, _ = samples.take(samples.pick(HISTOGRAM_SAMPLES))
    for place in places:
        column = schema.layout.starts[place]
        given, coded = int(samples.stats.count[column]), schema.kinds[place].coded
        values = value_counts(snapshot, place, _COMMONEST) if coded else _range(snapshot, column, drawn)
        spreads.append(Spread(schema.features[place], len(samples) - given, values if given else None))
    return spreads


def value_counts(snapshot: Snapshot, place: int, most: int) -> ValueCounts:
    """A nominal feature's commonest values, and how many samples have each. One that none has is left out."""
    counts = snapshot.samples.code_counts(snapshot.schema.layout.starts[place])
    texts, present = snapshot.schema.kinds[place].vocabulary.texts, np.flatnonzero(counts)
    kept = present[np.argsort(-counts[present], kind="stable")[:most]]
    return ValueCounts([(texts[code], int(counts[code])) for code in kept], len(present) - len(kept))


def _range(snapshot: Snapshot, column: int, drawn: np.ndarray) -> NumberRange:
    stats, values = snapshot.samples.stats, drawn[:, column]
    low, high = stats.low[column], stats.high[column]
    counts = np.histogram((values[~np.isnan(values)] - low) / (high - low or 1), _BINS, (0, 1))[0]
    heights = np.ceil(100 * counts / max(1, counts.max())).astype(int).tolist()
    return NumberRange(low, high, stats.mean[column], np.sqrt(stats.variance[column]), heights)

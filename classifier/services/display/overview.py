"""What a dataset holds: each feature's spread and blanks."""

from statistics import median_low
from typing import NamedTuple

import numpy as np

from classifier.kinds.date import Date
from classifier.kinds.vector import Vector
from classifier.models import Feature
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.display.formats import day_text
from classifier.services.display.subsets import subset_size
from classifier.values import counted

_HISTOGRAM_SAMPLES = 2000
_BINS = 20
_COMMONEST = 4
_TEXTS_READ = 200


class ValueCounts(NamedTuple):
    commonest: list[tuple[str, int]]
    others: int


class NumberRange(NamedTuple):
    low: float
    high: float
    mean: float
    deviation: float
    histogram: list[int]


class DateRange(NamedTuple):
    first: str
    last: str
    histogram: list[int]


class Summary(NamedTuple):
    """Of a feature that has no range: a text or a vector."""

    sentence: str


class Spread(NamedTuple):
    feature: Feature
    blanks: int
    values: ValueCounts | NumberRange | DateRange | Summary | None


def drawn_count(snapshot: Snapshot) -> int:
    """How many samples the histograms are of. The figures are of all."""
    return subset_size(snapshot.samples, _HISTOGRAM_SAMPLES)


def feature_spreads(snapshot: Snapshot, places: range) -> list[Spread]:
    schema, samples, spreads = snapshot.schema, snapshot.samples, []
    ids = samples.pick(drawn_count(snapshot))
    for place in places:
        given = int(samples.stats.count[schema.layout.starts[place]])
        values = _values(snapshot, place, ids) if given else None
        spreads.append(Spread(schema.features[place], len(samples) - given, values))
    return spreads


def label_spread(snapshot: Snapshot) -> NumberRange | None:
    """Of labels that are numbers."""
    if not (snapshot.schema.dataset.predicts_number and len(snapshot.samples)):
        return None
    return _range(snapshot, -1, snapshot.samples.pick(drawn_count(snapshot)))


def _values(
    snapshot: Snapshot, place: int, ids: np.ndarray
) -> ValueCounts | NumberRange | DateRange | Summary:
    kind, column = snapshot.schema.kinds[place], snapshot.schema.layout.starts[place]
    if kind.coded:
        return value_counts(snapshot, place, _COMMONEST)
    if isinstance(kind, Vector):
        return Summary(f"Vectors of {counted(kind.width, 'number')}")
    if kind.textual:
        lengths = [len(text) for text in snapshot.texts(ids[:: len(ids) // _TEXTS_READ + 1])[column] if text]
        usual = f", usually of about {counted(median_low(lengths), 'character')}" if lengths else ""
        return Summary(f"Texts{usual}")
    spread = _range(snapshot, column, ids)
    if isinstance(kind, Date):
        return DateRange(day_text(spread.low), day_text(spread.high), spread.histogram)
    return spread


def value_counts(snapshot: Snapshot, place: int, most: int) -> ValueCounts:
    """A nominal feature's commonest values, and how many samples have each. One that none has is left out."""
    counts = snapshot.samples.code_counts(snapshot.schema.layout.starts[place])
    texts, present = snapshot.schema.kinds[place].vocabulary.texts, np.flatnonzero(counts)
    kept = present[np.argsort(-counts[present], kind="stable")[:most]]
    return ValueCounts([(texts[code], int(counts[code])) for code in kept], len(present) - len(kept))


def _range(snapshot: Snapshot, column: int, ids: np.ndarray) -> NumberRange:
    samples = snapshot.samples
    stats, values = samples.stats, samples.column(samples.rows_of(ids), column)
    low, high = stats.low[column], stats.high[column]
    counts = np.histogram((values[~np.isnan(values)] - low) / (high - low or 1), _BINS, (0, 1))[0]
    heights = np.ceil(100 * counts / max(1, counts.max())).astype(int).tolist()
    return NumberRange(low, high, stats.mean[column], np.sqrt(stats.variance[column]), heights)

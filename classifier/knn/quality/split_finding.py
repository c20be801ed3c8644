"""A dataset's split: from the columns that its users name, or else from what its samples show."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from classifier.knn.quality import relatedness, similarity
from classifier.knn.quality.labelled import Labelled, labels_of
from classifier.knn.quality.relatedness import COPIES, ORDER, RUNS, Columns
from classifier.knn.quality.similarity import Rows
from classifier.knn.split import ROWS, Split
from classifier.lazy import lazy

# The tests for related rows ask whether labels agree, so numbers are cut into this many equal classes.
_CLASSES = 4
# That many of a vector's coordinates show well enough whether two rows are alike.
_COORDINATES = 32
_ROWS_AT_ONCE = 20_000
BySource = dict[str, np.ndarray]


class Relation(Struct, frozen=True):
    """What relates the rows: a column's source, or RUNS, COPIES or ORDER. It is stored with the results."""

    group: str = ""
    time: str = ""


class FoundSplit(NamedTuple):
    split: Split
    relation: Relation
    refused: bool = False  # whether the user's choice left nothing to judge by, and was passed over


def given_split(
    data: Labelled, *, groups: np.ndarray | None = None, times: np.ndarray | None = None
) -> Split:
    """From a number for each sample, in order of id. ROWS if they would leave nothing to judge by."""
    if len(data.samples) < 2 or (times is not None and np.isnan(times).mean() > 0.5):
        return ROWS
    ids = data.samples.ids()
    gap = 0 if times is None else relatedness.time_gap(times, _classes(data, ids))
    split = Split.of(ids, groups=groups, times=times, gap=gap)
    return split if split.usable and split.kind != "rows" else ROWS


def _classes(data: Labelled, ids: np.ndarray) -> np.ndarray:
    labels = labels_of(data.samples, ids, numeric=data.numeric)
    if not data.numeric:
        return labels
    return np.quantile(labels, np.arange(1, _CLASSES) / _CLASSES).searchsorted(labels)


class SplitFinder:
    """A *source* names a column. `sources` has the features'; a subclass may know of other columns."""

    def __init__(self, data: Labelled, usable: np.ndarray, sources: Sequence[str], other_count: int = 0):
        self.data, self._usable, self._other_count = data, usable, other_count
        self.places = {source: place for place, source in enumerate(sources)}

    def find(self, group: str | None = None, time: str | None = None) -> FoundSplit:
        """Each is a source, "" for none, or None to have it sought."""
        if named := bool(group or time):
            relation = Relation(group or "", time or "")
            if (split := self.build(relation)) is not ROWS:
                return FoundSplit(split, relation)
        relation = self._detect(groups=group != "", time=time != "")
        split = self.build(relation)
        return FoundSplit(split, Relation() if split is ROWS else relation, refused=named)

    def build(self, relation: Relation) -> Split:
        """ROWS if the relation is empty, or would leave nothing to judge by."""
        if relation == Relation() or len(self.data.samples) < 2:
            return ROWS
        ids = self.data.samples.ids()
        groups = self._groups(ids, relation.group) if relation.group else None
        if relation.time == ORDER:
            return given_split(self.data, groups=groups, times=np.arange(len(ids), dtype=np.float64))
        times = self.times(ids, relation.time) if relation.time else None
        return given_split(self.data, groups=groups, times=times)

    def unmeasured(self, ids: np.ndarray) -> tuple[BySource, BySource, BySource]:
        """The other columns, as the `ids`, `dates` and `counters` of Columns."""
        return {}, {}, {}

    def codes(self, ids: np.ndarray, source: str) -> np.ndarray:
        """The same number for samples that have the same value there."""
        return self.first_column(ids, source)

    def times(self, ids: np.ndarray, source: str) -> np.ndarray:
        return self.first_column(ids, source)

    def first_column(self, ids: np.ndarray, source: str) -> np.ndarray:
        """All blank if the feature is gone."""
        if source not in self.places:
            return np.full(len(ids), np.nan)
        return self.data.columns(ids, [self.data.layout.starts[self.places[source]]])[:, 0]

    def _detect(self, *, groups: bool, time: bool) -> Relation:
        if not (groups or time) or len(self.data.samples) < relatedness.MIN_SAMPLES:
            return Relation()
        if not len(self._compared):
            return Relation()
        (ids, rows), layout, dated = self._latest, self.data.layout, self.data.dates
        at = {column: at for at, column in enumerate(self._compared.tolist())}
        features = {
            source: at[layout.starts[place]]
            for source, place in self.places.items()
            if layout.kinds[place].width == 1 and layout.starts[place] in at
        }
        days = {source: self.first_column(ids, source) for source, at in self.places.items() if at in dated}
        filled = {source: each for source, each in days.items() if np.isnan(each).mean() < 0.2}
        columns = Columns(features, *self.unmeasured(ids), filled)
        found = relatedness.detect(rows, columns, groups=groups, time=time)
        if found is None:
            return Relation()
        return Relation(time=found.source) if found.split.kind == "time" else Relation(found.source)

    @lazy
    def _compared(self) -> np.ndarray:
        """The columns that show how alike rows are. Any table in order of date is smooth in its dates."""
        layout = self.data.layout
        compared = self._usable & (np.arange(layout.width) - layout.starts[layout.places] < _COORDINATES)
        return np.flatnonzero(compared & ~np.isin(layout.places, [*layout.textual, *self.data.dates]))

    @lazy
    def _latest(self) -> tuple[np.ndarray, Rows]:
        """The samples that are looked at, and their ids."""
        data = self.data
        ids = data.samples.ids()[-similarity.row_limit(len(self._compared) + self._other_count) :]
        values, nominal = data.columns(ids, self._compared), data.layout.nominal[self._compared]
        return ids, Rows(values, _classes(data, ids), nominal, whole=len(ids) == len(data.samples))

    def _groups(self, ids: np.ndarray, source: str) -> np.ndarray | None:
        if source not in (RUNS, COPIES):
            return self.codes(ids, source)
        if not len(self._compared):
            return None
        rows = self._latest[1]
        if source == COPIES:
            return similarity.near_copies(rows) if rows.whole else None
        parts = (ids[start : start + _ROWS_AT_ONCE + 1] for start in range(0, len(ids), _ROWS_AT_ONCE))
        steps = [rows.steps(self.data.columns(part, self._compared)) for part in parts]
        return similarity.runs(np.concatenate(steps))

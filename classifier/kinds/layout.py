"""Where each feature lies among the engine's columns and among a sample's stored numbers."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from classifier.kinds.base import CODE, Cells, Kind, Texts, Value
from classifier.kinds.numeric import Numeric, shown_numbers
from classifier.lazy import lazy

_CACHED_CELLS = 1 << 16


class Spans:
    """Features side by side, each as wide as `widths` says."""

    def __init__(self, widths: Sequence[int]):
        self.widths = widths
        self.places = np.repeat(np.arange(len(widths)), widths)  # [column]
        self.starts = np.searchsorted(self.places, np.arange(len(widths)))  # [place]
        self.width = len(self.places)

    def span(self, place: int) -> range:
        return range(self.starts[place], self.starts[place] + self.widths[place])

    def columns(self, place: int) -> slice:
        """As `span`, but indexing by it copies nothing."""
        return slice(self.starts[place], self.starts[place] + self.widths[place])


class Table(NamedTuple):
    """Whole columns, read. A bad cell is blank."""

    stored: np.ndarray  # [row, stored column]
    texts: Texts
    problems: dict[int, dict[int, str]]  # by place, then by row


class Layout(Spans):
    """A feature's *place* is its position among the features. It takes one engine *column* or more.

    `stored` says where its stored numbers lie. Those are what `decode` and `measure` take.
    """

    def __init__(self, kinds: Sequence[Kind]):
        super().__init__([kind.width for kind in kinds])
        self.kinds = kinds
        self.stored = Spans([kind.stored_width for kind in kinds])
        self.types = np.fromiter(chain.from_iterable(kind.types for kind in kinds), np.int8)  # [column]
        self.nominal = self.types == CODE
        self.coded = [place for place, kind in enumerate(kinds) if kind.coded]
        self.textual = [place for place, kind in enumerate(kinds) if kind.textual]
        # Plain numbers are converted all at once, which on a wide dataset is twenty times as fast.
        self.converted = [place for place, kind in enumerate(kinds) if type(kind) is not Numeric]
        self.unsettled = [place for place in self.converted if not kinds[place].settled]
        # Those that are not measured as they are stored.
        self.derived = [place for place in self.converted if type(kinds[place]).measure is not Kind.measure]
        self._parts = Spans([kind.parts[-1] + 1 for kind in kinds])
        own_parts = np.fromiter(chain.from_iterable(kind.parts for kind in kinds), np.intp)
        self.parts = self._parts.starts[self.places] + own_parts  # [column], ascending from 0

    def weights(self, feature_weights: ArrayLike) -> np.ndarray:
        """[column], from [place]."""
        shares = np.fromiter(chain.from_iterable(kind.shares for kind in self.kinds), np.float64)
        return np.asarray(feature_weights, np.float64)[self.places] * shares[self.parts]

    def split_weights(self, column_weights: np.ndarray) -> tuple[list[float], list[dict[str, Any]]]:
        """The reverse of `weights`: each feature's weight, which is its heaviest part's, and its options."""
        by_part = column_weights[np.searchsorted(self.parts, np.arange(self._parts.width))]
        weights = np.maximum.reduceat(by_part, self._parts.starts).tolist()
        options = [kind.stored_options for kind in self.kinds]
        for place in self.converted:
            if self._parts.widths[place] > 1 and weights[place] > 0:
                options[place]["shares"] = (by_part[self._parts.columns(place)] / weights[place]).tolist()
        return weights, options

    def encode(self, rows: Sequence[Sequence[Value]]) -> np.ndarray:
        """Parsed rows as the engine takes them: [row, column]. The columns of texts are left blank."""
        return self.measure(self.store(rows))

    def texts(self, rows: Sequence[Sequence[Any]]) -> Texts:
        return {int(self.starts[place]): [row[place] for row in rows] for place in self.textual}

    def store(self, rows: Sequence[Sequence[Value]]) -> np.ndarray:
        """Parsed rows as they are stored, apart from their texts: [row, stored column]."""
        if not self.converted:
            return np.array(rows, np.float64).reshape(len(rows), len(self.kinds))
        flat = chain.from_iterable(rows)
        cells = np.fromiter(flat, object, len(rows) * len(self.kinds)).reshape(len(rows), len(self.kinds))
        encoded = {place: self.kinds[place].encode(cells[:, place].tolist()) for place in self.converted}
        cells[:, self.converted] = None
        stored = cells.astype(np.float64).take(self.stored.places, axis=1)
        for place, numbers in encoded.items():
            stored[:, self.stored.columns(place)] = np.reshape(numbers, (-1, self.stored.widths[place]))
        return stored

    def read(self, columns: Sequence[Any], count: int) -> Table:
        """From an Arrow array of `count` cells for each feature, or None for one that is left blank."""
        table, parts = Table(np.empty((count, self.stored.width)), self.texts([]), {}), []
        for place, (kind, column) in enumerate(zip(self.kinds, columns, strict=True)):
            cells = _blank(count, kind) if column is None else kind.read(column)
            parts.append(cells.stored)
            if kind.textual:
                table.texts[int(self.starts[place])] = cells.texts or [None] * count
            if cells.problems:
                table.problems[place] = cells.problems
        # A few rows at a time, which stay in the cache while each column is written.
        step = max(_CACHED_CELLS // max(self.stored.width, 1), 256)
        for start in range(0, count if parts else 0, step):
            rows = slice(start, start + step)
            np.concatenate([part[rows] for part in parts], axis=1, out=table.stored[rows])
        return table

    def measure(self, stored: np.ndarray) -> np.ndarray:
        """[row, column], from [row, stored column]. The columns of texts are left blank."""
        if not self.derived:
            return stored
        values = stored.take(self._sources, axis=1)
        for place in self.derived:
            values[:, self.columns(place)] = self.kinds[place].measure(stored[:, self.stored.columns(place)])
        return values

    @lazy
    def _sources(self) -> np.ndarray:
        """[column]: its stored column, for the features that are not derived."""
        shifts = self.stored.starts - self.starts
        return np.minimum(shifts[self.places] + np.arange(self.width), self.stored.width - 1)

    def export(self, place: int, stored: np.ndarray, texts: Texts) -> Any:
        """One feature as an Arrow array, which `read` reads back."""
        import pyarrow as pa

        if self.kinds[place].textual:
            return pa.array(texts[self.starts[place]], pa.string())
        return self.kinds[place].export(stored[:, self.stored.columns(place)])

    def decode(self, stored: np.ndarray, texts: Texts | None = None) -> list[list[Value]]:
        """The reverse of `store` and `texts`."""
        shown = shown_numbers(stored[:, self.stored.starts])
        for place in self.converted:
            written = (texts or {}).get(self.starts[place])
            values = written or self.kinds[place].decode(stored[:, self.stored.columns(place)])
            shown[:, place] = np.fromiter(values, "O", len(stored))
        return shown.tolist()


def _blank(count: int, kind: Kind) -> Cells:
    return Cells(np.broadcast_to(np.nan, (count, kind.stored_width)), {})

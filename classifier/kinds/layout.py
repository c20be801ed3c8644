"""Where each feature lies among the engine's columns."""

from collections.abc import Sequence

import numpy as np

from classifier.kinds.base import Kind, Value
from classifier.kinds.numeric import Numeric, shown_numbers


class Layout:
    """A feature's *place* is its position among the features. It takes one *column* or more."""

    def __init__(self, kinds: Sequence[Kind]):
        self.kinds = kinds
        self.places = np.repeat(np.arange(len(kinds)), [kind.width for kind in kinds])  # [column]
        self.starts = np.searchsorted(self.places, np.arange(len(kinds)))  # [place]
        self.coded = [place for place, kind in enumerate(kinds) if kind.coded]
        self.nominal = np.zeros(len(self.places), np.bool_)  # [column]
        self.nominal[self.starts[self.coded]] = True
        # Plain numbers are converted all at once, which on a wide dataset is twenty times as fast.
        self.converted = [place for place, kind in enumerate(kinds) if type(kind) is not Numeric]

    def span(self, place: int) -> range:
        return range(self.starts[place], self.starts[place] + self.kinds[place].width)

    def encode(self, rows: Sequence[Sequence[Value]]) -> np.ndarray:
        """Parsed rows as the engine takes them: [row, column]."""
        cells = np.array(rows, object if self.converted else np.float64).reshape(len(rows), len(self.kinds))
        if not self.converted:
            return cells
        encoded = {place: self.kinds[place].encode(cells[:, place].tolist()) for place in self.converted}
        cells[:, self.converted] = None
        numbers = cells.astype(np.float64).take(self.places, axis=1)
        for place, columns in encoded.items():
            numbers[:, self.span(place)] = np.reshape(columns, (len(rows), self.kinds[place].width))
        return numbers

    def decode(self, numbers: np.ndarray) -> list[list[Value]]:
        shown = shown_numbers(numbers[:, self.starts])
        for place in self.converted:
            shown[:, place] = self.kinds[place].decode(numbers[:, self.span(place)])
        return shown.tolist()

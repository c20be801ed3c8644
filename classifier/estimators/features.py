"""Which columns of X are features, and their cells as the engine's values."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from classifier.errors import BadInput
from classifier.estimators.frames import Frame, column_name
from classifier.estimators.targets import learn_vocabulary
from classifier.kinds import KINDS
from classifier.kinds.base import Kind, Texts
from classifier.kinds.date import Date
from classifier.kinds.layout import Layout
from classifier.kinds.names import Names
from classifier.kinds.numeric import Numeric
from classifier.values import MAX_MAGNITUDE, listed, quote

EXTRA = "extra"  # the kind of a column that is not measured

_HINTS: dict[type[Kind], str] = {
    Numeric: " Make the column plain numbers, or say in `kinds` what it holds.",
    Date: " Make the column dates, or give their `order` in `kinds`.",
}


class Wanted(NamedTuple):
    """What a column is to be."""

    kind: str = "numeric"
    options: Mapping[str, Any] = {}
    weight: float = 1.0


class Rows(NamedTuple):
    values: np.ndarray  # [row, column], with the columns of texts left blank
    texts: Texts
    stored: np.ndarray
    text_of: Callable[[int, int], object]  # by row and column: the cell as it was given


@dataclass(frozen=True)
class Features:
    """`headings` are those of all the samples' columns, if they had any. `sources` has each feature's."""

    width: int
    headings: list[Hashable] | None
    sources: list[int]
    layout: Layout

    @classmethod
    def learn(cls, frame: Frame, wanted: list[Wanted]) -> "Features":
        sources = [at for at, each in enumerate(wanted) if each.kind != EXTRA]
        if not sources:
            raise BadInput("No column of X is left to measure: say what each holds in `kinds`.")
        kinds = [_new_kind(frame, at, wanted[at]) for at in sources]
        return cls(frame.width, frame.names, sources, Layout(kinds))

    @property
    def names(self) -> Names:
        return Names(column_name(self.headings, at) for at in self.sources)

    def read(self, frame: Frame, needed: Callable[[], list[int]] | None = None) -> Rows:
        """A table may lack the features whose columns are not among those `needed`."""
        layout, sources = self.layout, self._sources_in(frame, needed)
        made: dict[int, Any] = {}

        def column(place: int) -> Any:
            if place not in made:
                made[place] = _cells(frame, sources[place], layout.kinds[place])
            return made[place]

        if frame.numbers is not None and len(layout.converted) == len(layout.coded) and None not in sources:
            stored, texts = _plain(frame, sources, copy=bool(layout.coded)), Texts()
            for place in layout.coded:
                cells = layout.kinds[place].read(column(place))
                _refuse_problems(frame, sources, {place: cells.problems} if cells.problems else {}, layout)
                stored[:, place] = cells.stored[:, 0]
            _refuse_huge(stored, sources)
        else:
            stored, texts, problems = layout.read(list(map(column, range(len(sources)))), frame.count)
            _refuse_problems(frame, sources, problems, layout)
        values = layout.measure(stored)
        return Rows(values, texts, stored, lambda row, at: column(layout.places[at])[row].as_py())

    def _sources_in(self, frame: Frame, needed: Callable[[], list[int]] | None) -> list[Any]:
        """Each feature's column of the frame: by its name where both have names, and else by position."""
        if not (frame.names and self.headings) or frame.names == self.headings:
            if frame.width != self.width:
                raise BadInput(
                    f"X has {frame.width} features, but KNN is expecting {self.width} features as input."
                )
            return self.sources
        names, given = self.names, Names(map(str, frame.names))
        times = Counter(names) | Counter(given)
        if twice := [name for name in names if times[name] > 1]:
            raise BadInput(f"More than one column is called {quote(twice[0])}.")
        sources, exact = [given.place(name) for name in names], set(map(str, self.headings))
        for place, at in enumerate(sources):
            # A column that has one heading exactly does not also stand for another that it resembles.
            if at is not None and given[at] != names[place] and given[at] in exact:
                sources[place] = None
        places = range(len(names)) if needed is None else np.unique(self.layout.places[needed()])
        if missing := [quote(names[place]) for place in places if sources[place] is None]:
            has = listed([quote(name) for name in given])
            raise BadInput(f"X has no column for {listed(missing)}. It has {has}.")
        return sources


def _new_kind(frame: Frame, at: int, wanted: Wanted) -> Kind:
    kind = KINDS[wanted.kind](wanted.options)
    if type(kind) is Numeric:
        return kind
    cells = _cells(frame, at, kind)
    if kind.coded:
        texts, rows, _ = kind.parse_distinct(cells)
        return type(kind)(wanted.options, learn_vocabulary(texts, rows))
    return type(kind)({**kind.options_for(cells), **wanted.options})


def _cells(frame: Frame, at: int | None, kind: Kind) -> Any:
    if at is None:
        return None
    from classifier.estimators.arrow_types import (
        readable,  # It loads pyarrow, which plain numbers do not need.
    )

    return readable(frame.column(at, numeric=type(kind) is Numeric), kind)


def _plain(frame: Frame, sources: list[int], *, copy: bool) -> np.ndarray:
    assert frame.numbers is not None
    if sources == list(range(frame.width)):
        return frame.numbers.astype(np.float64, "C", copy=copy)
    return frame.numbers.take(sources, axis=1).astype(np.float64, "C", copy=False)


def _refuse_huge(values: np.ndarray, sources: list[int]) -> None:
    if values.size and max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > MAX_MAGNITUDE:
        row, place = np.argwhere(np.abs(values) > MAX_MAGNITUDE)[0]
        raise BadInput(
            f"Row {row}, column {sources[place]} of X is not a finite number of magnitude at most 1e100."
        )


def _refuse_problems(
    frame: Frame, sources: list[int], problems: dict[int, dict[int, str]], layout: Layout
) -> None:
    for place, messages in problems.items():
        row = min(messages)
        hint = _HINTS.get(type(layout.kinds[place]), "")
        raise BadInput(f"{frame.title(sources[place])}: {messages[row]} (row {row}).{hint}")

"""The columns that a score is a weighted sum of: a line and ramps for a number, or flags for codes."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from classifier.knn.quality.commonest import commonest_first
from classifier.knn.quality.extremes import fences
from classifier.knn.scores import Term
from classifier.knn.stats import is_constant

FEWEST_VALUES, MOST_VALUES = 4, 50
# Past this many columns, curves have fewer pieces and fewer nominal values have an amount.
ROOM = 600
_FLAG = 1.5  # puts a flag about on a par with a standardised number


class Curves(NamedTuple):
    """A number's term has this many pieces at most, and runs on past each end for `run_on` times its range.

    Where features vary together their terms mostly cancel, and would not for an item just outside the range
    if one of them stopped there.
    """

    pieces: int = 8
    run_on: float = 1.0


USUAL_CURVES = Curves()


class _Feature(NamedTuple):
    """One feature's columns, as `table` [point, column] has them at the `points`."""

    column: int
    nominal: bool
    points: np.ndarray
    table: np.ndarray

    def nearness(self, values: np.ndarray) -> np.ndarray:
        """[point, row]: how much of each point a value is. All 0 for a blank or an unlisted value."""
        if self.nominal:
            return (self.points[:, None] == values) * 1.0
        places = np.arange(len(self.points), dtype=np.float64)
        return np.fmax(1 - abs(places[:, None] - np.interp(values, self.points, places)), 0)


class Basis:
    """Made from the rows that are learned from. Over those, each column has a mean of 0."""

    def __init__(
        self, values: np.ndarray, nominal: np.ndarray, columns: np.ndarray, curves: Curves = USUAL_CURVES
    ):
        room, (low, high) = ROOM // max(len(columns), 1), fences(values[:, columns], nominal[columns])
        # Parts are [column, row], since numpy is slow along a short last axis.
        self._features, parts = [], [np.empty((0, len(values)))]
        for column, least, most in zip(columns.tolist(), low, high, strict=True):
            own = values[:, column].copy()
            if nominal[column]:
                feature = _flags(column, own[own >= 0], min(max(room, FEWEST_VALUES), MOST_VALUES))
            else:
                ordinary = own[(own >= least) & (own <= most)]
                feature = _curve(column, ordinary, min(room - 1, curves.pieces), curves.run_on)
            if feature:
                nearness = feature.nearness(own)
                counts = nearness.sum(axis=1)
                centred = feature.table - counts @ feature.table / counts.sum()
                self._features.append(feature._replace(table=centred))
                parts.append(centred.T @ nearness)
        self.design = np.vstack(parts).T
        sizes = np.array([feature.table.shape[1] for feature in self._features], np.intp)
        self._starts = np.cumsum([0, *sizes])
        self.columns = np.repeat([feature.column for feature in self._features], sizes).astype(np.intp)
        self.bends = ~nominal[self.columns]
        self.bends[self._starts[:-1]] = False

    def at(self, values: np.ndarray) -> np.ndarray:
        """The design [row, column] for other rows."""
        parts = (feature.table.T @ feature.nearness(values[:, feature.column]) for feature in self._features)
        return np.vstack([np.empty((0, len(values))), *parts]).T

    def terms(self, coefficients: np.ndarray) -> tuple[Term, ...]:
        """Those of the scores `design @ coefficients`, to six decimals."""
        terms = []
        for feature, (start, stop) in zip(self._features, pairwise(self._starts), strict=True):
            own, part = coefficients[start:stop], self.design[:, start:stop]
            straight = not feature.nominal and not own[1:].any()
            kept = [0, -1] if straight else slice(None)
            spreads = np.sqrt(abs(np.sum(part.T @ part @ own * own, axis=0)) / len(part)).round(6)
            amounts = (feature.table @ own)[kept].round(6)
            terms.append(Term(feature.column, feature.nominal, feature.points[kept], amounts, spreads))
        return tuple(terms)


def _flags(column: int, codes: np.ndarray, most: int) -> _Feature | None:
    """For the commonest values. One that a single sample has would only learn that sample's label."""
    found, counts = np.unique(codes, return_counts=True)
    points = np.intersect1d(commonest_first(codes)[:most], found[counts > 1])
    return _Feature(column, True, points, _FLAG * np.eye(len(points))) if len(points) > 1 else None


def _curve(column: int, numbers: np.ndarray, pieces: int, run_on: float) -> _Feature | None:
    """The inner knots are values that part the numbers evenly."""
    if not len(numbers) or is_constant(numbers.min(), numbers.max()):
        return None
    places = np.linspace(0, len(numbers) - 1, max(pieces, 1) + 1).round().astype(np.intp)
    inner = np.unique(np.sort(numbers)[places])
    span = (inner[-1] - inner[0]) * run_on
    knots = np.concatenate([[inner[0] - span], inner, [inner[-1] + span]])
    line = (knots - inner[0]) / numbers.std()
    ramps = np.tri(len(knots), len(inner) - 1 if len(inner) > 2 else 0, -2)
    kept = slice(None) if run_on else slice(1, -1)
    return _Feature(column, False, knots[kept], np.column_stack([line, ramps])[kept])

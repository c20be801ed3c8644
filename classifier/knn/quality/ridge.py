"""Fits scores to any numeric targets by ridge regression, shrunk as far as unseen rows call for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from classifier.knn.quality.basis import FEWEST_VALUES, Basis
from classifier.knn.threads import in_chunks

PENALTIES = np.array([0.0003, 0.003, 0.03, 0.3, 3, 10, 30, 100, 300, 1000, 3000])
MAX_COLUMNS = 1000
MAX_ROWS = 20_000
MAX_CELLS = 2_000_000  # of the features' own columns
# How many standard errors the predictions for unseen rows must agree with their targets by. Folds learn from
# one another's rows, which widens the spread by half, so noise passes about one time in 400.
SURE = 4


class Shape(NamedTuple):
    bend: float  # how freely a curve may leave the straight line
    even: float  # at 1 all features are shrunk alike; below that, those of small weight are shrunk more


SHAPES = (Shape(0, 1), Shape(0, 0.1), Shape(0.5, 0.1), Shape(2, 0.1), Shape(1, 1))


@dataclass(frozen=True)
class Lesson:
    """The rows to learn from, those to test on, and how much each column matters. Those of 0 have no term."""

    training: np.ndarray
    held_out: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Fit:
    """`basis.design @ coefficients` estimates the targets of the `rows`, less their mean."""

    rows: np.ndarray
    basis: Basis
    coefficients: np.ndarray  # [basis column, target]


def fit_ridge(
    values: np.ndarray,
    nominal: np.ndarray,
    targets: np.ndarray,
    folds: Sequence[Lesson],
    weights: np.ndarray,
    units: np.ndarray,
) -> list[Fit] | None:
    """One fit for each fold, and last one to all the rows under `weights`. None if they predict nothing.

    A fold's shape and penalty are those that did best on the other folds.
    `units` are the rows' `Split.units`.
    """
    if any(np.count_nonzero(each.training) < 2 for each in folds):
        return None
    paths: dict[int, _Path] = {}

    def learn(start: int, stop: int) -> None:
        for fold in range(start, stop):
            paths[fold] = _Path(values, nominal, targets, folds[fold], SHAPES)

    in_chunks(learn, len(folds), 1)
    tested = [paths[fold] for fold in range(len(folds))]
    errors = np.sum([path.errors for path in tested], axis=0)
    shape, penalty = _least(errors)
    agreement = np.concatenate([path.agreement(shape, penalty) for path in tested])
    rows = np.concatenate([path.held_out for path in tested])
    if agreement.sum() <= SURE * _error_of_sum(agreement, units[rows]):
        return None
    everything = np.ones(len(values), np.bool_)
    final = _Path(values, nominal, targets, Lesson(everything, ~everything, weights), [SHAPES[shape]])
    return [*(path.fit(*_least(errors - path.errors)) for path in tested), final.fit(0, penalty)]


def _error_of_sum(parts: np.ndarray, units: np.ndarray) -> float:
    """Rows of one unit agree or disagree together, so they are less evidence than their number suggests."""
    by_unit = np.bincount(np.unique(units, return_inverse=True)[1], parts - parts.sum() / max(len(parts), 1))
    return float(max(np.linalg.norm(parts), np.linalg.norm(by_unit)))


def _least(errors: np.ndarray) -> tuple[int, int]:
    return divmod(int(errors.argmin()), errors.shape[1])


class _Path:
    """The fits to one set of rows, under each shape and penalty, and their errors on the rows held out."""

    def __init__(
        self,
        values: np.ndarray,
        nominal: np.ndarray,
        targets: np.ndarray,
        lesson: Lesson,
        shapes: Sequence[Shape],
    ):
        heaviest = np.argsort(-lesson.weights, kind="stable")
        heaviest = heaviest[np.where(nominal[heaviest], FEWEST_VALUES, 1).cumsum() <= MAX_COLUMNS]
        columns = np.sort(heaviest[lesson.weights[heaviest] > 0])
        most = min(MAX_ROWS, MAX_CELLS // len(columns))
        self._rows, self.held_out = _at_most(lesson.training, most), _at_most(lesson.held_out, most // 2)
        self._basis = basis = Basis(values[self._rows], nominal, columns)
        worth = lesson.weights[basis.columns] / lesson.weights[columns].mean()
        freedoms = [
            np.where(basis.bends, bend, 1) * np.sqrt(even + (1 - even) * worth) for bend, even in shapes
        ]
        mean = targets[self._rows].mean(axis=0)
        # Without curves, some shapes are the same.
        distinct = {each.tobytes(): each for each in freedoms}
        solved = _solve(basis.design, targets[self._rows] - mean, list(distinct.values()))
        self._coefficients = solved[[list(distinct).index(each.tobytes()) for each in freedoms]]
        self._unseen, self._truth = basis.at(values[self.held_out]), targets[self.held_out] - mean
        self.errors = _errors(self._unseen, self._truth, self._coefficients)

    def fit(self, shape: int, penalty: int) -> Fit:
        return Fit(self._rows, self._basis, self._coefficients[shape, penalty])

    def agreement(self, shape: int, penalty: int) -> np.ndarray:
        """For each unseen row, its prediction times its target."""
        return np.sum(self._unseen @ self._coefficients[shape, penalty] * self._truth, axis=1)


def _errors(design: np.ndarray, targets: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """The sums of squared errors [shape, penalty], less that of predicting 0."""
    if len(design) > design.shape[1]:
        squares = np.sum(design.T @ design @ coefficients * coefficients, axis=(2, 3))
    else:
        squares = np.sum((design @ coefficients) ** 2, axis=(2, 3))
    return squares - 2 * np.sum(design.T @ targets * coefficients, axis=(2, 3))


def _at_most(marked: np.ndarray, count: int) -> np.ndarray:
    rows = np.flatnonzero(marked)
    return (
        rows if len(rows) <= count else np.sort(np.random.default_rng(0).choice(rows, count, replace=False))
    )


def _solve(design: np.ndarray, targets: np.ndarray, freedoms: list[np.ndarray]) -> np.ndarray:
    """Coefficients [freedom, penalty, column, target]. A freedom has a factor for each column.

    The matrix that is decomposed goes by the columns or by the rows, whichever are fewer.
    """
    solved = np.zeros((len(freedoms), len(PENALTIES), design.shape[1], targets.shape[1]))
    tall = len(design) >= design.shape[1]
    products, moments = design.T @ design if tall else design, design.T @ targets
    for coefficients, freedom in zip(solved, freedoms, strict=True):
        free = np.flatnonzero(freedom)
        factors = freedom[free, None]
        if tall:
            sizes, axes = np.linalg.eigh(products[np.ix_(free, free)] * factors * factors.T)
            along = axes.T @ (moments[free] * factors)
        else:
            scaled = design[:, free] * factors.T
            sizes, axes = np.linalg.eigh(scaled @ scaled.T)
            along, axes = axes.T @ targets, scaled.T @ axes
        coefficients[:, free] = factors * (axes @ (along / (sizes[:, None] + PENALTIES[:, None, None])))
    return solved

"""Fits scores to any numeric targets by ridge regression, shrunk as far as unseen rows call for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from classifier.kinds.base import CODE, Texts
from classifier.knn.quality.basis import FEWEST_VALUES, USUAL_CURVES, Basis, Curves
from classifier.knn.quality.block_basis import BlockBasis, affordable_rows, wide_blocks
from classifier.knn.quality.block_ridge import Choice, JointRidge, climb, with_freedom
from classifier.knn.quality.parallel import each_of
from classifier.knn.scores import Term

PENALTIES = np.array([0.0003, 0.003, 0.03, 0.3, 3, 10, 30, 100, 300, 1000, 3000])
MAX_COLUMNS = 1000
MAX_ROWS = 20_000
MAX_CELLS = 2_000_000  # of the features' own columns
# How many standard errors the predictions for unseen rows must agree with their targets by. Folds learn from
# one another's rows, which widens the spread by half, so noise passes about one time in 400.
SURE = 4
# How many standard errors a text or vector must lower the error by, to have a part in the scores.
BLOCK_LEAD = 2
# The freedoms of texts and vectors are chosen on this many blends of the targets, which is as good as on all.
MAX_BLENDS = 8


class Shape(NamedTuple):
    bend: float  # how freely a curve may leave the straight line
    even: float  # at 1 all features are shrunk alike; below that, those of small weight are shrunk more


SHAPES = (Shape(0, 1), Shape(0, 0.1), Shape(0.5, 0.1), Shape(2, 0.1), Shape(1, 1))


@dataclass(frozen=True)
class Fold:
    """The rows to learn from, those to test on, and how much each column matters. Those of 0 have no term."""

    training: np.ndarray
    held_out: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Fit:
    """An estimate of the targets of the `rows`, less their mean."""

    rows: np.ndarray
    basis: Basis
    coefficients: np.ndarray  # [basis column, target]
    blocks: tuple[tuple[BlockBasis, np.ndarray], ...] = ()  # each text and vector, with its coefficients

    @property
    def estimates(self) -> np.ndarray:
        """[row, target]"""
        return self.basis.design @ self.coefficients + sum(block.times(own) for block, own in self.blocks)

    def terms(self, blends: np.ndarray, coefficients: np.ndarray | None = None) -> tuple[Term, ...]:
        """Those of the scores `estimates @ blends`, or with other `coefficients` [basis column, score]."""
        plain = self.basis.terms(self.coefficients @ blends if coefficients is None else coefficients)
        return (*plain, *(block.term(own @ blends) for block, own in self.blocks))


class _Table(NamedTuple):
    values: np.ndarray
    types: np.ndarray
    targets: np.ndarray
    texts: Texts
    curves: Curves
    blocks: list[range]


def fit_ridge(
    values: np.ndarray,
    types: np.ndarray,
    targets: np.ndarray,
    folds: Sequence[Fold],
    weights: np.ndarray,
    units: np.ndarray,
    texts: Texts | None = None,
    curves: Curves = USUAL_CURVES,
) -> list[Fit] | None:
    """One fit for each fold, and last one to all the rows under `weights`. None if they predict nothing.

    A fold's shape and penalties are those that did best on the other folds.
    `units` are the rows' `Split.units`.
    """
    if any(np.count_nonzero(each.training) < 2 for each in folds):
        return None
    blocks = [block for block in wide_blocks(types) if weights[block.start] > 0]
    table = _Table(values, types, targets, texts or {}, curves, blocks)
    tested = each_of(lambda fold: _Path(table, folds[fold], SHAPES), len(folds))
    errors = np.sum([path.errors for path in tested], axis=0)
    shape, penalty = _least(errors)
    units = units[np.concatenate([path.held_out for path in tested])]
    plain = [*(_least(errors - path.errors) for path in tested), (0, penalty)]
    choices: list[Choice] = [()] * len(plain)
    if blocks:
        joint = each_of(lambda fold: _JointPath(tested[fold], *plain[fold]), len(folds))
        choices, agreement = _choose_freedoms(joint, len(blocks), units)
    else:
        agreement = np.concatenate([path.agreement(shape, penalty) for path in tested])
    if agreement.sum() <= SURE * _error_of_sum(agreement, units):
        return None
    everything = np.ones(len(values), np.bool_)
    paths = [*tested, _Path(table, Fold(everything, ~everything, weights), [SHAPES[shape]])]
    if not blocks:
        return [path.fit(*own) for path, own in zip(paths, plain, strict=True)]
    joint.append(_JointPath(paths[-1], *plain[-1]))
    return each_of(lambda fold: joint[fold].fit(choices[fold]), len(joint))


def _error_of_sum(parts: np.ndarray, units: np.ndarray) -> float:
    """Rows of one unit agree or disagree together, so they are less evidence than their number suggests."""
    by_unit = np.bincount(np.unique(units, return_inverse=True)[1], parts - parts.sum() / max(len(parts), 1))
    return float(max(np.linalg.norm(parts), np.linalg.norm(by_unit)))


def _least(errors: np.ndarray) -> tuple[int, int]:
    return divmod(int(errors.argmin()), errors.shape[1])


class _Path:
    """The fits to one set of rows, under each shape and penalty, and their errors on the rows held out.

    Texts and vectors have no part in them.
    """

    def __init__(self, table: _Table, fold: Fold, shapes: Sequence[Shape]):
        self.table = table
        values, types, targets, texts, curves, blocks = table
        weights, nominal = fold.weights.copy(), types == CODE
        for block in wide_blocks(types):
            weights[block] = 0
        heaviest = np.argsort(-weights, kind="stable")
        heaviest = heaviest[np.where(nominal[heaviest], FEWEST_VALUES, 1).cumsum() <= MAX_COLUMNS]
        columns = np.sort(heaviest[weights[heaviest] > 0])
        most = min(
            MAX_ROWS, MAX_CELLS // max(len(columns), 1), affordable_rows(blocks, texts, targets.shape[1])
        )
        self.rows, self.held_out = _at_most(fold.training, most), _at_most(fold.held_out, most // 2)
        self.basis = basis = Basis(values[self.rows], nominal, columns, curves)
        worth = weights[basis.columns] / (weights[columns].mean() if len(columns) else 1)
        self.freedoms = freedoms = [
            np.where(basis.bends, bend, 1) * np.sqrt(even + (1 - even) * worth) for bend, even in shapes
        ]
        mean = targets[self.rows].mean(axis=0)
        self.targets, self.truth = targets[self.rows] - mean, targets[self.held_out] - mean
        # Without curves, some shapes are the same.
        distinct = {each.tobytes(): each for each in freedoms}
        solved = solve(basis.design, self.targets, list(distinct.values()))
        self._coefficients = solved[[list(distinct).index(each.tobytes()) for each in freedoms]]
        self.unseen = basis.at(values[self.held_out])
        self.errors = _errors(self.unseen, self.truth, self._coefficients)

    def fit(self, shape: int, penalty: int) -> Fit:
        return Fit(self.rows, self.basis, self._coefficients[shape, penalty])

    def agreement(self, shape: int, penalty: int) -> np.ndarray:
        """For each unseen row, its prediction times its target."""
        return np.sum(self.unseen @ self._coefficients[shape, penalty] * self.truth, axis=1)


class _JointPath:
    """The fits to a path's rows with the texts and vectors too, under one of its shapes and penalties."""

    def __init__(self, path: _Path, shape: int, penalty: int):
        self._path, table, count = path, path.table, path.targets.shape[1]
        self._blocks = [
            BlockBasis(each, table.values, table.texts, path.rows, count) for each in table.blocks
        ]
        self._unseen = [block.read(path.held_out) for block in self._blocks]
        self._factors = path.freedoms[shape][:, None] / np.sqrt(PENALTIES[penalty])
        self._ridge = JointRidge(path.basis.design * self._factors.T, self._blocks)
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (count, MAX_BLENDS))
        self._blends = signs if count > MAX_BLENDS else np.eye(count)
        self.truth = path.truth @ self._blends

    def fit(self, choice: Choice) -> Fit:
        plain, of_blocks = self._ridge.solve(self._path.targets, choice)
        blocks = tuple(
            (block, own) for block, own, at in zip(self._blocks, of_blocks, choice, strict=True) if at
        )
        return Fit(self._path.rows, self._path.basis, plain * self._factors, blocks)

    def predictions(self, choice: Choice) -> np.ndarray:
        """Of `truth` [unseen row, blend]."""
        plain, of_blocks = self._ridge.solve(self._path.targets @ self._blends, choice)
        parts = map(BlockBasis.times, self._blocks, of_blocks, self._unseen)
        return self._path.unseen @ (plain * self._factors) + sum(parts)


def _choose_freedoms(
    paths: list[_JointPath], count: int, units: np.ndarray
) -> tuple[list[Choice], np.ndarray]:
    """For each fold by the others, and last by all. Also each unseen row's prediction times its target."""
    truth = np.concatenate([path.truth for path in paths])
    folds = np.repeat(np.arange(len(paths)), [len(path.truth) for path in paths])

    @cache
    def predictions(choice: Choice) -> np.ndarray:
        return np.concatenate(each_of(lambda fold: paths[fold].predictions(choice), len(paths)))

    def errors(choice: Choice) -> np.ndarray:
        return np.sum((predictions(choice) - truth) ** 2, axis=1)

    tried = climb(count, lambda choice: errors(choice).sum())

    def choose(judges: np.ndarray) -> Choice:
        best = min(tried, key=lambda choice: errors(choice)[judges].sum())
        for block in range(count):
            without = with_freedom(best, block, 0)
            gains = (errors(without) - errors(best))[judges]
            if gains.sum() <= BLOCK_LEAD * _error_of_sum(gains, units[judges]):
                best = without
        return best

    choices = [choose(folds != fold) for fold in range(len(paths) + 1)]
    return choices, np.sum(predictions(choices[-1]) * truth, axis=1)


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


def solve(design: np.ndarray, targets: np.ndarray, freedoms: list[np.ndarray]) -> np.ndarray:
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

"""Scores: fixed formulas with a term for each feature, measured as more columns after the features' own."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from classifier.knn.arrays import frozen
from classifier.knn.kernels.terms import TermArrays, add_terms
from classifier.knn.samples import Samples

MAX_SCORES = 8
# A score is blank where the blank features hold more than this share of it: the rest would mislead.
MOST_MISSING = 0.5
GONE = -1


class Term(NamedTuple):
    """What one column adds to each score. Its mean is 0, so a blank or an unlisted code adds nothing.

    A number's term runs straight from each point to the next, and is flat outside them.
    """

    column: int  # GONE if the feature has been removed
    nominal: bool
    points: np.ndarray  # ascending numbers, or nominal codes
    amounts: np.ndarray  # [point, score]
    spreads: np.ndarray  # [score]: the term's standard deviation, where that of the score is 1


@dataclass(frozen=True, eq=False)
class Scores:
    terms: tuple[Term, ...] = ()
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))  # [score]
    labels: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # [score]: that it leans to

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def columns(self) -> np.ndarray:
        return np.array([term.column for term in self.terms], np.int64)

    @cached_property
    def spreads(self) -> np.ndarray:
        """[term, score]"""
        return np.reshape([term.spreads for term in self.terms], (len(self.terms), len(self)))

    @cached_property
    def _stakes(self) -> np.ndarray:
        """[term, score]: each term's variance, as a share of the score's or, if less, of all the terms'."""
        variances = self.spreads**2
        return variances / np.clip(variances.sum(axis=0), 1e-300, 1)

    @cached_property
    def _arrays(self) -> TermArrays:
        return TermArrays(
            frozen(self.columns, np.int64),
            frozen([term.nominal for term in self.terms], np.bool_),
            frozen(np.cumsum([0, *(len(term.points) for term in self.terms)]), np.int64),
            frozen(np.concatenate([term.points for term in self.terms]), np.float64),
            frozen(np.concatenate([term.amounts for term in self.terms]), np.float64),
            frozen(self._stakes, np.float64),
        )

    def of(self, values: np.ndarray) -> np.ndarray:
        """The scores [row, score] of values [row, column]."""
        sums, missing = self._add_up(values, 1)
        return np.where(missing > MOST_MISSING, np.nan, sums[:, 0])

    def by_term(self, values: np.ndarray) -> np.ndarray:
        """[row, term, score]"""
        return self._add_up(values, len(self.terms))[0]

    def _add_up(self, values: np.ndarray, slots: int) -> tuple[np.ndarray, np.ndarray]:
        sums, missing = np.zeros((len(values), slots, len(self))), np.zeros((len(values), len(self)))
        if self.terms:
            if not 0 <= self.columns.min() <= self.columns.max() < values.shape[1]:
                raise ValueError("the values lack a column that the scores need")
            add_terms(self._arrays, frozen(values, np.float64), sums, missing)
        return sums, missing

    def extend(self, values: np.ndarray) -> np.ndarray:
        """The features' values [row, column], followed by their scores."""
        return np.concatenate([values, self.of(values)], axis=1) if self else values

    def extend_weights(self, weights: np.ndarray) -> np.ndarray:
        return np.concatenate([weights, self.weights])

    def extend_nominal(self, nominal: np.ndarray) -> np.ndarray:
        return np.concatenate([nominal, np.zeros(len(self), np.bool_)])

    def on(self, counted: np.ndarray) -> "Scores":
        """With only the terms of the `counted` columns, and the scores that can do without the others."""
        kept = (self.columns != GONE) & counted[self.columns]
        if kept.all():
            return self
        sound = (self._stakes[~kept].sum(axis=0) <= MOST_MISSING) & self.spreads[kept].any(axis=0)
        terms = tuple(
            term._replace(amounts=term.amounts[:, sound], spreads=term.spreads[sound])
            for term, is_kept in zip(self.terms, kept, strict=True)
            if is_kept
        )
        return Scores(terms, self.weights[sound], self.labels[sound]) if sound.any() else NO_SCORES

    def moved(self, columns: Mapping[int, int]) -> "Scores":
        """With each term at another column. Those that `columns` lacks are GONE."""
        terms = tuple(term._replace(column=columns.get(term.column, GONE)) for term in self.terms)
        return replace(self, terms=terms) if terms else self

    def weighted(self, weights: np.ndarray) -> "Scores":
        return replace(self, weights=weights)

    def make_up(self, width: int) -> np.ndarray:
        """[column, score]: the share of each score that is owed to each of the features' columns."""
        shares = np.zeros((width, len(self)))
        shares[self.columns] = self.spreads / np.maximum(self.spreads.sum(axis=0), 1e-300)
        return shares


NO_SCORES = Scores()


def rescored(samples: Samples, width: int, scores: Scores) -> Samples:
    """The samples with these scores after their first `width` columns, in place of any that they had."""
    if not scores and width == len(samples.nominal):
        return samples
    ids = samples.ids()
    values, labels = samples.take(ids)
    nominal = scores.extend_nominal(samples.nominal[:width])
    return Samples.from_arrays(scores.extend(values[:, :width]), labels, ids, nominal)

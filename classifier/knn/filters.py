"""Limits which samples may be an item's neighbours. Scales stay those of all the samples."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from classifier.knn import repeats

_FEWEST_COPIES = 64


class Range(NamedTuple):
    """Both ends are included."""

    column: int
    low: float = -math.inf
    high: float = math.inf


class Choice(NamedTuple):
    column: int
    values: tuple[float, ...]  # numbers, or nominal codes


class Copies(NamedTuple):
    """Of the samples that are equal on these columns, keeps only so many, spread over the last column."""

    columns: tuple[int, ...]
    most: int


@dataclass(frozen=True)
class Filter:
    """A sample qualifies if it meets every condition. A blank meets none, in a sample or in an item."""

    labels: tuple[int, ...] | None = None  # codes; None allows any
    ranges: tuple[Range, ...] = ()
    choices: tuple[Choice, ...] = ()
    same: tuple[int, ...] = ()  # the columns on which a sample must equal the item
    copies: Copies | None = None

    def __bool__(self) -> bool:
        return self is not NO_FILTER and self != NO_FILTER

    def allows(self, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Which rows can qualify for some item."""
        allowed = np.ones(len(labels), np.bool_) if self.labels is None else np.isin(labels, self.labels)
        for column, low, high in self.ranges:
            given = values[:, column].copy()
            allowed &= (low <= given) & (given <= high)
        for column, chosen in self.choices:
            allowed &= np.isin(values[:, column].copy(), chosen)
        for column in self.same:
            allowed &= ~np.isnan(values[:, column])
        if self.copies and len(values):
            allowed &= repeats.spread_copies(values[:, self.copies.columns], values[:, -1], self.copies.most)
        return allowed


NO_FILTER = Filter()


def fewer_copies(items: np.ndarray, weights: np.ndarray, k: int) -> Filter:
    """For estimating the error in a predicted number, where rows repeat. It is never for an answer.

    Every copy of a row votes, which for thousands of items takes minutes. A few dozen, evenly spread over
    the labels, have nearly the same mean and spread.
    """
    columns = np.flatnonzero(weights)
    if len(items) < _FEWEST_COPIES or not repeats.often_repeat(items, columns):
        return NO_FILTER
    return Filter(copies=Copies(tuple(columns.tolist()), max(_FEWEST_COPIES, 2 * k)))

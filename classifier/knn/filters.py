"""Limits which samples may be an item's neighbours. Scales stay those of all the samples."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Range(NamedTuple):
    """Both ends are included."""

    column: int
    low: float = -math.inf
    high: float = math.inf


class Choice(NamedTuple):
    column: int
    values: tuple[float, ...]  # numbers, or nominal codes


@dataclass(frozen=True)
class Filter:
    """A sample qualifies if it meets every condition. A blank meets none, in a sample or in an item."""

    labels: tuple[int, ...] | None = None  # codes; None allows any
    ranges: tuple[Range, ...] = ()
    choices: tuple[Choice, ...] = ()
    same: tuple[int, ...] = ()  # the columns on which a sample must equal the item

    def __bool__(self) -> bool:
        return self != NO_FILTER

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
        return allowed


NO_FILTER = Filter()

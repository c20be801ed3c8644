"""A predicted number's voters, laid out as a valuer lays out comparable sales.

Every sum holds as it is shown: running totals are rounded, and a line is the difference between two of them.
"""

from collections.abc import Mapping
from itertools import accumulate, pairwise
from math import prod
from typing import NamedTuple

import numpy as np
from msgspec import UNSET

from classifier.kinds.base import Value
from classifier.knn.reading.amounts import amount, decimals_for
from classifier.knn.reading.results import Adjustment, Neighbour, NumberAnswer
from classifier.values import counted

_MOST_LINES = 3
_TENTHS_OF_A_PERCENT = 1000


class Line(NamedTuple):
    title: str
    change: str
    percentage: str  # in logarithms
    values: tuple[Value, Value] | None  # the sample's and the item's; None on the line for the rest


class Comparable(NamedTuple):
    sample: Neighbour
    own: str
    lines: list[Line]
    adjusted: str
    share: str


class Valuation:
    def __init__(self, answer: NumberAnswer, typed: Mapping[str, Value], deviation: float):
        """`deviation` is that of the samples' labels, which may differ only in their later digits."""
        voters = [each for each in answer.neighbours or () if each.vote]
        size = max(abs(answer.value), float(np.median([abs(float(each.label)) for each in voters])))
        self._typed, self._decimals = typed, max(decimals_for(size), decimals_for(deviation, 2))
        self.value = self.text(answer.value)
        self.interval = answer.interval and [self.text(end) for end in answer.interval]
        self.adjusts = any(each.adjustments for each in voters)
        mean = sum(each.vote * (each.adjusted or 0) for each in voters)
        self.raised_to_zero = answer.value == 0 and round(mean, self._decimals) < 0
        *shares, self.unlisted_share = _percentages([each.vote for each in voters])
        self.comparables = list(map(self._comparable, voters, shares))
        self.shares = {each.id: share for each, share in zip(voters, shares, strict=True)}

    def text(self, number: float) -> str:
        return amount(number, self._decimals)

    def _comparable(self, sample: Neighbour, share: str) -> Comparable:
        steps = list(sample.adjustments or ())
        if len(rest := steps[_MOST_LINES:]) > 1:
            steps[_MOST_LINES:] = [_merged(rest)]
        totals = [
            round(total, self._decimals) for total in accumulate(steps, _apply, initial=float(sample.label))
        ]
        totals[-1] = round(sample.adjusted or 0, self._decimals)
        lines = [
            Line(
                step.feature,
                _signed(self.text(after - before)),
                "" if step.factor is UNSET else _signed(f"{step.factor - 1:z,.1%}"),
                None if len(rest) > 1 and step is steps[-1] else self._values(sample, step.feature),
            )
            for step, (before, after) in zip(steps, pairwise(totals), strict=True)
        ]
        return Comparable(sample, self.text(totals[0]), lines, self.text(totals[-1]), share)

    def _values(self, sample: Neighbour, feature: str) -> tuple[Value, Value]:
        return sample.values[feature], self._typed[feature]


def _apply(total: float, step: Adjustment) -> float:
    return total + (step.amount or 0) if step.factor is UNSET else total * step.factor


def _merged(steps: list[Adjustment]) -> Adjustment:
    title = counted(len(steps), "other feature")
    if steps[0].factor is UNSET:
        return Adjustment(title, amount=sum(step.amount or 0 for step in steps))
    return Adjustment(title, factor=prod(step.factor or 0 for step in steps))


def _signed(text: str) -> str:
    return f"\N{MINUS SIGN}{text[1:]}" if text.startswith("-") else f"+{text}"


def _percentages(shares: list[float]) -> list[str]:
    """These and what they leave of the whole, adding up to 100%. The largest remainders are rounded up."""
    exact = np.array([*shares, max(0, 1 - sum(shares))]) * _TENTHS_OF_A_PERCENT
    tenths = np.floor(exact).astype(int)
    tenths[np.argsort((tenths - exact).round(6), kind="stable")[: _TENTHS_OF_A_PERCENT - tenths.sum()]] += 1
    return [f"{each / 10:.{int((tenths % 10).any())}f}%" for each in tenths.tolist()]

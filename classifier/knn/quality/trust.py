"""What an evaluation leaves for answers: the figures behind plausible labels, intervals and `unusual`."""

from collections.abc import Callable
from typing import Generic, TypeVar

from msgspec import Struct

from classifier.knn.quality.conformal import Calibration
from classifier.knn.quality.intervals import Intervals

# A calibration says little about a dataset that has since grown or shrunk this many times.
OUTGROWN = 2

Label = TypeVar("Label", int, str)
Other = TypeVar("Other", int, str)


class Trust(Struct, Generic[Label]):
    """It holds for the settings, weights and scores that were evaluated. Labels are codes, or in files texts.

    `reaches` pairs each k with its `reaches_apart`, if the rows are related or have scores.
    `default` and `by_label` are those of a `Calibration`. A number has `interval` in their place.
    """

    sample_count: int
    reaches: list[tuple[int, float]] = []
    default: float | None = None
    by_label: list[tuple[Label, float]] = []
    interval: Intervals | None = None

    def suits(self, sample_count: int) -> bool:
        return self.sample_count <= OUTGROWN * sample_count <= OUTGROWN**2 * self.sample_count

    def least_reach(self, k: int) -> float:
        if not self.reaches:
            return 0
        return next((reach for at, reach in self.reaches if at >= k), self.reaches[-1][1])

    def calibration(self: "Trust[int]") -> Calibration | None:
        return None if self.default is None else Calibration(self.default, dict(self.by_label))

    def relabelled(self, other: Callable[[Label], Other | None]) -> "Trust[Other]":
        """A label that has no other is left out."""
        by_label = [(new, least) for label, least in self.by_label if (new := other(label)) is not None]
        return Trust(self.sample_count, self.reaches, self.default, by_label, self.interval)

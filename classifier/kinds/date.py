"""Dates, with or without a time and a zone."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np

from classifier.kinds.base import NUMBER, Cells, Kind, Shares, Value, block
from classifier.kinds.date_parsing import BLANK, Form, Moment, Order, elapsed_days, iso_text, parse_date
from classifier.values import BLANK_TEXTS, parse_text

PART_NAMES = ("time elapsed", "time of year", "day of the week", "time of day")


class Date(Kind):
    """Measured as the days since 1970, and as a point on a circle for each part that wraps round.

    A zone moves only the time elapsed. The other parts go by the calendar and the clock as written.
    """

    class Options(Kind.Options, omit_defaults=True):
        order: Order = ""
        serials: bool = False  # whether a spreadsheet's day numbers and Unix times are taken
        shares: Shares = None

    types = (NUMBER, *block(2) * 3)
    parts = (0, 1, 1, 2, 2, 3, 3)
    stored_width = len(BLANK)
    changeable = ("order", "serials", "shares")
    example = "2025-12-31"

    def parse(self, value: object) -> str | None:
        text = value.isoformat() if isinstance(value, date) else parse_text(value)
        if text in BLANK_TEXTS:
            return None
        return iso_text(parse_date(text, self.options.order, serials=self.options.serials))

    def options_for(self, values: Any) -> dict[str, Any]:
        """A whole column may prove its order. A few typed values settle nothing for those that follow."""
        if isinstance(values, list):
            return {}
        from classifier.kinds.date_columns import DateColumn

        column = DateColumn(values)
        orders = [] if self.options.order else column.evidence.orders
        return column.options(orders[0] if len(orders) == 1 else "")

    def encode(self, values: Sequence[str | None]) -> np.ndarray:
        moments = [parse_date(text) if text else BLANK for text in values]
        return np.array(moments, np.float64).reshape(-1, self.stored_width)

    def decode(self, numbers: np.ndarray) -> list[Value]:
        return [iso_text(Moment(*map(int, row))) if row[3] >= 0 else None for row in numbers.tolist()]

    def read(self, column: Any) -> Cells:
        from classifier.kinds.date_columns import DateColumn  # Loads pyarrow, which is slow.

        return DateColumn(column).read(self.options.order, serials=self.options.serials)

    def measure(self, numbers: np.ndarray) -> np.ndarray:
        day, microsecond = numbers[:, 0], numbers[:, 1]
        year, next_year = _period(np.nan_to_num(day), "Y")
        turns = np.column_stack([(day - year) / (next_year - year), day % 7 / 7, microsecond / 86_400e6])
        values = np.empty((len(numbers), self.width))
        values[:, 0] = elapsed_days(numbers)
        values[:, 1::2], values[:, 2::2] = np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)
        return values

    def bounds(self, value: str) -> tuple[float, float]:
        """The least and the most time elapsed within a parsed value: `2025-12` lasts until New Year."""
        stored = self.encode([value])
        first, form = float(elapsed_days(stored)[0]), int(stored[0, 3])
        if form >= Form.TIME:
            return first, first
        return first, float(np.nextafter(_period(stored[:, 0], "YMD"[form])[1][0], -np.inf))


def _period(days: np.ndarray, unit: str) -> tuple[np.ndarray, np.ndarray]:
    """The first day of each day's year, month or day, and that of the next."""
    starts = days.astype(np.int64).astype("datetime64[D]").astype(f"datetime64[{unit}]")
    first, following = (each.astype("datetime64[D]").astype(np.float64) for each in (starts, starts + 1))
    return first, following

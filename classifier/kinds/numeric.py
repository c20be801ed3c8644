"""Measurements and counts."""

import re
from collections.abc import Sequence
from types import NoneType
from typing import Any

import numpy as np

from classifier.errors import BadInput
from classifier.kinds.base import Cells, Kind, Value
from classifier.values import BLANK_TEXTS, MAX_MAGNITUDE, check_length, check_number, quote

_NUMBER = re.compile(r"[+-]?([0-9]++\.?+[0-9]*+|\.[0-9]++)([eE][+-]?[0-9]++)?")


def parse_number(value: object) -> float | None:
    """A typed number, or None for a blank. Markers such as `NA` are blanks in files only."""
    if value is None:
        return None
    if isinstance(value, str):
        text = check_length(value.strip()).replace("\N{MINUS SIGN}", "-")
        if text in BLANK_TEXTS:
            return None
        if _NUMBER.fullmatch(text):
            return check_number(float(text), value)
        if "," in text:
            raise BadInput(f"{quote(value)} is not a number: use a decimal point and no commas")
    elif isinstance(value, int | float) and not isinstance(value, bool):
        return check_number(value, value)
    raise BadInput(f"{quote(value)} is not a number")


def shown_numbers(numbers: np.ndarray) -> np.ndarray:
    """An array of any shape as users write numbers: 2 rather than 2.0, and None for a blank."""
    shown = numbers.astype(object)
    whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < 1e15)
    shown[whole] = numbers[whole].astype(np.int64)
    shown[np.isnan(numbers)] = None
    return shown


def shown_number(number: float) -> float:
    return int(number) if number == int(number) and abs(number) < 1e15 else number


def are_plain_numbers(values: Sequence[Any], *, or_blank: bool = False) -> bool:
    """Passes what scripts usually send without a Python call for each value. NaN fails the comparison."""
    plain = {int, float, NoneType} if or_blank else {int, float}
    return set(map(type, values)) <= plain and sum(map(abs, filter(None, values))) <= MAX_MAGNITUDE


def is_numeric(arrow_type: Any) -> bool:
    from pyarrow import types

    return types.is_integer(arrow_type) or types.is_floating(arrow_type) or types.is_decimal(arrow_type)


class Numeric(Kind):
    example = 0
    parse = staticmethod(parse_number)

    def parse_all(self, values: Sequence[Any]) -> Sequence[Value]:
        return values if are_plain_numbers(values, or_blank=True) else super().parse_all(values)

    def encode(self, values: Sequence[float | None]) -> np.ndarray:
        return np.array(values, np.float64)

    def decode(self, numbers: np.ndarray) -> list[Value]:
        return shown_numbers(numbers[:, 0]).tolist()

    def read(self, column: Any) -> Cells:
        import pyarrow as pa

        if is_numeric(column.type):
            numbers = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            if not (np.abs(numbers) > MAX_MAGNITUDE).any():
                return Cells(numbers[:, None], {})
        return super().read(column)

    def export(self, numbers: np.ndarray) -> Any:
        import pyarrow as pa

        return pa.array(numbers[:, 0], from_pandas=True)

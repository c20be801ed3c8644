"""A workbook's cell that is no text."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

# A code such as 0.00%, or the number of one of Excel's own, which follow the user's country.
Format = str | int
GENERAL = "General"
BOOLEAN = "BOOLEAN"
Wanted = Callable[[Format], bool]

_FIRST_DAY_OF_1904 = 1462
_PADDING = re.compile(r'(?:"[^"]*"|\\.|[ -])*0(?:[0 -]|"[^"]*"|\\.)*0')
_OWN_DATES = frozenset([*range(14, 18), 22, *range(27, 32), 36, *range(50, 59)])


class NumberCell(NamedTuple):
    """`row` and `column` count from 0. A date is its days since the end of 1899, as in Excel."""

    row: int
    column: int
    number: float
    format: Format


def days_to_add(code: Format, *, counts_from_1904: bool) -> int:
    """Workbooks from old Macs count their dates, but not their durations, from 1904."""
    is_date = code in _OWN_DATES or bool({"d", "y"} & set(symbols(code).lower()))
    return _FIRST_DAY_OF_1904 if counts_from_1904 and is_date else 0


def symbols(code: Format) -> str:
    """A code without its quoted texts, colours and conditions."""
    return re.sub(r'"[^"]*"|[\\_*].|\[[^\]]*\]', "", str(code))


def is_percent(code: Format) -> bool:
    return code in (9, 10) or "%" in symbols(code)


@cache
def pads_with_zeros(code: Format) -> bool:
    """As the formats of ids and postal codes do: 0000, 00000-0000 or "P-"000."""
    return isinstance(code, str) and bool(_PADDING.fullmatch(code)) and symbols(code).count("0") > 1


def padded_text(number: float, code: str) -> str:
    """A whole number as a format that `pads_with_zeros` shows it."""
    parts = re.findall(r'"[^"]*"|\\.|.', code)
    width = parts.count("0")
    digits = f"{number:0{width}.0f}"
    places = iter([digits[: -width + 1], *digits[-width + 1 :]])
    return "".join(next(places) if part == "0" else part.strip('"').removeprefix("\\") for part in parts)

"""Putting a column of dates or times in order, however they are written."""

import re
from collections.abc import Sequence

import numpy as np

# The first letters of the months in English, German, French, Spanish, Italian, Dutch and Portuguese.
_MONTHS = (
    "jan|jän|ene|gen", "feb|f[eé]v", "m[aä]r|mrz|mrt|maa", "apr|avr|abr", "ma[yig]|mei", "jun|juin|giu",
    "jul|juil|lug", "aug|ao[uû]|ago", "sep|set", "o[ck]t|ott|out", "nov", "d[eéi][cz]",
)  # fmt: skip
_MONTH = re.compile(r"(?<![^\W\d])(?:" + "|".join(f"({starts})" for starts in _MONTHS) + ")")
_CLOCK = re.compile(
    r"(?<![\d:])(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\b\.?)?(?: ?([+-])(\d\d):?(\d\d))?"
)
_NUMBER = re.compile(r"\d+")
_LONGEST = 60
_DAY = 86_400
# Where the year, the month and the day may stand.
_ORDERS = ((0, 1, 2), (2, 1, 0), (2, 0, 1))
_NO_DATE = (np.nan,) * 3


def read_dates(texts: Sequence[str]) -> np.ndarray:
    """Numbers that rise with time, and NaN for a text that is no date.

    One order of day and month serves the whole column: that which reads the most, then spans the least time.
    """
    parts = np.array([_parts(text.lower()) for text in texts]).reshape(len(texts), 5)
    fixed = parts[:, 4] > 0
    readings = [_days(np.where(fixed[:, None], parts[:, :3], parts[:, order])) for order in _ORDERS]
    best = max(
        readings, key=lambda days: (len(read := days[~np.isnan(days)]), -np.ptp(read) if len(read) else 0)
    )
    return best * _DAY + parts[:, 3]


def read_numbers(texts: Sequence[str]) -> np.ndarray:
    """NaN for a text that is no plain number."""
    return np.array([float(text) if re.fullmatch(r"-?\d{1,30}(\.\d+)?", text) else np.nan for text in texts])


def _parts(text: str) -> tuple[float, ...]:
    """Three numbers, the seconds into the day, and whether the three are known to be year, month and day."""
    seconds = 0.0
    if len(text) > _LONGEST:
        return *_NO_DATE, 0, True
    if clock := _CLOCK.search(text):
        hour, minute, fraction, half, sign, zone_hours, zone_minutes = clock.groups("0")
        hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "p")
        zone = (int(zone_hours) * 60 + int(zone_minutes)) * (-1 if sign == "-" else 1)
        seconds = (hours * 60 + int(minute) - zone) * 60 + float(fraction.replace(",", "."))
        text = text[: clock.start()] + " " + text[clock.end() :]
    digits = _NUMBER.findall(text)
    numbers = [int(each) for each in digits]
    # A weekday may begin like a month, as `mardi` does, and comes first.
    month = ([found.lastindex for found in _MONTH.finditer(text)] or [None])[-1]
    match numbers:
        case [] if clock:
            return 2000, 1, 1, seconds, True
        case [year] if month:
            return year, month, 1, seconds, True
        case [first, second] if month:
            return (
                (first, month, second, seconds, True) if first > 31 else (second, month, first, seconds, True)
            )
        case [packed] if len(digits[0]) == 8:
            return packed // 10_000, packed // 100 % 100, packed % 100, seconds, True
        case [first, second] if 4 in map(len, digits) and re.fullmatch(
            r"\d+[-/.年]\d\d?月?|\d\d?[-/.]\d+", text
        ):
            return max(first, second), min(first, second), 1, seconds, True
        case [first, second, third]:
            return first, second, third, seconds, len(digits[0]) == 4
    return *_NO_DATE, 0, True


def _days(dates: np.ndarray) -> np.ndarray:
    """From [date, (year, month, day)]. Every month counts as 31 days, which keeps the order."""
    year, month, day = dates.T
    year = np.where(year < 69, year + 2000, np.where(year < 100, year + 1900, year))
    valid = (year >= 1000) & (year <= 2999) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return np.where(valid, (year * 12 + month) * 31 + day, np.nan)

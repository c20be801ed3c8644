"""One date as people write it. Nothing here depends on today's date, or on the machine's zone or locale."""

import re
import unicodedata
from datetime import UTC, date, datetime, timedelta
from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np
from dateutil import parser

from classifier.errors import BadInput
from classifier.kinds.date_names import JOINING_WORDS, MONTHS, WEEKDAYS, ZONE_HOURS
from classifier.values import quote

# Of the three numbers in a date such as 01/02/03. Empty if it is not known.
Order = Literal["", "dmy", "mdy", "ymd"]
ORDERS: dict[Order, str] = {"dmy": "the day first", "mdy": "the month first", "ymd": "the year first"}
EPOCH = datetime(1970, 1, 1)
LONGEST = 100
SERIAL = r"[1-9][0-9]{4}([.,][0-9]+)?"
UNIX_TIME = r"[1-9][0-9]{8,9}(\.[0-9]+)?|[1-9][0-9]{12}"

_SERIAL_ZERO = datetime(1899, 12, 30)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:[0-5]\d)?)?", re.ASCII)
THREE_NUMBERS = re.compile(r"(?<![\d:./-])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d|\2\d)", re.ASCII)
# The forms without a month's name in which the library has no order to guess.
_IN_KNOWN_ORDER = re.compile(
    r"(?<![\d:./+-])\d{4}([-/.]) ?\d\d?\1 ?\d|^(\d{4}[-/]\d\d?|\d\d?[-/]\d{4}|[12]\d{3})$"
    r"|^[12]\d{7}(\d{4}|\d{6}|[T ].*)?$",
    re.ASCII,
)
_RESPELLINGS = (
    (re.compile(r" ?[年년] ?|(?<=\d) ?[月월] ?(?=\d)"), "-"),
    (re.compile(r"[月월日일]|(?<=\d{4}):(?=\d\d:\d\d)"), " "),
    # The library takes GMT+1 for an hour behind Greenwich. A zone's name after its offset adds nothing.
    (re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)|(?<=[+-]\d{4}) \(.*\)$|(?<=[+-]\d\d:\d\d)\[.*\]$"), ""),
)
# The library fills what a text lacks from a default, so the parts that differ between these were not given.
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))


class Form(IntEnum):
    """How much of a date was given."""

    YEAR, MONTH, DAY, TIME, ZONED = range(5)


class Moment(NamedTuple):
    """`day` counts from 1970 and `microsecond` from midnight, by a clock `offset` seconds ahead of UTC."""

    day: int
    microsecond: int
    offset: int
    form: int


BLANK = (np.nan,) * len(Moment._fields)


class _Words(parser.parserinfo):
    def jump(self, name: str) -> bool:
        return super().jump(name) or name.lower() in JOINING_WORDS or name.lower() in WEEKDAYS

    def weekday(self, name: str) -> None:
        """The library would move a date that has no day to its weekday."""

    def month(self, name: str) -> int | None:
        return MONTHS.get(name.lower())

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if century_specified or year > 99 else _full_year(year)


_PARSER = parser.parser(_Words())


def _full_year(year: int) -> int:
    return year + (2000 if year < 50 else 1900)


def parse_date(text: str, order: Order = "", *, serials: bool = False) -> Moment:
    """With `serials`, a spreadsheet's day numbers and Unix times are dates too. Raises BadInput."""
    try:
        if len(text) <= LONGEST:
            moment, form = _read(unicodedata.normalize("NFKC", text).strip(), order, serials=serials)
            since, offset = moment.replace(tzinfo=None) - EPOCH, moment.utcoffset()
            microsecond = since.seconds * 1_000_000 + since.microseconds
            if offset is None:
                return Moment(since.days, microsecond, 0, form)
            return Moment(since.days, microsecond, int(offset.total_seconds()), Form.ZONED)
    except BadInput as refusal:
        raise BadInput(f"{quote(text)} {refusal.message}") from None
    except (ValueError, ArithmeticError):
        pass
    raise BadInput(f"{quote(text)} is not a date, such as 2025-12-31 or 31 Dec 2025 14:30")


def _read(text: str, order: Order, *, serials: bool) -> tuple[datetime, Form]:
    if serials and re.fullmatch(SERIAL, text):
        days = float(text.replace(",", "."))
        return _SERIAL_ZERO + timedelta(seconds=round(days * 86_400)), Form.TIME if days % 1 else Form.DAY
    if serials and re.fullmatch(UNIX_TIME, text):
        since = timedelta(seconds=float(text)) if float(text) < 1e12 else timedelta(milliseconds=int(text))
        return EPOCH.replace(tzinfo=UTC) + since, Form.ZONED
    if found := THREE_NUMBERS.search(text):
        text = f"{text[: found.start()]}{_day_in(found, order)}{text[found.end() :]}"
    if _ISO.fullmatch(text):
        return datetime.fromisoformat(text), Form.TIME if ":" in text else Form.DAY
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text).strip()
    if not _IN_KNOWN_ORDER.search(text) and MONTHS.keys().isdisjoint(re.findall(r"[^\W\d]+", text.lower())):
        raise ValueError(text)
    return _read_with_library(text)


def _read_with_library(text: str) -> tuple[datetime, Form]:
    one, other = (_PARSER.parse(text, default=default, tzinfos=_offset) for default in _DEFAULTS)
    if one.year != other.year:
        raise BadInput("has no year")
    given = [one.month == other.month, one.day == other.day, one.hour == other.hour]
    if given != sorted(given, reverse=True):
        raise ValueError(text)
    return one, Form(sum(given))


def _offset(name: str | None, seconds: int | None) -> int | None:
    if seconds is not None or name is None:
        return seconds
    if name not in ZONE_HOURS:
        raise BadInput("has a time zone that is unknown or ambiguous: give its offset, such as +05:30")
    return ZONE_HOURS[name] * 3600


def read_three_numbers(found: re.Match[str], order: Order) -> date | None:
    parts = dict(zip(order, found.group(1, 3, 4), strict=True))
    year = int(parts["y"]) if len(parts["y"]) == 4 else _full_year(int(parts["y"]))
    try:
        return date(year, int(parts["m"]), int(parts["d"])) if len(parts["y"]) > 1 else None
    except ValueError:
        return None


def _day_in(found: re.Match[str], order: Order) -> date:
    if order and (day := read_three_numbers(found, order)):
        return day
    days = sorted(filter(None, {read_three_numbers(found, "dmy"), read_three_numbers(found, "mdy")}))
    if not days:
        raise ValueError(found[0])
    choices = " or ".join(map(str, days))
    if order:
        raise BadInput(f"does not have {ORDERS[order]}, as the other dates do: write {choices}")
    if len(days) > 1:
        raise BadInput(f"may have the day or the month first: write {choices}")
    return days[0]


def iso_text(moment: Moment) -> str:
    """ISO 8601, with as much as was given."""
    local = EPOCH + timedelta(moment.day, 0, moment.microsecond)
    if moment.form < Form.TIME:
        return local.isoformat()[: 4 + 3 * moment.form]
    text = local.isoformat().removesuffix("000") if local.microsecond else local.isoformat()
    if moment.form == Form.TIME:
        return text
    hours, minutes = divmod(abs(moment.offset) // 60, 60)
    return text + (f"{'-' if moment.offset < 0 else '+'}{hours:02}:{minutes:02}" if moment.offset else "Z")


def elapsed_days(moments: np.ndarray) -> np.ndarray:
    """Since 1970 began in UTC, from [row, Moment]. A time with no zone counts as one in UTC."""
    day, microsecond, offset, _ = moments.T
    return (day * 86_400 - offset + microsecond / 1e6) / 86_400

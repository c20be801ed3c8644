"""Telling a column of dates, written out or as a spreadsheet's day numbers."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa

from classifier.kinds.date_columns import DateColumn, days_in_order
from classifier.kinds.date_order import proven_orders
from classifier.kinds.date_parsing import Form
from classifier.tables.cells.arrow import matches
from classifier.tables.cells.durations import SECONDS
from classifier.tables.headings import Hint
from classifier.tables.options import ColumnRole
from classifier.tables.roles.plan import Choice, ColumnPlan
from classifier.tables.table import Column
from classifier.values import quote

_TRIED = 200
# The years 1600 to 2200, in days since 1970. Codes such as OCT-1234 fall outside.
_LIKELY_DAYS = (-135_140, 84_006)
# The serials of 1980 to 2050.
_LIKELY_SERIALS = (29_221, 54_789)
_COMPACT = r"^\s*(19|20)\d\d(0[1-9]|1[012])(0[1-9]|[12]\d|3[01])(\d{4}|\d{6})?\s*$"
_TIME_OF_DAY = r"^\s*([01]?\d|2[0-3]):\d\d"
_TIMES_OF_DAY = "times of day, with no date"


def role_of_written_dates(column: Column, texts: list[str]) -> Choice | None:
    """`texts` are some of its cells that are not blank. None if they are no dates or times."""
    cells = pa.array(texts[:: len(texts) // _TRIED + 1], pa.string())
    if 2 * matches(cells, r"\d").sum() <= len(cells):
        return None
    is_headed = Hint.DATE.fits(column.name) or column.declared == ColumnRole.DATE
    is_date = _are_dates(cells, serials=is_headed)
    if is_date.mean() >= 0.9:
        slips = cells.filter(~is_date)
        but = f", but for cells such as {quote(slips[0].as_py())}" if len(slips) else ""
        return Choice(ColumnRole.DATE, f"dates{but}")
    if matches(cells, _TIME_OF_DAY).mean() > 0.5 > np.isnan(days_in_order(cells.to_pylist())).mean():
        return Choice(ColumnRole.EXTRA, _TIMES_OF_DAY)
    if is_date.mean() > 0.5 or is_headed:
        return _unread(cells.filter(~is_date)[0].as_py())
    return None


def role_of_numeric_dates(column: Column, values: np.ndarray) -> Choice | None:
    """4. März, 20240131, serials, Unix times or times of day. None for measurements."""
    if _are_times_of_day(column):
        return Choice(ColumnRole.EXTRA, _TIMES_OF_DAY)
    if values[0] <= 10_000 and not column.numbers.unit:
        return None
    is_headed, least, spread = Hint.DATE.fits(column.name), values.min(), column.spread()
    if is_headed and matches(spread, r"^\s*\d\d?\. ?\pL").any():
        return _unread(column.text(np.isnan(column.numbers.values).argmin()))
    if column.numbers.unit or column.numbers.grouped or least <= 10_000:
        return None
    cells = spread.filter(matches(spread, r"\d"))[:_TRIED]
    is_plain = is_headed or (len(values) >= 5 and matches(cells, _COMPACT).mean() > 0.9)
    is_likely = _are_serials(column, values) or (least > 1e9 and _names_a_moment(column))
    if not len(cells) or not (is_plain or is_likely):
        return None
    if not (is_date := _are_dates(cells, serials=True)).all():
        return _unread(cells.filter(~is_date)[0].as_py()) if is_plain else None
    warning = "was taken for dates by its heading and its range. If it holds amounts, make it numeric"
    return Choice(ColumnRole.DATE, "dates written as numbers", warning="" if is_plain else warning)


def set_aside_open_dates(plan: ColumnPlan, chosen: Collection[Column]) -> None:
    """Proposed dates wait as extra, unmeasured, until the user says whether the day or the month is first."""
    columns = [] if plan.table.date_order else plan.having(ColumnRole.DATE)
    if all(len(DateColumn(column.spread()).evidence.orders) < 2 for column in columns):
        return
    found = {column: DateColumn(column.cells).evidence for column in columns}
    proven = proven_orders(found.values())
    for column, evidence in found.items():
        is_settled = len(evidence.orders) < 2 or (len(proven) == 1 and proven <= set(evidence.orders))
        if not is_settled and column not in chosen:
            reason = "dates whose order is not known"
            plan.choices[column] = Choice(ColumnRole.EXTRA, reason, last_resort=ColumnRole.DATE)
            question = f"In {quote(column.name)}, {evidence.question}, and they will be measured."
            plan.date_question = plan.date_question or question


def _unread(cell: str) -> Choice:
    return Choice(ColumnRole.EXTRA, f"dates, but too many are like {quote(cell)}, which is no whole date")


def _are_dates(cells: pa.Array, *, serials: bool) -> np.ndarray:
    """In any order of day and month, so that a column that mixes them is refused, and not passed over."""
    dates = DateColumn(cells)
    found = np.zeros(len(cells), bool)
    for order in ("dmy", "mdy", "ymd") if dates.evidence.orders else ("",):
        day, *_, form = dates.read(order, serials=serials).stored.T
        found |= (form > Form.YEAR) & (day >= _LIKELY_DAYS[0]) & (day <= _LIKELY_DAYS[1])
    return found


def _names_a_moment(column: Column) -> bool:
    is_amount = Hint.QUANTITY.fits(column.name) and not column.name.lower().endswith("day")
    return (Hint.MOMENT.fits(column.name) or Hint.EVENT.fits(column.name)) and not is_amount


def _are_serials(column: Column, values: np.ndarray) -> bool:
    """Sums of money fall in that range too, but are often round, or have just two decimals."""
    if values.min() < _LIKELY_SERIALS[0] or values.max() > _LIKELY_SERIALS[1] or not _names_a_moment(column):
        return False
    has_cents = matches(column.spread(), r"[.,]\d{3}").sum() == 0 < (values * 4 % 1).max()
    return bool((values % 10 == 0).mean() < 0.5 and not has_cents)


def _are_times_of_day(column: Column) -> bool:
    """They are written like durations, but stay below 24 hours, and are mostly past the small hours."""
    if column.numbers.unit != SECONDS or Hint.DURATION.fits(column.name):
        return False
    cells = column.spread()
    clock = cells.filter(matches(cells, r"\d"))
    if not matches(clock, _TIME_OF_DAY).all():
        return False
    return Hint.CLOCK.fits(column.name) or matches(clock, r"^\s*0?[0-5]:").mean() < 0.5

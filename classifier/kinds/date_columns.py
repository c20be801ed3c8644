"""A whole column of dates. Importing this loads pyarrow."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classifier.kinds.base import Cells
from classifier.kinds.date_order import OrderEvidence
from classifier.kinds.date_parsing import (
    BLANK,
    SERIAL,
    UNIX_TIME,
    Form,
    Moment,
    Order,
    elapsed_days,
    parse_date,
)
from classifier.kinds.distinct import distinct_cells, parse_each
from classifier.lazy import lazy
from classifier.values import BLANK_TEXTS

# A million timestamps have few different days and minutes, and the parser sees each of those once.
_PIECES = (
    r"^(?P<day>[^:]{6,40}?)[ T](?P<minute>\d\d?:\d\d)(?::(?P<second>[0-5]\d(?:\.\d{1,9})?))?"
    r"(?P<zone>(?:[ A-Za-z+-].{0,20})?)$"
)
_ANY_DAY = "2000-01-01"


class DateColumn:
    """Texts, or anything that Arrow writes as texts, such as timestamps."""

    def __init__(self, cells: pa.Array | pa.ChunkedArray):
        self._cells = pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")
        pieces = pc.extract_regex(self._cells, _PIECES)
        day, minute, second, zone = (pc.struct_field(pieces, at) for at in range(4))
        self._days = pc.coalesce(day, self._cells)
        self._clocks = pc.binary_join_element_wise(f"{_ANY_DAY} ", minute, zone, "").fill_null("")
        seconds = pc.utf8_slice_codeunits(pc.if_else(pc.equal(second, ""), "0", second).fill_null("0"), 0, 9)
        self._microseconds = np.rint(_array(seconds.cast(pa.float64())) * 1e6)

    @lazy
    def evidence(self) -> OrderEvidence:
        return OrderEvidence(pc.unique(self._days).to_pylist())

    @lazy
    def serial(self) -> str:
        """The first cell that is a spreadsheet's day number or a Unix time, if any is."""
        found = self._cells.filter(pc.match_substring_regex(self._cells, f"^({SERIAL}|{UNIX_TIME})$"))
        return found[0].as_py() if len(found) else ""

    def options(self, order: Order) -> dict[str, Any]:
        """What a feature needs, to take more dates that are written like these."""
        return {
            name: value for name, value in {"order": order, "serials": bool(self.serial)}.items() if value
        }

    def read(self, order: Order = "", *, serials: bool = False) -> Cells:
        """Each row is what `parse_date` makes of its cell."""
        parse = partial(parse_date, order=order, serials=serials)
        stored = _read_distinct(self._days, parse).stored
        clocks = _read_distinct(self._clocks, parse).stored
        timed = _array(pc.not_equal(self._clocks, ""))
        joined = timed & (stored[:, 3] == Form.DAY) & (clocks[:, 0] == parse(_ANY_DAY).day)
        stored[joined, 1:] = clocks[joined, 1:]
        stored[joined, 1] += self._microseconds[joined]
        rest = np.flatnonzero(np.where(timed, ~joined, np.isnan(stored[:, 0])))
        whole = _read_distinct(self._cells.take(rest), parse)
        stored[rest] = whole.stored
        return Cells(stored, {int(rest[at]): problem for at, problem in whole.problems.items()})


def _array(cells: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return cells.to_numpy(zero_copy_only=False)


def _read_distinct(cells: pa.Array | pa.ChunkedArray, parse: Callable[[str], Moment]) -> Cells:
    texts, at = distinct_cells(cells)
    moments, problems = parse_each(
        texts, at, lambda text: BLANK if text in BLANK_TEXTS else parse(text), BLANK
    )
    return Cells(np.array(moments, np.float64).reshape(-1, len(BLANK)).take(at, axis=0), problems)


def days_in_order(texts: Sequence[str]) -> np.ndarray:
    """Numbers that rise with time, for dates or times of day, and NaN for other texts.

    Only the rows' order is wanted, so where the dates leave theirs open, the one that spans least will do.
    """
    dated = [f"{_ANY_DAY} {text}" if ":" in text[1:3] and len(text) < 16 else text for text in texts]
    column = DateColumn(pa.array(dated, pa.string()))
    stored = column.read(next(iter(column.evidence.orders), "")).stored
    return np.where(stored[:, 3] > Form.YEAR, elapsed_days(stored), np.nan)

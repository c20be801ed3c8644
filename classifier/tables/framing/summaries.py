"""Rows that sum up others: subtotals, totals, and a closing mean, deviation and the like.

A name is not enough, since a label may really be `Mean`. The numbers must agree too.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classifier.tables.cells.arrow import flags, matches
from classifier.tables.cells.numbers import Numbers, read_numbers
from classifier.tables.formats.grid import Grid

# A table with no such name within this many rows of either end is not searched further.
END_ROWS = 30
# Bounds on the work: the rows and columns of a summary that are checked, and the checks that may fail.
CHECKED_ROWS = 8
CHECKED_COLUMNS = 5
MOST_FAILURES = 20

_TOTAL = r"(?:sub)?totals?|sum|(?:zwischen|gesamt)?summe|gesamt|ergebnis|итого?|[合总小][计計]"
_MEAN = r"mean|average|avg|mittelwert|moyenne|promedio|平均值?"
_SPREAD = r"s\.?d|sem?|st(?:d|andard)?\.? ?(?:dev(?:iation)?|err(?:or)?)?|var(?:iance)?"
_OTHER = r"median|min(?:imum)?|max(?:imum)?|count|n|range|mode|cv|iqr"
_NAME = rf"(?i)^\s*(?:(?:{_SPREAD}|{_OTHER})[.:]*|(?:.{{0,60}}\PL)?(?:{_TOTAL}|{_MEAN})(?:\PL.{{0,60}})?)\s*$"

Statistic = Callable[[np.ndarray], list[float]]


def _spreads(parts: np.ndarray) -> list[float]:
    deviation = parts.std(ddof=1)
    return [deviation, parts.std(), deviation**2, deviation / len(parts) ** 0.5]


# Each name's statistics, and what it counts for if they agree. Some often agree by chance.
_STATISTICS: list[tuple[str, Statistic, float]] = [
    (rf".*\b(?:{_TOTAL})\b.*", lambda parts: [parts.sum(), parts.mean()], 1),
    (rf".*\b(?:{_MEAN})\b.*", lambda parts: [parts.mean()], 1),
    (rf"(?:{_SPREAD})[.:]*", _spreads, 1),
    ("min.*", lambda parts: [parts.min()], 0.5),
    ("max.*", lambda parts: [parts.max()], 0.5),
    ("median.*", lambda parts: [np.median(parts)], 0.5),
    ("(?:n|count)[.:]*", lambda parts: [len(parts)], 0.5),
]


def summary_rows(grid: Grid) -> np.ndarray:
    names = _names(grid)
    rows = _Checker(grid, names).summaries() if names else []
    # A name that mostly stands on samples is a value, and where its numbers agree, that is chance.
    found, everywhere = Counter(names[row] for row in rows), Counter(names.values())
    if values := {name for name, count in found.items() if 2 * count <= everywhere[name]}:
        rows = _Checker(grid, {row: name for row, name in names.items() if name not in values}).summaries()
    return np.array(rows, np.intp)


def _names(grid: Grid) -> dict[int, str]:
    """By row, in order, the cell that names a statistic. One that is repeated at once is a value."""
    names: dict[int, str] = {}
    for column in _columns_with_names(grid):
        named = _are_names(column)
        found = dict(zip(np.flatnonzero(named).tolist(), column.filter(named).to_pylist(), strict=True))
        values = {text for row, text in found.items() if found.get(row + 1) == text}
        names = {row: text.strip() for row, text in found.items() if text not in values} | names
    return dict(sorted(names.items()))


def _columns_with_names(grid: Grid) -> list[pa.ChunkedArray]:
    """The ends of all columns are searched in one call, since preparing the pattern is what takes time."""
    ends = [part for column in grid.columns for part in (column[:END_ROWS], column[-END_ROWS:])]
    cells = pa.chunked_array([chunk for part in ends for chunk in part.chunks], pa.string())
    named = _are_names(cells.combine_chunks()).reshape(len(grid.columns), -1).any(axis=1)
    return [grid.columns[at] for at in np.flatnonzero(named)]


def _are_names(cells: pa.ChunkedArray) -> np.ndarray:
    different = pc.unique(cells)
    return flags(pc.is_in(cells, different.filter(matches(different, _NAME))))


def _runs(rows: list[int]) -> Iterator[range]:
    for run in np.split(np.array(rows), np.flatnonzero(np.diff(rows) > 1) + 1) if rows else ():
        yield range(run[0], run[-1] + 1)


class _Checker:
    def __init__(self, grid: Grid, names: dict[int, str]) -> None:
        self.grid, self.names = grid, names
        self.is_sample = np.ones(len(grid.lines), bool)
        self.numbers: Callable[[int], Numbers] = cache(lambda at: read_numbers(grid.columns[at]))

    def summaries(self) -> list[int]:
        """Each run of named rows is a summary from the first row at which one of them agrees."""
        group_start, failures = 0, 0
        for run in _runs(list(self.names)):
            is_last = run.stop > len(self.is_sample) - END_ROWS
            if failures < MOST_FAILURES or is_last:
                starts = {group_start, 0} if is_last else {group_start}
                first = next((row for row in run[:CHECKED_ROWS] if self._sums_up(row, run, starts)), None)
                if first is None:
                    failures += 1
                else:
                    rows = range(first, run.stop)
                    self.is_sample[self._summaries_among(rows, slice(group_start, first))] = False
                    group_start = run.stop
        return np.flatnonzero(~self.is_sample).tolist()

    def _summaries_among(self, rows: range, group: slice) -> list[int]:
        """All of them, if they end the table. Elsewhere the next sample may follow, and be called Max."""
        if rows.stop == len(self.is_sample):
            return list(rows)
        is_total = re.compile(rf"\b(?:{_TOTAL}|{_MEAN})\b", re.IGNORECASE).search
        return [row for row in rows[:CHECKED_ROWS] if is_total(self.names[row]) or self._evidence(row, group)]

    def _sums_up(self, first: int, run: range, starts: set[int]) -> bool:
        rows = range(first, run.stop)[:CHECKED_ROWS]
        return any(sum(self._evidence(row, slice(start, first)) for row in rows) >= 1 for start in starts)

    def _evidence(self, row: int, above: slice) -> float:
        """What it counts for, if most of the row's numbers are the named statistic of the samples `above`."""
        name = self.names[row]
        for pattern, statistic, worth in _STATISTICS:
            if re.fullmatch(pattern, name, re.IGNORECASE):
                verdicts = list(islice(self._verdicts(row, above, statistic), CHECKED_COLUMNS))
                return worth * (2 * sum(verdicts) > len(verdicts))
        return 0

    def _verdicts(self, row: int, above: slice, statistic: Statistic) -> Iterator[bool]:
        # Far from the end, and among other words, a name needs a closer match: `Total Fuel` may be a payee.
        is_doubtful = " " in self.names[row] and row < len(self.is_sample) - CHECKED_ROWS
        slack = 0.0001 if is_doubtful else 0.005
        for at, column in enumerate(self.grid.columns):
            if re.search(r"\d", cell := column[row].as_py().strip()) and cell != self.names[row]:
                values = self.numbers(at).values
                parts = values[above][self.is_sample[above] & ~np.isnan(values[above])]
                if len(parts) > 1:
                    yield _is_rounded(cell, values[row], statistic(parts), slack)
                else:
                    # A group of one has a total too, which bears the group's name.
                    yield " " in self.names[row] and parts.tolist() == [values[row]]


def _is_rounded(cell: str, value: float, exact: list[float], slack: float) -> bool:
    decimals = re.search(r"[.,](\d{1,2})\b", cell)
    last_place = 10.0 ** -len(decimals[1]) if decimals else 0
    return bool(np.isclose(value, exact, rtol=slack, atol=0.51 * last_place).any())

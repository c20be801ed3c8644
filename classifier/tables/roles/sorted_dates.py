"""Dates that only record the order in which a sorted table was entered."""

from collections.abc import Collection

import numpy as np

from classifier.kinds.date_columns import days_in_order
from classifier.tables.cells.numbers import read_numbers
from classifier.tables.cells.texts import read_texts
from classifier.tables.options import ColumnRole
from classifier.tables.roles.plan import Choice, ColumnPlan
from classifier.tables.table import Column
from classifier.values import quote

# Fewer rows may be in order by chance.
_FEWEST_ROWS = 30


def set_aside_sorted_dates(plan: ColumnPlan, label: Column, chosen: Collection[Column]) -> None:
    """Such a date predicts the samples well, but would give every later item the label of the last rows."""
    for column in plan.having(ColumnRole.DATE):
        if column in chosen or len(plan.features) == 1:
            continue
        days = days_in_order([cell.strip() for cell in column.spread().to_pylist()])
        rows = np.flatnonzero(~np.isnan(days))
        if len(rows) < _FEWEST_ROWS or not np.ptp(days[rows]):
            continue
        if other := _sorted_column(plan, label, rows, days[rows]):
            plan.choices[column] = Choice(ColumnRole.EXTRA, f"dates that only follow {quote(other.name)}")
            plan.messages.append(
                f"In order of {quote(column.name)}, the rows are sorted by {quote(other.name)}. The dates "
                "would mislead for later items, so they are not measured (option: date)."
            )


def _sorted_column(plan: ColumnPlan, label: Column, rows: np.ndarray, days: np.ndarray) -> Column | None:
    """The label, if each has a period of its own; or else a measurement that never turns back."""
    if plan.label_kind == "category":
        codes = np.unique(read_texts(label.spread(), keep_case=None).codes[rows], return_inverse=True)[1]
        mean_days = np.bincount(codes, days) / np.bincount(codes)
        if 1 < len(np.unique(mean_days)) < len(rows) / 4 and _rises_with(days, mean_days[codes]):
            return label
    for column in plan.having(ColumnRole.NUMERIC):
        values = read_numbers(column.spread(), mark=column.mark, blanks=column.blanks).values[rows]
        varied = len(np.unique(values)) > len(rows) / 2
        if varied and (_rises_with(days, values) or _rises_with(days, -values)):
            return column
    return None


def _rises_with(days: np.ndarray, values: np.ndarray) -> bool:
    """Rows of one day may be in any order, and blanks are passed over."""
    ordered = values[np.lexsort((values, days))]
    return bool((np.diff(ordered[~np.isnan(ordered)]) >= 0).all())

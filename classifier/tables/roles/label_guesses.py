"""Whether a label column holds measurements to predict, or categories that happen to be numbers."""

import numpy as np

from classifier.tables.headings import Hint
from classifier.tables.options import ColumnRole, LabelKind
from classifier.tables.roles.guesses import are_whole, guess_role, may_be_numeric
from classifier.tables.roles.text_guesses import FEW
from classifier.tables.table import Column

# Fewer different values than this show nothing.
_LEAST_VALUES = 5
# Categories that each have fewer samples than this could hardly be learned.
_ROWS_A_CATEGORY = 2.5
# More different values than this, with gaps between them, are seldom codes.
_MANY = 200
_BINS = 7
_TOP_RATING = 10


def guess_label_kind(column: Column) -> LabelKind:
    if not has_many_numbers(column, _LEAST_VALUES) or Hint.CODE.fits(column.name):
        return "category"
    # What would not be measured as a feature, such as an id, a postal code or a date, is no measurement.
    choice = guess_role(column, try_numbers=True)
    if ColumnRole.NUMERIC not in (choice.role, choice.last_resort):
        return "category"
    return "number" if _are_measurements(column, column.numbers.filled) else "category"


def has_many_numbers(column: Column, least: int = FEW + 1) -> bool:
    if column.declared == ColumnRole.NOMINAL or not may_be_numeric(column):
        return False
    numbers = column.numbers
    return len(np.unique(numbers.filled)) >= least and 2 * len(numbers.bad) < len(numbers.values)


def _are_measurements(column: Column, values: np.ndarray) -> bool:
    different, counts = np.unique(values, return_counts=True)
    is_amount = bool(column.numbers.unit) or not are_whole(different)
    is_named = Hint.QUANTITY.fits(column.name) or Hint.AMOUNT.fits(column.name)
    if not is_amount and _are_years(different, is_named and not Hint.YEAR.fits(column.name)):
        return False
    if len(different) <= FEW:
        return _are_few_measurements(column, different, counts, is_named=is_named)
    has_gaps = _have_gaps(different)
    if is_amount or is_named or (has_gaps and len(different) > _MANY):
        return True
    if len(values) < _ROWS_A_CATEGORY * len(different):
        # Rows that are merely numbered leave no gaps and never repeat, and a design repeats each value alike.
        return bool(has_gaps or counts.min() < counts.max())
    is_scattered = has_gaps and 2 * (counts == 1).sum() > len(counts)
    return is_scattered or _rise_and_fall_smoothly(counts) or _have_one_peak(values, len(different))


def _are_few_measurements(
    column: Column, different: np.ndarray, counts: np.ndarray, *, is_named: bool
) -> bool:
    """A short column has few values whatever it holds, so only those that seldom recur can be measurements.

    Ratings and sizes go in whole or half steps, and a rating has no more than ten. A design repeats each
    value alike.
    """
    rows = counts.sum()
    if rows >= _ROWS_A_CATEGORY * len(different) or counts.min() > 1:
        return False
    if column.numbers.unit or not are_whole(2 * different) or (is_named and different[-1] > _TOP_RATING):
        return True
    return bool(len(different) > 0.75 * rows and _have_gaps(different))


def _have_gaps(different: np.ndarray) -> bool:
    return bool(np.ptp(different) > 2 * len(different))


def _have_one_peak(values: np.ndarray, different: int) -> bool:
    """For too few rows to count each value. A thin tail skips some numbers, which a numbering does not."""
    counts = np.histogram(values, _BINS)[0]
    # Counts are allowed to be out of line by their own chance error.
    peak, steps, chance = counts.argmax(), np.diff(counts), np.sqrt(counts[1:] + counts[:-1])
    is_single = (steps > -chance)[:peak].all() and (steps < chance)[peak:].all()
    return bool(
        is_single and 2.5 * counts[-1] < counts[peak] and different <= np.ptp(values) <= 4 * different
    )


def _are_years(different: np.ndarray, is_quantity: bool) -> bool:
    return not is_quantity and different[0] >= 1500 and different[-1] <= 2100


def _rise_and_fall_smoothly(counts: np.ndarray) -> bool:
    """Neighbouring measurements are about as common as each other. Codes are equally common, or at random.

    Two counts that differ only by chance have roots about 0.5 apart. Codes that were numbered by how common
    they are never rise.
    """
    roots = np.sqrt(counts)
    steps = np.diff(roots)
    return bool(roots.std() > 0.7 and np.square(steps).mean() < roots.var() and (steps > 0).mean() > 0.1)

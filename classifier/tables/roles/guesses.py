"""What one column looks like: measurements, categories, or something that should not be measured.

The values decide. A heading only settles what they leave open, such as whether 1 to 8 are hours or rows.
"""

import numpy as np
import pyarrow.compute as pc

from classifier.tables.cells.arrow import matches
from classifier.tables.cells.durations import SECONDS
from classifier.tables.cells.markers import ERROR
from classifier.tables.cells.numbers import read_numbers
from classifier.tables.headings import Hint
from classifier.tables.options import ColumnRole
from classifier.tables.roles.date_guesses import role_of_numeric_dates
from classifier.tables.roles.plan import Choice
from classifier.tables.roles.text_guesses import FEW, ID_BY_NAME, role_of_texts
from classifier.tables.roles.vector_guesses import role_of_lists
from classifier.tables.table import Column
from classifier.values import MAX_TEXT, counted, quote

_ADDRESS = r"^\s*((25[0-5]|2[0-4]\d|1?\d?\d)(\.(25[0-5]|2[0-4]\d|1?\d?\d)){3})?\s*$"
# A survey's answer with several boxes ticked.
_TICKED = r"^\d\d?(, ?\d\d?){2,}$"
_PADDED = r"^0\d{2,}$"
_FRACTION = r"^-?\d+[.,]\d+$"
_OPEN_ENDED = r"(?i)^(\d+ ?(\+|(or ?)?more|plus)|[<>≤≥]=? ?\d+|\d+ ?- ?\d+|more)$"
# Stands where a measurement failed, and so is no level of a scale: a limit, a symbol, or a word for none.
_UNMEASURED = (
    r"(?i)^([<>≤≥]=? ?[\d.,]+.{0,10}|[^\pL\pN]+|missing|unknown|unk|n\.? ?[ad]\.?|n/d|nil|no data|error"
    r"|not (available|measured|recorded)|tbd|bdl|<? ?lo[dq]|-?inf)$"
)


def may_be_numeric(column: Column) -> bool:
    """Spares a long column of text from being read as numbers."""
    cells = column.spread()
    if len(cells) == len(column.cells) and cells.nbytes <= MAX_TEXT * len(cells):
        return True
    cells = pc.utf8_slice_codeunits(cells, 0, MAX_TEXT)
    numbers = read_numbers(cells, mark=column.mark, blanks=column.blanks)
    return len(numbers.bad) < 0.9 * len(cells)


def guess_role(column: Column, *, try_numbers: bool) -> Choice:
    if column.declared == ColumnRole.EXTRA:
        return Choice(ColumnRole.EXTRA, "declared in the file as no feature")
    if column.declared == ColumnRole.NOMINAL and not Hint.ID.fits(column.name):
        return Choice(ColumnRole.NOMINAL, "declared nominal in the file")
    if not try_numbers:
        return role_of_lists(column) or role_of_texts(column)
    values, bad = column.numbers.filled, column.numbers.bad
    if not len(values) and not len(bad):
        return Choice(ColumnRole.IGNORED, "no values")
    if column.numbers.grouped and _nearly_all(column, _ADDRESS):
        return Choice(ColumnRole.EXTRA, "network addresses")
    if len(values) and Hint.POSTAL.fits(column.name) and are_whole(values) and np.median(values) >= 100:
        return _as_codes(column, "postal codes")
    if column.declared == ColumnRole.NUMERIC or _is_mostly_numbers(column, values):
        return _role_of_numbers(column, values)
    choice = role_of_lists(column) or role_of_texts(column)
    if len(values) >= len(bad) > 0 and choice.role == ColumnRole.NOMINAL:
        choice.warning = (
            f"is mostly numbers, but was read as categories because of {quote(column.text(bad[0]))}. To "
            "measure it, correct such cells, or say that they stand for no value (option: blank)"
        )
    return choice


def _nearly_all(column: Column, pattern: str) -> bool:
    cells = column.spread()
    found = matches(cells.filter(pc.not_equal(cells, "")), pattern)
    return bool(found.sum() > 0.9 * len(found))


def _is_mostly_numbers(column: Column, values: np.ndarray) -> bool:
    """Whether the cells that are no numbers are slips among measurements, and not values of their own."""
    bad = column.numbers.bad
    if not len(bad) or not len(values):
        return not len(bad)
    odd = pc.utf8_trim_whitespace(column.cells.take(bad[:10_000]))
    words = pc.unique(odd.filter(~matches(odd, ERROR)))
    share, different = len(bad) / (len(bad) + len(values)), len(np.unique(values[:100_000]))
    if not len(words) or (share <= 0.5 and matches(words, _UNMEASURED).all()):
        return True
    # What follows one number only, as in `0 none` and `1 mild`, is that number's name and no unit.
    if column.numbers.unit and different == 1:
        return False
    may_be_levels = are_whole(values) or column.numbers.unit or matches(words, _TICKED).all()
    if different + len(words) <= FEW and may_be_levels:
        recurring = 2 * len(words) <= len(bad) and share >= 0.02 and 2 * different <= len(values)
        if recurring or matches(words, _OPEN_ENDED).all():
            return False
    if (len(words) <= 2 and different > FEW) or matches(words, _FRACTION).all():
        return True
    return share <= 0.1 or (share < 0.5 and (len(words) <= 5 or not are_whole(values)))


def are_whole(values: np.ndarray) -> bool:
    return not any(np.count_nonzero(part != np.floor(part)) for part in (values[:100], values[100:]))


def _role_of_numbers(column: Column, values: np.ndarray) -> Choice:
    if len(values) and (dated := role_of_numeric_dates(column, values)):
        return dated
    choice = Choice(ColumnRole.NUMERIC, "durations" if column.numbers.unit == SECONDS else "numbers")
    if len(values) and not column.numbers.unit and are_whole(values):
        choice = _role_of_whole_numbers(column, values) or choice
    if choice.role == ColumnRole.NUMERIC and len(bad := column.numbers.bad):
        choice.reason += f", but for {counted(len(bad), 'cell')} such as {quote(column.text(bad[0]))}"
    return choice


def _role_of_whole_numbers(column: Column, values: np.ndarray) -> Choice | None:
    """None for ordinary measurements."""
    name = column.name
    if Hint.ID.fits(name):
        choice = role_of_texts(column)
        return None if choice.role == ColumnRole.NOMINAL and np.isin(values, (0, 1)).all() else choice
    if Hint.PHONE.fits(name) and np.median(values) > 1e6:
        return Choice(ColumnRole.EXTRA, "phone numbers")
    if _counts_upward(values) and not _are_years(column, values):
        return _role_of_run(column, len(values))
    if column.position == 1 and Hint.ROW_NUMBER.fits(name) and 1 < len(values) == len(np.unique(values)):
        return Choice(ColumnRole.EXTRA, ID_BY_NAME)
    if np.abs(values).max() >= 1e15 and matches(column.cells, r"^\s*\d{16,}\s*$").any():
        return Choice(ColumnRole.EXTRA, "long ids, kept as text")
    # Hours, days and months are padded to two digits. Longer paddings belong to codes.
    if not column.declared and matches(column.trimmed, _PADDED).any():
        return _as_codes(column, "codes with leading zeros")
    return None


def _as_codes(column: Column, what: str) -> Choice:
    choice = role_of_texts(column)
    warning = f"was read as {what}, not as amounts (option: numeric)" * (choice.role == ColumnRole.NOMINAL)
    return Choice(choice.role, f"{what}, kept as text: {choice.reason}", warning=warning)


def _role_of_run(column: Column, rows: int) -> Choice:
    """A few measurements may well count upward, as hours from 1 to 8 do. Many seldom do."""
    numbers_rows = not column.named or Hint.ROW_NUMBER.fits(column.name) or Hint.ITEM.fits(column.name)
    if not numbers_rows and (rows <= FEW or Hint.QUANTITY.fits(column.name)):
        warning = "counts upward. If it only numbers the rows, make it extra"
        return Choice(ColumnRole.NUMERIC, "numbers", warning=warning)
    return Choice(
        ColumnRole.EXTRA, "a row number or counter: it counts upward", last_resort=ColumnRole.NUMERIC
    )


def _counts_upward(values: np.ndarray) -> bool:
    """With some rows deleted, or starting again for each group. A design's 1, 2, 3, 1, 2, 3 is no counter."""
    if len(values) < 5:
        return False
    steps = np.diff(values)
    by_one = (steps == 1).mean()
    return bool((by_one > 0.6 and (steps > 0).all()) or (by_one > 0.9 and np.ptp(values) >= len(values) / 4))


def are_codes(column: Column) -> bool:
    """Whether a numeric column could be numbers given to categories."""
    values = column.numbers.filled
    return are_whole(values) and not _are_years(column, values)


def _are_years(column: Column, values: np.ndarray) -> bool:
    return Hint.YEAR.fits(column.name) or bool(values.min() >= 1900 and values.max() <= 2100)

"""What one column looks like: measurements, categories, or something that should not be measured."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classifier.tables.cells.numbers import matches, read_numbers
from classifier.tables.headings import Hint
from classifier.tables.options import ColumnRole
from classifier.tables.roles.plan import Choice
from classifier.tables.table import Column
from classifier.values import BLANK_NUMBERS, BLANK_TEXTS, MAX_TEXT, counted, fold, quote

# Up to this many different values are "a few".
FEW = 12
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|[a-z]{3,4})?([+-]\d\d?(:?\d\d)?)?"
_DATE = re.compile(
    rf"(\w{{3,9}},? )?(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{{4}}|\d\d)|\d{{4}}-(0\d|1[012])"
    rf"|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}|{_MONTH} \d{{4}}|\d{{4}}年\d\d?月(\d\d?日)?)"
    rf"(,?[ t]{_TIME})?|{_TIME}",
    re.IGNORECASE,
)
_COMPACT_DATE = r"^\s*((19|20)\d\d(0[1-9]|1[012])(0[1-9]|[12]\d|3[01]))?\s*$"
_ADDRESS = r"^\s*((25[0-5]|2[0-4]\d|1?\d?\d)(\.(25[0-5]|2[0-4]\d|1?\d?\d)){3})?\s*$"
# A survey's answer with several boxes ticked.
_TICKED = re.compile(r"\d\d?(, ?\d\d?){2,}")
_FRACTION = re.compile(r"-?\d+[.,]\d+")
_WITH_UNIT = re.compile(r"-?[\d.,]+ ?[^\d\s]{1,5}")
_HAS_DIGIT = re.compile(r"\D*\d.*")
_OPEN_ENDED = re.compile(r"\d+ ?(\+|(or ?)?more|plus)|[<>≤≥]=? ?\d+|\d+ ?- ?\d+|more", re.IGNORECASE)


def may_be_numeric(column: Column) -> bool:
    """Spares a long column of text from being read as numbers."""
    cells = column.spread()
    if len(cells) == len(column.cells):
        return True
    numbers = read_numbers(cells, mark=column.mark, blanks=column.blanks)
    return len(numbers.bad) < 0.9 * len(cells)


def guess_role(column: Column, *, try_numbers: bool) -> Choice:
    if column.declared == ColumnRole.EXTRA:
        return Choice(ColumnRole.EXTRA, "dates or times")
    if column.declared == ColumnRole.NOMINAL and not Hint.ID.fits(column.name):
        return Choice(ColumnRole.NOMINAL, "declared nominal in the file")
    if try_numbers:
        values = column.numbers.values
        values = values[~np.isnan(values)] if np.isnan(values).any() else values
        if not len(values) and not len(column.numbers.bad):
            return Choice(ColumnRole.IGNORED, "no values")
        if column.numbers.grouped and _nearly_all(column, _ADDRESS):
            return Choice(ColumnRole.EXTRA, "network addresses")
        if column.declared == ColumnRole.NUMERIC or _is_mostly_numbers(column, values):
            return _role_of_numbers(column, values)
    return _role_of_texts(column)


def _nearly_all(column: Column, pattern: str) -> bool:
    cells = column.spread()
    found = matches(cells.filter(pc.not_equal(cells, "")), pattern)
    return bool(found.sum() > 0.9 * len(found))


def _is_mostly_numbers(column: Column, values: np.ndarray) -> bool:
    """Whether the cells that are no numbers are slips among measurements, and not values of their own."""
    bad = column.numbers.bad
    if not len(bad) or not len(values):
        return not len(bad)
    words = Counter(text.strip() for text in column.cells.take(bad[:10_000]).to_pylist())
    share, different = len(bad) / (len(bad) + len(values)), len(np.unique(values[:100_000]))
    may_be_levels = _are_whole(values) or column.numbers.signs or all(map(_TICKED.fullmatch, words))
    if different + len(words) <= FEW and may_be_levels:
        recurring = 2 * len(words) <= len(bad) and share >= 0.02 and 2 * different <= len(values)
        if recurring or all(_OPEN_ENDED.fullmatch(word) for word in words):
            return False
    if (len(words) <= 2 and different > FEW) or all(map(_FRACTION.fullmatch, words)):
        return True
    return share <= 0.1 or (share < 0.5 and (len(words) <= 5 or not _are_whole(values)))


def _are_whole(values: np.ndarray) -> bool:
    return all((part == np.floor(part)).all() for part in (values[:100], values))


def _role_of_numbers(column: Column, values: np.ndarray) -> Choice:
    name = column.name
    if len(values) and _are_whole(values):
        if Hint.ID.fits(name):
            return Choice(ColumnRole.EXTRA, "an id, by its name")
        if Hint.PHONE.fits(name) and np.median(values) > 1e6:
            return Choice(ColumnRole.EXTRA, "phone numbers")
        if _counts_upward(values) and not _are_years(column, values):
            return Choice(ColumnRole.EXTRA, "a row number or counter: it counts upward", last_resort=True)
        if column.position == 1 and Hint.ROW_NUMBER.fits(name) and 1 < len(values) == len(np.unique(values)):
            return Choice(ColumnRole.EXTRA, "an id, by its name")
        if np.abs(values).max() >= 1e15 and matches(column.cells, r"^\s*\d{16,}\s*$").any():
            return Choice(ColumnRole.EXTRA, "long ids, kept as text")
        if not column.declared and matches(column.cells, r"^\s*0\d+\s*$").any():
            choice = _role_of_texts(column)
            return Choice(choice.role, f"codes with leading zeros, kept as text: {choice.reason}")
    if len(values) and _are_dates(column, values):
        return Choice(ColumnRole.EXTRA, "dates or times")
    choice = Choice(ColumnRole.NUMERIC, "numbers")
    if len(bad := column.numbers.bad):
        choice.reason += f", but for {counted(len(bad), 'cell')} such as {quote(column.text(bad[0]))}"
    return choice


def _are_dates(column: Column, values: np.ndarray) -> bool:
    """Day numbers, seconds since 1970, or 20240131."""
    if values[0] <= 10_000:
        return False
    least = values.min()
    return bool(
        (Hint.DATE.fits(column.name) and least > 10_000)
        or (Hint.MOMENT.fits(column.name) and least > 1e9)
        or (len(values) >= 5 and least > 1.9e7 and _nearly_all(column, _COMPACT_DATE))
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
    values = column.numbers.values[~np.isnan(column.numbers.values)]
    return _are_whole(values) and not _are_years(column, values)


def _are_years(column: Column, values: np.ndarray) -> bool:
    return Hint.YEAR.fits(column.name) or bool(values.min() >= 1900 and values.max() <= 2100)


def _role_of_texts(column: Column) -> Choice:
    cells = [text.strip() for text in column.spread().to_pylist()]
    texts = [text for text in cells if text.lower() not in BLANK_NUMBERS] or list(set(cells) - BLANK_TEXTS)
    if Hint.ID.fits(column.name):
        return Choice(ColumnRole.EXTRA, "an id, by its name")
    dated = _HAS_DIGIT if Hint.DATE.fits(column.name) else _DATE
    if 2 * sum(bool(dated.fullmatch(text)) for text in texts[:200]) > len(texts[:200]):
        return Choice(ColumnRole.EXTRA, "dates or times")
    counts = Counter(map(fold, texts))
    is_varied = len(counts) >= 0.9 * len(texts)
    fits_name = pc.max(pc.utf8_length(column.cells)).as_py() <= MAX_TEXT
    if is_varied and fits_name and Hint.NAME.fits(column.name):
        return Choice(ColumnRole.NAME, "going by its heading")
    # Remarks are left on some rows or are all different. `Note` is also French and German for a grade.
    is_category = len(texts) == len(cells) and 4 * len(counts) <= min(len(texts), 4 * FEW)
    if (Hint.REMARK.fits(column.name) and not is_category) or _reads_as_prose(counts):
        return Choice(ColumnRole.EXTRA, "free text")
    if (is_varied and len(texts) >= 5) or len(counts) > max(20, len(texts) / 2):
        return _role_of_varied_texts(column, counts, may_name=is_varied and fits_name)
    return Choice(ColumnRole.NOMINAL, counted(len(counts), "different text"))


def _role_of_varied_texts(column: Column, counts: Counter[str], *, may_name: bool) -> Choice:
    if 2 * sum(bool(_WITH_UNIT.fullmatch(text)) for text in counts) > len(counts):
        return Choice(
            ColumnRole.EXTRA, "numbers with units: use one unit, and move it to the heading, to measure it"
        )
    if may_name and column.position == 1 and 2 * sum(not re.search(r"\d", t) for t in counts) > len(counts):
        return Choice(ColumnRole.NAME, "the first column, with a different text in each row")
    # A long column may have thousands of values that each recur, though seldom within the cells looked at.
    filled = column.cells.filter(pc.not_equal(column.cells, pa.scalar("")))
    if len(filled) > counts.total() and 10 * (different := pc.count_distinct(filled).as_py()) < len(filled):
        return Choice(ColumnRole.NOMINAL, counted(different, "different text"))
    return Choice(ColumnRole.EXTRA, "ids or free text: its values seldom recur")


def _reads_as_prose(counts: Counter[str]) -> bool:
    sentences = sum(len(text.split()) >= 4 for text in counts)
    once = sum(count == 1 for count in counts.values())
    too_long = sum(len(text) > MAX_TEXT for text in counts)
    return too_long > 1 or (len(counts) >= 4 and 2 * sentences > len(counts) and 2 * once > len(counts))

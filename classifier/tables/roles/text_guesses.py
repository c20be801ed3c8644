"""What a column of texts looks like: categories, names, dates, ids or free text."""

import re
from collections import Counter

import pyarrow.compute as pc

from classifier.tables.cells.markers import BLANK_MARKERS, DATE_BLANK_MARKERS
from classifier.tables.headings import Hint
from classifier.tables.options import ColumnRole
from classifier.tables.roles.date_guesses import role_of_written_dates
from classifier.tables.roles.plan import Choice
from classifier.tables.table import Column
from classifier.values import BLANK_TEXTS, MAX_TEXT, counted, fold

# Up to this many different values are "a few".
FEW = 12
_MANY = 50
# People's and films' names are shorter than this. A product's or an article's title describes it.
_WORDS_OF_A_TITLE = 5
# Thai, Japanese and Chinese have no spaces, and about two characters to a word.
_UNSPACED = "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"
_WORD = re.compile(rf"{_UNSPACED}{{2}}|(?:(?!{_UNSPACED})\S)+")
_PLAIN_WORD = re.compile(rf"{_UNSPACED}{{2}}|(?<!\S)[^\W\d_]{{2,}}")
ID_BY_NAME = "an id, by its name"
_WITH_UNIT = re.compile(r"-?[\d.,]+ ?[^\d\s]{1,5}")


def role_of_texts(column: Column) -> Choice:
    # One character past the limit is enough to tell that a text is too long for a category.
    cells = pc.utf8_slice_codeunits(pc.utf8_trim_whitespace(column.spread()), 0, MAX_TEXT + 1).to_pylist()
    texts = [text for text in cells if text.lower() not in BLANK_MARKERS] or list(set(cells) - BLANK_TEXTS)
    counts = Counter(map(fold, texts))
    if Hint.ID.fits(column.name) and not _are_categories_despite_id(column, counts):
        return Choice(ColumnRole.EXTRA, ID_BY_NAME)
    if dated := role_of_written_dates(
        column, [text for text in texts if text.lower() not in DATE_BLANK_MARKERS]
    ):
        return dated
    is_varied = len(counts) >= 0.9 * len(texts)
    may_name = is_varied and pc.max(pc.utf8_length(column.cells)).as_py() <= MAX_TEXT
    if may_name and Hint.NAME.fits(column.name) and not _mostly_have(counts, words=_WORDS_OF_A_TITLE):
        return Choice(ColumnRole.NAME, "going by its heading", last_resort=ColumnRole.TEXT)
    if Hint.REMARK.fits(column.name) and 2 * len(texts) < len(cells):
        return Choice(ColumnRole.EXTRA, "remarks on a few rows", last_resort=ColumnRole.TEXT)
    if _is_free_text(column, counts):
        return _free_text()
    if (is_varied and len(texts) >= 5) or len(counts) > max(20, len(texts) / 2):
        return _role_of_varied_texts(column, counts, may_name=may_name)
    return Choice(ColumnRole.NOMINAL, counted(len(counts), "different text"))


def _are_categories_despite_id(column: Column, counts: Counter[str]) -> bool:
    """`Has photo ID` is a yes or no, and `Region ID` one of a few. Patients' ids recur too, but stay ids."""
    if len(counts) > FEW or 2 * len(counts) > counts.total():
        return False
    is_yes_or_no = counts.keys() <= {"0", "1", "yes", "no", "Y", "N", "y", "n", "true", "false"}
    return is_yes_or_no or not Hint.INDIVIDUAL.fits(column.name)


def _free_text() -> Choice:
    return Choice(ColumnRole.TEXT, "free text", optional=True)


def _mostly_have(counts: Counter[str], *, words: int, pattern: re.Pattern[str] = _WORD) -> bool:
    return 2 * sum(len(pattern.findall(text)) >= words for text in counts) > len(counts)


def _is_free_text(column: Column, counts: Counter[str]) -> bool:
    if sum(len(text) > MAX_TEXT for text in counts) > 1:
        return True
    is_prose = Hint.REMARK.fits(column.name) or (len(counts) >= 4 and _mostly_have(counts, words=4))
    return is_prose and not _recur(counts) and not _recur_further_down(column, counts)


def _recur(counts: Counter[str]) -> bool:
    """Whether most rows share their text. The commonest, which may be `no comment`, proves nothing.

    The share of texts that occur once is the chance that an item's is new, which a category cannot answer.
    """
    others = sorted(counts.values())[:-1]
    return (4 if len(counts) > _MANY else 2) * others.count(1) <= sum(others)


def _recur_further_down(column: Column, counts: Counter[str]) -> bool:
    """A long column may have thousands of values that each recur, though seldom among those looked at."""
    filled = column.cells.filter(pc.not_equal(column.cells, ""))
    return len(filled) > counts.total() and 10 * pc.count_distinct(filled).as_py() < len(filled)


def _role_of_varied_texts(column: Column, counts: Counter[str], *, may_name: bool) -> Choice:
    if 2 * sum(bool(_WITH_UNIT.fullmatch(text)) for text in counts) > len(counts):
        return Choice(ColumnRole.EXTRA, "numbers in several units: use one unit to measure it")
    if may_name and column.position == 1 and 2 * sum(not re.search(r"\d", t) for t in counts) > len(counts):
        reason = "the first column, with a different text in each row"
        return Choice(ColumnRole.NAME, reason, last_resort=ColumnRole.TEXT)
    if _recur_further_down(column, counts):
        return Choice(ColumnRole.NOMINAL, counted(pc.count_distinct(column.cells).as_py(), "different text"))
    if _mostly_have(counts, words=2, pattern=_PLAIN_WORD):
        return _free_text()
    return Choice(ColumnRole.EXTRA, "ids or names: its values seldom recur", last_resort=ColumnRole.TEXT)

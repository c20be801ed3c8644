"""Where the table starts among titles and notes, and whether its first row is a header."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from classifier.tables.cells.markers import BLANK_MARKERS
from classifier.tables.framing.descriptions import describing_rows
from classifier.tables.headings import loosely
from classifier.values import MAX_TEXT, fold

TOP_ROWS = 40
END_COLUMNS = 200
# A number, date or time in any usual format.
_FIGURE = re.compile(r"[-+−(]?[$€£¥]? ?[-+]?[.,]?\d[\d\s.,:/'’-]*([eE][-+]?\d+)? ?[%$€£)]?")
_UNIT = re.compile(
    r"[(\[].*[)\]]|\S{0,6}[%‰°µμ²³$€£]\S{0,6}|\w{1,5}/\w{1,5}|[kmcdnu]?(m|g|l|s|v|a|w|hz|pa|mol)[23]?"
    r"|h|k|c|f|min|sec|lbs?|oz|in|ft|px|ppm|bpm|mmhg|kcal|deg|usd|eur|yrs?|(year|day|hour|count|unit|pixel)s?",
    re.IGNORECASE,
)
_UNDERLINE = re.compile(r"[-=:+ ]{3,}")


def is_figure(cell: str) -> bool:
    return len(cell) <= MAX_TEXT and bool(_FIGURE.fullmatch(cell))


def _is_word(cell: str) -> bool:
    return cell.lower() not in BLANK_MARKERS and not is_figure(cell)


def filled(row: list[str]) -> list[str]:
    return [cell for cell in row if cell]


def _is_scale(rising: list[float]) -> bool:
    """Whether rising numbers are too regular, or too many, to be a sample's values by chance."""
    steps = {round(b - a, 6) for a, b in pairwise(rising)}
    if len(rising) == 2:
        return steps == {1} and (rising[0] == 0 or 1900 < rising[0] < 2100)
    return len(steps) == 1 or len(rising) > 7


def _judged_columns(width: int) -> list[int]:
    """All, or those of a wide table that lie near its ends or at even steps between."""
    step = width // END_COLUMNS + 1
    return [at for at in range(width) if min(at, width - 1 - at) < END_COLUMNS or at % step == 0]


@dataclass(frozen=True)
class Layout:
    """Row indexes: `header` is None if there is none; the samples begin at `body`.

    A header of two rows has its other one, just above or below, at `second_header`.
    """

    header: int | None
    body: int
    second_header: int | None = None


class TopRows:
    """A table's first rows, trimmed, and what the lower ones show of each column."""

    def __init__(self, rows: list[list[str]], lines: list[int], widths: list[int]) -> None:
        self.rows, self.lines, self.widths = rows, lines, widths
        # Equal rows have one number, which is quicker to compare than their cells.
        numbers: dict[tuple[str, ...], int] = {}
        self._numbers = [numbers.setdefault(tuple(row), at) for at, row in enumerate(rows)]
        self._top = range(min(len(rows), TOP_ROWS))
        lower = list(zip(*rows[min(len(rows) // 2, TOP_ROWS) :][:TOP_ROWS], strict=True))
        judged = _judged_columns(len(lower))
        self.figures = {at for at in judged if sum(map(is_figure, lower[at])) > sum(map(_is_word, lower[at]))}
        self.texts = [at for at in judged if at not in self.figures]

    def find_layout(self, *, header: bool | None, known: Collection[str]) -> Layout:
        """`known` holds the column names that the caller expects, if any."""
        first = next((at for at in self._top if not self._is_title(at)), 0)
        if header is False:
            return Layout(None, first)
        found = self._header_naming(known)
        if found is None:
            found = self._wordy_header()
        if found is None and (header or self._reads_as_header(first, expected=bool(known))):
            found = first
        if found is None:
            return Layout(None, first)
        second_header = self._second_header(found)
        below = max(found, second_header or 0) + 1
        described = describing_rows(self.rows[below:])
        return Layout(found, below + (described or self._is_subheading(below)), second_header)

    def _second_header(self, at: int) -> int | None:
        """The adjacent row that names the columns which this header leaves unnamed or repeats."""
        row = self.rows[at]
        counts = Counter(row)
        unclear = [
            column
            for column, cell in enumerate(row)
            if (not cell or counts[cell] > 1) and any(lower[column] for lower in self.rows[at + 1 :])
        ]
        if unclear and at > 0 and not self._follows_gap(at):
            above = self.rows[at - 1]
            if all(map(_is_word, filled(above))) and filled(above[1:]):
                return at - 1
        if at + 2 < len(self.rows) and not self._likeness(at + 1)[1] and not self._is_subheading(at + 1):
            below = self.rows[at + 1]
            if any(column in self.figures and _is_word(below[column]) for column in unclear):
                return at + 1
        return None

    def _is_title(self, at: int) -> bool:
        row, lower = self.rows[at], self.rows[len(self.rows) // 2 :]
        usual = sorted(len(filled(other)) for other in lower)[len(lower) // 2]
        if not any(map(_is_word, row)) or len(filled(row)) >= usual:
            return False
        gap_below = any(below - above > 1 for above, below in pairwise(self.lines[at : at + 8]))
        # Above two columns, one cell may also be a header that leaves the other column unnamed.
        is_alone = len(filled(row)) == 1 and (usual > 2 or self.widths[at] == 1 or self._is_above_header(at))
        if row[0].startswith("#") or is_alone:
            return not any(self._recurs(at, column) for column in self.texts if row[column])
        return gap_below and self._likeness(at)[0] > 0 and 2 * len(filled(row)) <= usual + 1

    def _is_above_header(self, at: int) -> bool:
        full = next((below for below in self._top[at + 1 :] if len(filled(self.rows[below])) > 1), None)
        if full is None or not self.rows[at][0]:
            return False
        unlike, like = self._likeness(full)
        return not like and (unlike > 0 or self._follows_gap(full))

    def _header_naming(self, known: Collection[str]) -> int | None:
        """The first full row that is mostly the expected names, or holds most of them."""
        names = {loosely(name) or name for name in known}
        widest = max(len(filled(self.rows[at])) for at in self._top)
        for at in self._top if names else ():
            row = filled(self.rows[at])
            named = [cell for cell in row if (loosely(cell) or cell) in names]
            if 2 * len(row) > widest and 2 * len(set(named)) > min(len(names), len(row)):
                follows_samples = sum(map(self._is_sample, range(at))) > 1 + self._follows_gap(at)
                return at if any(map(_is_word, named)) and not follows_samples else None
        return None

    def _wordy_header(self) -> int | None:
        """The fullest row with words above the columns of numbers, if only lesser rows come before it."""
        wordy = [at for at in self._top if self._is_wordy(at)]
        sizes = {at: len(set(filled(self.rows[at]))) for at in wordy}
        for at in sorted(wordy, key=lambda at: (-sizes[at], not self._follows_gap(at), at)):
            size = len(filled(self.rows[at]))
            above = all(up in sizes or len(filled(self.rows[up])) < size for up in range(at))
            if (above or self._follows_gap(at)) and not self._is_title(at):
                return at if sum(map(self._is_sample, range(at))) <= 1 + self._follows_gap(at) else None
        return None

    def _follows_gap(self, at: int) -> bool:
        return at > 0 and self.lines[at] - self.lines[at - 1] > 1

    def _is_sample(self, at: int) -> bool:
        unlike, like = self._likeness(at)
        return like > unlike

    def _is_wordy(self, at: int) -> bool:
        cells = [self.rows[at][column] for column in self.figures]
        unlike, like = self._likeness(at)
        return sum(map(_is_word, cells)) > sum(map(is_figure, cells)) and unlike > like

    def _likeness(self, at: int) -> tuple[int, int]:
        """How many of a row's cells are unlike their column, and how many are like it."""
        row = self.rows[at]
        unlike = sum(_is_word(row[column]) for column in self.figures)
        like = sum(is_figure(row[column]) for column in self.figures)
        for column in self.texts:
            if row[column] and self._recurs(at, column):
                like += 1
            elif row[column]:
                below = Counter(other[column] for other in self.rows[at + 1 :] if other[column])
                unlike += 0 < 2 * len(below) <= below.total()
        return unlike, like

    def _recurs(self, at: int, column: int) -> bool:
        cell, number = self.rows[at][column], self._numbers[at]
        below = range(at + 1, len(self.rows))
        return any(self.rows[other][column] == cell and self._numbers[other] != number for other in below)

    def _reads_as_header(self, at: int, *, expected: bool) -> bool:
        """For tables of text alone, and for headers of numbers such as years or 0, 1, 2."""
        row = filled(self.rows[at])
        unlike, like = self._likeness(at)
        figures = [self.rows[at][column] for column in sorted(self.figures)]
        series = [float(cell) for cell in figures if re.fullmatch(r"\d+(\.\d+)?", cell)]
        if len({fold(cell) for cell in row}) < len(row) and like:
            return False
        if len(series) > 1 and like == len(series) and all(a < b for a, b in pairwise(series)):
            counts = [cell.removesuffix(".0") for cell in row] == [*map(str, range(len(row)))]
            return (len(row) > 3 and counts) or (unlike > 0 and _is_scale(series))
        return unlike > like or (not like and not expected and not any(map(is_figure, row)))

    def _is_subheading(self, at: int) -> bool:
        """An underline or a row of units, below the header."""
        if at + 1 >= len(self.rows):
            return False
        row = self.rows[at]
        if filled(row) and all(_UNDERLINE.fullmatch(cell) for cell in filled(row)):
            return True
        if self._likeness(at)[1] or any(cell[:1].isdigit() for cell in row):
            return False
        if any(_is_word(row[column]) and not row[column].startswith(("(", "[")) for column in self.texts):
            return False
        words = [row[column] for column in self.figures if _is_word(row[column])]
        if not words:
            return bool(filled(row)) and set(filled(row)) == {"-"} and len(filled(row)) < len(row)
        return 2 * sum(bool(_UNIT.fullmatch(word)) for word in words) >= len(words)

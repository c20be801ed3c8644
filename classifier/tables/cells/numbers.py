"""Numbers as spreadsheets write them, a whole column at a time."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classifier.tables.cells.affixes import BareNumbers, strip_affixes
from classifier.tables.cells.arrow import flags, floats, matches, may_hold
from classifier.tables.cells.durations import SECONDS, read_durations
from classifier.tables.cells.markers import BLANK_MARKERS
from classifier.values import MAX_MAGNITUDE, number_text, quote

_EXPONENT = r"(?:[eE][+-]?\d+)?"
_SPACED = r"(?:[ ']\d{3})+"
_WRITTEN = {
    ".": rf"^[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:(?:,\d\d)*(?:,\d{{3}})+|{_SPACED}))"
    rf"(?:\.\d*)?|\.\d+){_EXPONENT}$",
    ",": rf"^[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:(?:\.\d{{3}})+|{_SPACED}))(?:,\d+)?|,\d+){_EXPONENT}$",
}
_GROUPING = {".": "[, ']", ",": "[. ']"}
# Reads as a number with either mark, and as a different one: 1,234 or 1.234.
_TWO_WAYS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_PLAIN_FORMS = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "’": "'", "\xa0": " ", "\u202f": " ", "\u2009": " "}
    | dict.fromkeys("\u200b\u200e\u200f\ufeff", "")
    | {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in [*range(0xFF01, 0xFF5F), 0xFFE5]}
)
FIRST_ROWS = 200
_PROVING_ROWS = 20


@dataclass
class Numbers:
    """A column read as numbers. `values` is NaN where a cell is blank or `bad`."""

    values: np.ndarray
    bad: np.ndarray
    mark: str = "."
    # Whether some cell can only be read with `mark`, and the first row that the other mark reads otherwise.
    proven: bool = False
    two_ways: int | None = None
    markers: list[str] = field(default_factory=list)
    unit: str = ""
    grouped: bool = False
    # What else to tell the user of how the cells were read.
    notes: list[str] = field(default_factory=list)

    @property
    def filled(self) -> np.ndarray:
        blank = np.isnan(self.values)
        return self.values[~blank] if blank.any() else self.values


def read_numbers(cells: pa.ChunkedArray, *, mark: str = "", blanks: Collection[str] = ()) -> Numbers:
    """Read with the given decimal mark or, without one, with the mark that reads more cells."""
    if mark != "," and not blanks and (numbers := _plain(cells)):
        return numbers
    cells = pc.utf8_trim_whitespace(cells)
    markers = pa.array([*BLANK_MARKERS, *(marker.lower() for marker in blanks)])
    blank = pc.is_in(pc.utf8_lower(cells), markers)
    filled = pc.if_else(blank, None, cells)
    numbers = (_plain(filled) if mark != "," else None) or _written(_in_plain_forms(filled), mark)
    numbers.markers = [marker for marker in pc.unique(cells.filter(blank)).to_pylist() if marker]
    return numbers


def _plain(cells: pa.ChunkedArray) -> Numbers | None:
    try:
        # A cast that fails is slow, as it goes on to the end.
        if len(cells) > FIRST_ROWS:
            pc.cast(cells[:FIRST_ROWS], pa.float64())
        values = floats(cells)
    except pa.ArrowInvalid:
        return None
    numbers = _bounded(values, False)
    if np.count_nonzero(np.isnan(numbers.values)) > cells.null_count + len(numbers.bad):
        numbers.markers = ["NaN"]
    # Arrow compiles a pattern anew for each column, which in a wide table takes longer than the matching.
    numbers.proven = any(map(_proves_point, filter(None, cells[:_PROVING_ROWS].to_pylist())))
    if not numbers.proven and may_hold(cells, "."):
        two_ways = matches(cells, _TWO_WAYS)
        numbers.proven = bool((flags(pc.match_substring(cells, ".")) & ~two_ways).any())
        numbers.two_ways = _first(two_ways)
    return numbers


def _proves_point(cell: str) -> bool:
    return "." in cell and not re.match(_TWO_WAYS, cell)


def _first(found: np.ndarray) -> int | None:
    return int(found.argmax()) if found.any() else None


def _bounded(values: np.ndarray, bad: np.ndarray | bool) -> Numbers:
    rows = np.flatnonzero(bad | (np.abs(values) > MAX_MAGNITUDE))
    values[rows] = np.nan
    return Numbers(values, rows)


def _written(cells: pa.ChunkedArray, mark: str) -> Numbers:
    """As amounts or, if that reads nearly all the cells and more of them, as durations."""
    numbers = _amounts(cells, mark)
    if len(numbers.bad) and matches(cells, r"(?i)\d(:\d| ?[dhms])").any():
        seconds = read_durations(cells)
        bad = np.flatnonzero(flags(pc.is_valid(cells)) & np.isnan(seconds))
        if len(bad) < len(numbers.bad) and 4 * len(bad) <= len(cells) - cells.null_count:
            row = int(np.nanargmax(np.abs(seconds)))
            example = f"{quote(cells[row].as_py())} as {number_text(seconds[row])}"
            return Numbers(seconds, bad, unit=SECONDS, notes=[f"Durations were read as seconds, {example},"])
    return numbers


def _amounts(cells: pa.ChunkedArray, mark: str) -> Numbers:
    has_affixes = matches(cells, r"[^\d.,' +-]|.[+-]").any()
    bare = strip_affixes(cells) if has_affixes else BareNumbers(cells, np.zeros(len(cells), bool), "", [])
    fits = {candidate: matches(bare.digits, pattern) for candidate, pattern in _WRITTEN.items()}
    mark = mark or max(fits, key=lambda candidate: fits[candidate].sum())
    good = fits[mark]
    if bare.unit == "%":
        # Among percentages, a bare 0.12 may be 12% or 0.12%.
        good = good & ~matches(cells, r"^-?0?[.,]\d*[1-9]\d*$")
    written = pc.if_else(pa.array(good), bare.digits, None)
    grouped = bool(matches(written, _GROUPING[mark]).any())
    ungrouped = pc.replace_substring_regex(written, _GROUPING[mark], "") if grouped else written
    values = floats(pc.replace_substring(ungrouped, ",", "."))
    values[bare.negative] = 0 - values[bare.negative]
    numbers = _bounded(values, flags(pc.is_valid(cells)) & ~good)
    numbers.mark, numbers.unit, numbers.grouped, numbers.notes = mark, bare.unit, grouped, bare.notes
    numbers.proven = bool((fits[mark] & ~fits["," if mark == "." else "."]).any())
    numbers.two_ways = _first(matches(written, _TWO_WAYS))
    return numbers


def _in_plain_forms(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pc.all(pc.string_is_ascii(cells)).as_py() is not False:
        return cells
    chunks = [
        pa.array([cell and cell.translate(_PLAIN_FORMS) for cell in chunk.to_pylist()], pa.string())
        for chunk in cells.chunks
    ]
    return pa.chunked_array(chunks, pa.string())

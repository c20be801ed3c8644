"""Numbers as spreadsheets write them, a whole column at a time."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classifier.values import BLANK_NUMBERS, MAX_MAGNITUDE

_SIGN = r"(?:[%$€£¥₹₩₽₺]|R\$|US\$|USD|EUR|GBP|CHF|zł|元)"
# A lone letter is a unit only after a space: 7g may be a school class.
_UNIT = (
    r"(?:°[CF]?|(?:[kmµμn]g|[kcmµμn]m|[mµμ][lL]|ms|min|sec|lbs?|oz|ft|[kM]?Hz|[hkM]Pa|mV|mA|kW|ppm|bpm|mmHg|kcal)"
    r"(?:/\pL{1,3})?| (?:[gmlLshKVW]|years|days))"
)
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
    signs: list[str] = field(default_factory=list)
    grouped: bool = False


def matches(cells: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(cells, pattern))


def flags(booleans: pa.ChunkedArray) -> np.ndarray:
    return pc.fill_null(booleans, False).to_numpy(zero_copy_only=False)


def has_text(cells: pa.ChunkedArray) -> np.ndarray:
    return flags(pc.not_equal(pc.utf8_trim_whitespace(cells), ""))


def read_numbers(cells: pa.ChunkedArray, *, mark: str = "", blanks: Collection[str] = ()) -> Numbers:
    """Read with the given decimal mark or, without one, with the mark that reads more cells."""
    if mark != "," and not blanks and (numbers := _plain(cells)):
        return numbers
    cells = pc.utf8_trim_whitespace(cells)
    markers = pa.array([*BLANK_NUMBERS, *(marker.lower() for marker in blanks)])
    blank = pc.is_in(pc.utf8_lower(cells), markers)
    filled = pc.if_else(blank, None, cells)
    numbers = (_plain(filled) if mark != "," else None) or _formatted(filled, mark)
    numbers.markers = [marker for marker in pc.unique(cells.filter(blank)).to_pylist() if marker]
    return numbers


def _plain(cells: pa.ChunkedArray) -> Numbers | None:
    try:
        # A cast that fails is slow, as it goes on to the end.
        pc.cast(cells[:FIRST_ROWS], pa.float64())
        values = _floats(cells)
    except pa.ArrowInvalid:
        return None
    numbers = _bounded(values, np.zeros(len(values), bool))
    if np.isnan(numbers.values).sum() > cells.null_count + len(numbers.bad):
        numbers.markers = ["NaN"]
    head = cells[:FIRST_ROWS]
    numbers.proven = bool((matches(head, r"\.") & ~matches(head, _TWO_WAYS)).any())
    if not numbers.proven and pc.any(pc.match_substring(cells, ".")).as_py():
        two_ways = matches(cells, _TWO_WAYS)
        numbers.proven = bool((matches(cells, r"\.") & ~two_ways).any())
        numbers.two_ways = _first(two_ways)
    return numbers


def _floats(cells: pa.ChunkedArray) -> np.ndarray:
    return np.require(pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False), requirements="W")


def _first(found: np.ndarray) -> int | None:
    return int(found.argmax()) if found.any() else None


def _bounded(values: np.ndarray, bad: np.ndarray) -> Numbers:
    rows = np.flatnonzero(bad | (np.abs(values) > MAX_MAGNITUDE))
    values[rows] = np.nan
    return Numbers(values, rows)


def _formatted(cells: pa.ChunkedArray, mark: str) -> Numbers:
    cells, signs, odd_sign = _without_signs(_in_plain_forms(cells))
    fits = {candidate: matches(cells, pattern) for candidate, pattern in _WRITTEN.items()}
    mark = mark or max(fits, key=lambda candidate: fits[candidate].sum())
    good = fits[mark] & ~odd_sign
    written = pc.if_else(pa.array(good), cells, None)
    grouped = bool(matches(written, _GROUPING[mark]).any())
    bare = pc.replace_substring_regex(written, _GROUPING[mark], "") if grouped else written
    values = _floats(pc.replace_substring(bare, ",", "."))
    numbers = _bounded(values, flags(pc.is_valid(cells)) & ~good)
    numbers.mark, numbers.signs, numbers.grouped = mark, signs, grouped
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


def _without_signs(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, list[str], np.ndarray]:
    """Drop the column's percent sign, currency sign or unit. Also says which cells are in another unit."""
    odd = np.zeros(len(cells), bool)
    if not matches(cells, rf"{_SIGN}|{_UNIT}$|^\(").any():
        return cells, [], odd
    cells = pc.replace_substring_regex(cells, r"^\(([^+-]*\d[^+-]*)\)$", r"-\1")
    found = pc.struct_field(pc.extract_regex(cells, f"(?P<sign>{_SIGN}|{_UNIT}$)"), "sign")
    found = pc.utf8_ltrim_whitespace(found)
    counts = pc.value_counts(found.drop_null()).to_pylist()
    if not counts:
        return cells, [], odd
    sign = max(counts, key=lambda entry: entry["counts"])["values"]
    odd = flags(pc.not_equal(found, sign))
    if sign == "%" and 2 * found.null_count < len(cells):
        # Among percentages, a bare 0.12 may be 12% or 0.12%.
        odd = odd | matches(cells, r"^-?0?[.,]\d*[1-9]\d*$")
    signed = rf"^([+-]?){_SIGN} ?(.*\d)$|^(.*\d) ?(?:{_SIGN}|{_UNIT})$"
    return pc.replace_substring_regex(cells, signed, r"\1\2\3"), [sign], odd

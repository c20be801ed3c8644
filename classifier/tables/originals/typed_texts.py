"""The numbers and dates among the cells of a text file, each with a format that shows it as written."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classifier.tables.cells.arrow import flags, matches
from classifier.tables.originals.cells import GENERAL

# A spreadsheet keeps no more digits than this, and shows a whole number of fewer in full.
_KEPT_DIGITS, _SHOWN_DIGITS = 15, 11
_MOST_SHAPES = 500
_CURRENCY = "[$€£¥₹₩₽₺]"
_DAYS = {"0000-00-00": ("%Y-%m-%d", "yyyy-mm-dd"), "00.00.0000": ("%d.%m.%Y", r"dd\.mm\.yyyy")}
_TIMES = {"": ("", ""), " 00:00": (" %H:%M", " hh:mm"), " 00:00:00": (" %H:%M:%S", " hh:mm:ss")}
_DATES = {day + time: (a + c, b + d) for day, (a, b) in _DAYS.items() for time, (c, d) in _TIMES.items()}
_DAYS_TO_1970 = 25_569
# Excel counts a 29 February in 1900, and has no dates before that year.
_FIRST_SOUND_DAY = 61


def typed_texts(
    texts: pa.Array, *, mark: str, measured: bool
) -> Iterator[tuple[np.ndarray, np.ndarray, str]]:
    """Rows, their numbers and their format. Dates with slashes stay texts, as their order is unknown.

    Digits that a spreadsheet would lose, as in 007 or a long id, stay a text unless they are `measured`.
    """
    shapes = pc.dictionary_encode(_shapes(texts))
    places = shapes.indices.to_numpy()
    counts = np.bincount(places)
    # Most columns have few shapes, and in a column of free text the commonest are the short ones.
    for place in np.argsort(-counts, kind="stable")[:_MOST_SHAPES].tolist():
        shape = shapes.dictionary[place].as_py()
        if code := _DATES[shape][1] if shape in _DATES else _number_format(shape, mark, measured=measured):
            cells = texts.take(rows := np.flatnonzero(places == place))
            yield (
                rows,
                _days(cells, _DATES[shape][0]) if shape in _DATES else _numbers(cells, shape, mark),
                code,
            )


def _shapes(texts: pa.Array) -> pa.Array:
    """Each digit as 0. Done on the bytes, which is fifty times as fast as with a pattern."""
    valid, offsets, data = texts.buffers()
    chars = np.frombuffer(data or b"", np.uint8)
    zeroed = np.where((chars >= ord("0")) & (chars <= ord("9")), np.uint8(ord("0")), chars)
    return pa.Array.from_buffers(
        pa.string(), len(texts), [valid, offsets, pa.py_buffer(zeroed)], offset=texts.offset
    )


def _number_format(shape: str, mark: str, *, measured: bool) -> str:
    """Empty for a shape that is no number."""
    point, comma = re.escape(mark), re.escape("," if mark == "." else ".")
    if measured and re.fullmatch(rf"-?0+({point}0+)?[eE][+-]?00?", shape):
        return GENERAL
    amount = rf"-?({_CURRENCY} ?)?(0+|0{{1,3}}(?:{comma}000)+)(?:{point}(0+))?(\s?(?:%|{_CURRENCY}))?"
    if not (found := re.fullmatch(amount, shape)):
        return ""
    before, whole, decimals, after = (part or "" for part in found.groups())
    if shape.count("0") > _KEPT_DIGITS:
        return GENERAL if measured and not (before or after) and len(whole) <= _KEPT_DIGITS else ""
    if shape.removeprefix("-") == "0" * len(whole) and len(whole) <= _SHOWN_DIGITS:
        return GENERAL
    digits = ("0" if whole.isdecimal() else "#,##0") + (decimals and f".{decimals}")
    return (before and f'"{before}"') + digits + (after if "%" in after else after and f'"{after}"')


def _numbers(cells: pa.Array, shape: str, mark: str) -> np.ndarray:
    bare = cells
    for char in set(shape) - {*"0-+eE", mark}:
        bare = pc.replace_substring(bare, char, "")
    bare = pc.replace_substring(bare, ",", ".") if mark == "," else bare
    # Read with the point moved, as 7 / 100 need not be the number that 0.07 is.
    exact = pc.binary_join_element_wise(bare, "e-2", "") if "%" in shape else bare
    numbers = pc.cast(exact, pa.float64()).to_numpy()
    is_code = matches(bare, r"^-?0\d") | ((numbers == 0) & shape.startswith("-"))
    return np.where(is_code, np.nan, numbers)


def _days(cells: pa.Array, pattern: str) -> np.ndarray:
    moments = pc.strptime(cells, pattern, "s", error_is_null=True)
    # The library reads 31 February as a day in March.
    exists = flags(pc.equal(pc.strftime(moments, pattern), cells))
    days = pc.cast(moments, pa.int64()).fill_null(0).to_numpy() / 86_400 + _DAYS_TO_1970
    return np.where(exists & (days >= _FIRST_SOUND_DAY), days, np.nan)

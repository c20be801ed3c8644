"""Which cells of a label or a nominal feature are no values."""

from collections.abc import Sequence

import pyarrow.compute as pc

from classifier.tables.cells.arrow import matches
from classifier.tables.cells.markers import BLANK_MARKERS, ERROR, TEXT_BLANK_MARKERS
from classifier.tables.table import Column, Table


def markers_among(
    column: Column, table: Table, known: Sequence[str] | None, *, is_label: bool
) -> tuple[set[str], set[str]]:
    """The texts that stand for a blank, and those that are a formula's failure. No `known` text is either."""
    different = pc.utf8_trim_whitespace(pc.unique(column.cells))
    texts = set(different.to_pylist())
    errors = set(different.filter(matches(different, ERROR)).to_pylist())
    markers = {text for text in texts if text.lower() in BLANK_MARKERS}
    others = texts - markers - errors
    blanks = texts & TEXT_BLANK_MARKERS
    # A column of numeric codes is as numeric as any in how it marks a blank. An empty dataset may be
    # taking an export, whose dashes are values.
    if (known is None or known) and len(others) > 1 and all(map(_is_code, others)):
        blanks |= markers - {""}
    if is_label:
        blanks |= errors
        # Beside EU and APAC, NA is a region. Beside oak and elm, it is R's blank.
        if len(others) > 1 and not any(len(text) > 1 and text.isupper() for text in others):
            blanks |= texts & {"NA"}
    literal = {*(known or ()), *filter(table.means_literally, blanks | errors)}
    return blanks - literal, errors - blanks - literal


def _is_code(text: str) -> bool:
    return text.removeprefix("-").removesuffix(".0").isdecimal()

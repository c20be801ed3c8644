"""Rows between the header and the samples that describe the columns."""

import re

from classifier.tables.options import ColumnRole

# Starts the last such row of a gradebook, or of a Qualtrics export.
_LAST_ROW = re.compile(r'(points possible|max(imum|\.)? (points|marks?|score)|out of):?$|\{"ImportId"', re.I)
_TYPE = re.compile(
    r"<?(continuous|discrete|string|time|basket|numeric|nominal|categorical|ordinal|real|int(eger|32|64)?"
    r"|float(32|64)?|double|number|text|str|object|bool(ean)?|date|factor|character|dbl|chr|fct|lgl|[cdst])>?",
    re.IGNORECASE,
)
# Orange's third row.
_FLAG = re.compile(r"class|meta|ignore|weight|[cmiw]")
_NOMINAL = frozenset({"discrete", "d", "nominal", "categorical", "factor", "<fct>"})
_UNMEASURED = frozenset({"meta", "m", "ignore", "i", "weight", "w"})


def describing_rows(rows: list[list[str]]) -> int:
    """How many of these rows, which follow a header, are no samples."""
    ends = [count for count, row in enumerate(rows[:2], 1) if _LAST_ROW.match(next(filter(None, row), ""))]
    if ends:
        return ends[-1]
    if len(rows) < 2 or not _gives_types(rows[0], rows[1:]):
        return 0
    return 2 if len(rows) > 2 and _gives_flags(rows[1]) else 1


def _gives_types(row: list[str], below: list[list[str]]) -> bool:
    """Each cell is a type or, as Orange allows, a list of values. No sample has the same cell."""
    cells = {at: cell for at, cell in enumerate(row) if cell}
    samples = below[1:] if _gives_flags(below[0]) else below
    if any(other[at] == cell for other in samples for at, cell in cells.items()):
        return False
    types = [at for at, cell in cells.items() if _TYPE.fullmatch(cell)]
    lists = [at for at, cell in cells.items() if " " in cell and samples and samples[0][at] in cell.split()]
    return len(types) + len(lists) == len(cells) > 1 and bool(types or _gives_flags(below[0]))


def _gives_flags(row: list[str]) -> bool:
    return not all(row) and all(_FLAG.fullmatch(cell) for cell in row if cell)


def declared_roles(rows: list[list[str]]) -> dict[int, ColumnRole]:
    """By column, what the describing rows say of it."""
    roles = {at: ColumnRole.NOMINAL for row in rows[:1] for at, cell in enumerate(row) if cell in _NOMINAL}
    return roles | {
        at: ColumnRole.EXTRA for row in rows[1:] for at, cell in enumerate(row) if cell in _UNMEASURED
    }

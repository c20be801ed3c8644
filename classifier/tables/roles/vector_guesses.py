"""Telling a column of vectors, each written in one cell."""

from collections import Counter
from contextlib import suppress

import numpy as np
import pyarrow.compute as pc

from classifier.errors import BadInput
from classifier.kinds.vector import Vector
from classifier.tables.cells.arrow import flags
from classifier.tables.options import ColumnRole
from classifier.tables.roles.plan import Choice
from classifier.tables.table import Column
from classifier.values import counted

_TRIED = 30


def role_of_lists(column: Column) -> Choice | None:
    """None unless most cells are lists of numbers."""
    if column.declared or not pc.any(pc.ends_with(column.cells, "]")).as_py():
        return None
    rows = np.flatnonzero(flags(pc.greater(pc.binary_length(column.cells), len("#N/A"))))
    cells = [column.text(row) for row in rows[:: len(rows) // _TRIED + 1]]
    lengths = _lengths(cells)
    if 2 * lengths.total() <= len(cells):
        return None
    [(length, count)] = lengths.most_common(1)
    # Bands such as [0, 10] recur, and are categories.
    if length <= 2 and 2 * len(set(cells)) <= len(cells):
        return None
    if length == 1 or count <= 0.6 * lengths.total():
        return Choice(ColumnRole.EXTRA, "lists of numbers, but not of one length above 1")
    return Choice(ColumnRole.VECTOR, f"lists of {counted(length, 'number')}", options={"length": length})


def _lengths(cells: list[str]) -> Counter[int]:
    lengths = Counter[int]()
    for cell in cells:
        with suppress(BadInput):
            if cell.startswith("[") and (vector := Vector({}).parse(cell)):
                lengths[len(vector)] += 1
    return lengths

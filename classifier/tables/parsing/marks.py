"""Which decimal mark each numeric column uses, where its own cells leave that open."""

import numpy as np

from classifier.errors import BadInput
from classifier.tables.table import Column, Table
from classifier.values import quote


def settle_marks(table: Table, columns: list[Column], *, remembered: str) -> str:
    """Returns the mark that the file proves it uses, if there is just one."""
    proven = {column.numbers.mark for column in columns if column.numbers.proven and not column.mark}
    for column in columns:
        row = column.numbers.two_ways
        if not column.mark and not column.numbers.proven and row is not None:
            mark = next(iter(proven)) if len(proven) == 1 else _customary_mark(table, column, row)
            if not mark and (proven or not remembered):
                raise BadInput(
                    f"Line {table.lines[row]}, column {quote(column.name)}: {quote(column.text(row))} "
                    "may have a decimal mark or a thousands separator. Say whether this file's decimal mark "
                    "is a point or a comma (option: decimal).",
                    field="decimal",
                )
            column.settle_mark(mark or remembered)
    marks = proven or {column.mark for column in columns if column.mark and not table.sheet}
    return marks.pop() if len(marks) == 1 else ""


def _customary_mark(table: Table, column: Column, row: int) -> str:
    numbers = column.numbers
    if "." in column.text(row):
        # Semicolons are the separator of countries that write 1.234 for a thousand and more.
        return "" if table.delimiter == ";" or numbers.unit == "€" else "."
    has_small_wholes = bool((np.abs(numbers.values) < 1000).any())
    return "." if numbers.unit in ("$", "£") or (table.delimiter == "," and has_small_wholes) else ""

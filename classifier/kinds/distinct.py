"""Parsing a column by its distinct cells, each of them once."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from classifier.errors import BadInput


def distinct_cells(column: Any) -> tuple[list[Any], np.ndarray]:
    """An Arrow array's cells in order of first appearance, and each row's index into them."""
    import pyarrow as pa  # Slow to load, and only files need it.

    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return column.to_pylist(), np.arange(len(column))
    is_coded = pa.types.is_dictionary(column.type)
    coded = (column.indices if is_coded else column).dictionary_encode(null_encoding="encode")
    cells = column.dictionary.take(coded.dictionary) if is_coded else coded.dictionary
    return cells.to_pylist(), coded.indices.to_numpy()


def parse_each(
    cells: Iterable[Any], at: np.ndarray, parse: Callable[[Any], Any], blank: object = None
) -> tuple[list[Any], dict[int, str]]:
    """The parsed cells, of which a bad one is `blank`, and the messages of the rows `at` those."""
    values, messages = list[Any](), dict[int, str]()
    for index, cell in enumerate(cells):
        try:
            values.append(parse(cell))
        except BadInput as error:
            values.append(blank)
            messages[index] = error.message
    bad = np.flatnonzero(np.isin(at, list(messages))).tolist() if messages else []
    return values, {row: messages[at[row]] for row in bad}

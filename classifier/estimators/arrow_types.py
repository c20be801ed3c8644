"""Arrow has many types, and each kind reads a few. Importing this loads pyarrow."""

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from classifier.kinds.base import Kind
from classifier.kinds.numeric import Numeric, is_numeric
from classifier.tables.cells.typed import as_text
from classifier.values import BLANK_NUMBERS


def is_string(column: pa.Array) -> bool:
    return types.is_string(column.type) or types.is_large_string(column.type)


def readable(column: pa.Array, kind: Kind) -> pa.Array:
    """The same cells, of a type that the kind reads as it would their texts in a file."""
    if types.is_dictionary(column.type):
        if kind.coded or kind.textual:
            return pa.DictionaryArray.from_arrays(
                column.indices, readable(column.dictionary, kind), safe=False
            )
        column = column.dictionary_decode()
    if types.is_float16(column.type):
        column = column.cast(pa.float32())
    if kind.coded or kind.textual:
        is_plain = types.is_integer(column.type) or types.is_floating(column.type) or is_string(column)
        return column if is_plain else as_text(column)
    if type(kind) is Numeric and types.is_boolean(column.type):
        return column.cast(pa.int8())
    if type(kind) is Numeric and not is_numeric(column.type) and not is_string(column):
        return as_text(column)
    if types.is_timestamp(column.type) and not column.type.tz:
        # pandas has no other type for a plain date.
        days = column.cast(pa.date32(), safe=False)
        return days if pc.all(pc.equal(pc.floor_temporal(column, unit="day"), column)).as_py() else column
    if is_string(column):
        marker = pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(column)), pa.array(sorted(BLANK_NUMBERS)))
        return pc.if_else(marker, None, column)
    return column

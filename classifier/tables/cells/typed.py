"""Typed Arrow values as the cells of a text file, which read back as the same values."""

import orjson
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def as_text(values: pa.Array) -> pa.Array:
    """Null for a blank, which NaN is too."""
    kind = values.type
    if types.is_dictionary(kind):
        return as_text(values.dictionary).take(values.indices)
    if isinstance(kind, pa.BaseExtensionType):
        return _one_by_one(values)
    if types.is_floating(kind):
        return pc.if_else(pc.is_nan(values), None, values.cast(pa.string()))
    if types.is_boolean(kind):
        return pc.if_else(values, "TRUE", "FALSE")
    if types.is_duration(kind):
        return as_text(pc.divide(values.cast(pa.int64()), _PER_SECOND[kind.unit]))
    if types.is_timestamp(kind) or types.is_time(kind):
        texts = pc.replace_substring_regex(values.cast(pa.string()), r"\.0+($|[Z+-])", r"\1")
        return pc.replace_substring_regex(texts, " 00:00:00$", "")
    if _is_list_of_numbers(kind):
        lists = values.cast(pa.list_(pa.string()))
        joined = pc.binary_join_element_wise("[", pc.binary_join(lists, ", "), "]", "")
        # A list with a null in it is no blank.
        return joined if joined.null_count == values.null_count else _one_by_one(values)
    try:
        return values.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return _one_by_one(values)


def _is_list_of_numbers(kind: pa.DataType) -> bool:
    is_list = types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)
    return is_list and (types.is_floating(kind.value_type) or types.is_integer(kind.value_type))


def _one_by_one(values: pa.Array) -> pa.Array:
    return pa.array([None if value is None else _text(value) for value in values.to_pylist()], pa.string())


def _text(value: object) -> str:
    if isinstance(value, list | dict):
        return orjson.dumps(value, default=_text).decode()
    return value.hex() if isinstance(value, bytes) else str(value)

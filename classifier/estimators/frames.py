"""Whatever is given as X, as columns: an array, a list of rows, or a pandas, polars or Arrow table."""

import re
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import Any

import numpy as np

from classifier.errors import BadInput
from classifier.values import quote

_PLAIN = "biuf"
_SEQUENCES = (list, tuple, np.ndarray)
_BROKEN = re.compile("[\ud800-\udfff]")


class BadType(BadInput, TypeError):
    """A cell that is no value of any kind."""


@dataclass(frozen=True)
class Frame:
    """`numbers` is the whole table, if it holds nothing else. That way is quick, and loads no pyarrow."""

    count: int
    width: int
    cells: Callable[[int], Any]
    names: list[Hashable] | None = None
    numbers: np.ndarray | None = None

    def column(self, at: int, *, numeric: bool = False) -> Any:
        """As an Arrow array. In a `numeric` column, True among numbers is 1."""
        try:
            return arrow_column(self.cells(at), numeric=numeric)
        except BadType as error:
            raise BadType(f"{self.title(at)}: {error}") from None

    def name(self, at: int) -> str:
        return column_name(self.names, at)

    def title(self, at: int) -> str:
        return f"Column {quote(self.names[at]) if self.names else at} of X"


def column_name(headings: list[Hashable] | None, at: int) -> str:
    """A column without a heading is called as scikit-learn calls it."""
    return str(headings[at]) if headings else f"x{at}"


def samples_of(X: Any) -> Frame:
    frame = frame_of(X)
    if not (frame.count and frame.width):
        lacking, shape = "feature" if frame.count else "sample", (frame.count, frame.width)
        raise BadInput(
            "X needs at least one sample and one feature: "
            f"it has 0 {lacking}(s) (shape={shape}) while a minimum of 1 is required."
        )
    return frame


def frame_of(X: Any) -> Frame:
    if type(X) is np.ndarray:
        return _of_array(X)
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(X):
        raise BadInput("X is sparse, and sparse input is not supported: pass X.toarray().")
    if hasattr(type(X), "collect") or hasattr(type(X), "compute"):
        raise BadInput(f"X is a lazy {type(X).__name__}: collect or compute it first.")
    if hasattr(X, "iloc") and hasattr(X, "columns"):
        return _of_pandas(X)
    if hasattr(X, "__arrow_c_stream__") and (hasattr(X, "schema") or hasattr(X, "columns")):
        return _of_arrow(X)
    if isinstance(X, Mapping):
        return _of_columns(X)
    if isinstance(X, list | tuple) and X:
        if all(isinstance(row, Mapping) for row in X):
            names = dict.fromkeys(name for row in X for name in row)
            return _of_columns({name: [row.get(name) for row in X] for name in names})
        if all(isinstance(row, _SEQUENCES) and getattr(row, "ndim", 1) for row in X):
            return _of_rows(X)
    return _of_array(array_of(X))


def array_of(given: Any) -> np.ndarray:
    """A masked cell is a blank."""
    if isinstance(given, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(given), np.array(None), given.data)
    try:
        return np.asarray(given)
    except ValueError as error:
        raise BadInput("The rows differ in length.") from error


def _of_array(array: np.ndarray) -> Frame:
    if array.ndim != 2:
        raise BadInput(
            f"X must be a table of rows and columns, not of shape {array.shape}. "
            "Reshape your data: for one item, pass [item]; for one column, pass {name: column}."
        )
    count, width = array.shape
    return Frame(count, width, lambda at: array[:, at], None, array if array.dtype.kind in _PLAIN else None)


def _of_rows(rows: Sequence[Sequence[object]]) -> Frame:
    """Each column comes from the rows as given, since numpy would bring all the cells to one type."""
    if len(set(map(len, rows))) > 1:
        raise BadInput("The rows differ in length.")
    numbers = None
    if all(isinstance(cell, Real) for cell in rows[0]):
        with suppress(ValueError):
            array = np.asarray(rows)
            numbers = array if array.dtype.kind in _PLAIN else None
    columns = cache(lambda: list(zip(*rows, strict=True)))
    return Frame(len(rows), len(rows[0]), lambda at: columns()[at], None, numbers)


def _of_columns(given: Mapping[Hashable, Any]) -> Frame:
    columns = list(given.values())
    if any(isinstance(each, str | Mapping) or not hasattr(each, "__len__") for each in columns):
        raise BadInput("A dict needs a list of cells for each column. For one item, pass [item].")
    if len(counts := set(map(len, columns))) > 1:
        raise BadInput("The columns differ in length.")
    return Frame(max(counts, default=0), len(columns), columns.__getitem__, list(given))


def _of_pandas(table: Any) -> Frame:
    numbers = table.to_numpy(np.float64) if all(map(_is_plain, table.dtypes)) else None
    count, width = table.shape
    return Frame(count, width, lambda at: _cells_of(table.iloc[:, at]), list(table.columns), numbers)


def _cells_of(series: Any) -> Any:
    """Arrow takes several times as long over a series of numbers or categories as over the arrays in it."""
    if _is_plain(series.dtype):
        return series.to_numpy()
    if series.dtype.name != "category":
        return series
    import pyarrow as pa

    codes, categories = series.array.codes, arrow_column(series.array.categories)
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), categories, safe=False)


def _is_plain(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in _PLAIN


def _of_arrow(given: Any) -> Frame:
    import pyarrow as pa

    try:
        table = pa.table(given)
    except pa.ArrowException as error:
        raise BadInput(f"X has a column of a type that Arrow lacks: {quote(error)}. Cast it first.") from None
    return Frame(table.num_rows, table.num_columns, table.column, table.column_names)


def arrow_column(cells: Any, *, numeric: bool = False) -> Any:
    """One Arrow array, in which every way to leave a cell blank is a null."""
    import pyarrow as pa

    dtype = getattr(cells, "dtype", None)
    if getattr(dtype, "kind", "") == "c":
        raise BadInput("Complex data not supported: a complex number is not a number that can be measured.")
    column = cells
    if not isinstance(cells, pa.Array | pa.ChunkedArray):
        column = None
        if (dtype is not None and getattr(dtype, "kind", "") != "O") or hasattr(cells, "cat"):
            with suppress(pa.ArrowException, TypeError):
                column = pa.array(cells, from_pandas=True)
        if column is None or isinstance(column.type, pa.BaseExtensionType):
            column = _of_objects(cells.tolist() if hasattr(cells, "tolist") else list(cells), numeric)
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_dictionary(column.type):
        # Few of Arrow's functions take views, which polars gives, or unsigned indices.
        indices = column.indices
        signed = indices if pa.types.is_signed_integer(indices.type) else indices.cast(pa.int32())
        return pa.DictionaryArray.from_arrays(signed, arrow_column(column.dictionary), safe=False)
    if pa.types.is_binary_view(column.type):
        return column.cast(pa.large_binary())
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def as_texts(column: Any) -> Any:
    """An Arrow array as an extra column is stored: a blank is an empty text."""
    import pyarrow.compute as pc

    from classifier.tables.cells.typed import as_text

    return pc.utf8_trim_whitespace(as_text(column)).fill_null("")


def is_blank(value: object) -> bool:
    if isinstance(value, _SEQUENCES):
        return False
    # NaN is unequal to itself; pandas' NA answers that comparison with itself.
    same = value == value
    return value is None or (same is value and not isinstance(value, bool | np.bool_)) or not same


def _of_objects(cells: list[Any], numeric: bool) -> Any:
    """Cells of several types become texts. Arrow would guess, and read 5 beside a date as a day in 1970."""
    import pyarrow as pa

    if not set(map(type, cells)) <= {str, float, int, type(None)}:
        cells = [None if is_blank(cell) else _plain(cell) for cell in cells]
    if len(types := set(map(type, cells)) - {type(None)}) > 1 and bool in types:
        truths = (0, 1) if numeric else ("FALSE", "TRUE")
        return _of_objects([truths[cell] if isinstance(cell, bool) else cell for cell in cells], numeric)
    if len(types) <= 1 or types in ({int, float}, {str, float}):
        with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
            if not isinstance((column := pa.array(cells, from_pandas=True)).type, pa.BaseExtensionType):
                return column
    if any(issubclass(each, Mapping) for each in types):
        raise BadType("a cell holds a dict, where the argument must be a string, a number, a date or a list.")
    texts = (None if is_blank(cell) else str(cell) for cell in cells)
    # Arrow holds no broken character. The kinds refuse the NUL that stands in for one.
    return pa.array([text and _BROKEN.sub("\0", text) for text in texts], pa.large_string())


def _plain(cell: object) -> object:
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return cell.astype(f"{cell.dtype.kind}8[us]").item()
    if isinstance(cell, np.generic | np.ndarray):
        return cell.tolist()
    return list(cell) if isinstance(cell, tuple) else cell

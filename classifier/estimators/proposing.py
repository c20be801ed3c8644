"""What each column of a table is to be: by its type, or else as an import would have it. Loads pyarrow."""

import warnings
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from pyarrow import types

from classifier.estimators.arrow_types import is_string, readable
from classifier.estimators.features import EXTRA, Wanted
from classifier.estimators.frames import Frame
from classifier.kinds import KINDS
from classifier.kinds.numeric import Numeric, is_numeric
from classifier.tables.cells.typed import as_text
from classifier.tables.options import ColumnRole
from classifier.tables.roles.plan import CHOSEN, Choice
from classifier.tables.roles.proposing import propose_features
from classifier.tables.table import Column, Table
from classifier.values import listed, quote

# Of a column whose kind is settled, the importer needs only enough cells to see that it varies.
_GLANCED_AT = 200


def holds_numbers(column: pa.Array) -> bool:
    """Whether an array could hold it as numbers. Categories say that they are none."""
    if is_string(column):
        return not Numeric({}).read(column[:_GLANCED_AT]).problems and not Numeric({}).read(column).problems
    return is_numeric(column.type) or types.is_boolean(column.type) or types.is_null(column.type)


def propose(frame: Frame, given: Mapping[int, Wanted]) -> list[Wanted]:
    wanted, columns = dict(given), []
    for at in range(frame.width):
        cells = frame.column(at)
        if at not in wanted and (kind := _kind_by_type(cells)):
            wanted[at] = Wanted(kind)
        if at in wanted:
            cells = cells.take(np.linspace(0, len(cells) - 1, min(len(cells), _GLANCED_AT)).astype(np.int64))
        texts = pa.chunked_array([as_text(cells).fill_null("")])
        column = Column(str(frame.names[at]) if frame.names else "", at + 1, texts, mark=".")
        column.declared = ColumnRole.NOMINAL if types.is_dictionary(cells.type) else None
        columns.append(column)
    table = Table(columns, np.arange(1, frame.count + 1), has_header=True)
    plan = propose_features(table, {columns[at]: each.kind for at, each in wanted.items()})
    unweighted = set(plan.unweighted)
    for at, column in enumerate(columns):
        choice = plan.choices[column]
        kind = str(choice.role) if choice.role in KINDS else EXTRA
        wanted.setdefault(at, Wanted(kind, choice.options, 0.0 if column in unweighted else 1.0))
    if aside := [columns[at] for at, each in wanted.items() if each.kind == EXTRA and at not in given]:
        named = listed([f"{quote(column.name)} ({_reason(plan.choices[column])})" for column in aside])
        warnings.warn(f"Not measured: {named}. To choose for yourself, use `kinds`.", stacklevel=4)
    return [wanted[at] for at in range(frame.width)]


def _reason(choice: Choice) -> str:
    return "no values of a kind that can be measured" if choice.reason == CHOSEN else choice.reason


def _kind_by_type(column: pa.Array) -> str | None:
    """None where the cells must tell: texts and whole numbers may be ids, codes, dates or prose."""
    kind = column.type
    if column.null_count == len(column):
        return EXTRA
    if types.is_floating(kind) or types.is_decimal(kind):
        numbers = readable(column, Numeric({})).cast(pa.float64()).to_numpy(zero_copy_only=False)
        return "numeric" if (np.isfinite(numbers) & (numbers != np.floor(numbers))).any() else None
    if types.is_duration(kind):
        return "numeric"
    if types.is_boolean(kind):
        return "nominal"
    if types.is_date(kind) or types.is_timestamp(kind):
        return "date"
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return "vector" if is_numeric(kind.value_type) else EXTRA
    return EXTRA if types.is_nested(kind) else None

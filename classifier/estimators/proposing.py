"""What each column of a table is to be: by its type, or else as an import would have it. Loads pyarrow."""

import warnings
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
from pyarrow import types

from classifier.errors import BadInput
from classifier.estimators.arrow_types import is_string, readable
from classifier.estimators.features import EXTRA, Wanted
from classifier.estimators.frames import Frame
from classifier.kinds import KINDS
from classifier.kinds.numeric import Numeric, is_numeric
from classifier.tables.cells.typed import as_text
from classifier.tables.options import ColumnRole
from classifier.tables.parsing.dates import DateReader
from classifier.tables.roles.plan import CHOSEN, Choice, ColumnPlan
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
    settled, columns = dict(given), []
    for at in range(frame.width):
        cells = frame.column(at)
        if at not in settled and (kind := _kind_by_type(cells)):
            settled[at] = Wanted(kind)
        columns.append(_column(frame.name(at), at, cells, is_settled=at in settled))
    table = Table(columns, np.arange(1, frame.count + 1), has_header=True)
    plan = propose_features(table, {columns[at]: each.kind for at, each in settled.items()})
    _settle_dates(plan, [column for at, column in enumerate(columns) if at not in settled])
    unweighted = set(plan.unweighted)
    wanted = [
        settled.get(at) or _wanted(plan.choices[column], column in unweighted)
        for at, column in enumerate(columns)
    ]
    if aside := [columns[at] for at, each in enumerate(wanted) if each.kind == EXTRA and at not in given]:
        named = listed([f"{quote(column.name)} ({_reason(plan.choices[column])})" for column in aside])
        warnings.warn(f"Not measured: {named}. To choose for yourself, use `kinds`.", stacklevel=4)
    return wanted


def _column(name: str, at: int, cells: pa.Array, *, is_settled: bool) -> Column:
    if is_settled and types.is_nested(cells.type):
        cells = cells[:_GLANCED_AT]
    elif is_settled:
        cells = cells.take(np.linspace(0, len(cells) - 1, min(len(cells), _GLANCED_AT)).astype(np.int64))
    declared = ColumnRole.NOMINAL if types.is_dictionary(cells.type) else None
    return Column(name, at + 1, pa.chunked_array([as_text(cells).fill_null("")]), declared=declared, mark=".")


def _settle_dates(plan: ColumnPlan, columns: list[Column]) -> None:
    """Reading gives each choice its options: one column may prove the order of another's day and month."""
    if dates := [column for column in columns if plan.choices[column].role == ColumnRole.DATE]:
        reader = DateReader(plan, None, [])
        for column in dates:
            # The kind reports a date that cannot be read, with its row.
            with suppress(BadInput):
                reader.read(column)


def _wanted(choice: Choice, unweighted: bool) -> Wanted:
    return Wanted(str(choice.role) if choice.role in KINDS else EXTRA, choice.options, float(not unweighted))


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

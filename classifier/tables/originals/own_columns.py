"""An upload's columns, ready to be written back as the user had them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from classifier.limits import Limits
from classifier.tables.cells.arrow import empty_as_null
from classifier.tables.formats.child_process import child_replies
from classifier.tables.originals import cells
from classifier.tables.originals.cells import Format, is_percent
from classifier.tables.originals.typed_texts import typed_texts
from classifier.tables.table import Column, Table
from classifier.tables.writing.sheet_writer import GENERAL, TRUTH_VALUE, mixed_cells

_MOST_FORMATS = 1000
_Typed = tuple[np.ndarray, np.ndarray]


def as_written(table: Table) -> list[pa.Array]:
    """An empty cell is a null."""
    return [empty_as_null(column.written.combine_chunks()) for column in table.columns]


def as_typed(table: Table, rows: pa.Table, schema: pa.Schema, *, first_row: int = 1) -> list[pa.Array]:
    """From the Parquet `rows` that the table was read from, in the types that their file declares."""
    kept = rows if len(rows) == len(table) else rows.take(table.lines - first_row)
    return [kept[each.source].cast(schema.types[each.source]).combine_chunks() for each in table.columns]


class OwnColumns:
    """`mark` is the file's decimal mark, and `measured` are the columns that were read as numbers."""

    def __init__(self, table: Table, path: Path, limits: Limits, mark: str, measured: Collection[Column]):
        self._table, self._path, self._limits = table, path, limits
        self._mark, self._measured = mark, measured
        self.formats: dict[Format, int] = {}

    def for_text_file(self) -> list[pa.Array]:
        """A workbook's cell that shows 20% is written so, and not as the 0.2 that it holds."""
        typed = self._of_workbook(only_percent=True) if self._table.sheet else {}
        percent = [place for code, place in self.formats.items() if is_percent(code)]
        columns = []
        for column in self._table.columns:
            texts = column.written.combine_chunks()
            if column in typed and (mask := np.isin(typed[column][1], percent)).any():
                shown = [self._as_percent(number) for number in typed[column][0][mask].tolist()]
                texts = pc.replace_with_mask(texts, mask, pa.array(shown, pa.string()))
            columns.append(texts)
        return columns

    def for_parquet(self) -> list[pa.Array]:
        if not self._table.typed:
            return as_written(self._table)
        rows = pq.read_table(self._path, partitioning=None)
        return as_typed(self._table, rows, rows.schema)

    def for_workbook(self) -> list[pa.Array]:
        """Afterwards, `formats` has those that the cells refer to."""
        typed = self._of_workbook(only_percent=False) if self._table.sheet else {}
        columns = []
        for column in self._table.columns:
            texts = column.written.combine_chunks()
            # Some kinds of workbook, such as xlsb, tell nothing of their cells.
            numbers, formats = typed[column] if typed else self._of_texts(column, texts)
            columns.append(mixed_cells(texts, numbers, formats))
        return columns

    def _as_percent(self, number: float) -> str:
        return f"{Decimal(f'{number:.15g}').scaleb(2):f}%".replace(".", self._mark)

    def _place(self, code: Format) -> int:
        if code == cells.BOOLEAN:
            return TRUTH_VALUE
        if code == cells.GENERAL or (code not in self.formats and len(self.formats) >= _MOST_FORMATS):
            return GENERAL
        return self.formats.setdefault(code, len(self.formats))

    def _all_texts(self) -> _Typed:
        return np.full(len(self._table), np.nan), np.full(len(self._table), GENERAL, np.int32)

    def _of_texts(self, column: Column, texts: pa.Array) -> _Typed:
        numbers, formats = self._all_texts()
        measured = column in self._measured
        mark = column.numbers.mark if measured else self._mark
        for rows, values, code in typed_texts(texts, mark=mark, measured=measured):
            numbers[rows], formats[rows] = values, self._place(code)
        return numbers, formats

    def _of_workbook(self, *, only_percent: bool) -> dict[Column, _Typed]:
        typed: dict[Column, _Typed] = defaultdict(self._all_texts)
        by_source, lines = {column.source: column for column in self._table.columns}, self._table.lines
        for sheet_rows, sources, numbers, formats in self._batches(only_percent=only_percent):
            rows = np.searchsorted(lines, sheet_rows + 1).clip(max=len(lines) - 1)
            in_table = (lines[rows] == sheet_rows + 1) & np.isfinite(numbers)
            for source in by_source.keys() & set(np.unique(sources).tolist()):
                mine, (all_numbers, all_formats) = in_table & (sources == source), typed[by_source[source]]
                all_numbers[rows[mine]], all_formats[rows[mine]] = numbers[mine], formats[mine]
        return typed

    def _batches(self, *, only_percent: bool) -> Iterator[tuple[np.ndarray, ...]]:
        request = {"sheet": self._table.sheet, "only_percent": only_percent}
        with child_replies(f"{__package__}.workbook_cells", self._path, request, self._limits) as replies:
            for batch in replies:
                if not batch:
                    return
                rows, sources, numbers, codes = batch
                places = {code: self._place(code) for code in dict.fromkeys(codes)}
                formats = np.array([places[code] for code in codes])
                yield np.array(rows), np.array(sources), np.array(numbers, np.float64), formats
            raise EOFError

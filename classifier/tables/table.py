"""A table of named columns of text, and the ways to read each column."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classifier.errors import BadInput
from classifier.kinds.date_parsing import Order
from classifier.lazy import lazy
from classifier.tables.cells.numbers import Numbers, read_numbers
from classifier.tables.formats.grid import Source
from classifier.tables.headings import loosely, shortened
from classifier.tables.options import ColumnRole
from classifier.tables.wording import quoted
from classifier.values import fold, quote, tidy

SPREAD_ROWS = 2000
# Below this many rows, threads cost more than they save.
THREADED_ROWS = 20_000
_NO_CELLS = pa.chunked_array([], pa.string())


@dataclass(eq=False)
class Column:
    """`written` and `written_heading` are just as the file has them. `source` is its place there, from 0."""

    name: str
    position: int
    cells: pa.ChunkedArray
    named: bool = True
    declared: ColumnRole | None = None
    mark: str = ""
    blanks: list[str] = field(default_factory=list)
    written_heading: str = ""
    source: int = 0
    _numbers: Numbers | None = None

    def __post_init__(self) -> None:
        # `name` may be changed to a dataset's spelling; this stays as the file has it.
        self.heading = self.name
        self.written = self.cells

    @property
    def numbers(self) -> Numbers:
        if self._numbers is None:
            self._numbers = read_numbers(self.cells, mark=self.mark, blanks=self.blanks)
        return self._numbers

    def settle_mark(self, mark: str) -> None:
        if mark != self.numbers.mark:
            self._numbers = None
        self.mark = mark

    def replace_cells(self, cells: pa.ChunkedArray) -> None:
        self.cells, self._numbers = cells, None

    def release(self) -> None:
        """Let go of the cells and numbers, once whoever needs them has them. `varies` is kept."""
        self.varies = self.varies
        self.cells = self.written = _NO_CELLS
        self._numbers = None

    @property
    def trimmed(self) -> pa.ChunkedArray:
        return pc.utf8_trim_whitespace(self.cells)

    @lazy
    def varies(self) -> bool:
        parts = (self.cells[:100], self.cells)
        return self.cells[0] != self.cells[-1] or any(len(cells.unique()) > 1 for cells in parts)

    def spread(self) -> pa.ChunkedArray:
        """Cells from all down the column, in runs, so that neither sorting nor a cycle hides a kind."""
        if len(self.cells) <= SPREAD_ROWS:
            return self.cells
        starts = np.linspace(0, len(self.cells) - SPREAD_ROWS // 10, 10).astype(int)
        runs = [chunk for start in starts for chunk in self.cells.slice(start, SPREAD_ROWS // 10).chunks]
        return pa.chunked_array([pa.concat_arrays(runs)])

    def text(self, row: int) -> str:
        return self.cells[int(row)].as_py().strip()


@dataclass
class Table(Source):
    """`lines` has each row's line in the file. `broken` says, by row, why its cells cannot be trusted.

    With a `short_header`, the last column is full but has no name, and any name may be the missing one.
    """

    columns: list[Column]
    lines: np.ndarray
    has_header: bool
    short_header: bool = False
    broken: dict[int, str] = field(default_factory=dict)
    date_order: Order = ""  # as the user gave it
    _forms: dict[Callable[[str], str], dict[str, list[Column]]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.lines)

    def _by_form(self, form: Callable[[str], str]) -> dict[str, list[Column]]:
        if form not in self._forms:
            found = self._forms[form] = defaultdict(list)
            for column in self.columns:
                found[form(column.name)].append(column)
        return self._forms[form]

    def rename(self, names: list[str]) -> None:
        for column, name in zip(self.columns, names, strict=True):
            column.name = name
        self._forms = {}

    def named(self, name: str) -> Column | None:
        """The column with just this name, or else the only one that has it in another case."""
        return self._only(tidy, name) or self._only(fold, name)

    def _only(self, form: Callable[[str], str], name: str) -> Column | None:
        key = form(shortened(name))
        columns = self._by_form(form).get(key, [])
        return columns[0] if key and len(columns) == 1 else None

    def find(self, wanted: str, *, option: str) -> Column:
        """A column by its name or, failing that, its position from 1. `#3` is always a position."""
        column = self.named(wanted)
        position = wanted.strip().removeprefix("#")
        if (
            not column
            and position.isdecimal()
            and len(position) < 9
            and 0 < int(position) <= len(self.columns)
        ):
            return self.columns[int(position) - 1]
        if not (column := column or self._only(loosely, wanted)):
            raise BadInput(f"The file has no column {quote(wanted)}. {self.describe_columns()}", field=option)
        if self.short_header and column.named:
            raise BadInput(
                f"The header is one name short, so {quote(wanted)} may stand above the wrong column. Add the "
                f"missing name, or give the column by its position, such as #{len(self.columns)}.",
                field=option,
            )
        return column

    def describe_columns(self) -> str:
        if len(self.columns) == 1:
            return f"It was read as one column, {quote(self.columns[0].name)} (option: delimiter)."
        if self.has_header:
            return f"Its columns are {quoted([column.name for column in self.columns], most=20)}."
        return f"It was read as {len(self.columns)} columns with no header (option: header)."


def read_as_numbers(columns: Iterable[Column], rows: int) -> None:
    """Have these columns' `numbers` ready. Long ones are read on every core."""
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        list((pool.map if rows > THREADED_ROWS else map)(lambda column: column.numbers, columns))

"""A file's dates, with the order of day and month settled for each column."""

from collections.abc import Iterator

import pyarrow as pa

from classifier.errors import BadInput
from classifier.kinds.base import Cells
from classifier.kinds.date import Date
from classifier.kinds.date_columns import DateColumn
from classifier.kinds.date_order import proven_orders
from classifier.kinds.date_parsing import ORDERS, Order, iso_text, parse_date
from classifier.tables.cells.arrow import without_markers
from classifier.tables.cells.markers import DATE_BLANK_MARKERS
from classifier.tables.options import ColumnRole
from classifier.tables.roles.matching import Destination
from classifier.tables.roles.plan import ColumnPlan
from classifier.tables.table import Column
from classifier.values import quote


class DateReader:
    """A column's order is the one given, the one remembered, or the one that it or the other dates prove."""

    def __init__(self, plan: ColumnPlan, destination: Destination | None, blanks: list[str]):
        self._plan, self._replacing = plan, bool(destination and destination.replacing)
        self._dates = {
            column: DateColumn(without_markers(column.trimmed, {*blanks, *DATE_BLANK_MARKERS}))
            for column in plan.having(ColumnRole.DATE)
        }
        features = enumerate(destination.features if destination else ())
        self._remembered = {
            at: each.kind.options.order for at, each in features if each.role == ColumnRole.DATE
        }

    def read(self, column: Column) -> tuple[Cells, list[str]]:
        """Also what to tell the user. What the feature should remember goes into the column's choice."""
        dates, choice = self._dates[column], self._plan.choices[column]
        remembered: Order = "" if choice.feature is None else self._remembered[choice.feature]
        order = self._plan.table.date_order or self._settle(column, remembered)
        cells = dates.read(order, serials=True)
        choice.options = dates.options("" if remembered and not self._replacing else order)
        if column in self._plan.keys:
            # A stored date is found by its one spelling, however each file writes it.
            column.replace_cells(pa.chunked_array([Date({}).export(cells.stored).fill_null("")]))
        return cells, list(_notes(dates, order, remembered if "order" not in choice.options else ""))

    def _settle(self, column: Column, remembered: Order) -> Order:
        evidence = self._dates[column].evidence
        if not remembered and len(evidence.orders) > 1:
            proven = proven_orders(each.evidence for each in self._dates.values())
            others = proven or set(filter(None, self._remembered.values()))
            if len(others) == 1 and others <= set(evidence.orders):
                return others.pop()
        try:
            return evidence.settle(remembered)
        except BadInput as refusal:
            raise BadInput(f"In {quote(column.name)}, {refusal.message}", field="date_order") from None


def _notes(dates: DateColumn, order: Order, kept: Order) -> Iterator[str]:
    if order and dates.evidence.orders:
        other = (
            f", though later ones are still expected with {ORDERS[kept]}," if kept not in ("", order) else ""
        )
        yield f"Dates were read with {ORDERS[order]}{other}"
    if dates.serial:
        example = iso_text(parse_date(dates.serial, serials=True))
        yield f"Numbers were read as dates, {quote(dates.serial)} as {example},"

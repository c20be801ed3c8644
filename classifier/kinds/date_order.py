"""Whether a column's dates have the day, the month or the year first."""

import unicodedata
from collections.abc import Iterable
from datetime import timedelta

from classifier.errors import BadInput
from classifier.kinds.date_parsing import LONGEST, ORDERS, THREE_NUMBERS, Order, read_three_numbers
from classifier.lazy import lazy
from classifier.values import quote


class OrderEvidence:
    """What a column's dates such as 01/02/2025 show of their order. Other texts are passed over."""

    def __init__(self, texts: Iterable[str]):
        searches = (THREE_NUMBERS.search(unicodedata.normalize("NFKC", text[:LONGEST])) for text in texts)
        found = {each[0]: each for each in searches if each}
        self._days = {
            order: {text: day for text, each in found.items() if (day := read_three_numbers(each, order))}
            for order in ORDERS
        }

    def _span(self, order: Order) -> timedelta:
        days = self._days[order].values()
        return max(days) - min(days) if days else timedelta()

    @lazy
    def orders(self) -> list[Order]:
        """Those that read the most dates, the one that spans the least time first. Empty if none matters.

        Most short dates can be read with the year first, so that counts only if it brings them closer.
        """
        counts = {order: len(days) for order, days in self._days.items()}
        most = max(counts["dmy"], counts["mdy"])
        if most < 0.9 * counts["ymd"]:
            return ["ymd"]
        orders: list[Order] = [order for order in ORDERS if order != "ymd" and counts[order] == most]
        if counts["ymd"] >= most and self._span("ymd") < min(map(self._span, orders)):
            orders.append("ymd")
        is_open = len(orders) > 1 and not self.example(*orders)
        return [] if is_open else sorted(orders, key=self._span)

    def allows(self, order: Order) -> bool:
        count = len(self._days[order])
        return order in self.orders or all(count >= len(self._days[each]) for each in self.orders)

    def example(self, *orders: Order) -> str:
        """A date that the first of these orders reads, and another reads otherwise or not at all."""
        first, *others = (self._days[order] for order in orders)
        differing = [text for text, day in first.items() if any(days.get(text) != day for days in others)]
        return min(differing, key=lambda text: all(text in days for days in others), default="")

    @property
    def question(self) -> str:
        orders = [order for order in ORDERS if order in self.orders]
        text = self.example(*orders)
        readings = (
            f"{self._days[each].get(text, 'no date')} with {ORDERS[each]} ({each})" for each in orders
        )
        return (
            f"{quote(text)} is {', or '.join(readings)}. Say which order the dates have (option: date_order)"
        )

    def settle(self, remembered: Order = "") -> Order:
        """Raises BadInput if the dates contradict the remembered order, or leave open one that is not."""
        orders = self.orders
        if remembered and not self.allows(remembered):
            raise BadInput(
                f"{quote(self.example(orders[0], remembered))} has {ORDERS[orders[0]]}, but earlier dates "
                f"had {ORDERS[remembered]}. If all these dates are written so, say that their order is "
                f"{orders[0]} (option: date_order).",
                field="date_order",
            )
        if not remembered and len(orders) > 1:
            raise BadInput(f"{self.question}.", field="date_order")
        return remembered or next(iter(orders), "")


def proven_orders(columns: Iterable[OrderEvidence]) -> set[Order]:
    """The orders that these columns prove. If there is just one, it serves a file's other dates too."""
    return {each.orders[0] for each in columns if len(each.orders) == 1}

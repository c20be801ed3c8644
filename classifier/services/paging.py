"""Paging by key, so that a late page costs what the first does."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from django.db.models import Model, QuerySet

from classifier.services.database import in_order

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Page(Generic[M]):
    """`before` and `after` are the keys that lead to the pages on either side."""

    rows: list[M]
    before: int | None
    after: int | None


def keyed_page(
    rows: QuerySet[M], order: str, size: int, *, after: int | None = None, before: int | None = None
) -> Page[M]:
    """The rows that end just `before` one key, or else start just `after` one or at the very start."""
    key, backwards = order.removeprefix("-"), before is not None
    start = before if backwards else after
    if start is not None:
        ascending = (key == order) != backwards
        rows = rows.filter(**{f"{key}__{'gt' if ascending else 'lt'}": start})
    rows = in_order(rows, order)
    found = list((rows.reverse() if backwards else rows)[: size + 1])
    shown = found[:size]
    behind = getattr(shown[0], key) if shown and start is not None else None
    ahead = getattr(shown[-1], key) if len(found) > size else None
    return Page(shown[::-1], ahead, behind) if backwards else Page(shown, behind, ahead)

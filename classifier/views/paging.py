"""Paging by key, so that a late page costs what the first does."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest

from classifier.services.database import in_order
from classifier.services.inputs import whole_field

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Page(Generic[M]):
    """For parts/pager.html. `before` and `after` are the keys that lead to the pages on either side."""

    rows: list[M]
    before: int | None
    after: int | None


def page_of(request: HttpRequest, rows: QuerySet[M], order: str = "pk", size: int = 50) -> Page[M]:
    key = order.removeprefix("-")
    backwards = bool(request.GET.get("before"))
    ascending = (key == order) != backwards
    parameter = "before" if backwards else "after"
    if start := request.GET.get(parameter):
        rows = rows.filter(**{f"{key}__{'gt' if ascending else 'lt'}": whole_field(start, parameter)})
    rows = in_order(rows, order)
    found = list((rows.reverse() if backwards else rows)[: size + 1])
    shown = found[:size]
    behind = getattr(shown[0], key) if shown and start else None
    ahead = getattr(shown[-1], key) if len(found) > size else None
    return Page(shown[::-1], ahead, behind) if backwards else Page(shown, behind, ahead)

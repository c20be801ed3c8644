"""The `before` and `after` of parts/pager.html."""

from django.db.models import QuerySet
from django.http import HttpRequest

from classifier.services.inputs import whole_field
from classifier.services.paging import M, Page, keyed_page


def page_of(request: HttpRequest, rows: QuerySet[M], order: str = "pk", size: int = 50) -> Page[M]:
    sides = [side for side in ("before", "after") if request.GET.get(side)]
    return keyed_page(rows, order, size, **{side: whole_field(request.GET[side], side) for side in sides})

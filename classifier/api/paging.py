"""The `page_size`, `cursor` and `next` of every list."""

from typing import Generic, TypeVar

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter
from msgspec import Struct
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param

from classifier.services.inputs import whole_field
from classifier.services.paging import M, keyed_page

PARAMETERS = [
    OpenApiParameter("page_size", {"type": "integer", "minimum": 1, "maximum": 1000, "default": 100}),
    OpenApiParameter("cursor", str, description="Taken from the `next` link"),
]
T = TypeVar("T")


class Listing(Struct, Generic[T]):
    results: list[T]
    next: str | None


def page_size(request: Request) -> int:
    return whole_field(request.query_params.get("page_size", 100), "page_size", low=1, high=1000)


def paginate(
    request: Request, rows: QuerySet[M], order: str = "pk", most: int = 1000
) -> tuple[list[M], str | None]:
    """One page of the rows, and the address of the next if there is one."""
    cursor = request.query_params.get("cursor")
    after = whole_field(cursor, "cursor") if cursor else None
    page = keyed_page(rows, order, min(most, page_size(request)), after=after)
    return page.rows, next_link(request, page.after)


def next_link(request: Request, cursor: int | None) -> str | None:
    return None if cursor is None else replace_query_param(request.build_absolute_uri(), "cursor", cursor)

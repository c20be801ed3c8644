"""Paging by key, so that a late page costs what the first does."""

from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param

from classifier.services.database import in_order
from classifier.services.inputs import whole_field

M = TypeVar("M", bound=Model)

PARAMETERS = [
    OpenApiParameter("page_size", {"type": "integer", "minimum": 1, "maximum": 1000, "default": 100}),
    OpenApiParameter("cursor", str, description="Taken from the `next` link"),
]


def page_size(request: Request) -> int:
    return whole_field(request.query_params.get("page_size", 100), "page_size", low=1, high=1000)


def paginate(request: Request, rows: QuerySet[M], order: str = "pk") -> tuple[list[M], Any]:
    """One page of the rows, and the address of the next if there is one."""
    size, key = page_size(request), order.removeprefix("-")
    if cursor := request.query_params.get("cursor"):
        rows = rows.filter(**{f"{key}__{'gt' if key == order else 'lt'}": whole_field(cursor, "cursor")})
    page = list(in_order(rows, order)[: size + 1])
    if len(page) <= size:
        return page, None
    return page[:size], replace_query_param(
        request.build_absolute_uri(), "cursor", getattr(page[size - 1], key)
    )

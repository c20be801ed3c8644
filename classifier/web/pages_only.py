"""Telling the API from the pages, and sparing it the work that only pages need."""

from typing import Any

from django.contrib.messages.middleware import MessageMiddleware
from django.http import HttpRequest


def is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


class PageMessages(MessageMiddleware):
    def __call__(self, request: HttpRequest) -> Any:
        return self.get_response(request) if is_api(request) else super().__call__(request)

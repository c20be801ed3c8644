"""Middleware for who is asking and how much: the request log, and limits on visitors."""

import ipaddress
import logging
import math
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse

from classifier.errors import Busy
from classifier.services.people.throttle import Allowances
from classifier.web.pages_only import is_api
from classifier.web.refusals import refusal_response

logger = logging.getLogger(__name__)

# Time spent waiting, for the database or for other threads, counts this much beside processor time.
_WAITING_WEIGHT = 0.1


def client_address(request: HttpRequest) -> str:
    """Each of our proxies adds the address it saw to X-Forwarded-For. Earlier entries are hearsay."""
    if settings.PROXIES:
        with suppress(IndexError, ValueError):
            stated = request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")[-settings.PROXIES]
            return str(ipaddress.ip_address(stated.strip()))
    return request.META.get("REMOTE_ADDR", "")


def _come_back(request: HttpRequest, message: str, seconds: float) -> HttpResponse:
    response = refusal_response(request, Busy(message))
    response["Retry-After"] = math.ceil(seconds)
    return response


def locked_out(request: HttpRequest, *_: Any) -> HttpResponse:
    seconds = settings.AXES_COOLOFF_TIME.total_seconds()
    message = f"Too many wrong passwords were tried for this name. Try again in {seconds / 60:g} minutes."
    return _come_back(request, message, seconds)


class RequestLog:
    """Leaves out query strings, which hold items' values."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]):
        if not settings.LOG_REQUESTS:
            raise MiddlewareNotUsed
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        began = time.monotonic()
        response = self.get_response(request)
        took = 1000 * (time.monotonic() - began)
        address, status = client_address(request), response.status_code
        logger.info("%s %s %r %s %.0f ms", address, request.method, request.path, status, took)
        return response


class VisitorThrottle:
    """Counts work, not requests, so a class behind one address may use small datasets all it likes.

    Each dataset has its own count, as has each other page, so heavy use of one shuts nobody out of the rest.
    """

    def __init__(self, get_response: Callable[[HttpRequest], Any]):
        if not settings.VISITOR_SECONDS:
            raise MiddlewareNotUsed
        self.get_response = get_response
        self.allowances = Allowances()

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if _sends_token(request):
            return self.get_response(request)
        with self._metered(request):
            response = self.get_response(request)
        if response.streaming and not request.user.is_authenticated:
            response.streaming_content = self._metered_stream(request, response.streaming_content)
        return response

    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        if _sends_token(request):
            return None
        wait = self.allowances.wait(_key(request))
        if not wait or request.user.is_authenticated:
            return None
        message = (
            "Visitors from your address have asked for a lot of work here. "
            f"Sign in or send a token, or try again in {math.ceil(wait)} s."
        )
        return _come_back(request, message, wait)

    @contextmanager
    def _metered(self, request: HttpRequest) -> Iterator[None]:
        worked, began = time.thread_time(), time.monotonic()
        yield
        if not _known_to_be_signed_in(request):
            cost = max(time.thread_time() - worked, _WAITING_WEIGHT * (time.monotonic() - began))
            self.allowances.spend(_key(request), cost)

    def _metered_stream(self, request: HttpRequest, parts: Iterator[bytes]) -> Iterator[bytes]:
        while True:
            with self._metered(request):
                part = next(parts, None)
            if part is None:
                return
            yield part


def _sends_token(request: HttpRequest) -> bool:
    """The API turns away a false token before it does any work."""
    return request.META.get("HTTP_AUTHORIZATION", "").startswith("Bearer ") and is_api(request)


def _known_to_be_signed_in(request: HttpRequest) -> bool:
    """Without a query, which fails when the database does. A sign-in's own cost is a visitor's."""
    user = getattr(request, "_cached_user", None)
    return user is not None and user.is_authenticated


def _key(request: HttpRequest) -> Hashable:
    match = request.resolver_match
    return client_address(request), match and (match.kwargs.get("slug", "")[:80] or match.route)

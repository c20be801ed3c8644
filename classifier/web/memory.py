"""Giving back the memory that a large request took."""

import ctypes
import gc
from collections.abc import Callable
from threading import Lock, Timer

from django.http import HttpRequest, HttpResponse

from classifier.limits import MB

_LARGE_BYTES = 2 * MB
_DELAY_SECONDS = 1
_planned = Lock()


def _release() -> None:
    """A request is part of a cycle, which only a full collection frees; and glibc keeps what is freed."""
    _planned.release()
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def release_after_large_requests(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        sizes = (request.META.get("CONTENT_LENGTH") or "", response.get("Content-Length", ""))
        large = any(size.isdecimal() and int(size) > _LARGE_BYTES for size in sizes)
        if large and _planned.acquire(blocking=False):
            Timer(_DELAY_SECONDS, _release).start()
        return response

    return middleware

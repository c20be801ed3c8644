"""JSON in and out, within the limits."""

from collections.abc import Callable, Iterable, Mapping
from typing import IO, Any

import msgspec
import numpy as np
import orjson
from django.conf import settings
from django.http import HttpResponse
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from classifier.errors import BadInput, TooLarge
from classifier.limits import MB

_CONTAINERS_AN_ITEM = 10
_CONTAINERS_A_FEATURE = 3
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[{,'))


class LimitedJSONParser(BaseParser):
    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        signed_in = (parser_context or {})["request"].user.is_authenticated
        limit = settings.LIMITS.json_bytes if signed_in else settings.LIMITS.visitor_json_bytes
        body = stream.read(limit + 1)
        if len(body) > limit:
            raise TooLarge(f"A JSON body may be at most {limit / MB:g} MB{_unless(signed_in)}.")
        _check_shape(body)
        try:
            # Windows PowerShell begins the files it saves with a byte-order mark.
            return orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
        except orjson.JSONDecodeError as error:
            near = error.doc[max(0, error.pos - 30) : error.pos + 15]
            raise BadInput(
                f"The body is not valid JSON: {error.msg}, at line {error.lineno}, column {error.colno}"
                + (f", near {near!r}." if near else ".")
            ) from None


def _check_shape(body: bytes) -> None:
    """Refuse unparsed what no route takes: an empty list is 3 bytes to send, but 70 to hold."""
    most = max(
        _CONTAINERS_AN_ITEM * settings.LIMITS.json_items, _CONTAINERS_A_FEATURE * settings.LIMITS.features
    )
    raw = np.frombuffer(body, np.uint8)
    # Counting the marks inside strings too is far quicker, and clears most bodies.
    if len(body) <= 2 * most or sum(np.count_nonzero(raw == mark) for mark in b"[{,") <= most:
        return
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in body else body
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    quotes = marks == ord('"')
    structure = marks[~(quotes | np.logical_xor.accumulate(quotes))].tobytes()
    if structure.count(b"[") + structure.count(b"{") > most:
        raise TooLarge(f"A JSON body may hold at most {most:,} lists and objects.")
    if max(map(len, structure.replace(b"{", b"[").split(b"["))) > most:
        raise TooLarge(f"A list or object in a JSON body may hold at most {most:,} entries.")


def limited_list(request: Request, given: object, field: str) -> list[Any]:
    if not isinstance(given, list):
        raise BadInput(f"{field} must be a list.", field=field)
    signed_in = request.user.is_authenticated
    limit = settings.LIMITS.json_items if signed_in else settings.LIMITS.visitor_json_items
    if len(given) > limit:
        raise TooLarge(f"One request may hold at most {limit:,} {field}{_unless(signed_in)}.", field=field)
    return given


def _unless(signed_in: bool) -> str:
    return "" if signed_in else " without a token"


class FastJSONRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, *_: Any, **__: Any) -> bytes:
        return _encode(data)


class Reply(HttpResponse):
    """DRF's `Response` is a template that is rendered later, and holds its request in a cycle."""

    def __init__(self, data: Any = None, status: int = 200, *, once_sent: Callable[[], object] | None = None):
        super().__init__(_encode(data), content_type=FastJSONRenderer.media_type, status=status)
        if data is None:
            del self["Content-Type"]
        self._once_sent = once_sent

    def close(self) -> None:
        super().close()
        if self._once_sent:
            self._once_sent()


def encoded(data: Any) -> msgspec.Raw:
    """For a part that a reply holds many times."""
    return msgspec.Raw(msgspec.json.encode(data))


def _encode(data: Any) -> bytes:
    return b"" if data is None else msgspec.json.encode(data)


class AlwaysJSON(DefaultContentNegotiation):
    """A script that asks for `text/csv` should get its file or a JSON error, never a 406."""

    def select_renderer(self, request: Request, renderers: Iterable[Any], *_: Any, **__: Any) -> Any:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type

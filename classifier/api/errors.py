"""The one shape of every API error."""

import logging
from collections.abc import Mapping
from typing import Any

import msgspec
from django.core.exceptions import SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import APIException, UnsupportedMediaType

from classifier.errors import BadInput, NotFound, Refusal
from classifier.services.answering.results import Failure
from classifier.services.outages import as_refusal

logger = logging.getLogger(__name__)


def with_retry_hint(response: HttpResponse) -> HttpResponse:
    if response.status_code in (429, 503):
        response.headers.setdefault("Retry-After", "5")
    return response


def error_response(refusal: Refusal) -> HttpResponse:
    body = msgspec.json.encode(Failure(refusal.describe()))
    response = HttpResponse(body, content_type="application/json", status=refusal.status)
    if refusal.status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return with_retry_hint(response)


def handle_exception(error: Exception, context: Mapping[str, Any]) -> HttpResponse:
    return error_response(as_refusal(error) or _from_framework(error, context["request"].content_type))


def _from_framework(error: Exception, content_type: str) -> Refusal:
    if isinstance(error, UnsupportedMediaType):
        return BadInput(
            f"This route does not take {content_type or 'a body with no type'}. Send JSON with "
            "Content-Type: application/json, and files as multipart/form-data."
        )
    if isinstance(error, SuspiciousOperation):
        return BadInput(str(error))
    if isinstance(error, Http404):
        return NotFound("There is nothing at this address.")
    if isinstance(error, APIException):
        refusal = Refusal(str(error.detail))
        refusal.status, refusal.code = error.status_code, error.default_code
        return refusal
    logger.exception("An API request failed")
    refusal = Refusal("The request failed through a fault on the server.")
    refusal.status, refusal.code = 500, "server_error"
    return refusal


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    hint = "" if request.path.endswith("/") else " Every route ends in a slash."
    return error_response(NotFound(f"There is no such route; /api/v1/docs/ lists them.{hint}"))

"""Refusals outside the API's own handling: bodies that cannot be read, and errors that pages let through."""

from collections.abc import Callable
from pathlib import PurePosixPath

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import is_valid_path

from classifier.api.errors import error_response, with_retry_hint
from classifier.errors import BadInput, Refusal, SignInNeeded, TooLarge
from classifier.limits import MB
from classifier.services.outages import as_refusal
from classifier.web.pages_only import is_api


class _WrongMethod(Refusal):
    status = 405


def refusal_response(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if is_api(request):
        return error_response(refusal)
    if isinstance(refusal, SignInNeeded):
        return redirect_to_login(request.get_full_path() if request.method == "GET" else "/")
    page = render(request, "refusal.html", {"refusal": refusal}, status=refusal.status)
    return with_retry_hint(page)


class RefusalMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]):
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if refusal := _of_unstated_length(request) or _too_large(request):
            return refusal_response(request, refusal)
        response = self.get_response(request)
        if response.status_code == 405 and not is_api(request):
            return _instead_of_wrong_method(request, response["Allow"])
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        refusal = as_refusal(error)
        return refusal_response(request, refusal) if refusal else None


def _instead_of_wrong_method(request: HttpRequest, allowed: str) -> HttpResponse:
    """An address that only takes a form may stay in the address bar. Opening it leads to the page above."""
    if request.method in ("GET", "HEAD"):
        parents = (f"{parent}/" for parent in PurePosixPath(request.path).parents[:-1])
        return redirect(next(filter(is_valid_path, parents), "/"))
    page = refusal_response(request, _WrongMethod("This address does not take that kind of request."))
    page["Allow"] = allowed
    return page


def _of_unstated_length(request: HttpRequest) -> BadInput | None:
    """Django takes such a body for an empty one, so a PATCH would succeed and change nothing."""
    if "HTTP_TRANSFER_ENCODING" in request.META and not request.META.get("CONTENT_LENGTH"):
        return BadInput("Send the body with a Content-Length header, not with Transfer-Encoding: chunked.")
    return None


def _too_large(request: HttpRequest) -> TooLarge | None:
    """Judged by the stated length, before the CSRF check or a view reads any of the body."""
    stated = request.META.get("CONTENT_LENGTH") or ""
    length, limits = int(stated) if stated.isdecimal() else 0, settings.LIMITS
    if length <= min(limits.visitor_json_bytes, limits.json_bytes, limits.upload_bytes):
        return None
    uploading = request.content_type == "multipart/form-data"
    # The margin is for the form around the file.
    if uploading and length > limits.upload_bytes + 100_000:
        return TooLarge(f"An upload may be at most {limits.upload_bytes / MB:g} MB.")
    if not uploading and length > limits.json_bytes:
        return TooLarge(f"A request may be at most {limits.json_bytes / MB:g} MB.")
    if length > limits.visitor_json_bytes and not (is_api(request) or request.user.is_authenticated):
        return TooLarge(
            f"Without signing in, a request may be at most {limits.visitor_json_bytes / MB:g} MB."
        )
    return None

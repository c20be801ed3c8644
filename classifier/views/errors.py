"""Django's own refusals and failures, shown as the site's are."""

import sys

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from classifier.api.errors import error_response, with_retry_hint
from classifier.errors import BadInput, Forbidden, NotFound, Refusal
from classifier.services.outages import as_refusal
from classifier.web.kept_forms import can_be_kept, is_form, is_from_this_site, kept_form_page
from classifier.web.pages_only import is_api
from classifier.web.refusals import refusal_response
from classifier.web.repeats import earlier_reply


class _Failure(Refusal):
    code = "server_error"
    status = 500


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "The request is malformed, or has too many fields."
    if isinstance(exception, DisallowedHost):
        message = "This host name is not among the site's. Its administrator can set KNNSITE_ALLOWED_HOSTS."
    return _without_the_database(request, BadInput(message))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal_response(request, Forbidden("Your account may not do that."))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Signing in, in any tab, outdates the open forms. One from another site is never offered back."""
    if is_form(request) and is_from_this_site(request):
        if reply := earlier_reply(request):
            return reply
        if can_be_kept(request):
            message = "The form was out of date or its cookie was missing, so nothing was changed."
            return kept_form_page(request, Forbidden(message))
    message = (
        "The form was out of date or came from another site, so nothing was changed. "
        "Go back, reload the page and try again. Forms need cookies."
    )
    return refusal_response(request, Forbidden(message))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal_response(request, NotFound("There is no page at this address."))


def server_error(request: HttpRequest) -> HttpResponse:
    message = "The fault is the site's, not yours, and its log has the details. Try again in a moment."
    # An outage that middleware meets, as it reads an upload or stores a session, comes here too.
    return with_retry_hint(_without_the_database(request, as_refusal(sys.exception()) or _Failure(message)))


def _without_the_database(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """Looking up who is signed in may be the very thing that failed."""
    if is_api(request):
        return error_response(refusal)
    return HttpResponse(render_to_string("refusal.html", {"refusal": refusal}), status=refusal.status)

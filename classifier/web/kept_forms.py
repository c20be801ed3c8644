"""Keeping what was typed when a form cannot be carried out, as when the session has ended.

The fields go back to the browser inside a page that sends them again, so the server stores none of them.
"""

from collections.abc import Callable
from typing import Any, cast
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.views import redirect_to_login
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import resolve, reverse
from django.utils.cache import add_never_cache_headers

from classifier.api.errors import with_retry_hint
from classifier.errors import Forbidden, Refusal
from classifier.web.pages_only import is_api
from classifier.web.refusals import refusal_response

TOKEN = "csrfmiddlewaretoken"
# Added by site.js: the token that the page had when its form was sent, if Back has loaded the page again.
FIRST_TOKEN = "first-token"
_SIGN_IN = "sign-in"
_SIGNED_OUT = Forbidden("Your session has ended, so nothing was changed. Sign in to send the form again.")


def is_form(request: HttpRequest) -> bool:
    return request.method == "POST" and not is_api(request)


def page_token(request: HttpRequest) -> str:
    return request.POST.get(FIRST_TOKEN) or request.POST.get(TOKEN, "")


def is_from_this_site(request: HttpRequest) -> bool:
    """A browser sets Origin itself, so another site's page cannot claim ours."""
    ours = [f"{request.scheme}://{request.get_host()}", *settings.CSRF_TRUSTED_ORIGINS]
    return request.headers.get("Origin") in ours


def can_be_kept(request: HttpRequest) -> bool:
    """Not a form with a password, since the page would hold it in clear."""
    has_password = any("password" in name for name in _own_fields(request.POST))
    return not has_password and "HX-Request" not in request.headers


def kept_form_page(request: HttpRequest, refusal: Refusal, sign_in: BaseForm | None = None) -> HttpResponse:
    if not can_be_kept(request):
        return redirect_to_login(request.path) if sign_in else refusal_response(request, refusal)
    fields = _own_fields(request.POST)
    if sign_in is None:
        # It is still the same form, should the first attempt turn out to have worked.
        fields[FIRST_TOKEN] = page_token(request)
    context = {
        "refusal": refusal,
        "form": sign_in,
        "fields": [(name, value) for name in fields for value in fields.getlist(name)],
        "files": list(request.FILES.items()),
    }
    page = render(request, "kept_form.html", context, status=refusal.status)
    add_never_cache_headers(page)
    return with_retry_hint(page)


def _own_fields(posted: QueryDict) -> QueryDict:
    fields = posted.copy()
    for name in (TOKEN, FIRST_TOKEN, f"{_SIGN_IN}-username", f"{_SIGN_IN}-password"):
        fields.pop(name, None)
    return fields


class SignInAgain:
    """Middleware. A form that needed a session gets a page that signs in and sends it in one step."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]):
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if is_form(request) and _needed_a_session(request, response):
            return kept_form_page(request, _SIGNED_OUT, _sign_in_form(request))
        return response

    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        if not is_form(request) or f"{_SIGN_IN}-password" not in request.POST:
            return None
        posted = request.POST
        # The lock on wrong passwords reads the request, and must find an ordinary sign-in there.
        credentials = QueryDict(mutable=True)
        credentials.update({name: posted.get(f"{_SIGN_IN}-{name}", "") for name in ("username", "password")})
        cast(Any, request).POST = credentials
        form = _sign_in_form(request, posted)
        accepted = form.is_valid()
        cast(Any, request).POST = _own_fields(posted)
        if not accepted:
            return kept_form_page(request, _SIGNED_OUT, form)
        login(request, form.get_user())
        return None


def _needed_a_session(request: HttpRequest, response: HttpResponse) -> bool:
    """To a visitor a private dataset is missing, so that counts too."""
    to_sign_in = urlsplit(response.get("Location", "")).path in (reverse("login"), reverse("admin:login"))
    if not (to_sign_in or response.status_code == 404) or request.resolver_match is None:
        return False
    if request.resolver_match.url_name in ("login", "logout", "join") or "HX-Request" in request.headers:
        return False
    return TOKEN in request.POST and not request.user.is_authenticated


def _sign_in_form(request: HttpRequest, data: QueryDict | None = None) -> Any:
    """The form that the sign-in page uses."""
    view = cast(Any, resolve(reverse("login")).func)
    return view.view_class(**view.view_initkwargs).get_form_class()(request, data, prefix=_SIGN_IN)

"""Middleware that makes every form safe to repeat: a repeat gets the first request's outcome.

Two requests are the same form if they have the same address, fields and files. The fields include the CSRF
token, which Django masks afresh for each page, so the same text sent from a reloaded page acts again.
Only a request that stored something is remembered. Any other is simply carried out again.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.sessions.backends.db import SessionStore
from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import CSRF_TOKEN_LENGTH, rotate_token
from django.utils.html import conditional_escape
from django.utils.safestring import mark_safe
from msgspec import Struct, msgpack

from classifier.errors import Busy
from classifier.services.outages import as_refusal
from classifier.services.people.submissions import SentForm
from classifier.web.kept_forms import FIRST_TOKEN, TOKEN, is_form, kept_form_page, page_token

# Views that are posted to only because an item may not fit in an address. An answer needs no write.
READ_ONLY_VIEWS = {"dataset", "example", "paste", "plot"}
# Within this time a repeat is taken for a second click, whose sender never saw the first reply.
SECOND_CLICK = timedelta(seconds=10)
_SENT_BEFORE = "You had sent that form already, so nothing was done again. To repeat it, reload its page."

# Django has subclasses of str, which msgspec does not take as they are.
_encode = msgpack.Encoder(enc_hook=str.__str__).encode


class Outcome(Struct):
    status: int
    headers: dict[str, str]
    body: bytes
    messages: list[tuple[int, str]]  # level and HTML
    user_id: int | None
    # Signing in or out, or a new password, changes the session's key.
    session_before: str | None
    session_after: str | None


@dataclass
class _Attempt:
    """Watches a request's statements, to learn whether it stored anything."""

    form: SentForm | None = None
    stored: bool = False

    def __call__(self, execute: Callable[..., Any], sql: str, *args: Any) -> Any:
        result = execute(sql, *args)
        if self.form and sql.lstrip()[:6].upper() in ("INSERT", "UPDATE", "DELETE"):
            transaction.on_commit(lambda: setattr(self, "stored", True))
        return result


class ActOnce:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]):
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not is_form(request):
            return self.get_response(request)
        attempt = request.META["knnsite.attempt"] = _Attempt()
        with connection.execute_wrapper(attempt):
            response = self.get_response(request)
        if attempt.form:
            # The work is done, so its reply must go out. A repeat is then told that the form is unfinished.
            with suppress(DatabaseError):
                if attempt.stored and not response.streaming:
                    attempt.form.finish(_encode(_outcome_of(request, response)))
                else:
                    attempt.form.release()
        return response

    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        """Runs after the CSRF check and the limit on visitors, so what they turn away writes nothing."""
        if (form := _sent_form(request)) is None:
            return None
        try:
            while not form.claim():
                if (found := form.outcome()) and (reply := _replay(request, *found)):
                    return reply
                if found:
                    form.release()
        except Exception as error:
            if (refusal := as_refusal(error)) is None:
                raise
            return kept_form_page(request, refusal)
        request.META["knnsite.attempt"].form = form
        return None


def earlier_reply(request: HttpRequest) -> HttpResponse | None:
    """For a form that fails the CSRF check, as a second click does once the first has signed the user in."""
    with suppress(Busy):
        if (form := _sent_form(request)) and (found := form.outcome()):
            return _replay(request, *found)
    return None


def _sent_form(request: HttpRequest) -> SentForm | None:
    if not is_form(request) or (
        request.resolver_match and request.resolver_match.view_name in READ_ONLY_VIEWS
    ):
        return None
    token = page_token(request)
    # A script may send the cookie's own unmasked token, which does not tell one page from another.
    if len(token) != CSRF_TOKEN_LENGTH:
        return None
    fields = [each for each in request.POST.lists() if each[0] not in (TOKEN, FIRST_TOKEN)]
    files = [(name, file.name, _hash(file)) for name, given in request.FILES.lists() for file in given]
    return SentForm(_encode([token, request.get_full_path(), fields, files]))


def _hash(file: Any) -> bytes:
    digest = hashlib.file_digest(file.file, "sha256").digest()
    file.seek(0)
    return digest


def _outcome_of(request: HttpRequest, response: HttpResponse) -> Outcome:
    if request.session.modified and request.session.session_key:
        # A repeat may take up this session before the session middleware has saved it.
        request.session.save()
    return Outcome(
        status=response.status_code,
        headers=dict(response.headers),
        body=response.content,
        messages=_waiting_messages(request),
        user_id=request.user.pk,
        session_before=request.COOKIES.get(settings.SESSION_COOKIE_NAME),
        session_after=request.session.session_key,
    )


def _waiting_messages(request: HttpRequest) -> list[tuple[int, str]]:
    """Those that the next page will show."""
    storage = cast(Any, messages.get_messages(request))
    if storage.used:
        return []
    waiting: list[tuple[int, str]] = [(each.level, conditional_escape(each.message)) for each in storage]
    storage.used = False
    return waiting


def _replay(request: HttpRequest, stored: bytes, age: timedelta) -> HttpResponse | None:
    """None if the sender has signed in or out since, which makes it another request."""
    outcome = msgpack.decode(stored, type=Outcome)
    handed_over = age <= SECOND_CLICK and _hand_over_session(request, outcome)
    if not handed_over and request.user.pk != outcome.user_id:
        return None
    # The first reply's messages may have reached the browser. Unless read here, they would show twice.
    list(messages.get_messages(request))
    if age > SECOND_CLICK:
        messages.info(request, _SENT_BEFORE)
        return HttpResponseRedirect(outcome.headers.get("Location", request.get_full_path()))
    for level, html in outcome.messages:
        messages.add_message(request, level, mark_safe(html))
    if "Location" in outcome.headers:
        return HttpResponseRedirect(outcome.headers["Location"], status=outcome.status)
    return HttpResponse(outcome.body, status=outcome.status, headers=outcome.headers)


def _hand_over_session(request: HttpRequest, outcome: Outcome) -> bool:
    """A second click makes the browser drop the first reply, and with it the cookie of any new session."""
    held, new = request.COOKIES.get(settings.SESSION_COOKIE_NAME), outcome.session_after
    if held != outcome.session_before or held == new or not (new and request.session.exists(new)):
        return False
    request.session = SessionStore(new)
    request.session.modified = True
    rotate_token(request)
    return True

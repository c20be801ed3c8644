"""A user's own page: their password and their API tokens."""

from typing import Any, cast

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from classifier.forms.accounts import PasswordForm, TokenForm
from classifier.services.access import require_sign_in
from classifier.services.people.tokens import create_token, revoke_token, tokens_of


def _signed_in(request: HttpRequest) -> User:
    require_sign_in(request.user)
    return cast(User, request.user)


def _page(request: HttpRequest, **shown: Any) -> HttpResponse:
    user = _signed_in(request)
    context = {"password_form": PasswordForm(user), "token_form": TokenForm(), "tokens": tokens_of(user)}
    return render(request, "accounts/account.html", context | shown)


@require_safe
def account(request: HttpRequest) -> HttpResponse:
    return _page(request)


@require_POST
@sensitive_post_parameters()
def change_password(request: HttpRequest) -> HttpResponse:
    form = PasswordForm(_signed_in(request), request.POST)
    if not form.is_valid():
        return _page(request, password_form=form)
    update_session_auth_hash(request, form.save())
    messages.success(request, "Your password is changed, and your other browsers are signed out.")
    return redirect("account")


@require_POST
@never_cache
def new_token(request: HttpRequest) -> HttpResponse:
    """Shown in this reply alone: a redirect would have to store the secret."""
    user, form = _signed_in(request), TokenForm(request.POST)
    if not form.is_valid():
        return _page(request, token_form=form)
    return _page(request, secret=create_token(user=user, name=form.cleaned_data["name"]))


@require_POST
def revoke(request: HttpRequest, token_id: int) -> HttpResponse:
    revoke_token(user=_signed_in(request), token_id=token_id)
    messages.success(request, "The token is revoked.")
    return redirect("account")

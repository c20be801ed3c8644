"""Tells django-axes whose sign-in an attempt was."""

from collections.abc import Mapping

from django.http import HttpRequest

from classifier.services.people.users import sign_in_key


def attempt_key(request: HttpRequest, credentials: Mapping[str, str] | None) -> str:
    return sign_in_key((credentials or request.POST).get("username") or "")

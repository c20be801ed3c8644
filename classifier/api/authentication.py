from django.contrib.auth.models import User
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from classifier.services.people.tokens import user_for_token

_SCHEME = "Bearer"


class BearerAuthentication(BaseAuthentication):
    """DRF's `TokenAuthentication` would first make a table of all the headers, which is slow."""

    def authenticate(self, request: Request) -> tuple[User, None] | None:
        words = request._request.META.get("HTTP_AUTHORIZATION", "").split()
        if not words or words[0].title() != _SCHEME:
            return None
        if len(words) != 2:
            raise AuthenticationFailed("Send the token as Authorization: Bearer TOKEN, with no other spaces.")
        user = user_for_token(words[1])
        if user is None:
            raise AuthenticationFailed("The token is unknown or has been revoked.")
        return user, None

    def authenticate_header(self, request: Request) -> str:
        return _SCHEME

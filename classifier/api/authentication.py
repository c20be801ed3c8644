from django.contrib.auth.models import User
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from classifier.services.people.tokens import user_for_token


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        user = user_for_token(key)
        if user is None:
            raise AuthenticationFailed("The token is unknown or has been revoked.")
        return user, None

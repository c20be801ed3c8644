"""Finding users by the names that people type."""

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from classifier.errors import BadInput, Conflict
from classifier.services.inputs import text_field
from classifier.values import quote


def _clean(username: str) -> str:
    return User.normalize_username(text_field(username, "username", required=True))


def users_named(username: str) -> QuerySet[User]:
    """Letter case counts only where it tells two users apart."""
    exact = User.objects.filter(username=_clean(username))
    return exact if exact.exists() else User.objects.filter(username__iexact=_clean(username))


def find_user(username: str) -> User:
    found = users_named(username).filter(is_active=True)
    if len(found) != 1:
        raise BadInput(f"There is no active user named {quote(username)}.", field="username")
    return found[0]


def find_or_add_user(username: str, *, administrator: bool) -> User:
    """A user added here has no password."""
    if not users_named(username).exists():
        user = User(username=_clean(username), is_superuser=administrator, is_staff=administrator)
        user.set_unusable_password()
        try:
            user.clean_fields()
        except ValidationError as error:
            raise BadInput(" ".join(error.messages), field="username") from None
        user.save()
    user = find_user(username)
    if administrator and not user.is_superuser:
        raise Conflict(f"{quote(user.username)} exists already, and is not an administrator.")
    return user

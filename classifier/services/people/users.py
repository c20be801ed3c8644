"""Finding users by the names that people type."""

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from classifier.errors import BadInput, Conflict
from classifier.services.inputs import text_field
from classifier.values import quote

_LONGEST_NAME = 150


def _clean(username: str) -> str:
    return User.normalize_username(text_field(username, "username", required=True))


def _fold(username: str) -> str:
    return User.normalize_username(username[: _LONGEST_NAME + 1]).casefold()


def _names_like(username: str) -> list[str]:
    """Compared here, since SQLite ignores the case of ASCII letters only."""
    wanted = _fold(username)
    return [name for name in User.objects.values_list("username", flat=True) if _fold(name) == wanted]


def users_named(username: str) -> QuerySet[User]:
    """Letter case counts only where it tells two users apart."""
    names = _names_like(username)
    return User.objects.filter(username__in=[username] if username in names else names)


def stored_name(username: str) -> str:
    """As its user spells it, or as given if it is no one user's."""
    found = users_named(username)
    return found[0].username if len(found) == 1 else username


def is_taken(username: str, *, own_name: str = "") -> bool:
    """A user may always keep their own name, or change its case."""
    return username != own_name and any(name != own_name for name in _names_like(username))


def sign_in_key(username: str) -> str:
    """What wrong passwords are counted under.

    It is a keyed hash, as people type their password into the name field. It covers the stored password, so
    setting a new one, by any route, lifts the lock.
    """
    found = users_named(username)
    account = f"user {found[0].pk} {found[0].password}" if len(found) == 1 else f"name {_fold(username)}"
    return salted_hmac("sign-in", account, algorithm="sha256").hexdigest()


def find_user(username: str) -> User:
    found = users_named(_clean(username)).filter(is_active=True)
    if len(found) != 1:
        raise BadInput(f"There is no active user named {quote(username)}.", field="username")
    return found[0]


def find_or_add_user(username: str, *, administrator: bool) -> User:
    """A user added here has no password."""
    if not users_named(_clean(username)).exists():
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

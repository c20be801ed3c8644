"""API tokens. Only a hash is stored; a token is 256 random bits, so a fast hash is enough."""

import hashlib
import secrets

from django.contrib.auth.models import User
from django.db.models import QuerySet

from classifier.errors import NotFound
from classifier.models import Token
from classifier.services.database import fetch_rows
from classifier.services.inputs import text_field

_COLUMNS = ["id", "is_superuser", "username", "is_active"]
_BY_DIGEST = (
    f"SELECT {', '.join(f'u.{column}' for column in _COLUMNS)} FROM {Token._meta.db_table} t "
    f"JOIN {User._meta.db_table} u ON u.id = t.user_id WHERE t.digest = %s AND u.is_active"
)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def create_token(*, user: User, name: str) -> str:
    """The new token's secret, which cannot be shown again."""
    secret = secrets.token_hex(32)
    Token.objects.create(user=user, name=text_field(name, "name", required=True), digest=digest(secret))
    return secret


def user_for_token(secret: str) -> User | None:
    rows = fetch_rows(_BY_DIGEST, [digest(secret)])
    return User.from_db("default", _COLUMNS, rows[0]) if rows else None


def tokens_of(user: User) -> QuerySet[Token]:
    return Token.objects.filter(user=user).order_by("-pk")


def revoke_token(*, user: User, token_id: int) -> None:
    if not tokens_of(user).filter(pk=token_id).delete()[0]:
        raise NotFound("You have no such token. It may be revoked already.")

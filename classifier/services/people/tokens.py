"""API tokens. Only a hash is stored; a token is 256 random bits, so a fast hash is enough."""

import hashlib
import secrets
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from django.contrib.auth.models import User
from django.db import OperationalError, transaction
from django.db.models import QuerySet

from classifier.errors import NotFound
from classifier.models import Invitation, Revocation, Token
from classifier.services.database import fetch_rows, from_row, sqlite_pragmas
from classifier.services.inputs import text_field

_COLUMNS = ["id", "is_superuser", "username", "is_active"]
_BY_DIGEST = (
    f"SELECT t.id, t.last_used, {', '.join(f'u.{column}' for column in _COLUMNS)} "
    f"FROM {Token._meta.db_table} t JOIN {User._meta.db_table} u ON u.id = t.user_id "
    "WHERE t.digest = %s AND u.is_active"
)
_USE_NOTED_EVERY = timedelta(minutes=5)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def create_token(*, user: User, name: str) -> str:
    """The new token's secret, which cannot be shown again."""
    secret = secrets.token_hex(32)
    Token.objects.create(user=user, name=text_field(name, "name", required=True), digest=digest(secret))
    return secret


def user_for_token(secret: str) -> User | None:
    rows = fetch_rows(_BY_DIGEST, [digest(secret)])
    if not rows:
        return None
    token_id, last_used, *user = rows[0]
    now = datetime.now(UTC)
    # SQLite gives times in UTC, without saying so.
    if last_used is None or now - last_used.replace(tzinfo=last_used.tzinfo or UTC) >= _USE_NOTED_EVERY:
        # Answers go on while the database is busy or its disk is full. A later request notes the use.
        with suppress(OperationalError), sqlite_pragmas(busy_timeout=0):
            Token.objects.filter(pk=token_id).update(last_used=now)
    return from_row(User, _COLUMNS, user)


def tokens_of(user: User) -> QuerySet[Token]:
    return Token.objects.filter(user=user).order_by("-pk")


@transaction.atomic
def revoke(rows: QuerySet[Token] | QuerySet[Invitation]) -> int:
    """Delete tokens or invitations for good, and return how many there were."""
    digests = rows.values_list("digest", flat=True)
    Revocation.objects.bulk_create([Revocation(digest=each) for each in digests], ignore_conflicts=True)
    return rows.delete()[0]


def revoke_token(*, user: User, token_id: int) -> None:
    if not revoke(tokens_of(user).filter(pk=token_id)):
        raise NotFound("You have no such token. It may be revoked already.")

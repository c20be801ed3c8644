"""Links that make accounts, since there is no open sign-up and no mail server."""

import secrets
from datetime import timedelta

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from classifier.errors import Conflict, Forbidden, NotFound
from classifier.models import Invitation
from classifier.services.access import Actor, require_sign_in
from classifier.services.inputs import text_field
from classifier.services.people.tokens import digest, revoke

_ADMINISTRATOR_LINK_LASTS = timedelta(days=7)


def _usable() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires__gt=timezone.now(), uses_left__gt=0)


def _issue(*, name: str, uses: int, lasts: timedelta, for_administrator: bool = False) -> str:
    secret = secrets.token_hex(16)
    Invitation.objects.exclude(pk__in=_usable()).delete()
    Invitation.objects.create(
        name=name,
        digest=digest(secret),
        uses_left=uses,
        expires=timezone.now() + lasts,
        for_administrator=for_administrator,
    )
    return secret


def _require_administrator(user: Actor) -> None:
    require_sign_in(user)
    if not user.is_superuser:
        raise Forbidden("Only an administrator may invite users.")


def invite(*, user: Actor, name: str, uses: int, days: int) -> str:
    """The link's secret, which cannot be shown again."""
    _require_administrator(user)
    return _issue(name=text_field(name, "name", required=True), uses=uses, lasts=timedelta(days=days))


def open_invitations(*, user: Actor) -> QuerySet[Invitation]:
    _require_administrator(user)
    return _usable().filter(for_administrator=False).order_by("-pk")


def withdraw(*, user: Actor, invitation_id: int) -> None:
    revoke(open_invitations(user=user).filter(pk=invitation_id))


def _has_administrator() -> bool:
    administrators = User.objects.filter(is_superuser=True, is_active=True).exclude(password="")
    return administrators.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists()


def invite_first_administrator() -> str | None:
    """The secret of a one-time link, or None once an administrator has a password."""
    if _has_administrator():
        return None
    return _issue(name="First administrator", uses=1, lasts=_ADMINISTRATOR_LINK_LASTS, for_administrator=True)


def _spent() -> NotFound:
    return NotFound("This link has expired, has been used up or was withdrawn. Ask for a new one.")


def get_invitation(secret: str) -> Invitation:
    invitation = _usable().filter(digest=digest(secret)).first()
    if invitation is None or (invitation.for_administrator and _has_administrator()):
        raise _spent()
    return invitation


def awaited_administrators(invitation: Invitation) -> dict[str, User]:
    """Administrators that a command made, by name: the first administrator's link sets such a password."""
    awaited = User.objects.filter(is_superuser=True, is_active=True) if invitation.for_administrator else []
    return {user.username: user for user in awaited}


@transaction.atomic
def accept(*, invitation: Invitation, user: User) -> None:
    """Store `user` and spend one use, both or neither."""
    if not _usable().filter(pk=invitation.pk).update(uses_left=F("uses_left") - 1):
        raise _spent()
    if invitation.for_administrator:
        user.is_superuser = user.is_staff = True
        Invitation.objects.filter(for_administrator=True).delete()
    try:
        user.save()
    except IntegrityError:
        raise Conflict("Someone has just taken that username.", field="username") from None

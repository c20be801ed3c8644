"""Who may join the site and reach a dataset, and how a script proves who it is."""

from django.conf import settings
from django.db import models

from classifier.models.datasets import Dataset
from classifier.values import MAX_TEXT


class Role(models.IntegerChoices):
    """Each role may do all that the ones below it may."""

    NONE = 0
    VIEWER = 1
    EDITOR = 2
    OWNER = 3


class Membership(models.Model):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="memberships", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(
        choices=[(role.value, role.label) for role in (Role.VIEWER, Role.EDITOR)]
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "user"], name="one_role_a_user")]

    def __str__(self) -> str:
        return f"{self.user}, {self.get_role_display().lower()} of {self.dataset}"


class Token(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=MAX_TEXT)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)
    # To within a few minutes, so that few requests write.
    last_used = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name


class Invitation(models.Model):
    """A link that makes accounts. Only the hash of its secret is stored."""

    name = models.CharField(max_length=MAX_TEXT)
    digest = models.CharField(max_length=64, unique=True)
    expires = models.DateTimeField()
    uses_left = models.PositiveIntegerField()
    # The link that `serve` prints, which makes the first administrator.
    for_administrator = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name


class Revocation(models.Model):
    """The hash of a revoked token or a withdrawn invitation, which restoring a backup must not revive."""

    digest = models.CharField(max_length=64, unique=True)

    def __str__(self) -> str:
        return self.digest


class Installation(models.Model):
    """One row, stored with the examples, so that those who delete them do not get them back."""

    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Installed {self.created:%Y-%m-%d}"

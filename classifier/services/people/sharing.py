"""Giving users a role on a dataset, and taking it away."""

from collections.abc import Sequence

from django.db.models import QuerySet

from classifier.errors import BadInput
from classifier.models import Change, Dataset, Membership, Role
from classifier.services.access import Actor, require_role
from classifier.services.people.users import find_user
from classifier.services.store.changes import Edit, editing
from classifier.values import listed, quote


def members_of(*, user: Actor, dataset: Dataset) -> QuerySet[Membership]:
    require_role(user, dataset, Role.OWNER)
    return dataset.memberships.select_related("user").order_by("user__username")


def share(*, user: Actor, dataset: Dataset, usernames: Sequence[str], role: Role) -> None:
    """All of them become viewers or editors, or none does."""
    with editing(user=user, dataset=dataset, role=Role.OWNER) as edit:
        changed = []
        for member in map(find_user, usernames):
            if member.pk == edit.dataset.owner_id:
                raise BadInput(f"{quote(member.username)} owns this dataset.", field="username")
            if not dataset.memberships.filter(user=member, role=role).exists():
                dataset.memberships.update_or_create(user=member, defaults={"role": role})
                changed.append(member.username)
        if changed:
            _record(edit, f"Gave the {role.label.lower()} role to {listed(changed)}")


def unshare(*, user: Actor, dataset: Dataset, membership_id: int) -> None:
    with editing(user=user, dataset=dataset, role=Role.OWNER) as edit:
        if membership := dataset.memberships.filter(pk=membership_id).first():
            _record(edit, f"Stopped sharing with {quote(membership.user.username)}")
            membership.delete()


def _record(edit: Edit, summary: str) -> None:
    """Undo passes over it, or an editor could change who has access by undoing."""
    edit.summary, edit.state = summary, Change.State.PASSED_OVER

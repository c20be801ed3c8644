"""Giving users a role on a dataset, taking it away, and changing its owner."""

from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from classifier.errors import BadInput, Forbidden
from classifier.models import Change, Dataset, Membership, Role
from classifier.services.access import Actor, require_role
from classifier.services.people.tokens import revoke, tokens_of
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


def hand_over(*, user: Actor, dataset: Dataset, to: User | None) -> None:
    """With no new owner it is the administrators'. The former owner stays on as an editor."""
    with editing(user=user, dataset=dataset, role=Role.OWNER) as edit:
        former_id = edit.dataset.owner_id
        if not edit.set(edit.dataset, owner_id=to and to.pk):
            return
        dataset.memberships.filter(user=to).delete()
        if former_id:
            dataset.memberships.update_or_create(user_id=former_id, defaults={"role": Role.EDITOR})
        _record(edit, f"Handed the dataset to {quote(to.username) if to else 'the administrators'}")


@transaction.atomic
def delete_user(*, user: Actor, leaving: User, new_owner: User | None) -> None:
    """Their datasets go to `new_owner`, or else to the administrators."""
    if not user.is_superuser or user.pk == leaving.pk:
        raise Forbidden("Only another administrator may delete a user.")
    for dataset in Dataset.objects.filter(owner=leaving).order_by("pk"):
        hand_over(user=user, dataset=dataset, to=new_owner)
    revoke(tokens_of(leaving))
    leaving.delete()


def _record(edit: Edit, summary: str) -> None:
    """Undo passes over it, or an editor could change who has access by undoing."""
    edit.summary, edit.state = summary, Change.State.PASSED_OVER

"""Who may do what."""

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Q, QuerySet

from classifier.errors import Forbidden, NotFound, SignInNeeded
from classifier.models import Dataset, Membership, Role
from classifier.services.database import Select, fetch_rows


class Operator:
    """Whoever runs a command, and the site itself: they hold the database, so they may do anything."""

    pk = None
    is_authenticated = is_superuser = True


OPERATOR = Operator()
Actor = User | AnonymousUser | Operator

# These may be large, and no answer needs them, so they load on first use.
_DEFERRED = ("created", "extra_columns", "import_profile")
_by_slug = Select(Dataset, "slug = %s AND state = 'live'", deferred=_DEFERRED)
_SHARED_ROLE = f"SELECT role FROM {Membership._meta.db_table} WHERE dataset_id = %s AND user_id = %s"


def role_of(user: Actor, dataset: Dataset) -> Role:
    if user.is_superuser or (user.pk is not None and user.pk == dataset.owner_id):
        return Role.OWNER
    if user.pk is not None and (shared := fetch_rows(_SHARED_ROLE, [dataset.pk, user.pk])):
        return Role(shared[0][0])
    return Role.VIEWER if dataset.public else Role.NONE


def no_such_dataset() -> NotFound:
    return NotFound("There is no such dataset, or it is private.")


def require_role(user: Actor, dataset: Dataset, role: Role) -> None:
    if role == Role.VIEWER and dataset.public:
        return
    held = role_of(user, dataset)
    if held == Role.NONE:
        raise no_such_dataset()
    if held < role:
        require_sign_in(user)
        who = "its owner" if role == Role.OWNER else "its editors"
        raise Forbidden(f"Only {who} may do that to this dataset.")


def require_sign_in(user: Actor) -> None:
    if not user.is_authenticated:
        raise SignInNeeded("Sign in, or send an API token, to do that.")


def get_dataset(*, user: Actor, slug: str, role: Role = Role.VIEWER) -> Dataset:
    """The dataset, if the user holds `role` on it. One they may not see does not exist for them."""
    found = _by_slug(slug) if slug.isascii() and slug.isprintable() else []
    if not found:
        raise no_such_dataset()
    require_role(user, found[0], role)
    return found[0]


def datasets_for(user: Actor, role: Role = Role.VIEWER) -> QuerySet[Dataset]:
    """The datasets on which the user holds at least `role`."""
    if user.is_superuser:
        return Dataset.objects.all()
    allowed = Q(public=True) if role == Role.VIEWER else Q(pk__in=[])
    if user.pk is not None:
        shared = Membership.objects.filter(user_id=user.pk, role__gte=role).values("dataset")
        allowed |= Q(owner_id=user.pk) | Q(pk__in=shared)
    return Dataset.objects.filter(allowed)

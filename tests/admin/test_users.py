from django.contrib.auth.models import User
from django.urls import reverse

from tests.admin.pages import fresh

PASSWORD = "three plain words"


def user_url(page, *args):
    return reverse(f"admin:auth_user_{page}", args=args)


def test_only_superusers_manage_users(client_of, owner, editor):
    owner.is_staff = True
    owner.save()
    pages = [user_url("changelist"), user_url("add")]
    pages += [user_url(page, editor.pk) for page in ("change", "delete", "history", "password_change")]
    assert {client_of(owner).get(page).status_code for page in pages} == {403}


def test_a_superuser_adds_a_user_and_sets_their_password(visit, admin_user):
    page = visit(user_url("changelist"), admin_user).follow("Add a user")
    page.submit(username="lab", password1=PASSWORD, password2=PASSWORD).submit(is_superuser="on")
    user = User.objects.get(username="lab")
    assert user.is_superuser and user.check_password(PASSWORD)
    visit(user_url("password_change", user.pk), admin_user).submit(
        password1=PASSWORD * 2, password2=PASSWORD * 2
    )
    assert User.objects.get(username="lab").check_password(PASSWORD * 2)


def test_deleting_a_user_keeps_their_datasets(visit, admin_user, owner, fruit):
    visit(user_url("delete", owner.pk), admin_user).submit()
    assert (fresh(fruit).owner, fresh(fruit).sample_count) == (None, 4)


def test_a_superuser_cannot_lock_themselves_out(visit, client_of, admin_user):
    visit(user_url("change", admin_user.pk), admin_user).submit(is_superuser=None, is_active=None)
    assert client_of(admin_user).post(user_url("delete", admin_user.pk), {"post": "yes"}).status_code == 403
    assert User.objects.filter(pk=admin_user.pk, is_active=True, is_superuser=True).exists()

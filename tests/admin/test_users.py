from django.contrib.auth.models import User
from django.urls import reverse

from classifier.services.people.tokens import create_token, user_for_token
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


def test_a_superuser_cannot_disable_their_own_password(client_of, admin_user):
    disabling = {"usable_password": "false", "unset-password": "Disable"}
    for spelling in (admin_user.pk, f"0{admin_user.pk}"):
        assert (
            client_of(admin_user).post(user_url("password_change", spelling), disabling).url == "/accounts/"
        )
    assert User.objects.get().has_usable_password()


def test_deleting_a_user_asks_who_gets_their_datasets(visit, admin_user, owner, editor, fruit):
    page = visit(user_url("delete", owner.pk), admin_user)
    assert "They own 1 dataset: Fruit" in page.text
    assert page.submit(new_owner=owner.pk).error("new_owner")
    page.submit({page.field("Who gets their datasets?"): editor.pk})
    assert fresh(fruit).owner == editor
    assert [member.user.username for member in fruit.memberships.all()] == ["viewer"]
    assert not User.objects.filter(username="owner").exists()


def test_no_two_names_differ_by_case_alone(visit, admin_user, owner):
    User.objects.create_user("Émile")
    added = visit(user_url("add"), admin_user).submit(
        username="émile", password1=PASSWORD, password2=PASSWORD
    )
    renamed = visit(user_url("change", owner.pk), admin_user).submit(username="émile")
    assert "already exists" in added.text
    assert "already exists" in renamed.text
    renamed.submit(username="Owner")
    assert User.objects.get(pk=owner.pk).username == "Owner"


def test_a_superuser_sees_and_revokes_a_users_tokens(visit, admin_user, owner, editor):
    kept, leaked = (create_token(user=owner, name=name) for name in ("Kept", "<Leaked>"))
    others = create_token(user=editor, name="Another's")
    user_for_token(leaked)
    page = visit(user_url("change", owner.pk), admin_user)
    labels = page.texts("#id_revoked label")
    assert [("<Leaked>" in each, "last used" in each) for each in labels] == [(True, True), (False, False)]
    assert "valid choice" in page.submit(revoked=editor.tokens.get().pk).text
    page.submit(revoked=owner.tokens.get(name="<Leaked>").pk)
    assert [user_for_token(each) for each in (kept, leaked, others)] == [owner, None, editor]

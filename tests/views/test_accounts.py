import re
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from classifier.errors import NotFound
from classifier.models import Invitation, Token
from classifier.services.access import OPERATOR
from classifier.services.people import invitations
from classifier.services.people.tokens import create_token, user_for_token
from classifier.services.people.users import find_or_add_user

pytestmark = pytest.mark.django_db
PASSWORD = "correct horse"


@pytest.fixture
def ann():
    return User.objects.create_user("ann", password=PASSWORD)


def sign_in(name, password=PASSWORD, address="10.0.0.1", **more):
    return Client(REMOTE_ADDR=address).post(
        "/accounts/login/", {"username": name, "password": password, **more}
    )


def join(secret, name, password=PASSWORD):
    return Client().post(f"/join/{secret}/", {"username": name, "password1": password, "password2": password})


def test_signing_in_leads_back_but_never_off_the_site(ann):
    assert sign_in("ann", next="/datasets/movies/").url == "/datasets/movies/"
    assert sign_in("ann", next="https://elsewhere.example/").url == "/"


def test_wrong_passwords_lock_one_name_at_one_address_for_a_while(ann):
    User.objects.create_user("bob", password=PASSWORD)
    assert [sign_in("ann", "my secret").status_code for _ in range(5)] == [200] * 4 + [429]
    refused = sign_in("ann")
    assert (refused.status_code, refused["Retry-After"]) == (429, "300")
    assert "5 minutes" in refused.text
    assert sign_in("bob").status_code == sign_in("ann", address="10.0.0.2").status_code == 302
    assert "my secret" not in str(AccessAttempt.objects.values())
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=6))
    assert sign_in("ann").status_code == 302


def lock_out(name):
    assert [sign_in(name, "wrong").status_code for _ in range(5)][-1] == 429


def test_the_lock_is_not_dodged_by_case_nor_tells_which_names_exist(ann):
    for name in ("ann", "nobody"):
        lock_out(name)
        assert sign_in(name.upper()).status_code == 429


def test_a_password_reset_lifts_the_lock(ann, admin_client, monkeypatch):
    lock_out("ann")
    reset = {"password1": "staple battery", "password2": "staple battery"}
    admin_client.post(f"/admin/auth/user/{ann.pk}/password/", reset)
    assert sign_in("ann", "staple battery").status_code == 302
    lock_out("ann")
    monkeypatch.setattr("getpass.getpass", lambda prompt: PASSWORD)
    call_command("changepassword", "ANN")
    assert sign_in("ann").status_code == 302


def test_a_password_typed_as_the_name_is_neither_stored_nor_logged(caplog):
    sign_in("my-secret")
    assert AccessAttempt.objects.exists()
    assert "my-secret" not in str(AccessAttempt.objects.values()) + caplog.text


@pytest.mark.parametrize(("name", "typed"), [("ann", "ANN"), ("Émile", "éMILE"), ("Жанна", "жанна")])
def test_usernames_ignore_case_in_any_alphabet(name, typed):
    user = User.objects.create_user(name, password=PASSWORD)
    assert sign_in(typed).wsgi_request.user == find_or_add_user(typed, administrator=False) == user
    assert "already exists" in join(invitations.invite(user=OPERATOR, name="x", uses=1, days=1), typed).text
    with pytest.raises(CommandError, match="already taken"):
        call_command("createsuperuser", "--no-input", username=typed, email="")


def test_stored_names_that_differ_by_case_alone_each_sign_in(ann):
    other = User.objects.create_user("Ann", password=PASSWORD)
    assert [sign_in(name).wsgi_request.user for name in ("ann", "Ann")] == [ann, other]
    assert sign_in("ANN").status_code == 200


@pytest.mark.parametrize("name", ["a\0b", "x" * 5000, "", "<b>"], ids=["nul", "long", "empty", "tag"])
def test_odd_names_are_turned_away_on_the_form(name):
    assert sign_in(name).status_code == 200
    assert join(invitations.invite(user=OPERATOR, name="All", uses=1, days=1), name).status_code == 200
    assert not User.objects.exists()


def test_changing_the_password_signs_out_other_browsers(client, ann):
    other = Client()
    client.force_login(ann), other.force_login(ann)
    new = {"new_password1": "staple battery", "new_password2": "staple battery"}
    assert "incorrectly" in client.post("/accounts/password/", {"old_password": "no", **new}).text
    assert client.post("/accounts/password/", {"old_password": PASSWORD, **new}).status_code == 302
    assert (client.get("/accounts/").status_code, other.get("/accounts/").status_code) == (200, 302)
    assert sign_in("ann", "staple battery").status_code == 302


def test_a_token_is_shown_once_stored_hashed_and_revoked_by_its_holder_alone(client, ann, outsider):
    client.force_login(ann)
    secret = re.search("[0-9a-f]{64}", client.post("/accounts/tokens/", {"name": "<Lab>"}).text)[0]
    script = Client(headers={"Authorization": f"Bearer {secret}"})
    page = client.get("/accounts/").text
    assert "&lt;Lab&gt;" in page
    assert secret not in page + str(Token.objects.values())
    revoke = f"/accounts/tokens/{Token.objects.get().pk}/revoke/"
    client.force_login(outsider)
    assert client.post(revoke).status_code == 404
    assert script.get("/api/v1/datasets/").status_code == 200
    client.force_login(ann)
    client.post(revoke)
    assert script.get("/api/v1/datasets/").status_code == 401


def test_a_tokens_use_is_shown_and_seldom_written(client, ann, django_assert_num_queries):
    secret = create_token(user=ann, name="Lab")
    client.force_login(ann)
    assert "No record" in client.get("/accounts/").text
    for before in (None, timezone.now() - timedelta(minutes=6)):
        Token.objects.update(last_used=before)
        began = timezone.now()
        assert user_for_token(secret) == ann
        assert Token.objects.get().last_used >= began
        with django_assert_num_queries(1):
            assert user_for_token(secret) == ann
    assert f"{Token.objects.get().last_used:%b %Y, %H:%M}" in client.get("/accounts/").text


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite has one lock for all writers")
@pytest.mark.django_db(transaction=True)
def test_a_token_does_not_wait_for_a_writer(ann):
    secret, waits = create_token(user=ann, name="Lab"), []

    def note_wait(execute, sql, *more):
        if sql.startswith("UPDATE"):
            waits.extend(connection.connection.execute("PRAGMA busy_timeout").fetchone())
        return execute(sql, *more)

    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as writer:
        writer.execute("BEGIN IMMEDIATE")
        with connection.execute_wrapper(note_wait):
            assert user_for_token(secret) == ann
    assert waits == [0]
    assert connection.connection.execute("PRAGMA busy_timeout").fetchone() == (15_000,)


def test_an_invitations_address_is_not_passed_on_as_the_referer(client):
    secret = invitations.invite(user=OPERATOR, name="All", uses=1, days=1)
    for reply in (client.get(f"/join/{secret}/"), join(secret, "pupil")):
        assert reply["Referrer-Policy"] == "strict-origin"


def test_a_class_of_thirty_joins_from_one_address_and_no_more(admin_client):
    page = admin_client.post("/invitations/", {"name": "Class", "uses": 30, "days": 1})
    secret = re.search(r"http://testserver/join/(\w+)/", page.text)[1]
    assert secret not in str(Invitation.objects.values()) + admin_client.get("/invitations/").text
    assert "too common" in join(secret, "pupil", "password").text
    assert "already exists" in join(secret, "ADMIN").text
    assert [join(secret, f"pupil{n}").status_code for n in range(31)] == [302] * 30 + [404]
    assert User.objects.filter(is_superuser=False, is_staff=False).count() == 30


def test_expired_and_withdrawn_links_are_dead(admin_client):
    expired, withdrawn = (invitations.invite(user=OPERATOR, name=name, uses=5, days=1) for name in "ew")
    Invitation.objects.filter(name="e").update(expires=timezone.now())
    admin_client.post(f"/invitations/{Invitation.objects.get(name='w').pk}/withdraw/")
    assert join(expired, "a").status_code == join(withdrawn, "b").status_code == 404


def test_two_who_open_the_last_use_do_not_both_join():
    invitation = invitations.get_invitation(invitations.invite(user=OPERATOR, name="One", uses=1, days=1))
    invitations.accept(invitation=invitation, user=User(username="a"))
    with pytest.raises(NotFound):
        invitations.accept(invitation=invitation, user=User(username="b"))


def test_the_administrator_link_works_once():
    earlier, secret = (invitations.invite_first_administrator() for _ in range(2))
    assert join(secret, "head").status_code == 302
    assert User.objects.get().is_superuser
    assert join(secret, "other").status_code == join(earlier, "other").status_code == 404
    assert invitations.invite_first_administrator() is None


def test_the_administrator_link_dies_when_one_gets_a_password_another_way():
    secret = invitations.invite_first_administrator()
    User.objects.create_superuser("head", password=PASSWORD)
    assert join(secret, "other").status_code == 404


def test_only_the_administrator_link_sets_the_password_of_one_that_a_command_made(ann):
    find_or_add_user("head", administrator=True)
    assert "already exists" in join(invitations.invite(user=OPERATOR, name="x", uses=1, days=1), "head").text
    secret = invitations.invite_first_administrator()
    assert "already exists" in join(secret, "ann").text
    assert join(secret, "HEAD").status_code == sign_in("head").status_code == 302
    assert User.objects.count() == 2

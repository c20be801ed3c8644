import json
import shutil
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.core.management import CommandError, call_command

from classifier.services.people.tokens import user_for_token
from tests.server import Site

SQLITE = {"DATABASE_URL": ""}
COUNT = "SELECT count(*) FROM classifier_dataset"


@pytest.fixture(scope="module")
def used_folder(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("used"), env=SQLITE)
    site.token()
    return site.data_dir


@pytest.fixture
def site(tmp_path, used_folder):
    shutil.copytree(used_folder, tmp_path / "data")
    return Site(tmp_path, env=SQLITE)


def test_first_commands_may_race(tmp_path):
    with Site(tmp_path) as site, ThreadPoolExecutor() as pool:
        assert [len(token) for token in pool.map(site.token, "abc")] == [64] * 3
        assert site.query(COUNT) == [(4,)]


def test_deleted_examples_stay_deleted(site):
    site.query("UPDATE classifier_dataset SET state = 'deleted', slug = id")
    site.token()
    assert site.query(COUNT) == [(4,)]


def test_a_copy_is_kept_before_an_upgrade_and_only_then(site):
    site.token()
    assert not list(site.data_dir.glob("backups/*"))
    site.command("migrate", "sessions", "zero")
    assert "A copy of it as it was" in site.command("create_token", "admin").stderr
    (copy,) = site.data_dir.glob("backups/*")
    sessions = "SELECT count(*) FROM sqlite_master WHERE name = 'django_session'"
    with closing(sqlite3.connect(copy)) as before:
        assert (before.execute(sessions).fetchall(), site.query(sessions)) == ([(0,)], [(1,)])


def test_a_newer_database_is_left_alone(site):
    future = "INSERT INTO django_migrations VALUES (999, 'classifier', '9999_future', '2030-01-01')"
    site.query(future)
    assert "newer version" in site.command("create_token", "admin", check=False).stderr


def test_a_database_out_of_reach_is_one_clear_error(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"postgres://knn:s3cret@127.0.0.1:{closed.getsockname()[1]}/knn"
        done = Site(tmp_path, env={"DATABASE_URL": address}).command(
            "create_token", "a", "--json", check=False
        )
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (1, "unavailable")
    assert "cannot be reached" in done.stderr
    assert "Traceback" not in done.stderr
    assert "s3cret" not in done.stderr


@pytest.mark.django_db
def test_create_token_prints_the_token_alone(capsys):
    call_command("create_token", "ann", "--create")
    call_command("create_token", "ann", "--json")
    plain, as_json = capsys.readouterr().out.splitlines()
    assert user_for_token(plain) == user_for_token(json.loads(as_json)["token"])
    assert not (user_for_token(plain).is_superuser or user_for_token(plain).has_usable_password())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nobody"], "no active user"),
        (["two words", "--create"], "valid username"),
        (["owner", "--admin"], "goes with --create"),
        (["owner", "--create", "--admin"], "not an administrator"),
        (["new", "--create", "--name", " "], "blank"),
    ],
)
def test_create_token_refuses_and_stores_nothing(owner, django_user_model, arguments, message):
    with pytest.raises(CommandError, match=message):
        call_command("create_token", *arguments)
    assert list(django_user_model.objects.all()) == [owner]
    assert not owner.tokens.exists()

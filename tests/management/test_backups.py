import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import pytest

from tests.server import Server, Site, wait_for

SQLITE = {"DATABASE_URL": ""}
DATASET = {"name": "Fruit", "features": [{"name": "grams"}, {"name": "colour", "kind": "nominal"}]}
SAMPLES = [
    {
        "values": [0.1 + 0.2, "rot"],
        "label": "Äpfel",
        "name": "a\tb\\c",
        "key": "01",
        "extra": {"z": "1", "a": "2"},
    },
    {"values": [None, "黄"], "label": "banana"},
    {"values": [1e100, None], "label": "banana"},
]
ERASING = """
    SELECT 1 FROM classifier_dataset WHERE needs_erasing
    UNION SELECT 1 FROM classifier_batch WHERE state = 'doomed'
"""


def everything(server, api):
    """Once the worker has erased what undo cannot reach, which changes the history."""
    wait_for(lambda: not server.query(ERASING))
    paths = ("datasets/", "datasets/fruit/samples/", "datasets/fruit/history/", "datasets/penguins/samples/")
    replies = [api.get(path) for path in paths]
    replies.append(api.post("datasets/fruit/classify/", json={"values": [5, "rot"], "show": 5}))
    assert all(reply.ok for reply in replies)
    return [reply.text.replace(api.url, "") for reply in replies]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A running site on SQLite, with a backup made while it ran."""
    with Server(tmp_path_factory.mktemp("original"), workers=1, env=SQLITE) as server:
        server.secret = server.token("ann", admin=False)
        api = server.client(server.secret)
        api.post("datasets/", json=DATASET)
        first, *_ = api.post("datasets/fruit/samples/", json=SAMPLES).json()
        server.last_id = api.post("datasets/fruit/samples/", json=SAMPLES[1]).json()["id"]
        assert api.post("datasets/fruit/undo/", json={}).ok
        api.patch(f"datasets/fruit/samples/{first['id']}/", json={"label": "pear"})
        server.backup = server.folder / "backup.sqlite3"
        server.command("backup", server.backup)
        server.held = everything(server, api)
        yield server


@contextmanager
def restored(original, folder, **options):
    server = Server(folder, workers=1, **options)
    counts = json.loads(server.command("restore", original.backup, "--json").stdout)
    assert counts == {"datasets": 5, "samples": 815, "users": 1, "former_database": None}
    with server:
        yield server


def check_restore(original, folder, **options):
    with restored(original, folder, **options) as server:
        api = server.client(original.secret)
        assert everything(server, api) == original.held
        assert api.post("datasets/fruit/undo/", json={}).ok
        assert api.get("datasets/fruit/").json()["labels"] == {"banana": 2, "Äpfel": 1}
        added = api.post("datasets/fruit/samples/", json=SAMPLES[1]).json()["id"]
        assert added > original.last_id

        replaced = everything(server, api)

        assert (
            "Stop it first" in server.command("restore", original.backup, "--overwrite", check=False).stderr
        )
        server.kill()
        assert "Add --overwrite" in server.command("restore", original.backup, check=False).stderr
        server.command("restore", original.backup, "--overwrite")
        api = server.start().client(original.secret)
        assert everything(server, api) == original.held
        assert api.post("datasets/fruit/samples/", json=SAMPLES[1]).json()["id"] > added

        server.kill()
        (kept,) = server.data_dir.glob("backups/before-restore-*.sqlite3")
        server.command("restore", kept, "--overwrite")
        assert everything(server, server.start().client(original.secret)) == replaced


def test_a_restored_backup_is_the_same_site(original, tmp_path):
    check_restore(original, tmp_path, env=SQLITE)
    assert original.backup.stat().st_mode & 0o077 == 0


@pytest.mark.skipif(not os.environ.get("DATABASE_URL"), reason="needs PostgreSQL")
def test_a_move_to_postgresql_is_the_same_site(original, tmp_path):
    check_restore(original, tmp_path)


REVOKING = """
from classifier.models import Invitation, Token
from classifier.services.access import OPERATOR
from classifier.services.people import invitations, sharing, tokens
token = Token.objects.get(user__username="revoked")
tokens.revoke_token(user=token.user, token_id=token.pk)
sharing.delete_user(user=OPERATOR, leaving=User.objects.get(username="deleted"), new_owner=None)
invitations.withdraw(user=OPERATOR, invitation_id=Invitation.objects.get().pk)
"""


def test_a_restore_revives_no_revoked_token_or_withdrawn_link(tmp_path):
    source, backup = Site(tmp_path / "source", env=SQLITE), tmp_path / "backup.sqlite3"
    for user in ("kept", "revoked", "deleted"):
        source.token(user)
    source.query(
        "INSERT INTO classifier_invitation (name, digest, expires, uses_left, for_administrator) "
        "VALUES ('Class', 'a', '2999-01-01 00:00:00', 1, 0)"
    )
    source.command("backup", backup)
    with Site(tmp_path / "site") as site:
        assert "holds 3 tokens" in site.command("restore", backup).stderr
        site.command("shell", "-c", REVOKING)
        for _ in range(2):
            assert site.command("restore", backup, "--overwrite").stderr == ""
            holders = "SELECT username FROM classifier_token JOIN auth_user ON auth_user.id = user_id"
            assert site.query(holders) == [("kept",)]
            assert site.query("SELECT 1 FROM classifier_invitation") == []


def test_a_backup_is_a_lone_file_without_deleted_values(original, tmp_path):
    site = Site(tmp_path, env=SQLITE)
    site.data_dir.mkdir()
    live = shutil.copy(original.backup, site.data_dir / "knnsite.sqlite3")
    with closing(sqlite3.connect(live)) as database:
        database.executescript(
            "PRAGMA secure_delete=OFF; CREATE TABLE notes AS SELECT 'long forgotten'; DROP TABLE notes"
        )
    assert b"long forgotten" in live.read_bytes()
    site.command("backup", "copy")
    assert b"long forgotten" not in (tmp_path / "copy").read_bytes()
    # With a write-ahead log it could not be read from a read-only disk.
    with closing(sqlite3.connect(tmp_path / "copy")) as copy:
        assert copy.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_backup_names_its_source(original, tmp_path):
    live = str(original.data_dir / "knnsite.sqlite3")
    assert live in original.command("backup", tmp_path / "a").stdout
    assert json.loads(original.command("backup", tmp_path / "b", "--json").stdout)["source"] == live


def test_backup_refuses_a_folder_with_no_site_or_only_the_examples(tmp_path):
    site = Site(tmp_path, env=SQLITE)
    for databases in (0, 1):
        done = site.command("backup", "backup.sqlite3", check=False)
        assert (done.returncode, f"{site.data_dir} holds no site" in done.stderr) == (1, True)
        assert len(list(tmp_path.rglob("knnsite.sqlite3"))) == databases
        assert not (tmp_path / "backup.sqlite3").exists()
        site.command("create_token", "nobody", check=False)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_leaves_its_files_to_the_owner_of_the_data_folder(original, tmp_path):
    site, elsewhere = Site(tmp_path, env=SQLITE), tmp_path / "elsewhere"
    site.data_dir.mkdir()
    os.chown(site.data_dir, 1234, 5678)
    for name, link in (("symbolic", os.symlink), ("hard", os.link)):
        elsewhere.with_suffix(f".{name}").touch()
        link(elsewhere.with_suffix(f".{name}"), site.data_dir / name)

    def roots():
        return {path.name for path in site.data_dir.rglob("*") if path.lstat()[4:6] != (1234, 5678)}

    site.command("restore", original.backup)
    site.command("classify", "movies", "fights=1", "kisses=2")
    assert roots() == {"hard"}
    assert {path.stat().st_uid for path in tmp_path.glob("elsewhere.*")} == {0}

    (site.data_dir / "in-use.lock").unlink()
    line = [*site.program, "import_table", "-", "--label", "1"]
    with subprocess.Popen(line, env=site.env, stdin=subprocess.PIPE) as waiting:
        wait_for(lambda: "in-use.lock" in roots())
        waiting.terminate()
        waiting.wait()
    assert roots() == {"hard"}


def test_backup_overwrites_nothing_unasked(original):
    before = original.backup.read_bytes()
    assert "Add --overwrite" in original.command("backup", original.backup, check=False).stderr
    live = original.data_dir / "knnsite.sqlite3"
    assert original.command("backup", live, "--overwrite", check=False).returncode == 1
    assert original.backup.read_bytes() == before


def test_a_bad_backup_changes_nothing_and_a_good_one_mends_a_damaged_database(original, tmp_path):
    site, sound = Site(tmp_path, env=SQLITE), original.backup.read_bytes()
    site.data_dir.mkdir()
    live = shutil.copy(original.backup, site.data_dir / "knnsite.sqlite3")
    for content in (b"", b"a,b\n1,2\n" * 99, sound[: len(sound) // 2]):
        (tmp_path / "bad").write_bytes(content)
        assert "not a knnsite backup" in site.command("restore", "bad", "--overwrite", check=False).stderr
    site.command("create_token", "ann")

    live.write_bytes(b"damaged" * 999)
    assert "is damaged" in site.command("create_token", "ann", check=False).stderr
    assert "is damaged" in site.command("backup", "copy", check=False).stderr
    site.command("restore", original.backup, "--overwrite")
    site.command("create_token", "ann")

import json
import os
import shutil
from contextlib import contextmanager

import pytest

from tests.server import Server, Site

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


def everything(api):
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
        server.held = everything(api)
        yield server


@contextmanager
def restored(original, folder, **options):
    server = Server(folder, workers=1, **options)
    counts = json.loads(server.command("restore", original.backup, "--json").stdout)
    assert counts == {"datasets": 3, "samples": 353, "users": 1, "former_database": None}
    with server:
        yield server


def check_restore(original, folder, **options):
    with restored(original, folder, **options) as server:
        api = server.client(original.secret)
        assert everything(api) == original.held
        assert api.post("datasets/fruit/undo/", json={}).ok
        assert api.get("datasets/fruit/").json()["labels"] == {"banana": 2, "Äpfel": 1}
        added = api.post("datasets/fruit/samples/", json=SAMPLES[1]).json()["id"]
        assert added > original.last_id

        assert (
            "Stop it first" in server.command("restore", original.backup, "--overwrite", check=False).stderr
        )
        server.kill()
        assert "Add --overwrite" in server.command("restore", original.backup, check=False).stderr
        server.command("restore", original.backup, "--overwrite")
        api = server.start().client(original.secret)
        assert everything(api) == original.held
        assert api.post("datasets/fruit/samples/", json=SAMPLES[1]).json()["id"] > added


def test_a_restored_backup_is_the_same_site(original, tmp_path):
    check_restore(original, tmp_path, env=SQLITE)
    assert len(list(tmp_path.glob("data/backups/before-restore-*.sqlite3"))) == 1
    assert original.backup.stat().st_mode & 0o077 == 0


@pytest.mark.skipif(not os.environ.get("DATABASE_URL"), reason="needs PostgreSQL")
def test_a_move_to_postgresql_is_the_same_site(original, tmp_path):
    check_restore(original, tmp_path)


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
    site.command("restore", original.backup, "--overwrite")
    site.command("create_token", "ann")

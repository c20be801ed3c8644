"""A database that an earlier release wrote opens whole, answers the same and can still be undone."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from tests.server import Server
from tests.upgrade.record import PASSWORD, ask

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/sqlite.sql"))


def differences(old, new, place=""):
    """Where `new` departs from `old`. It may have more keys, and its floats may differ in their last bits."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from (
                differences(value, new[key], f"{place}/{key}") if key in new else [f"{place}/{key} is gone"]
            )
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for number, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}/{number}")
    elif new != (pytest.approx(old, rel=1e-9) if isinstance(old, float) else old):
        yield f"{place} was {old!r} and is {new!r}"


def test_a_reply_may_gain_keys_but_not_lose_or_change_any():
    old = {"votes": [{"share": 0.5}], "key": None}
    assert not list(differences(old, {"votes": [{"share": 0.5, "count": 2}], "key": None, "title": ""}))
    assert len(list(differences(old, {"votes": [{"share": 0.6}]}))) == 2
    assert len(list(differences(old, {"votes": [], "key": ""}))) == 2


def load(server, release):
    """Returns the tokens and the exchanges that go with the database."""
    url = server.env.get("DATABASE_URL")
    script = release / ("postgresql.sql" if url else "sqlite.sql")
    if url:
        with psycopg.connect(url) as database:
            database.execute(script.read_text())
    else:
        server.data_dir.mkdir()
        with closing(sqlite3.connect(server.data_dir / "knnsite.sqlite3")) as database:
            database.executescript(script.read_text())
    # A job is erased a day after it ends.
    server.query("UPDATE classifier_job SET heartbeat = CURRENT_TIMESTAMP")
    tokens, *exchanges = map(json.loads, script.with_suffix(".jsonl").read_text().splitlines())
    return tokens, exchanges


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_every_reply_is_as_it_was(tmp_path, release):
    server = Server(tmp_path, workers=1)
    tokens, exchanges = load(server, release)
    with server:
        authors = server.query(
            "SELECT username, user_name FROM classifier_change JOIN auth_user ON auth_user.id = user_id"
        )
        assert authors and all(name == kept for name, kept in authors)
        found = []
        for number, old in enumerate(exchanges, 2):
            new = ask(server.client(tokens.get(old["user"])), old["path"], old["body"])
            found += differences([old["status"], old["reply"]], list(new), f"Line {number}, {old['path']} ")
        assert not found, "\n".join(found)
        browser = server.client()
        browser.get("/accounts/login/")
        assert browser.submit("/accounts/login/", username="owner", password=PASSWORD).ok
        for page in ("", "overview/", "quality/", "review/", "history/", "share/"):
            assert browser.get(f"/datasets/seeds/{page}", allow_redirects=False).status_code == 200, page
        assert "Traceback" not in server.log

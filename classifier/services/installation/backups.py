"""Backing up SQLite, and restoring such a backup to SQLite or PostgreSQL."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import DatabaseError, connection, connections

from classifier.errors import BadInput, Conflict
from classifier.models import Change, Installation, Job
from classifier.services.installation import startup
from classifier.services.installation.postgres_move import copy_into_postgres

_BACKUP = "backup"
_OWN_FILES = ("knnsite.sqlite3", "queue.sqlite3", "restoring.sqlite3", "secret_key")


def back_up(target: Path, *, overwrite: bool) -> None:
    if connection.vendor != "sqlite":
        raise BadInput('This site is on PostgreSQL. Back it up with: pg_dump -Fc -f FILE "$DATABASE_URL"')
    if target.is_dir() or not target.parent.is_dir():
        raise BadInput(f"{target} must name a file in a folder that exists.")
    if target.resolve().parent == settings.DATA_DIR and target.name.startswith(_OWN_FILES):
        raise BadInput(f"{target} is one of the site's own files. Choose another name.")
    if target.exists() and target.stat().st_size and not overwrite:
        raise Conflict(f"{target} exists. Add --overwrite to replace it.")
    startup.copy_database(startup.database_file(), target)


def restore(source: Path, *, overwrite: bool, report: Callable[[float], None]) -> Path | None:
    """All or nothing. Returns where the SQLite database that it replaced is kept, if that held data."""
    if not source.is_file():
        raise BadInput(f"There is no file {source}.")
    holds_data = _holds_data()
    if holds_data and not overwrite:
        raise Conflict("This site has data already. Add --overwrite to replace it all with the backup.")
    kept = None
    with _working_copy(source) as copy:
        if connection.vendor == "sqlite":
            kept = _swap_in(copy, keep=holds_data)
        else:
            startup.migrate()
            copy_into_postgres(_BACKUP, _last_ids(copy), report)
    startup.prepare()
    return kept


def _holds_data() -> bool:
    """Anything but the examples as they were loaded. A database that cannot be read may hold anything."""
    connection.close()
    try:
        if not connection.introspection.table_names():
            return False
        installed = Installation.objects.first()
        changes = Change.objects.filter(time__gt=installed.created) if installed else Change.objects.all()
        return User.objects.exists() or changes.exists()
    except DatabaseError:
        if connection.vendor != "sqlite":
            raise
        return True


@contextmanager
def _working_copy(source: Path) -> Iterator[Path]:
    """A checked and upgraded copy of the backup, open as the database `_BACKUP`."""
    copy = settings.DATA_DIR / "restoring.sqlite3"
    blank = connections.configure_settings(
        {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": copy}}
    )
    connections.settings[_BACKUP] = blank["default"]
    try:
        _copy_checked(source, copy)
        startup.migrate(_BACKUP)
        # Their uploads and downloads are not in a backup.
        Job.objects.using(_BACKUP).all().delete()
        yield copy
    finally:
        connections[_BACKUP].close()
        del connections[_BACKUP], connections.settings[_BACKUP]
        copy.unlink(missing_ok=True)


def _copy_checked(source: Path, copy: Path) -> None:
    try:
        startup.copy_database(source, copy)
        with closing(sqlite3.connect(copy)) as database:
            ours = database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [Change._meta.db_table])
            sound = ours.fetchall() and database.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:
        sound = False
    if not sound:
        raise BadInput(f"{source} is not a knnsite backup, or it is damaged. Nothing was changed.")


def _last_ids(path: Path) -> dict[str, int]:
    """The highest id that each table has ever given, which may be a deleted row's."""
    with closing(sqlite3.connect(path)) as database:
        return dict(database.execute("SELECT name, seq FROM sqlite_sequence"))


def _swap_in(copy: Path, *, keep: bool) -> Path | None:
    live = startup.database_file()
    connections.close_all()
    # Ids given out since the backup are not given again, if the old database can still say what they were.
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(copy)) as database, database:
        for table, last in (Counter(_last_ids(live)) | Counter(_last_ids(copy))).items():
            database.execute("DELETE FROM sqlite_sequence WHERE name = ?", [table])
            database.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", [table, last])
    kept = startup.place_for_copy("before-restore") if keep else None
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            part = Path(f"{live}{suffix}")
            part.rename(f"{kept}{suffix}") if kept else part.unlink()
    copy.replace(live)
    return kept

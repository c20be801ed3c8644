"""Backing up SQLite, and restoring such a backup to SQLite or PostgreSQL."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import DatabaseError, connection, connections

from classifier.errors import BadInput, Conflict, NotFound
from classifier.models import Change, Installation, Invitation, Job, Revocation, Token
from classifier.services.installation import startup
from classifier.services.installation.postgres_move import (
    copy_into_postgres,
    copy_out_of_postgres,
    require_alone,
)

_BACKUP, _FORMER = "restoring", "replacing"
_OWN_FILES = ("knnsite.sqlite3", "queue.sqlite3", f"{_BACKUP}.sqlite3", "secret_key")


@dataclass(frozen=True)
class Restored:
    former_database: Path | None  # a copy of what was replaced, if that held data
    revocations_known: bool  # whether what was replaced could say which tokens were revoked


def back_up(target: Path, *, overwrite: bool) -> Path:
    """Returns the database that it copied, which it leaves as it is."""
    if connection.vendor != "sqlite":
        raise BadInput('This site is on PostgreSQL. Back it up with: pg_dump -Fc -f FILE "$DATABASE_URL"')
    source = startup.database_file()
    if not (source.exists() and _holds_data()):
        raise NotFound(
            f"{settings.DATA_DIR} holds no site with users or data, so nothing was backed up. "
            "Set KNNSITE_DATA_DIR to the data folder that the site runs with."
        )
    if target.is_dir() or not target.parent.is_dir():
        raise BadInput(f"{target} must name a file in a folder that exists.")
    if target.resolve().parent == settings.DATA_DIR and target.name.startswith(_OWN_FILES):
        raise BadInput(f"{target} is one of the site's own files. Choose another name.")
    if target.exists() and target.stat().st_size and not overwrite:
        raise Conflict(f"{target} exists. Add --overwrite to replace it.")
    startup.copy_database(source, target)
    return source


def restore(source: Path, *, overwrite: bool, report: Callable[[float], None]) -> Restored:
    """All or nothing."""
    if not source.is_file():
        raise BadInput(f"There is no file {source}.")
    holds_data = _holds_data()
    if holds_data and not overwrite:
        raise Conflict("This site has data already. Add --overwrite to replace it all with the backup.")
    with _working_copy(source) as copy:
        kept = startup.place_for_copy("before-restore") if holds_data else None
        revocations_known = holds_data and _revoke_again()
        if connection.vendor == "sqlite":
            _swap_in(copy, kept)
        else:
            require_alone()
            startup.migrate()
            if kept:
                _keep_postgres(kept)
            copy_into_postgres(_BACKUP, _last_ids(copy), report)
    startup.prepare()
    return Restored(kept, revocations_known)


def _revoke_again() -> bool:
    """Revoke in the backup whatever the site has revoked. False if its database cannot say."""
    try:
        revoked = [Revocation(digest=each) for each in Revocation.objects.values_list("digest", flat=True)]
    except DatabaseError:
        return False
    Revocation.objects.using(_BACKUP).bulk_create(revoked, ignore_conflicts=True)
    for model in (Token, Invitation):
        model.objects.using(_BACKUP).filter(digest__in=Revocation.objects.values("digest")).delete()
    return True


def _keep_postgres(kept: Path) -> None:
    """As a backup, which `restore` can load again."""
    with _scratch_database(_FORMER) as path:
        startup.migrate(_FORMER)
        copy_out_of_postgres(_FORMER)
        path.rename(kept)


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
def _scratch_database(alias: str) -> Iterator[Path]:
    """An empty SQLite database, open as `alias`. Its file is erased afterwards unless it was moved."""
    path = settings.DATA_DIR / f"{alias}.sqlite3"
    path.unlink(missing_ok=True)
    path.touch(mode=0o600)
    blank = connections.configure_settings(
        {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": path}}
    )
    connections.settings[alias] = blank["default"]
    try:
        yield path
    finally:
        connections[alias].close()
        del connections[alias], connections.settings[alias]
        path.unlink(missing_ok=True)


@contextmanager
def _working_copy(source: Path) -> Iterator[Path]:
    """A checked and upgraded copy of the backup, open as the database `_BACKUP`."""
    with _scratch_database(_BACKUP) as copy:
        _copy_checked(source, copy)
        startup.migrate(_BACKUP)
        # Their uploads and downloads are not in a backup.
        Job.objects.using(_BACKUP).all().delete()
        yield copy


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


def _swap_in(copy: Path, kept: Path | None) -> None:
    live = startup.database_file()
    connections.close_all()
    # Ids given out since the backup are not given again, if the old database can still say what they were.
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(copy)) as database, database:
        for table, last in (Counter(_last_ids(live)) | Counter(_last_ids(copy))).items():
            database.execute("DELETE FROM sqlite_sequence WHERE name = ?", [table])
            database.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", [table, last])
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            part = Path(f"{live}{suffix}")
            part.rename(f"{kept}{suffix}") if kept else part.unlink()
    copy.replace(live)

"""Getting the database ready. Every command does this first, so each step is quick and safe to repeat."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from filelock import FileLock

from classifier.errors import Conflict
from classifier.models import Installation
from classifier.services.work import queue

logger = logging.getLogger(__name__)

_ADVISORY_LOCK = int.from_bytes(b"knnsite")


def prepare() -> None:
    with _alone():
        migrate()
        queue.create_tables()
        if not Installation.objects.exists():
            from classifier.services.installation.examples import load_examples  # Loads the engine.

            with transaction.atomic():
                load_examples()
                Installation.objects.create()


@contextmanager
def _alone() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR / "startup.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_ADVISORY_LOCK])


def migrate(alias: str = DEFAULT_DB_ALIAS) -> None:
    executor = MigrationExecutor(connections[alias])
    applied = executor.loader.applied_migrations
    if any(key[0] == "classifier" and key not in executor.loader.disk_migrations for key in applied):
        raise Conflict("This database was made by a newer version of knnsite. Upgrade knnsite to use it.")
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        if applied and alias == DEFAULT_DB_ALIAS and connection.vendor == "sqlite":
            copy = place_for_copy("before-upgrade")
            copy_database(database_file(), copy)
            logger.info("Upgrading the database. A copy of it as it was is in %s", copy)
        call_command("migrate", database=alias, interactive=False, verbosity=0, skip_checks=True)


def database_file() -> Path:
    return Path(connection.settings_dict["NAME"])


def place_for_copy(occasion: str) -> Path:
    path = settings.DATA_DIR / "backups" / f"{occasion}-{timezone.now():%Y%m%d-%H%M%S-%f}.sqlite3"
    path.parent.mkdir(exist_ok=True)
    return path


def copy_database(source: Path, target: Path) -> None:
    """One moment of a SQLite database, while others write to it. `target` appears whole or not at all."""
    draft = target.with_name(f"{target.name}.partial")
    draft.unlink(missing_ok=True)
    try:
        draft.touch(mode=0o600)
        with closing(sqlite3.connect(source)) as original:
            # Row by row, since a copy of the pages would carry deleted values in their free space.
            original.execute("VACUUM INTO ?", [str(draft.absolute())])
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)

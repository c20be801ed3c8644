"""The queue that wakes a worker for a job. It may lose or repeat a message: the Job row is the truth."""

from functools import cache
from uuid import UUID

from django.conf import settings
from django.db import close_old_connections, connection
from django.utils.module_loading import import_string
from huey import Huey, PostgresHuey, SqliteHuey
from huey.api import TaskWrapper


def _run_job(job_id: UUID) -> None:
    close_old_connections()
    import_string("classifier.services.work.job_runs.run_queued")(job_id)


@cache
def _task() -> TaskWrapper:
    if connection.vendor == "sqlite":
        path = str(settings.DATA_DIR / "queue.sqlite3")
        store = SqliteHuey("knnsite", results=False, create_tables=False, filename=path)
    else:
        address = connection.get_connection_params()
        del address["cursor_factory"], address["context"]
        store = PostgresHuey("knnsite", results=False, create_tables=False, **address)
    return store.task(name="run_job")(_run_job)


def huey() -> Huey:
    return _task().huey


def create_tables() -> None:
    """Leaves no connection open, so it is safe before a fork."""
    huey().storage.initialize_schema()


def enqueue(job_id: UUID) -> None:
    _task()(job_id)


def is_empty() -> bool:
    return not huey().pending_count()

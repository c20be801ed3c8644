"""What all commands share: a ready database, --json, clear failures and a progress bar."""

import errno
import fcntl
import resource
import sqlite3
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

import msgspec
from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser, OutputWrapper
from django.db import OperationalError
from tqdm import tqdm

from classifier.errors import Conflict, Refusal, Unavailable
from classifier.management.terminal import printable, printable_json
from classifier.models import Dataset, Job
from classifier.services.access import OPERATOR, Actor
from classifier.services.installation import startup
from classifier.services.outages import as_refusal

# The most that macOS lets a process ask for.
_OPEN_FILES = 10_240


class SiteCommand(BaseCommand):
    """Write `add_arguments` and `handle`. Print with `report`, and fail by raising a Refusal."""

    requires_system_checks = ["knnsite"]
    suppressed_base_arguments = {
        "--force-color",
        "--no-color",
        "--pythonpath",
        "--settings",
        "--skip-checks",
        "--verbosity",
        "--version",
    }
    # False for a command that must find the database as it is, neither made nor upgraded.
    prepares_database = True
    # True for a command that replaces the database, and so needs the data folder to itself.
    replaces_database = False
    _called_from_command_line: bool

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", help="Print the result, or the error, as JSON.")
        return parser

    def execute(self, *args: Any, **options: Any) -> Any:
        self.json = options["json"]
        if options.get("stdout"):
            self.stdout = OutputWrapper(options["stdout"])
        try:
            # Code that calls a command has its database ready.
            if not self._called_from_command_line:
                return super().execute(*args, **options)
            _allow_more_open_files()
            with self._hold_data_folder():
                self.check(tags=["knnsite"])
                if self.prepares_database:
                    startup.prepare()
                return super().execute(*args, **options | {"skip_checks": True})
        except KeyboardInterrupt:
            raise CommandError("Interrupted.", returncode=130) from None
        except Exception as error:
            refusal = _for_operator(error)
            if refusal is None:
                raise
            if self.json:
                self.report({"error": refusal.describe()}, "")
            raise CommandError(refusal.message) from error

    def _hold_data_folder(self) -> IO[str]:
        lock = (settings.DATA_DIR / "in-use.lock").open("a")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB if self.replaces_database else fcntl.LOCK_SH)
        except BlockingIOError:
            lock.close()
            raise Conflict("A server, worker or command is using this data folder. Stop it first.") from None
        return lock

    def report(self, data: Any, text: str) -> None:
        """Print `data` under --json, and `text` otherwise."""
        if self.json:
            self.stdout.write(printable_json(msgspec.json.encode(data).decode()))
        else:
            self.stdout.write(printable(text, keep="\t\n"))
        self.stdout.flush()

    def run_job(
        self,
        kind: str,
        *,
        dataset: Dataset | None = None,
        options: Mapping[str, Any] | None = None,
        user: Actor = OPERATOR,
    ) -> Job:
        """Run a job in this process. It comes back done, or its error is raised."""
        # These load the engine, which takes a second that most commands can do without.
        from classifier.services.work.job_runs import JOB_KINDS
        from classifier.services.work.jobs import run_job_now

        with progress_bar(JOB_KINDS[kind].title) as advance:
            job = run_job_now(user=user, kind=kind, dataset=dataset, options=options, on_progress=advance)
        if job.state != Job.State.DONE:
            error = job.error or {"code": "cancelled", "message": "The job was cancelled.", "fields": {}}
            refusal = Refusal(error["message"], fields=error["fields"])
            refusal.code = error["code"]
            raise refusal
        return job


def _allow_more_open_files() -> None:
    """Each client and each cached dataset holds one, and the default is 1,024, or 256 on macOS."""
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(_OPEN_FILES, ceiling)), ceiling))


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share done. It draws on a terminal only."""
    shape = "{desc} {percentage:3.0f}% |{bar}| {elapsed}"
    with tqdm(desc=title, total=1, bar_format=shape, leave=False, disable=not sys.stderr.isatty()) as bar:
        yield lambda share: bar.update(share - bar.n)


def _for_operator(error: Exception) -> Refusal | None:
    """Unlike a visitor, whoever runs a command may be told the paths and addresses concerned."""
    refusal = as_refusal(error)
    if refusal and isinstance(error, OperationalError):
        return Unavailable(f"{refusal.message} ({' '.join(str(error).split())})")
    if getattr(error.__cause__ or error, "sqlite_errorname", None) in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
        return Unavailable(f"{startup.database_file()} is damaged. Restore a backup with --overwrite.")
    if isinstance(error, sqlite3.OperationalError):
        return Unavailable(f"SQLite failed: {error}.")
    if refusal is None and isinstance(error, OSError) and (error.filename or error.errno == errno.EPIPE):
        return Refusal(f"{error.filename or 'Output'}: {error.strerror}.")
    return refusal

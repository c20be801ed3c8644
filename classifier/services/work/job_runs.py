"""Running one attempt at a job, such that a killed or superseded attempt commits nothing."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from threading import BoundedSemaphore, Event, Thread
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib.auth.models import User
from django.db import Error as DatabaseError
from django.db import connection
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.utils.module_loading import import_string
from msgspec import to_builtins

from classifier.errors import Error, Forbidden
from classifier.models import Dataset, Job, Role
from classifier.services.access import OPERATOR, Actor, no_such_dataset, require_role
from classifier.services.outages import as_refusal
from classifier.services.work import queue

logger = logging.getLogger(__name__)


class JobKind(NamedTuple):
    title: str
    role: Role
    handler: str  # a function from a Run to the job's result, imported only when such a job runs


JOB_KINDS = {
    "import": JobKind("Importing", Role.EDITOR, "classifier.services.files.imports.run_import"),
    "classify_file": JobKind(
        "Classifying a file", Role.VIEWER, "classifier.services.files.file_answers.run_classify_file"
    ),
    "tune": JobKind("Tuning", Role.EDITOR, "classifier.services.quality.tuning.run_tuning"),
    "evaluate": JobKind("Evaluating", Role.VIEWER, "classifier.services.quality.evaluation.run_evaluation"),
    "copy": JobKind("Copying", Role.VIEWER, "classifier.services.copying.run_copy"),
}

MOST_ATTEMPTS = 3
HEARTBEAT_SECONDS = 0.5
# Longer than a heartbeat can wait for SQLite's write lock. By the database's clock, as machines' differ.
STALE_AFTER = timedelta(seconds=20)
WORKER_THREADS = 4
_long_places = BoundedSemaphore(WORKER_THREADS // 2)
_running: set["Run"] = set()

_FAULT = Error("server_error", "The job failed through a fault on the server.", {})
_GIVEN_UP = Error(
    "interrupted",
    "The job was interrupted, and has been given up. The server may be short of memory for it.",
    {},
)


class Stopped(Exception):
    """The job was cancelled, or another attempt has taken it over."""


class Run:
    """What a handler gets. If `job.result` is set, an earlier attempt committed that much already."""

    def __init__(self, job: Job, on_progress: Callable[[float], None] | None = None):
        self.job = job
        self.options: dict[str, Any] = job.options
        self.progress = 0.0
        self.stopped = False
        self._on_progress = on_progress

    @property
    def user(self) -> Actor:
        """Read afresh, since rights may be taken away while a job runs."""
        if self.job.user_id is None:
            return OPERATOR
        user = User.objects.filter(pk=self.job.user_id, is_active=True).first()
        if user is None:
            raise Forbidden("The user who started this job is no longer active.")
        return user

    @property
    def dataset(self) -> Dataset:
        """Read afresh, with the user's role checked again."""
        dataset = self._stored_dataset()
        require_role(self.user, dataset, JOB_KINDS[self.job.kind].role)
        return dataset

    def _stored_dataset(self) -> Dataset:
        dataset = Dataset.objects.filter(pk=self.job.dataset_id or 0).first()
        if dataset is None:
            raise no_such_dataset()
        return dataset

    def report(self, progress: float) -> None:
        """Cheap, so call it often: this is where a cancelled job stops."""
        if self.stopped:
            raise Stopped
        self.progress = max(self.progress, min(progress, 1.0))
        if self._on_progress:
            self._on_progress(self.progress)

    def part(self, start: float, end: float) -> Callable[[float], None]:
        """A `report` for a step that takes the job from `start` to `end`."""
        return lambda share: self.report(start + share * (end - start))

    def commit(self, result: object, *, dataset: Dataset | None = None, done: bool = True) -> None:
        """Call inside the transaction that stores the work, so that it is stored once or not at all.

        `dataset` hands the job over to a dataset that it made. The user's rights are checked once more.
        """
        user = self.user
        if dataset is not None or self.job.dataset_id:
            require_role(user, dataset or self._stored_dataset(), JOB_KINDS[self.job.kind].role)
        fields: dict[str, Any] = {"result": to_builtins(result)}
        if dataset is not None:
            fields["dataset"] = dataset
        if done:
            fields |= {"state": Job.State.DONE, "progress": 1.0}
        if not self.row().update(heartbeat=Now(), **fields):
            raise Stopped
        for name, value in fields.items():
            setattr(self.job, name, value)

    def row(self) -> QuerySet[Job]:
        """Empty once this attempt is no longer the job's."""
        return Job.objects.filter(pk=self.job.pk, attempt=self.job.attempt, state=Job.State.RUNNING)


def run_queued(job_id: UUID) -> None:
    """Safe to call twice for one job: only one call claims it."""
    waiting = Job.objects.filter(pk=job_id, state=Job.State.QUEUED)
    job = waiting.first()
    if job is None or (job.long and not _long_places.acquire(blocking=False)):
        return
    try:
        claim = {"state": Job.State.RUNNING, "attempt": F("attempt") + 1, "heartbeat": Now()}
        if waiting.filter(attempt=job.attempt).update(**claim):
            job.attempt += 1
            run(job)
    finally:
        if job.long:
            _long_places.release()


def run(job: Job, on_progress: Callable[[float], None] | None = None) -> None:
    """If the database is too far gone to record a failure, the job goes stale and is tried again."""
    attempt = Run(job, on_progress)
    _running.add(attempt)
    try:
        with _heartbeat(attempt):
            result = import_string(JOB_KINDS[job.kind].handler)(attempt)
        if job.state != Job.State.DONE:
            attempt.commit(result)
    except Stopped:
        pass
    except Exception as error:
        _fail(attempt, error)
    finally:
        _running.discard(attempt)
    _clear_files(job)


def _fail(attempt: Run, error: Exception) -> None:
    job, refusal = attempt.job, as_refusal(error)
    failed = end_early(attempt.row(), refusal.describe() if refusal else _FAULT)
    # Cancelling takes a job's files from under it, which is no fault.
    if refusal is None and (failed or job.state == Job.State.DONE):
        logger.error("%s job %s failed", job.kind, job.pk, exc_info=error)


def end_early(jobs: QuerySet[Job], error: Error | None) -> int:
    """Fail the jobs, or with no `error` cancel them.

    One that has stored its work is done all the same, or the user would do it twice.
    """
    state = Job.State.FAILED if error else Job.State.CANCELLED
    ended = jobs.filter(result__isnull=True).update(state=state, error=to_builtins(error))
    outcome = f"failed. {error.message}" if error else "was cancelled."
    for job_id, stored in jobs.filter(result__isnull=False).values_list("pk", "result"):
        result = stored or {}
        messages = [*result.get("messages", []), f"This is stored, but a later step {outcome}"]
        done = {"state": Job.State.DONE, "progress": 1, "result": result | {"messages": messages}}
        ended += jobs.filter(pk=job_id).update(**done)
    return ended


def hand_back() -> None:
    """For a worker about to exit: the next one takes up its jobs at once, not when they go stale."""
    for attempt in list(_running):
        attempt.row().update(state=Job.State.QUEUED, progress=0)


def _clear_files(job: Job) -> None:
    state = Job.objects.filter(pk=job.pk).values_list("state", flat=True).first()
    if state == Job.State.DONE:
        clear_upload(job)
    elif state not in Job.OPEN:
        shutil.rmtree(job.folder, ignore_errors=True)


def clear_upload(job: Job) -> None:
    job.upload.unlink(missing_ok=True)
    with suppress(OSError):  # it holds a download
        job.folder.rmdir()


@contextmanager
def _heartbeat(attempt: Run) -> Iterator[None]:
    ended = Event()

    def beat() -> None:
        while not ended.wait(HEARTBEAT_SECONDS):
            try:
                attempt.stopped = not attempt.row().update(heartbeat=Now(), progress=attempt.progress)
            except DatabaseError:
                connection.close()
        connection.close()

    # Inside a caller's transaction, another connection cannot see the job.
    if not connection.in_atomic_block:
        Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def revive_jobs() -> None:
    """Queue again the jobs whose worker died, and those that the queue lost or had no place for."""
    stale = Job.objects.filter(state=Job.State.RUNNING, heartbeat__lt=Now() - STALE_AFTER)
    if stale.exists():
        end_early(stale.filter(attempt__gte=MOST_ATTEMPTS), _GIVEN_UP)
        stale.filter(attempt__lt=MOST_ATTEMPTS).update(state=Job.State.QUEUED, progress=0)
    if queue.is_empty():
        waiting = Job.objects.filter(state=Job.State.QUEUED).order_by("created")
        for job_id in waiting.values_list("pk", flat=True):
            queue.enqueue(job_id)

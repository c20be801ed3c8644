"""Starting, finding and cancelling long work."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any
from uuid import UUID

from django.conf import settings
from django.core.files.move import file_move_safe
from django.core.files.uploadedfile import TemporaryUploadedFile
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from classifier.errors import Busy, NotFound, Unavailable
from classifier.models import Dataset, Job, Role
from classifier.services.access import Actor, require_role, require_sign_in, role_of
from classifier.services.work import job_runs, queue

# An upload is held on disk about three times over: as the file, as stored samples and as their cache.
_DISK_A_BYTE = 4
_DISK_RESERVE = 200_000_000


def start_job(
    *,
    user: Actor,
    kind: str,
    dataset: Dataset | None = None,
    options: Mapping[str, Any] | None = None,
    upload: IO[bytes] | Path | None = None,
    long: bool = False,
) -> Job:
    """Queue it. `upload` is moved to `job.upload`. Few `long` jobs run at once, so others never wait."""
    job = _new_job(user, kind, dataset, options, long)
    limit = settings.LIMITS.waiting_jobs
    if user.pk is not None and Job.objects.filter(user_id=user.pk, state__in=Job.OPEN).count() >= limit:
        raise Busy(f"You have {limit} jobs waiting, which is the limit. Let one finish, or cancel one.")
    try:
        if upload is not None:
            keep_upload(upload, job.upload)
        job.save(force_insert=True)
    except BaseException:
        shutil.rmtree(job.folder, ignore_errors=True)
        raise
    if settings.RUN_JOBS_INLINE:
        job_runs.run_queued(job.pk)
        job.refresh_from_db()
    else:
        transaction.on_commit(lambda: queue.enqueue(job.pk), robust=True)
    return job


def run_job_now(
    *,
    user: Actor,
    kind: str,
    dataset: Dataset | None = None,
    options: Mapping[str, Any] | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Job:
    """Run it here, for a command. It comes back ended; if the command is killed, no worker takes it up."""
    job = _new_job(user, kind, dataset, options, long=False)
    job.state, job.attempt = Job.State.RUNNING, job_runs.MOST_ATTEMPTS
    job.save(force_insert=True)
    try:
        job_runs.run(job, on_progress)
    except KeyboardInterrupt:
        _cancel(job)
        raise
    job.refresh_from_db()
    return job


def _new_job(
    user: Actor, kind: str, dataset: Dataset | None, options: Mapping[str, Any] | None, long: bool
) -> Job:
    if dataset is not None:
        require_role(user, dataset, job_runs.JOB_KINDS[kind].role)
    require_sign_in(user)
    return Job(kind=kind, user_id=user.pk, dataset=dataset, options=dict(options or {}), long=long)


def require_disk_space(size: int) -> None:
    """Refuse large work that would leave the database no room."""
    free = min(shutil.disk_usage(folder).free for folder in (settings.UPLOAD_DIR, settings.DATA_DIR))
    if free < _DISK_RESERVE + _DISK_A_BYTE * size:
        raise Unavailable(
            "The server's disk is nearly full, so this was not started. Tell its administrator."
        )


def keep_upload(upload: IO[bytes] | Path, path: Path) -> None:
    """Move an uploaded file to `path`, without copying it where it is on disk already."""
    source = Path(upload.temporary_file_path()) if isinstance(upload, TemporaryUploadedFile) else upload
    require_disk_space(source.stat().st_size if isinstance(source, Path) else 0)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(source, Path):
        file_move_safe(str(source), str(path), allow_overwrite=True)
    else:
        with path.open("wb") as target:
            shutil.copyfileobj(source, target)


def get_job(*, user: Actor, job_id: UUID) -> Job:
    """A job is seen by its dataset's editors, and by its starter while they still hold the role it takes."""
    job = Job.objects.select_related("dataset").filter(pk=job_id).first()
    if job is None or not _may_see(user, job):
        raise NotFound("There is no such job, or it is someone else's.")
    return job


def _may_see(user: Actor, job: Job) -> bool:
    started_it = user.pk is not None and user.pk == job.user_id
    if job.dataset is None:
        return started_it or user.is_superuser
    needed = job_runs.JOB_KINDS[job.kind].role if started_it else Role.EDITOR
    return job.dataset.state == Dataset.State.LIVE and role_of(user, job.dataset) >= needed


def recent_jobs(*, user: Actor, dataset: Dataset, role: Role) -> QuerySet[Job]:
    """The jobs that a user of this role may open, newest first. Ended ones are kept for a day."""
    if user.pk is None:
        return Job.objects.none()
    # The site evaluates a dataset again after each change, which nobody is waiting for.
    asked_for = dataset.jobs.exclude(kind="evaluate", user=None)
    jobs = asked_for.select_related("user").defer("result").order_by("-created")
    allowed = [name for name, kind in job_runs.JOB_KINDS.items() if role >= kind.role]
    return jobs if role >= Role.EDITOR else jobs.filter(user_id=user.pk, kind__in=allowed)


def jobs_without_dataset(*, user: Actor) -> QuerySet[Job]:
    """The user's imports of new datasets that have yet to end."""
    if user.pk is None:
        return Job.objects.none()
    jobs = Job.objects.filter(user_id=user.pk, dataset=None, state__in=Job.OPEN)
    return jobs.select_related("user").order_by("-created")


def is_stalled(job: Job) -> bool:
    """Whether its worker has stopped. A worker that is up takes such a job again."""
    stale = Job.objects.filter(pk=job.pk, heartbeat__lt=Now() - job_runs.STALE_AFTER)
    return job.state == Job.State.RUNNING and stale.exists()


def cancel_job(*, user: Actor, job_id: UUID) -> Job:
    """A job that has ended stays as it ended."""
    job = get_job(user=user, job_id=job_id)
    _cancel(job)
    job.refresh_from_db()
    return job


def _cancel(job: Job) -> None:
    if job_runs.end_early(Job.objects.filter(pk=job.pk, state__in=Job.OPEN), None):
        shutil.rmtree(job.folder, ignore_errors=True)

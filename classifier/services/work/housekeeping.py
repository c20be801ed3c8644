"""Erasing what is no longer needed. The job worker does this often; each step is safe to repeat."""

import math
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import chain
from threading import Event

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from classifier.errors import NotFound
from classifier.models import Batch, Category, Change, Dataset, Job, Sample
from classifier.services.arrays import cache_files
from classifier.services.database import fetch_rows, sqlite_pragmas, yielding_transaction
from classifier.services.store.erasing import erase_unused
from classifier.services.store.history import trim_undo
from classifier.services.work.job_runs import clear_upload

# An import touches its batches several times a second.
ABANDONED_AFTER = timedelta(minutes=2)
DOWNLOADS_KEPT = timedelta(days=1)
_ROWS_A_DELETE = 10_000
_ERASING_SECONDS = 5
# How long a file that no job wants may lie untouched, by its folder. A job's folder is made just before
# its row, and a request may still be reading what it received.
_GRACE = {"jobs": ABANDONED_AFTER, "incoming": timedelta(minutes=10), "previews": DOWNLOADS_KEPT}
# Looking for unused values may read every sample, so a dataset of a million waits a minute between looks.
_REST_A_SAMPLE = 6e-5
_last_looked: dict[int, float] = {}
_log_is_clean = Event()


def tidy() -> None:
    """Erases rows for a few seconds at most, so that a large dataset does not hold up the rest."""
    _erase_old_files()
    cache_files.erase_orphans()
    trim_undo()
    _discard_abandoned_imports()
    now, deadline = timezone.now(), time.monotonic() + _ERASING_SECONDS
    for _ in chain(
        _erase_rows(Job.objects.exclude(state__in=Job.OPEN).filter(heartbeat__lt=now - DOWNLOADS_KEPT)),
        _erase_rows(Session.objects.filter(expire_date__lt=now)),
        _erase_discarded_batches(),
        _erase_deleted_datasets(),
        _erase_unused_values(),
    ):
        _log_is_clean.clear()
        if time.monotonic() > deadline:
            break
    if not _log_is_clean.is_set() and _empty_log():
        _log_is_clean.set()


def _empty_log() -> bool:
    """SQLite's write-ahead log holds pages as they were before the erasing. False if it is being read."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return True
    # Waiting for a reader would hold up every writer meanwhile.
    with sqlite_pragmas(busy_timeout=0):
        ((busy, *_),) = fetch_rows("PRAGMA wal_checkpoint(TRUNCATE)", [])
    return not busy


def _discard_abandoned_imports() -> None:
    long_ago = timezone.now() - ABANDONED_AFTER
    batches = Batch.objects.filter(state=Batch.State.STAGING, touched__lt=long_ago)
    if batches.exists():
        batches.update(state=Batch.State.DISCARDED)
    staged = Dataset.every.filter(state=Dataset.State.STAGING, created__lt=long_ago)
    datasets = staged.exclude(batches__state=Batch.State.STAGING)
    if datasets.exists():
        datasets.update(state=Dataset.State.DELETED)


def _erase_rows(rows: QuerySet) -> Iterator[None]:
    """A little at a time, so that other writers get their turn."""
    remaining = rows
    while ids := list(remaining.order_by("pk").values_list("pk", flat=True)[:_ROWS_A_DELETE]):
        with yielding_transaction():
            rows.filter(pk__gte=ids[0], pk__lte=ids[-1]).delete()
        yield
        remaining = rows.filter(pk__gt=ids[-1])


def _erase_discarded_batches() -> Iterator[None]:
    discarded = Batch.objects.filter(state=Batch.State.DISCARDED)
    for dataset_id in set(discarded.values_list("dataset_id", flat=True)):
        batches = list(discarded.filter(dataset_id=dataset_id)[:_ROWS_A_DELETE])
        ids, first_id = [each.pk for each in batches], min((each.first_id for each in batches), default=0)
        yield from _erase_rows(Sample.every.filter(dataset_id=dataset_id, pk__gte=first_id, batch_id__in=ids))
        Dataset.every.filter(pk=dataset_id).update(needs_erasing=True)
        discarded.filter(pk__in=ids).delete()


def _erase_unused_values() -> Iterator[None]:
    for dataset in Dataset.objects.filter(needs_erasing=True).defer("import_profile"):
        rested = time.monotonic() - _last_looked.get(dataset.pk, -math.inf)
        if rested > _REST_A_SAMPLE * dataset.sample_count:
            _last_looked[dataset.pk] = time.monotonic()
            with suppress(NotFound):
                if erase_unused(dataset):
                    yield


def _erase_deleted_datasets() -> Iterator[None]:
    for dataset in Dataset.every.filter(state=Dataset.State.DELETED):
        # First, so that an import still writing to it stops.
        dataset.batches.update(state=Batch.State.DISCARDED)
        yield from _erase_rows(Sample.every.filter(dataset=dataset))
        yield from _erase_rows(Category.objects.filter(feature__dataset=dataset))
        yield from _erase_rows(Change.objects.filter(dataset=dataset))
        dataset.delete()


def _erase_old_files() -> None:
    """Whatever no job wants: previews after a day, and what a killed process left sooner."""
    paths = set(settings.UPLOAD_DIR.glob("*/*"))
    for job in Job.objects.filter(state__in=[*Job.OPEN, Job.State.DONE]).only("state"):
        if job.folder in paths and not job.open:
            clear_upload(job)
        paths.discard(job.folder)
    for path in paths:
        grace = _GRACE.get(path.parent.name)
        with suppress(FileNotFoundError):  # another machine is tidying too
            if grace and path.stat().st_mtime < time.time() - grace.total_seconds():
                shutil.rmtree(path) if path.is_dir() else path.unlink()

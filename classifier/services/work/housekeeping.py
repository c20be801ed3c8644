"""Erasing what is no longer needed. The job worker does this often; each step is safe to repeat."""

import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import chain

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from classifier.models import Batch, Category, Change, Dataset, Job, Sample
from classifier.services.arrays import cache_files
from classifier.services.database import let_others_write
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
    ):
        if time.monotonic() > deadline:
            break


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
        began = time.monotonic()
        rows.filter(pk__gte=ids[0], pk__lte=ids[-1]).delete()
        let_others_write(began)
        yield
        remaining = rows.filter(pk__gt=ids[-1])


def _erase_discarded_batches() -> Iterator[None]:
    discarded = Batch.objects.filter(state=Batch.State.DISCARDED)
    for dataset_id in set(discarded.values_list("dataset_id", flat=True)):
        batches = list(discarded.filter(dataset_id=dataset_id)[:_ROWS_A_DELETE])
        ids, first_id = [each.pk for each in batches], min((each.first_id for each in batches), default=0)
        yield from _erase_rows(Sample.every.filter(dataset_id=dataset_id, pk__gte=first_id, batch_id__in=ids))
        discarded.filter(pk__in=ids).delete()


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

"""Erasing what is no longer needed. The job worker does this often; each step is safe to repeat."""

import shutil
import time
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import Min, QuerySet
from django.utils import timezone

from classifier.models import Batch, Category, Change, Dataset, Job, Sample
from classifier.services import cache_files
from classifier.services.database import let_others_write
from classifier.services.history import trim_undo

# An import touches its batches several times a second.
ABANDONED_AFTER = timedelta(minutes=2)
DOWNLOADS_KEPT = timedelta(days=1)
_ROWS_A_DELETE = 10_000


def tidy() -> None:
    trim_undo()
    _doom_abandoned_imports()
    _erase_doomed_batches()
    _erase_deleted_datasets()
    _erase_old_files()
    _erase_rows(Session.objects.filter(expire_date__lt=timezone.now()))
    cache_files.erase_orphans()


def _doom_abandoned_imports() -> None:
    long_ago = timezone.now() - ABANDONED_AFTER
    batches = Batch.objects.filter(state=Batch.State.STAGING, touched__lt=long_ago)
    if batches.exists():
        batches.update(state=Batch.State.DOOMED)
    staged = Dataset.every.filter(state=Dataset.State.STAGING, created__lt=long_ago)
    datasets = staged.exclude(batches__state=Batch.State.STAGING)
    if datasets.exists():
        datasets.update(state=Dataset.State.DELETED)


def _erase_rows(rows: QuerySet) -> None:
    """A little at a time, so that other writers get their turn."""
    remaining = rows
    while ids := list(remaining.order_by("pk").values_list("pk", flat=True)[:_ROWS_A_DELETE]):
        began = time.monotonic()
        rows.filter(pk__gte=ids[0], pk__lte=ids[-1]).delete()
        let_others_write(began)
        remaining = rows.filter(pk__gt=ids[-1])


def _erase_doomed_batches() -> None:
    doomed = Batch.objects.filter(state=Batch.State.DOOMED)
    for dataset_id in set(doomed.values_list("dataset_id", flat=True)):
        ids = list(doomed.filter(dataset_id=dataset_id).values_list("pk", flat=True)[:_ROWS_A_DELETE])
        batches = Batch.objects.filter(pk__in=ids)
        first_id = batches.aggregate(first=Min("first_id", default=0))["first"]
        _erase_rows(Sample.every.filter(dataset_id=dataset_id, pk__gte=first_id, batch_id__in=ids))
        batches.delete()


def _erase_deleted_datasets() -> None:
    for dataset in Dataset.every.filter(state=Dataset.State.DELETED):
        # First, so that an import still writing to it stops.
        dataset.batches.update(state=Batch.State.DOOMED)
        _erase_rows(Sample.every.filter(dataset=dataset))
        _erase_rows(Category.objects.filter(feature__dataset=dataset))
        _erase_rows(Change.objects.filter(dataset=dataset))
        dataset.delete()


def _erase_old_files() -> None:
    """Ended jobs go after a day, with their downloads; so does any upload that no job took."""
    now = timezone.now()
    _erase_rows(Job.objects.exclude(state__in=Job.OPEN).filter(heartbeat__lt=now - DOWNLOADS_KEPT))
    paths = list(settings.UPLOAD_DIR.glob("*/*"))
    wanted = {job.folder for job in Job.objects.filter(state__in=[*Job.OPEN, Job.State.DONE]).only("pk")}
    for path in set(paths) - wanted:
        # A job's folder is made just before its row.
        grace = ABANDONED_AFTER if path.parent.name == "jobs" else DOWNLOADS_KEPT
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < (now - grace).timestamp():
                shutil.rmtree(path) if path.is_dir() else path.unlink()

import os
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from classifier.models import Batch, Category, Change, Dataset, Job, Label, Sample
from classifier.services.store.datasets import delete_dataset, stage_dataset
from classifier.services.work import housekeeping

pytestmark = pytest.mark.django_db


def leave(path, *, minutes_ago):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("x")
    for each in (path, path.parent):
        os.utime(each, (time.time() - 60 * minutes_ago,) * 2)
    return path


def test_a_deleted_dataset_is_erased_and_no_other(fruit, movies, owner):
    delete_dataset(user=owner, dataset=fruit)
    housekeeping.tidy()
    assert list(Dataset.every.all()) == [movies]
    assert Sample.every.count() == 6
    assert not Category.objects.exists()
    for model in (Label, Change, Batch):
        assert not model.objects.exclude(dataset=movies).exists()


def test_a_long_erase_takes_turns_with_the_other_steps(fruit, owner, monkeypatch, settings):
    monkeypatch.setattr(housekeeping, "_ROWS_A_DELETE", 1)
    monkeypatch.setattr(housekeeping, "_ERASING_SECONDS", -1)
    delete_dataset(user=owner, dataset=fruit)
    housekeeping.tidy()
    old = leave(settings.UPLOAD_DIR / "incoming" / "upload", minutes_ago=60)
    housekeeping.tidy()
    assert (Sample.every.count(), old.exists()) == (2, False)
    for _ in range(12):
        housekeeping.tidy()
    assert not Dataset.every.exists()


def test_a_killed_import_is_erased_once_it_has_lain_untouched(fruit, owner):
    staged = stage_dataset(user=owner, data={"name": "New", "features": [{"name": "x"}]})
    for dataset in (fruit, staged):
        batch = dataset.batches.create(state=Batch.State.STAGING)
        Sample.every.create(dataset=dataset, batch=batch, label=fruit.labels.first(), packed=b"")
    long_ago = timezone.now() - timedelta(hours=1)
    Dataset.every.update(created=long_ago)
    housekeeping.tidy()
    assert (Dataset.every.count(), Sample.every.count()) == (2, 6)
    Batch.objects.update(touched=long_ago)
    housekeeping.tidy()
    assert (Dataset.every.count(), Sample.every.count(), Sample.objects.count()) == (1, 4, 4)


@pytest.mark.parametrize(
    ("name", "minutes_ago", "kept"),
    [
        ("incoming/a", 1, True),
        ("incoming/a", 11, False),
        ("previews/a", 600, True),
        ("previews/a", 1500, False),
        ("jobs/a/upload", 1, True),
        ("jobs/a/upload", 3, False),
        ("holiday/photo", 99999, True),
    ],
)
def test_files_that_no_job_wants(settings, name, minutes_ago, kept):
    path = leave(settings.UPLOAD_DIR / name, minutes_ago=minutes_ago)
    housekeeping.tidy()
    assert path.exists() == kept


@pytest.mark.parametrize(
    ("state", "hours_ago", "files"),
    [
        ("queued", 48, {"upload", "download"}),
        ("done", 1, {"download"}),
        ("done", 25, set()),
        ("failed", 1, set()),
        ("cancelled", 1, set()),
    ],
)
def test_files_of_jobs(state, hours_ago, files):
    job = Job.objects.create(kind="import", state=state)
    Job.objects.update(heartbeat=timezone.now() - timedelta(hours=hours_ago))
    for name in ("upload", "download"):
        leave(job.folder / name, minutes_ago=60 * hours_ago)
    housekeeping.tidy()
    # The row went in that round. Its folder, if touched, goes when it has lain as long as any other.
    if not Job.objects.exists():
        leave(job.folder / "download", minutes_ago=3)
        housekeeping.tidy()
    assert {path.name for path in job.folder.glob("*")} == files

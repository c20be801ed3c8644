"""Batches that are written unseen, over many short transactions, until an edit puts them to use."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from django.db import Error as DatabaseError
from django.utils import timezone

from classifier.errors import Conflict
from classifier.models import Batch, Dataset
from classifier.services.store.changes import next_sample_id


@contextmanager
def staged_batch(dataset: Dataset) -> Iterator[Batch]:
    """It is discarded afterwards, unless an edit has given it another state."""
    batch = dataset.batches.create(state=Batch.State.STAGING, first_id=next_sample_id())
    try:
        yield batch
    finally:
        # If the database is what failed, housekeeping discards it once it has lain untouched.
        with suppress(DatabaseError):
            Batch.objects.filter(pk=batch.pk, state=Batch.State.STAGING).update(state=Batch.State.DISCARDED)


def keep_alive(batches: Sequence[Batch]) -> None:
    """Call in each transaction that writes to them, or puts them to use."""
    staged = Batch.objects.filter(pk__in=[batch.pk for batch in batches], state=Batch.State.STAGING)
    if staged.update(touched=timezone.now()) != len(batches):
        raise Conflict("The work stalled for too long and was dropped. Nothing was stored; try again.")


def check_none_staged(dataset: Dataset, action: str) -> None:
    """For a change to how samples are stored, which the staged ones would miss."""
    if dataset.batches.filter(state=Batch.State.STAGING).exists():
        raise Conflict(f"Samples are being imported or converted. {action} must wait until that has ended.")

"""Arrays and indexes on disk, which the workers of one machine share. Any of them may be deleted."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from filelock import FileLock

from classifier.knn import store
from classifier.knn.samples import Samples
from classifier.models import Dataset

logger = logging.getLogger(__name__)


class Version(NamedTuple):
    """Samples as they were at one revision. The stamp tells it from a restored database's same number."""

    revision: int
    stamp: str
    samples: Samples


def _folder() -> Path:
    return settings.CACHE_DIR / "samples"


def _files(pattern: str) -> list[Path]:
    with suppress(OSError):
        return sorted(_folder().glob(pattern))
    return []


@contextmanager
def lock(dataset_id: int) -> Iterator[None]:
    """Held while a dataset's file is made, so that one process does the work and the others map it.

    It only saves work, so where the folder is being deleted or cannot be written, there is no lock.
    """
    with ExitStack() as stack:
        with suppress(OSError):
            _folder().mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(_folder() / f"{dataset_id}.lock"))
        yield


def read(dataset_id: int) -> Version | None:
    for path in reversed(_files(f"{dataset_id}-*.knn")):
        with suppress(store.DamagedCache, OSError, ValueError):
            _, revision, stamp = path.stem.split("-")
            return Version(int(revision), stamp, store.load(path))
    return None


def write(dataset: Dataset, samples: Samples) -> Samples:
    """The same samples, mapped from their new file if it could be written. The caller holds the lock."""
    # A name of its own, since two processes may write at once if the lock's file was deleted.
    draft = _folder() / f"{dataset.pk}-{secrets.token_hex(8)}.draft"
    path = draft.with_name(f"{dataset.pk}-{dataset.revision:012}-{dataset.stamp}.knn")
    try:
        store.save(samples, draft)
        draft.replace(path)
        _make_room(dataset.pk, keep=path)
        return store.load(path)
    except (OSError, store.DamagedCache) as error:
        logger.warning("Dataset %s stays in this process's own memory: %s", dataset.pk, error)
        with suppress(OSError):
            draft.unlink()
        return samples


def _make_room(dataset_id: int, *, keep: Path) -> None:
    for path in set(_files(f"{dataset_id}-*")) - {keep}:
        path.unlink(missing_ok=True)
    held = 0
    with suppress(FileNotFoundError):  # another process is making room too
        for path in sorted(_files("*.knn"), key=lambda path: -path.stat().st_mtime):
            held += path.stat().st_size
            if held > settings.LIMITS.disk_cache_bytes and path != keep:
                path.unlink()


def erase_orphans() -> None:
    """A deleted dataset's values must not outlive it here."""
    paths = _files("*")
    live = {str(pk) for pk in Dataset.objects.values_list("pk", flat=True)}
    for path in paths:
        if path.stem.split("-")[0] not in live:
            path.unlink(missing_ok=True)

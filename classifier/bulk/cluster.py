"""Runs a folder's pieces on Dask, which schedules them, and repeats those that a lost worker held."""

import logging
import pickle
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import dask.config
from distributed import Client, KilledWorker, LocalCluster, WorkerPlugin, as_completed, get_worker

from classifier.bulk.folders import FolderJob
from classifier.bulk.totals import Totals
from classifier.errors import BadInput
from classifier.knn.threads import CORES

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 120
# Dask always listens for plain HTTP as well, where it would show anyone its tasks and logs.
_NO_PAGES = {f"distributed.{node}.http.routes": list[str]() for node in ("scheduler", "worker")}
_unpacking = threading.Lock()


class _Holder(WorkerPlugin):
    """The scheduler hands a plugin to each worker once, to one that joins or restarts later too."""

    def __init__(self, packed: bytes):
        self._packed = packed
        self._job: FolderJob | None = None

    @property
    def job(self) -> FolderJob:
        """Unpacked by the first task, since building the index would hold up the worker's heartbeat."""
        with _unpacking:
            self._job = self._job or pickle.loads(self._packed)
            self._packed = b""
        return self._job


def _on_worker(holder: str, step: Callable[..., Any], *given: object) -> Any:
    return step(get_worker().plugins[holder].job, *given)  # type: ignore[attr-defined]


@contextmanager
def connected(scheduler: str | None, workers: int | None) -> Iterator[Client]:
    """To that scheduler, or else to new workers on this machine, one for each core by default."""
    logging.getLogger("distributed").setLevel(logging.WARNING)
    with ExitStack() as stack:
        if scheduler:
            try:
                client = stack.enter_context(Client(scheduler, timeout=_CONNECT_SECONDS))
                client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            except (OSError, ValueError) as error:
                raise BadInput(f"No Dask scheduler with a worker answers at {scheduler}: {error}") from None
            yield client
            return
        # A scheduler runs whatever it is sent, so throwaway certificates keep the machine's other users out.
        stack.enter_context(dask.config.set(_NO_PAGES))
        cluster = LocalCluster(
            n_workers=workers or CORES,
            threads_per_worker=1,
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        )
        yield stack.enter_context(Client(stack.enter_context(cluster)))


def run_job(client: Client, job: bytes, files: Sequence[Path], report: Callable[[float], None]) -> Totals:
    """`job` is a pickled FolderJob."""
    holder, totals = f"knnsite-{uuid.uuid4()}", Totals()
    client.register_plugin(_Holder(job), name=holder)

    def start(step: Callable[..., Any], each: Sequence[object]) -> list[Any]:
        return client.map(
            partial(_on_worker, holder, step), each, key=f"{step.__name__}-{holder}", pure=False
        )

    futures = []
    try:
        futures = start(FolderJob.pieces, files)
        pieces = [piece for found in client.gather(futures) for piece in found]
        futures = start(FolderJob.classify, pieces)
        for done, _ in enumerate(as_completed(futures, with_results=True), 1):
            report(done / len(pieces))
        # In the order of the files, so that the summary is the same however the work was shared.
        for part in client.gather(futures):
            totals.add(part)
    except KilledWorker as error:
        raise BadInput(f"Each worker that took a piece died, perhaps for lack of memory: {error}") from None
    finally:
        client.cancel(futures)
        client.unregister_worker_plugin(holder)
    return totals

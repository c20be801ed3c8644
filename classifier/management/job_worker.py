"""The job worker: huey's consumer, and beside it the chores that keep jobs, scores and the disk in order."""

import logging
import os
import signal
from collections.abc import Callable
from threading import Event, Thread
from typing import NoReturn

from django.db import close_old_connections, connection
from huey.consumer import Consumer

from classifier.services.arrays import snapshots
from classifier.services.outages import as_refusal
from classifier.services.quality import evaluation
from classifier.services.work import housekeeping, job_runs, queue

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
# How long running jobs get to finish when the worker is told to stop. The rest are queued again.
SHUTDOWN_SECONDS = 2


class _Consumer(Consumer):
    def start(self) -> None:
        """On SIGHUP huey would run the command line again, which under `serve` is a second server."""
        on_hangup = signal.getsignal(signal.SIGHUP)
        super().start()
        signal.signal(signal.SIGHUP, on_hangup)


def run_worker() -> None:
    """Returns after SIGTERM or SIGINT."""
    snapshots.rebuild_in_background()
    stopping = Event()
    # A thread each, so that a slow one delays no other.
    for chore, seconds in ((job_runs.revive_jobs, 2), (housekeeping.tidy, 2), (evaluation.refresh_stale, 3)):
        Thread(target=_repeat, args=(chore, seconds, stopping), daemon=True).start()
    # A thread may wait for days for its next job.
    queue.huey().post_execute("disconnect")(lambda *_: connection.close())
    consumer = _Consumer(
        queue.huey(),
        workers=job_runs.WORKER_THREADS,
        periodic=False,
        initial_delay=_POLL_SECONDS,
        max_delay=_POLL_SECONDS,
        shutdown_timeout=SHUTDOWN_SECONDS,
        graceful_signal="TERM",
    )
    consumer.run()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, signal.SIG_IGN)
    stopping.set()
    _attempt(job_runs.hand_back)


def exit_after_worker() -> NoReturn:
    """Exit without waiting for the threads of jobs that were handed back."""
    try:
        run_worker()
    except KeyboardInterrupt:
        pass
    except BaseException:
        logger.exception("The job worker failed")
        os._exit(1)
    os._exit(0)


def _repeat(chore: Callable[[], None], seconds: float, stopping: Event) -> None:
    while not stopping.is_set():
        _attempt(chore)
        stopping.wait(seconds)


def _attempt(chore: Callable[[], None]) -> None:
    try:
        close_old_connections()
        chore()
    except Exception as error:
        refusal = as_refusal(error)
        logger.error("%s failed: %s", chore.__name__, error, exc_info=refusal is None)

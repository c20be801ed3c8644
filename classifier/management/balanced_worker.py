"""gunicorn's threaded worker, made to share connections evenly.

Otherwise the one that wakes first takes a client's whole pool of kept connections, and the others idle.
"""

import select
import socket
import time
from multiprocessing.sharedctypes import RawArray
from typing import Any

from gunicorn.arbiter import Arbiter
from gunicorn.workers.gthread import ThreadWorker

_ABSENT = 2**30
_PAUSE_SECONDS = 0.0002
# After this many pauses a worker takes the connection itself, since the one with fewer may be stuck.
_MOST_PAUSES = 50


class BalancedWorker(ThreadWorker):
    counts: Any  # of open connections, by worker, in memory that all of them share
    place: int

    def accept(self, listener: socket.socket) -> None:
        waiting = select.poll()
        waiting.register(listener, select.POLLIN)
        for _ in range(_MOST_PAUSES):
            if self.nr_conns <= min(self.counts) or not waiting.poll(0):
                break
            time.sleep(_PAUSE_SECONDS)
        super().accept(listener)
        self.counts[self.place] = self.nr_conns

    def notify(self) -> None:
        """Called on each turn of the worker's loop."""
        super().notify()
        self.counts[self.place] = self.nr_conns


def balancing_options(workers: int) -> dict[str, Any]:
    counts = RawArray("i", [_ABSENT] * workers)

    def give_place(arbiter: Arbiter, worker: BalancedWorker) -> None:
        taken = {each.place for each in arbiter.WORKERS.values()}
        worker.counts, worker.place = counts, min(set(range(workers)) - taken, default=0)

    return {
        "workers": workers,
        "worker_class": f"{__name__}.{BalancedWorker.__name__}",
        "pre_fork": give_place,
    }

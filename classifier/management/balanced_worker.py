"""gunicorn's threaded worker, made to share connections evenly and to run short requests one at a time.

Otherwise the one that wakes first takes a client's whole pool of kept connections, and the others idle.
"""

import select
import socket
import time
from bisect import bisect
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.sharedctypes import RawArray
from typing import Any

from gunicorn.arbiter import Arbiter
from gunicorn.http.message import Request
from gunicorn.workers.gthread import TConn, ThreadWorker

_ABSENT = 2**30
_PAUSE_SECONDS = 0.0002
# After this many pauses a worker takes the connection itself, since the one with fewer may be stuck.
_MOST_PAUSES = 50
# A kept connection counts as in use for this long after its last request.
_IN_USE_SECONDS = 1
_SHED_EVERY_SECONDS = 0.1
_HEARTBEAT_SECONDS = 1
_HEAD_START_SECONDS = 0.002


class _StaggeredPool(ThreadPoolExecutor):
    """Gives each request a head start before the next may begin, which is enough for most to finish.

    Threads that run together pass the interpreter's lock at every query, system call and kernel, and that
    doubles the cost of a short request.
    """

    def submit(self, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future = super().submit(work, *args, **kwargs)
        with suppress(TimeoutError):
            future.exception(_HEAD_START_SECONDS)
        return future


class BalancedWorker(ThreadWorker):
    counts: Any  # of connections in use, by worker, in memory that all of them share
    place: int
    _next_heartbeat = _next_shed = 0.0

    def get_thread_pool(self) -> ThreadPoolExecutor:
        return _StaggeredPool(self.cfg.threads)

    def notify(self) -> None:
        """Called on each turn of the worker's loop. The heartbeat writes to a disk, which may be busy."""
        if (now := time.monotonic()) >= self._next_heartbeat:
            self._next_heartbeat = now + _HEARTBEAT_SECONDS
            super().notify()
        self._publish_count()

    def _publish_count(self) -> None:
        # Kept connections lie in the order in which they expire, and so in that of their last use.
        unused_expire_by = time.monotonic() + self.cfg.keepalive - _IN_USE_SECONDS
        unused = bisect(self.keepalived_conns, unused_expire_by, key=lambda kept: kept.timeout)
        self.counts[self.place] = self.nr_conns - unused

    @property
    def _surplus(self) -> int:
        return self.counts[self.place] - min(self.counts)

    def accept(self, listener: socket.socket) -> None:
        self._publish_count()
        waiting = select.poll()
        waiting.register(listener, select.POLLIN)
        for _ in range(_MOST_PAUSES):
            if not self._surplus or not waiting.poll(0):
                break
            time.sleep(_PAUSE_SECONDS)
        super().accept(listener)

    def enqueue_req(self, conn: TConn) -> None:
        self._publish_count()
        super().enqueue_req(conn)

    def handle_request(self, req: Request, conn: TConn) -> bool:
        """Shares can still become uneven. The reply then asks the client to connect again."""
        if self._surplus > 1 and (now := time.monotonic()) >= self._next_shed:
            self._next_shed = now + _SHED_EVERY_SECONDS
            req.force_close()
        return super().handle_request(req, conn)

    def handle(self, conn: TConn) -> object:
        """Closing waits for the client, so it is done here. In gunicorn's loop it would delay all others."""
        if not (kept := super().handle(conn)):
            conn.close(graceful=True)
        return kept

    def finish_request(self, conn: TConn, fs: Future[object]) -> None:
        if fs.exception() or fs.result():
            super().finish_request(conn, fs)
        else:
            self.nr_conns -= 1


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

"""gunicorn's threaded worker, made to share connections evenly and to run short requests one at a time.

Otherwise the one that wakes first takes a client's whole pool of kept connections, and the others idle.
"""

import select
import socket
import time
from bisect import bisect
from collections import deque
from multiprocessing.sharedctypes import RawArray
from queue import SimpleQueue
from threading import Thread
from typing import Any

from django.db import connection
from gunicorn.arbiter import Arbiter
from gunicorn.http.message import Request
from gunicorn.workers.gthread import TConn, ThreadWorker

from classifier.management.lean_http import make_lean

_ABSENT = 2**30
_PAUSE_SECONDS = 0.0002
# After this many pauses a worker takes the connection itself, since the one with fewer may be stuck.
_MOST_PAUSES = 50
# A kept connection counts as in use for this long after its last request.
_IN_USE_SECONDS = 1
_SHED_EVERY_SECONDS = 0.1
_HEARTBEAT_SECONDS = 1
# A request spends some of its time waiting for a database server, and others can use that.
_HEAD_START_MILLISECONDS = {"sqlite": 5, "postgresql": 2}

Inbox = SimpleQueue[TConn]


class _Outcome:
    """What gunicorn asks of a finished future."""

    def __init__(self, kept: object):
        self._kept = kept

    def cancelled(self) -> bool:
        return False

    def result(self) -> object:
        return self._kept


class BalancedWorker(ThreadWorker):
    counts: Any  # of connections in use, by worker, in memory that all of them share
    place: int
    _next_heartbeat = _next_shed = 0.0

    def run(self) -> None:
        """Its own threads stand in for gunicorn's pool, whose futures and turns cost a tenth of an answer."""
        make_lean(self.cfg)
        self._ready: deque[TConn] = deque()
        self._idle: list[Inbox] = [SimpleQueue() for _ in range(self.cfg.threads)]
        for inbox in self._idle:
            Thread(target=self._serve, args=[inbox], daemon=True).start()
        self._head_start = _HEAD_START_MILLISECONDS[connection.vendor]
        self._ended = select.poll()
        self._ended.register(self.method_queue, select.POLLIN)
        super().run()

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
        self._ready.append(conn)

    def wait_for_and_dispatch_events(self, timeout: float) -> None:
        """Gives each request a head start before the next may begin, which is enough for most to finish.

        Threads that run together pass the interpreter's lock at every query, system call and kernel, and that
        doubles the cost of a short request.
        """
        super().wait_for_and_dispatch_events(0 if self._ready and self._idle else timeout)
        for _ in range(len(self._ready)):
            if not self._idle:
                break
            # The thread used last still has its database's pages, and its memory in the processor's cache.
            self._idle.pop().put(self._ready.popleft())
            if self._ended.poll(self._head_start):
                self.method_queue.run_callbacks(None)

    def _serve(self, inbox: Inbox) -> None:
        """A thread's whole life. Closing waits for the client, which in the loop would delay all others."""
        while True:
            conn, kept = inbox.get(), False
            try:
                if not (kept := self.handle(conn)):
                    conn.close(graceful=True)
            except BaseException:
                self.log.debug("A connection failed as it was closed.", exc_info=True)
                conn.close()
            self.method_queue.defer(self._take_back, inbox, conn, kept)
            # Otherwise an idle thread would hold on to its last request.
            del conn

    def _take_back(self, inbox: Inbox, conn: TConn, kept: object) -> None:
        self._idle.append(inbox)
        if kept:
            self.finish_request(conn, _Outcome(kept))
        else:
            self.nr_conns -= 1

    def handle_request(self, req: Request, conn: TConn) -> bool:
        """Shares can still become uneven. The reply then asks the client to connect again."""
        if self._surplus > 1 and (now := time.monotonic()) >= self._next_shed:
            self._next_shed = now + _SHED_EVERY_SECONDS
            req.force_close()
        return super().handle_request(req, conn)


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

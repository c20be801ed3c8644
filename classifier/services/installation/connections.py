"""Keeping a web process's PostgreSQL connections from lying idle, or waiting on a silent server, for ever."""

import os
import select
import socket
import time
from contextlib import closing, suppress
from threading import Lock, Thread
from typing import Any

import psycopg
from django.db import DEFAULT_DB_ALIAS, connection, connections

from classifier.services.work import queue

IDLE_SECONDS = 5
# A request that has lasted this long has the server checked.
SLOW_SECONDS = 5
REPLY_SECONDS = 3


def is_silent() -> bool:
    """Whether PostgreSQL leaves a new connection, or its first query, unanswered. A refusal is an answer."""
    address: dict[str, Any] = connection.get_connection_params() | {"connect_timeout": REPLY_SECONDS}
    try:
        with closing(psycopg.connect(**address)) as probe:
            # A pooler accepts connections on behalf of a server that is gone.
            probe.pgconn.send_query(b"SELECT 1")
            reply = select.poll()
            reply.register(probe, select.POLLIN)
            return not reply.poll(1000 * REPLY_SECONDS)
    except psycopg.OperationalError as error:
        return isinstance(error, psycopg.errors.ConnectionTimeout)


class ConnectionWatch:
    """Each thread says when its requests begin and end. Django opens a closed connection again."""

    def __init__(self) -> None:
        self._lock = Lock()
        # Each thread's Django connection, and since when it has been in that state.
        self._busy: dict[Any, float] = {}
        self._idle: dict[Any, float] = {}

    def start(self) -> None:
        Thread(target=self._watch, daemon=True).start()

    def request_began(self) -> None:
        self._move(self._idle, self._busy)

    def request_ended(self) -> None:
        self._move(self._busy, self._idle)

    def _move(self, former: dict[Any, float], present: dict[Any, float]) -> None:
        own = connections[DEFAULT_DB_ALIAS]
        with self._lock:
            former.pop(own, None)
            present[own] = time.monotonic()

    def _watch(self) -> None:
        while True:
            time.sleep(1)
            self._close_idle()
            if self._waiting(SLOW_SECONDS) and is_silent():
                for each in self._waiting(REPLY_SECONDS):
                    _cut(each)

    def _close_idle(self) -> None:
        with self._lock:
            for each in _older(self._idle, IDLE_SECONDS):
                del self._idle[each]
                if each.connection:
                    each.connection.close()
            if not (self._busy or self._idle):
                queue.huey().storage.close()

    def _waiting(self, seconds: float) -> list[psycopg.Connection]:
        """The connections that await a reply, in requests that have lasted that long."""
        with self._lock:
            held = [each.connection for each in _older(self._busy, seconds)]
        awaiting = psycopg.pq.TransactionStatus.ACTIVE
        return [each for each in held if each and each.pgconn.transaction_status == awaiting]


def _older(since: dict[Any, float], seconds: float) -> list[Any]:
    return [each for each, then in since.items() if time.monotonic() - then > seconds]


def _cut(waiting: psycopg.Connection) -> None:
    """Its thread wakes with an OperationalError, and closes it."""
    with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(waiting.fileno())) as duplicate:
        duplicate.shutdown(socket.SHUT_RDWR)

"""gunicorn, with the job worker as one more child that is started again if it dies."""

import errno
import gc
import logging
import os
import signal
import socket
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import Any, NoReturn

import psutil
from django.core.cache import close_caches
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import connection, connections, reset_queries
from django.urls import reverse
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.http import message

from classifier.errors import BadInput, Conflict
from classifier.management.balanced_worker import balancing_options
from classifier.management.job_worker import SHUTDOWN_SECONDS, exit_after_worker

logger = logging.getLogger(__name__)

# A link to an answer holds a value for each of thousands of features, and comes back in Referer.
_LONGEST_LINE = 500_000
# gunicorn would give a thread for good to a client that went silent in mid-upload.
_SILENT_SECONDS = 90
_GRACEFUL_SECONDS = 25


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OverflowError:
        raise BadInput("--port must be from 0 to 65535.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Conflict(
                f"Port {port} is in use. Stop what uses it, or choose another with --port."
            ) from None
        raise BadInput(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    for direction in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
        listener.setsockopt(socket.SOL_SOCKET, direction, struct.pack("ll", _SILENT_SECONDS, 0))
    return listener


class Lifeline:
    """A pipe that only the server can write to, so that its children see it close however the server ends."""

    def __init__(self) -> None:
        self._watched, self._held = os.pipe()

    def when_cut(self, action: Callable[[], object]) -> None:
        """Call in a child, just after the fork."""
        os.close(self._held)

        def watch() -> None:
            os.read(self._watched, 1)
            action()

        Thread(target=watch, daemon=True).start()


def _watching_connections() -> dict[str, Any]:
    from classifier.services.installation.connections import ConnectionWatch  # Loads psycopg.

    watch = ConnectionWatch()
    return {
        "post_worker_init": lambda worker: watch.start(),
        "pre_request": lambda worker, request: watch.request_began(),
        "post_request": lambda worker, request, environ, response: watch.request_ended(),
    }


class WebServer(BaseApplication):
    def __init__(self, listener: socket.socket, *, workers: int, threads: int, on_ready: Callable[[], None]):
        self.lifeline = Lifeline()
        self._options = {
            "bind": f"fd://{listener.detach()}",
            **balancing_options(workers),
            "threads": threads,
            "preload_app": True,
            "control_socket_disable": True,
            "loglevel": "warning",
            "timeout": 120,
            "graceful_timeout": _GRACEFUL_SECONDS,
            "keepalive": 30,
            "limit_request_line": _LONGEST_LINE,
            "limit_request_field_size": _LONGEST_LINE,
            "limit_request_fields": 64,
            "when_ready": lambda arbiter: on_ready(),
            "post_fork": lambda arbiter, worker: self.lifeline.when_cut(lambda: os._exit(1)),
            # Python would wait for requests in progress, which SIGTERM does and Ctrl-C should not.
            "worker_int": lambda worker: os._exit(0),
        }
        if connection.vendor == "postgresql":
            self._options |= _watching_connections()
        # gunicorn otherwise offers 8,190 bytes or no limit at all.
        message.MAX_REQUEST_LINE = _LONGEST_LINE
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        application = get_wsgi_application()
        # The site logs no queries and uses none of Django's caches, so these would find nothing to do.
        request_started.disconnect(reset_queries)
        request_finished.disconnect(close_caches)
        # Imports every view, which the workers then share.
        reverse("api:schema")
        connections.close_all()
        gc.freeze()
        return application


class Supervisor(Arbiter):
    def __init__(self, server: WebServer, *, with_job_worker: bool):
        self._with_job_worker = with_job_worker
        self._job_worker: psutil.Process | None = None
        self._next_start = 0.0
        self._under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        super().__init__(server)
        # Into the site's own log, which hides secrets.
        self.log.error_log.handlers.clear()
        self.log.error_log.propagate = True

    def handle_hup(self) -> None:
        """Closing the terminal stops the site. gunicorn would reload, and go on unseen."""
        if not self._under_nohup:
            self.handle_term()

    def manage_workers(self) -> None:
        super().manage_workers()
        running = self._job_worker is not None and self._job_worker.is_running()
        if self._with_job_worker and not running and time.monotonic() >= self._next_start:
            if self._job_worker is not None:
                logger.error("The job worker died, and is being started again")
            self._next_start = time.monotonic() + 1
            self._job_worker = psutil.Process(os.fork() or self._become_job_worker())

    def _become_job_worker(self) -> NoReturn:
        for each in (*self.SIGNALS, signal.SIGCHLD):
            signal.signal(each, signal.SIG_IGN if each == signal.SIGHUP else signal.SIG_DFL)
        for listener in self.LISTENERS:
            listener.close()
        self.app.lifeline.when_cut(lambda: os.kill(os.getpid(), signal.SIGINT))
        exit_after_worker()

    def stop(self, graceful: bool = True) -> None:
        job_worker, self._job_worker = self._job_worker, None
        if job_worker is not None:
            with suppress(psutil.NoSuchProcess):
                job_worker.send_signal(signal.SIGTERM if graceful else signal.SIGINT)
        super().stop(graceful)
        if job_worker is not None:
            for stuck in psutil.wait_procs([job_worker], timeout=SHUTDOWN_SECONDS + 3)[1]:
                stuck.kill()

"""Less work in gunicorn for each request."""

import time
from functools import lru_cache
from typing import Any

from gunicorn import util
from gunicorn.config import Config
from gunicorn.http import wsgi

_SHORT_BYTES = 64_000
_date_at = lru_cache(1)(util.http_date)


class _Gathered(list[bytes]):
    """Stands in for a socket."""

    sendall = list.append


class _OneWriteResponse(wsgi.Response):
    """Sends the headers with the start of the body. Sent apart, they wake the client twice."""

    sock: Any

    def write(self, arg: bytes) -> None:
        if self.headers_sent or len(arg) > _SHORT_BYTES:
            super().write(arg)
            return
        sock, gathered = self.sock, _Gathered()
        self.sock = gathered
        try:
            super().write(arg)
        finally:
            self.sock = sock
            sock.sendall(b"".join(gathered))


def make_lean(config: Config) -> None:
    """Call in a worker, where the settings no longer change."""
    wsgi.Response = _OneWriteResponse
    util.http_date = lambda timestamp=None: _date_at(int(time.time() if timestamp is None else timestamp))
    # A request reads dozens of settings, and gunicorn finds each only after the usual lookup has failed.
    vars(config).update({name: setting.get() for name, setting in config.settings.items()})

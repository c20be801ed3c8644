"""An allowance of server time for those who are not signed in. Each web process keeps its own count."""

import time
from collections.abc import Hashable
from threading import Lock

from django.conf import settings

_PERIOD = 60
_MOST_REMEMBERED = 10_000


class Allowances:
    """Each key may use VISITOR_SECONDS of work at once, and earns them back over a minute."""

    def __init__(self) -> None:
        self._repaid_at: dict[Hashable, float] = {}
        self._lock = Lock()

    def wait(self, key: Hashable) -> float:
        """The seconds until this key may ask for more, or 0."""
        repaid_at = self._repaid_at.get(key)
        return 0 if repaid_at is None else max(0, repaid_at - time.monotonic() - _PERIOD)

    def spend(self, key: Hashable, seconds: float) -> None:
        with self._lock:
            since = max(self._repaid_at.pop(key, 0), time.monotonic())
            self._repaid_at[key] = since + seconds * _PERIOD / settings.VISITOR_SECONDS
            if len(self._repaid_at) > _MOST_REMEMBERED:
                del self._repaid_at[next(iter(self._repaid_at))]

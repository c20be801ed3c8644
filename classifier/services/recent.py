from collections import OrderedDict
from collections.abc import Hashable
from threading import Lock
from typing import Generic, TypeVar

from django.conf import settings

T = TypeVar("T")


class Recent(Generic[T]):
    """The values this process used last, within a share of the memory cache. The newest always stays."""

    def __init__(self, *, share: float):
        self._share = share
        self._entries: OrderedDict[Hashable, tuple[T, int]] = OrderedDict()
        self._lock = Lock()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: Hashable, value: T, nbytes: int) -> None:
        with self._lock:
            self._entries[key] = (value, nbytes)
            self._entries.move_to_end(key)
            held = sum(size for _, size in self._entries.values())
            # Each mapped file also holds a descriptor, and a process may have only so many.
            while len(self._entries) > 200 or (
                held > self._share * settings.LIMITS.memory_cache_bytes and len(self._entries) > 1
            ):
                held -= self._entries.popitem(last=False)[1][1]

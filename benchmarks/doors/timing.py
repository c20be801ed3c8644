from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

from benchmarks.measure import check, timed

Timings = Iterator[tuple[str, float]]


def once(request: Callable[[], Any]) -> float:
    """The seconds that a request takes, redirects included. It must succeed."""
    seconds, reply = timed(request)
    check(reply.ok, f"{reply.url} gave {reply.status_code}: {reply.text[:300] if not reply.ok else ''}")
    return seconds


def typical(request: Callable[[int], Any], turns: int = 7) -> float:
    return median(once(lambda turn=turn: request(turn)) for turn in range(turns))  # type: ignore[misc]

from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any

from benchmarks.measure import check, timed

Timings = Iterator[tuple[str, float]]


def prefixed(door: str, timings: Timings) -> Timings:
    return ((f"{door}: {feature}", seconds) for feature, seconds in timings)


def once(request: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    """The seconds that a request takes, redirects included. It must succeed."""
    seconds, reply = timed(partial(request, *arguments, **options))
    check(reply.ok, f"{reply.url} gave {reply.status_code}: {reply.text[:300] if not reply.ok else ''}")
    return seconds


def typical(request: Callable[[int], Any], turns: int = 7) -> float:
    return median(once(request, turn) for turn in range(turns))


def typical_get(client: Any, path: str, turns: int = 7) -> float:
    return typical(lambda _: client.get(path), turns)

"""Runs a few unlike tasks on the engine's threads. None may use a database connection."""

from collections.abc import Callable
from typing import Any, TypeVar

from classifier.knn.threads import in_chunks

T = TypeVar("T")
U = TypeVar("U")


def each_of(work: Callable[[int], T], count: int) -> list[T]:
    done: dict[int, T] = {}
    in_chunks(lambda start, stop: done.update({at: work(at) for at in range(start, stop)}), count, 1)
    return [done[at] for at in range(count)]


def both(first: Callable[[], T], second: Callable[[], U]) -> tuple[T, U]:
    done: list[Any] = each_of(lambda at: second() if at else first(), 2)
    return done[0], done[1]

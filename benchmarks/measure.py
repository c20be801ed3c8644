"""Timing, and tables of results."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[float, T]:
    """The seconds that one call takes, and its result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best_time(work: Callable[[], T], *, runs: int = 7, budget: float = 2.0) -> tuple[float, T]:
    """The quickest of several calls, so the first is a warm-up. No call starts after `budget` seconds."""
    times: list[float] = []
    while len(times) < runs and sum(times) < budget:
        seconds, result = timed(work)
        times.append(seconds)
    return min(times), result


def duration(seconds: float) -> str:
    if seconds >= 10:
        return f"{seconds:,.1f} s"
    if seconds >= 0.001:
        return f"{seconds * 1e3:,.{0 if seconds >= 0.1 else 1}f} ms"
    return f"{seconds * 1e6:.1f} µs"


def ratio(baseline: float, ours: float) -> str:
    """How many times faster we are, given both times. Near 1, a second decimal shows who won."""
    return f"{baseline / ours:.{2 if baseline < 2 * ours else 1}f}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time, so that a slow generator shows its progress."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def check(condition: object, failure: str) -> None:
    """Stop the benchmark: the time of a wrong answer means nothing."""
    if not condition:
        raise SystemExit(f"Wrong result: {failure}")


def corpus_file(name: str) -> Path:
    path = Path(os.environ.get("KNNSITE_TEST_CORPUS", ""), name)
    if not path.is_file():
        raise SystemExit(f"Set KNNSITE_TEST_CORPUS to a folder that holds {name}.")
    return path

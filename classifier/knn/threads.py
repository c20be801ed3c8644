"""Spreads a batch over the cores. Kernels release the GIL, so plain threads will do."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES - 1, thread_name_prefix="knn")


# Threads do not survive a fork, so a child makes its own pool.
os.register_at_fork(after_in_child=_pool.cache_clear)


def in_chunks(work: Callable[[int, int], object], count: int, chunk: int) -> None:
    """Call `work(start, stop)` on each chunk of range(count).

    The caller takes chunks too, and never waits for a helper that has not started, so a small job
    is not held up by another thread's long one.
    """
    if count <= chunk:
        work(0, count)
        return
    starts = iter(range(0, count, chunk))

    def drain() -> None:
        try:
            for start in starts:
                work(start, min(start + chunk, count))
        finally:
            # After an error or Ctrl-C, leave the other threads nothing to go on with.
            for _ in starts:
                pass

    helpers = [_pool().submit(drain) for _ in range(min(CORES - 1, (count - 1) // chunk))]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()

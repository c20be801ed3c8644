"""Spreads a batch over the cores. Kernels release the GIL, so plain threads will do."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from itertools import pairwise
from typing import TypeVar

from threadpoolctl import ThreadpoolController

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_LARGEST_MULTIPLE = 8
Result = TypeVar("Result")


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES - 1, thread_name_prefix="knn")


# Threads do not survive a fork, so a child makes its own pool.
os.register_at_fork(after_in_child=_pool.cache_clear)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[object]:
    """For small matrices. BLAS's own threads would compete with these, and go on spinning afterwards."""
    return _libraries().limit(limits=1, user_api="blas")


def in_threads(
    work: Callable[[], Result], most: int, helping: Callable[[], Result] | None = None
) -> list[Result]:
    """Call `work` in this thread, and at the same time in others that are free: `most` in all, or fewer.

    Those call `helping` instead, if it is given.
    The caller never waits for a thread that has not started, so a small job is not held up by a long one.
    """
    if most <= 1:
        return [work()]
    helpers = [_pool().submit(helping or work) for _ in range(min(CORES, most) - 1)]
    return [work(), *(helper.result() for helper in helpers if not helper.cancel())]


def in_chunks(work: Callable[[int, int], object], count: int, least: int) -> None:
    """Call `work(start, stop)` on chunks that cover range(count). Their size is a multiple of `least`."""
    if count <= least:
        work(0, count)
        return
    ends = [0]
    while ends[-1] < count:
        # Large chunks first, so that there are few; small ones last, so that the threads finish together.
        multiple = min(max((count - ends[-1]) // (2 * CORES * least), 1), _LARGEST_MULTIPLE)
        ends.append(min(ends[-1] + multiple * least, count))
    chunks = iter(list(pairwise(ends)))

    def drain() -> None:
        try:
            for start, stop in chunks:
                work(start, stop)
        finally:
            # After an error or Ctrl-C, leave the other threads nothing to go on with.
            for _ in chunks:
                pass

    in_threads(drain, len(ends) - 1)

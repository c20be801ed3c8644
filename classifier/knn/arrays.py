"""Small array helpers."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

CACHE_LINE = 64
_REMEMBERED = 8
Key = TypeVar("Key")
Value = TypeVar("Value")


def frozen(array: ArrayLike, dtype: DTypeLike) -> np.ndarray:
    """A read-only, contiguous view (or copy, if need be).

    numba compiles a kernel again for each mix of writable and read-only arguments. Memory-mapped arrays
    are read-only, so every input is made so, and each kernel has one signature.
    """
    view = np.ascontiguousarray(array, dtype).view()
    if not view.flags.aligned:
        view = view.copy()
    view.setflags(write=False)
    return view


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spare = np.empty(size + CACHE_LINE, np.uint8)
    start = -spare.ctypes.data % CACHE_LINE
    return spare[start : start + size].view(dtype).reshape(shape)


def aligned(array: np.ndarray) -> np.ndarray:
    copy = aligned_empty(array.shape, array.dtype)
    copy[...] = array
    return copy


def remembered(kept: dict[Key, Value], key: Key, make: Callable[[], Value]) -> Value:
    """What `kept` holds for the key, made if need be. It holds only a few, and threads may share it."""
    value = kept.get(key)
    if value is None:
        if len(kept) >= _REMEMBERED:
            kept.clear()
        value = kept[key] = make()
    return value


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple

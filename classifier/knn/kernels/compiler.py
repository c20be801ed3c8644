"""How kernels are compiled and cached."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

# Without numba's runtime there is no reference counting, which would cost more than a small search.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_STEP_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_STAMP = hashlib.sha256(numba.__version__.encode() + _SOURCES)

KERNELS: list[Any] = []
ALWAYS_CHECK = False
# One element of a structured array. In a kernel, its fields are attributes.
Record = Any


class CheckedFile:
    """One kernel's machine code on disk, under a checksum that also covers the source of every kernel.

    numba's own files would run damaged code, and miss a change to a function in another module.
    """

    def __init__(self, path: Path, own_source: bytes):
        self.path, self.own_source = path, own_source

    def load(self, key: object) -> object:
        with suppress(OSError):
            content = self.path.read_bytes()
            checksum, payload = content[: _STAMP.digest_size], content[_STAMP.digest_size :]
            if checksum == _checksum(self.own_source + payload):
                stored_key, code = pickle.loads(payload)
                return code if stored_key == key else None
        return None

    def save(self, key: object, code: object) -> None:
        payload = dumps((key, code))
        draft = self.path.with_suffix(f".{uuid4().hex}")
        with suppress(OSError):
            try:
                draft.write_bytes(_checksum(self.own_source + payload) + payload)
                draft.replace(self.path)
            finally:
                draft.unlink(missing_ok=True)


def _checksum(payload: bytes) -> bytes:
    digest = _STAMP.copy()
    digest.update(payload)
    return digest.digest()


def cached(compiled: Any) -> Any:
    """Keep a numba function's code on disk. If no folder can be written, each process compiles it anew."""
    with suppress(RuntimeError):
        cache: Any = FunctionCache(compiled.py_func)
        own_source = Path(compiled.__code__.co_filename).read_bytes()
        cache._cache_file = CheckedFile(Path(cache.cache_path) / f"{compiled.__name__}.kernel", own_source)
        compiled._cache = cache
    return compiled


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep the result on disk."""
    KERNELS.append(cached(numba.njit(**_OPTIONS)(function)))
    return KERNELS[-1]


def unchecked(compiled: Any) -> Callable[..., Any]:
    """Skip numba's look at the types of a kernel's arguments, once it is compiled.

    For a hundred arrays in named tuples, that takes longer than a small search. Every array must have come
    from `frozen` or be new. The tests set ALWAYS_CHECK, and find that the kernel keeps one signature.
    """

    entry_point = None

    def call(*arguments: Any) -> Any:
        nonlocal entry_point
        if entry_point and not ALWAYS_CHECK:
            return entry_point(*arguments)
        result = compiled(*arguments)
        entry_point = entry_point or next(iter(compiled.overloads.values())).entry_point
        return result

    return call


def step(function: Callable[..., Any]) -> Any:
    """Compile a function into the kernels that call it."""
    return numba.njit(**_STEP_OPTIONS)(function)


def subroutine(function: Callable[..., Any]) -> Any:
    """As `step`, for a long function with several callers, which need not each have a copy."""
    options: dict[str, Any] = _STEP_OPTIONS | {"forceinline": False}
    return numba.njit(**options)(function)

"""What kernels need of the processor besides vectors: bits, fetching ahead, and sharing between threads."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from classifier.knn.kernels.llvm import INT32, address_of, intrinsic


@intrinsic
def bit_count(typing: Any, mask: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, given: builder.ctpop(given[0])


@intrinsic
def lowest_bit(typing: Any, mask: Any) -> Any:
    """Its place, or 64 if none is set."""
    return types.int64(types.uint64), lambda _, builder, __, given: builder.cttz(given[0], ir.IntType(1)(0))


@intrinsic
def fetch_add(typing: Any, array: Any, index: Any, amount: Any) -> Any:
    """Add to the int64 at `array[index]`, which threads share. Gives what it was before.

    A thread that reads the sum also sees all that this one wrote before it.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = address_of(context, builder, signature, arguments, arguments[2].type)
        return builder.atomic_rmw("add", address, arguments[2], "acq_rel")

    return types.int64(array, index, types.int64), emit


def _prefetching(*, to_write: bool) -> Any:
    """Starts fetching `array[index]` into the cache. It is only a hint, so the index may be out of range."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = address_of(context, builder, signature, arguments, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        keep, data = INT32(3), INT32(1)
        builder.call(function, [address, INT32(int(to_write)), keep, data])

    return intrinsic(lambda typing, array, index: (types.void(array, index), emit))


prefetch, prefetch_to_write = _prefetching(to_write=False), _prefetching(to_write=True)


@intrinsic
def yield_core(typing: Any) -> Any:
    """Let another thread run, which may be the one that is waited for."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(INT32, [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "sched_yield"), [])

    return types.void(), emit

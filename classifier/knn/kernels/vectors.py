"""A vector of numbers as a numba type, with arithmetic lane by lane.

numba vectorises a loop only when it sees fit, and keeps running sums in memory. These vectors stay in
registers. They are LLVM's portable ones: it splits them to fit AVX-512, AVX2 or NEON.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

from classifier.knn.kernels.llvm import (
    INT32,
    Vector,
    address_of,
    call_llvm,
    compare,
    intrinsic,
    is_whole,
    lane_numbers,
    splat,
)

# A leaf's running sums fill 4 of AVX-512's 32 registers, too few to keep its adders busy, so it takes a
# second set. They fill 8 of AVX2's 16, where a second set would spill to memory.
TWO_SUMS = "+avx512bw" in cpu_target.target_context.codegen().magic_tuple()[2]


def _if_vector(kind: Any) -> Any:
    return kind if isinstance(kind, Vector) else None


def _lanewise(function: Any, arity: int, emit: Callable[..., Any]) -> Any:
    """Define `function` on vectors. Any argument but the first may be a number, which fills every lane."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = signature.return_type
        operands = [
            value
            if isinstance(kind, Vector)
            else splat(builder, context.cast(builder, value, kind, vector.dtype), vector.lanes)
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        return emit(builder, *operands)

    typers: dict[int, Any] = {1: _if_vector, 2: lambda a, b: _if_vector(a), 3: lambda a, b, c: _if_vector(a)}
    type_callable(function)(lambda context: typers[arity])
    lower_builtin(function, Vector, *[types.Any] * (arity - 1))(lower)
    return function


def _operation(arity: int) -> Callable[[Callable[..., Any]], Any]:
    """The decorated function emits the instructions; kernels call it without the builder."""
    return lambda emit: _lanewise(emit, arity, emit)


_lanewise(operator.add, 2, lambda builder, a, b: (builder.add if is_whole(a) else builder.fadd)(a, b))
_lanewise(operator.sub, 2, ir.IRBuilder.fsub)
_lanewise(operator.mul, 2, ir.IRBuilder.fmul)
_lanewise(operator.truediv, 2, ir.IRBuilder.fdiv)
_lanewise(abs, 1, lambda builder, a: call_llvm(builder, "fabs", a.type, a.type, [a]))


@_operation(1)
def root(builder: Any, a: Any) -> Any:
    return call_llvm(builder, "sqrt", a.type, a.type, [a])


@_operation(3)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where there is one."""
    return call_llvm(builder, "fmuladd", a.type, a.type, [a, b, c])


@_operation(2)
def lesser(builder: Any, a: Any, b: Any) -> Any:
    """The smaller of each pair; b where a is NaN."""
    return builder.select(compare(builder, "<", a, b), a, b)


@_operation(2)
def least_of(builder: Any, a: Any, b: Any) -> Any:
    """As `lesser`, for float32 lanes that are not negative.

    Where the result is stored over b, LLVM would make `lesser` a masked store, which AMD's cores do slowly.
    """
    whole = ir.VectorType(INT32, a.type.count)
    bits = [builder.bitcast(each, whole) for each in (a, b)]
    return builder.bitcast(call_llvm(builder, "umin", whole, whole, bits), a.type)


@_operation(2)
def greater(builder: Any, a: Any, b: Any) -> Any:
    """The larger of each pair; b where a is NaN."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation(2)
def beyond(builder: Any, a: Any, limit: Any) -> Any:
    """a, but infinite where it is past the limit."""
    return builder.select(builder.fcmp_ordered(">", a, limit), a.type(float("inf")), a)


@_operation(2)
def zero_within(builder: Any, a: Any, limit: Any) -> Any:
    """a, but 0 where its size is within the limit."""
    size = call_llvm(builder, "fabs", a.type, a.type, [a])
    return builder.select(builder.fcmp_ordered(">", size, limit), a, a.type(None))


@_operation(3)
def if_blank(builder: Any, a: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_unordered("uno", a, a), then, otherwise)


@_operation(3)
def if_unequal(builder: Any, a: Any, b: Any, then: Any) -> Any:
    """`then` where a and b differ or one is NaN, and else 0."""
    return builder.select(builder.fcmp_unordered("!=", a, b), then, a.type(None))


@_operation(3)
def add_products(builder: Any, sums: Any, a: Any, b: Any) -> Any:
    """Each 32-bit lane of a and b is two 16-bit integers: adds the products of both pairs to it."""
    lanes = sums.type.count
    halves, wide = ir.VectorType(ir.IntType(16), 2 * lanes), ir.VectorType(INT32, 2 * lanes)
    products = builder.mul(*(builder.sext(builder.bitcast(each, halves), wide) for each in (a, b)))
    even, odd = (
        builder.shuffle_vector(products, products, sums.type(list(range(n, 2 * lanes, 2)))) for n in (0, 1)
    )
    return builder.add(builder.add(even, odd), sums)


@_operation(3)
def add_byte_products(builder: Any, sums: Any, a: Any, b: Any) -> Any:
    """Each 16-bit lane is two bytes, unsigned in a and signed in b: adds the products of both pairs to it."""
    lanes = sums.type.count
    floats, wide = ir.VectorType(ir.FloatType(), lanes // 2), ir.VectorType(INT32, lanes)
    # The fence costs nothing. If LLVM saw that b's lanes are alike, it would miss x86's one instruction.
    b = call_llvm(builder, "arithmetic.fence", floats, floats, [builder.bitcast(b, floats)])

    def every_other(vector: Any, first: int) -> Any:
        vector = builder.bitcast(vector, ir.VectorType(ir.IntType(8), 2 * lanes))
        return builder.shuffle_vector(vector, vector, wide(list(range(first, 2 * lanes, 2))))

    even, odd = (
        builder.mul(builder.zext(every_other(a, n), wide), builder.sext(every_other(b, n), wide))
        for n in (0, 1)
    )
    both = call_llvm(builder, "smax", wide, wide, [builder.add(even, odd), wide(-(2**15))])
    return builder.add(
        builder.trunc(call_llvm(builder, "smin", wide, wide, [both, wide(2**15 - 1)]), a.type), sums
    )


@intrinsic
def load(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The `lanes` values that start at `array[index]`; or, given a vector, as many as it has."""
    result = Vector(array.dtype, lanes.lanes if isinstance(lanes, Vector) else lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(result)
        return builder.load(address_of(context, builder, signature, arguments, vector), typ=vector, align=4)

    return result(array, index, lanes), emit


@intrinsic
def load_first(typing: Any, array: Any, index: Any, lanes: Any, count: Any) -> Any:
    """As `load`, but reads no more than `count` values. The other lanes are 0."""
    result = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(result)
        limit = splat(builder, builder.trunc(arguments[3], INT32), result.lanes)
        mask = builder.icmp_signed("<", lane_numbers(result.lanes), limit)
        address = address_of(context, builder, signature, arguments, vector)
        return call_llvm(builder, "masked.load", vector, vector, [address, INT32(4), mask, vector(None)])

    return result(array, index, lanes, types.int64), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = address_of(context, builder, signature, arguments, arguments[2].type)
        builder.store(arguments[2], address, align=4)

    return types.void(array, index, vector), emit


@intrinsic
def filled(typing: Any, value: Any, lanes: Any) -> Any:
    result = Vector(value, lanes.literal_value)
    return result(value, lanes), lambda context, builder, _, given: splat(builder, given[0], result.lanes)


@intrinsic
def widened(typing: Any, vector: Any) -> Any:
    """Unsigned whole numbers as uint32."""
    wide = ir.VectorType(INT32, vector.lanes)
    return Vector(types.uint32, vector.lanes)(vector), lambda _, builder, __, given: builder.zext(
        given[0], wide
    )


@intrinsic
def as_floats(typing: Any, vector: Any) -> Any:
    """Whole numbers as float32. One past 2^31 becomes that, since AVX2 converts only signed ones."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        signed = lesser(builder, arguments[0], arguments[0].type(2**31 - 1))
        return builder.sitofp(signed, ir.VectorType(ir.FloatType(), vector.lanes))

    return Vector(types.float32, vector.lanes)(vector), emit


@intrinsic
def half_as_floats(typing: Any, vector: Any, half: Any) -> Any:
    """Each 32-bit lane is two 16-bit integers: the first (0) or the second (1), as float32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        unwanted = builder.shl(builder.sub(INT32(1), arguments[1]), INT32(4))
        on_top = builder.shl(arguments[0], splat(builder, unwanted, vector.lanes))
        halves = builder.ashr(on_top, on_top.type(16))
        return builder.sitofp(halves, ir.VectorType(ir.FloatType(), vector.lanes))

    return Vector(types.float32, vector.lanes)(vector, types.int32), emit


@intrinsic
def only(typing: Any, vector: Any, mask: Any) -> Any:
    """The vector, but infinite in the lanes whose bit of the mask is 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Tested as whole vectors: without AVX-512, LLVM would take a vector of bits apart one at a time.
        halves, lanes = builder.bitcast(arguments[1], ir.VectorType(INT32, 2)), range(vector.lanes)
        whole = ir.VectorType(INT32, vector.lanes)
        words = builder.shuffle_vector(halves, halves, whole([lane // 32 for lane in lanes]))
        kept = builder.icmp_signed(
            "<", builder.shl(words, whole([31 - lane % 32 for lane in lanes])), whole(None)
        )
        return builder.select(kept, arguments[0], arguments[0].type(float("inf")))

    return vector(vector, types.uint64), emit

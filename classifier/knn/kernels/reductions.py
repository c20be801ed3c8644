"""Operations across the lanes of a vector: totals, extremes, tests and order."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from classifier.knn.kernels.llvm import (
    INT32,
    Vector,
    address_of,
    call_llvm,
    compare,
    intrinsic,
    lane_numbers,
    splat,
)
from classifier.knn.kernels.vectors import greater, lesser

LANE_BITS = 63


def _halves(builder: Any, vector: Any) -> list[Any]:
    half = vector.type.count // 2
    picks = [ir.VectorType(INT32, half)(list(range(start, start + half))) for start in (0, half)]
    return [builder.shuffle_vector(vector, vector, pick) for pick in picks]


def _across_lanes(combine: Callable[..., Any]) -> Any:
    """Fold a vector to one number by halves, which fixes the order of the rounding."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while vector.type.count > 1:
            vector = combine(builder, *_halves(builder, vector))
        return builder.extract_element(vector, INT32(0))

    return intrinsic(lambda typing, vector: (vector.dtype(vector), emit))


total = _across_lanes(ir.IRBuilder.fadd)
largest = _across_lanes(greater)
smallest = _across_lanes(lesser)


@intrinsic
def as_keys(typing: Any, vector: Any) -> Any:
    """Float32 lanes, none negative, with each lane's number in place of its LANE_BITS.

    A lane's key is those bits as an integer. Keys sort as the numbers do, and no two are equal.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = lane_numbers(vector.lanes)
        bits = builder.and_(builder.bitcast(arguments[0], lanes.type), lanes.type(~LANE_BITS))
        return builder.bitcast(builder.or_(bits, lanes), arguments[0].type)

    return vector(vector), emit


@intrinsic
def next_key(typing: Any, keys: Any, floor: Any) -> Any:
    """The least of the keys that is at least `floor`. When none is left, the result is above every key."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = ir.VectorType(INT32, keys.lanes)
        floors = splat(builder, builder.trunc(arguments[1], INT32), keys.lanes)
        # Keys below the floor wrap round to the top.
        above = builder.sub(builder.bitcast(arguments[0], whole), floors)
        least = call_llvm(builder, "vector.reduce.umin", whole, INT32, [above])
        return builder.add(builder.zext(least, arguments[1].type), arguments[1])

    return types.int64(keys, types.int64), emit


@intrinsic
def last_key(typing: Any, limit: Any) -> Any:
    """The highest key that a lane no greater than `limit` can have."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sext(
            builder.or_(builder.bitcast(arguments[0], INT32), INT32(LANE_BITS)), ir.IntType(64)
        )

    return types.int64(types.float32), emit


@intrinsic
def any_within(typing: Any, vector: Any, limit: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        least = arguments[0]
        while least.type.count > 16:
            least = lesser(builder, *_halves(builder, least))
        within = compare(builder, "<=", least, splat(builder, arguments[1], least.type.count))
        return _any(builder, within)

    return types.boolean(vector, vector.dtype), emit


@intrinsic
def any_blank(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _any(builder, builder.fcmp_unordered("uno", arguments[0], arguments[0]))

    return types.boolean(vector), emit


def _any(builder: Any, truths: Any) -> Any:
    mask = builder.bitcast(truths, ir.IntType(truths.type.count))
    return builder.icmp_unsigned("!=", mask, mask.type(0))


@intrinsic
def lanes_within(typing: Any, vector: Any, limit: Any) -> Any:
    """A bit for each of 64 lanes, set where it is no greater than the limit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        within = compare(builder, "<=", arguments[0], splat(builder, arguments[1], vector.lanes))
        return builder.bitcast(within, ir.IntType(64))

    return types.uint64(vector, vector.dtype), emit


@intrinsic
def lesser_half(typing: Any, vector: Any) -> Any:
    """Half as many lanes: the smaller of each in the first half and its like in the second."""
    result = Vector(vector.dtype, vector.lanes // 2)
    return result(vector), lambda _, builder, __, given: lesser(builder, *_halves(builder, given[0]))


@intrinsic
def nth_least(typing: Any, array: Any, index: Any, lanes: Any, n: Any) -> Any:
    """Of the float32 values that `load` gives, none negative: the greatest that fewer than n are below."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = ir.VectorType(INT32, lanes.literal_value)
        address = address_of(context, builder, signature, arguments, whole)
        bits, first = builder.load(address, typ=whole, align=4), builder.bitcast(address, INT32.as_pointer())
        room = splat(builder, builder.trunc(arguments[3], INT32), whole.count)
        for lane in range(whole.count):
            # Filling a vector from memory is quicker than from a lane of another.
            other = splat(builder, builder.load(builder.gep(first, [INT32(lane)]), typ=INT32), whole.count)
            room = builder.add(room, builder.sext(builder.icmp_signed("<", other, bits), whole))
        early = builder.select(builder.icmp_signed(">", room, whole(None)), bits, whole(None))
        return builder.bitcast(
            call_llvm(builder, "vector.reduce.smax", whole, INT32, [early]), ir.FloatType()
        )

    return types.float32(array, index, lanes, types.int64), emit

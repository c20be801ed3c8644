"""A vector of numbers as a numba type, with arithmetic lane by lane.

numba vectorises a loop only when it sees fit, and keeps running sums in memory. These vectors stay in
registers. They are LLVM's portable ones: it splits them to fit AVX-512, AVX2 or NEON.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

LANE_BITS = 63
# A leaf's running sums fill 4 of AVX-512's 32 registers, too few to keep its adders busy, so it takes a
# second set. They fill 8 of AVX2's 16, where a second set would spill to memory.
TWO_SUMS = "+avx512bw" in cpu_target.target_context.codegen().magic_tuple()[2]
INT32 = ir.IntType(32)


def intrinsic(define: Callable[..., Any]) -> Any:
    """Kernels call it without its first argument. Whole-number constants keep their value in their type."""
    return extending.intrinsic(prefer_literal=True)(define)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int):
        self.dtype = dtype
        self.lanes = lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector):
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _splat(builder: Any, scalar: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, lanes)([0] * lanes))


def _is_whole(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def _compare(builder: Any, relation: str, a: Any, b: Any) -> Any:
    return (builder.icmp_unsigned if _is_whole(a) else builder.fcmp_ordered)(relation, a, b)


def _lane_numbers(lanes: int) -> Any:
    return ir.VectorType(INT32, lanes)(list(range(lanes)))


def _call(builder: Any, name: str, vector: Any, result: Any, arguments: list[Any]) -> Any:
    """Call the LLVM intrinsic of that name for this type of vector."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), arguments)


def _if_vector(kind: Any) -> Any:
    return kind if isinstance(kind, Vector) else None


def _lanewise(function: Any, arity: int, emit: Callable[..., Any]) -> Any:
    """Define `function` on vectors. Any argument but the first may be a number, which fills every lane."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = signature.return_type
        operands = [
            value
            if isinstance(kind, Vector)
            else _splat(builder, context.cast(builder, value, kind, vector.dtype), vector.lanes)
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


_lanewise(operator.add, 2, lambda builder, a, b: (builder.add if _is_whole(a) else builder.fadd)(a, b))
_lanewise(operator.sub, 2, ir.IRBuilder.fsub)
_lanewise(operator.mul, 2, ir.IRBuilder.fmul)
_lanewise(operator.truediv, 2, ir.IRBuilder.fdiv)
_lanewise(abs, 1, lambda builder, a: _call(builder, "fabs", a.type, a.type, [a]))


@_operation(1)
def root(builder: Any, a: Any) -> Any:
    return _call(builder, "sqrt", a.type, a.type, [a])


@_operation(3)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where there is one."""
    return _call(builder, "fmuladd", a.type, a.type, [a, b, c])


@_operation(2)
def lesser(builder: Any, a: Any, b: Any) -> Any:
    """The smaller of each pair; b where a is NaN."""
    return builder.select(_compare(builder, "<", a, b), a, b)


@_operation(2)
def least_of(builder: Any, a: Any, b: Any) -> Any:
    """As `lesser`, for float32 lanes that are not negative.

    Where the result is stored over b, LLVM would make `lesser` a masked store, which AMD's cores do slowly.
    """
    whole = ir.VectorType(INT32, a.type.count)
    bits = [builder.bitcast(each, whole) for each in (a, b)]
    return builder.bitcast(_call(builder, "umin", whole, whole, bits), a.type)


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
    size = _call(builder, "fabs", a.type, a.type, [a])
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
    b = _call(builder, "arithmetic.fence", floats, floats, [builder.bitcast(b, floats)])

    def every_other(vector: Any, first: int) -> Any:
        vector = builder.bitcast(vector, ir.VectorType(ir.IntType(8), 2 * lanes))
        return builder.shuffle_vector(vector, vector, wide(list(range(first, 2 * lanes, 2))))

    even, odd = (
        builder.mul(builder.zext(every_other(a, n), wide), builder.sext(every_other(b, n), wide))
        for n in (0, 1)
    )
    both = _call(builder, "smax", wide, wide, [builder.add(even, odd), wide(-(2**15))])
    return builder.add(
        builder.trunc(_call(builder, "smin", wide, wide, [both, wide(2**15 - 1)]), a.type), sums
    )


def address_of(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    """Where `array[index]` is, these being the first two arguments."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, vector.as_pointer())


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
        limit = _splat(builder, builder.trunc(arguments[3], INT32), result.lanes)
        mask = builder.icmp_signed("<", _lane_numbers(result.lanes), limit)
        address = address_of(context, builder, signature, arguments, vector)
        return _call(builder, "masked.load", vector, vector, [address, INT32(4), mask, vector(None)])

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
    return result(value, lanes), lambda context, builder, _, given: _splat(builder, given[0], result.lanes)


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
        on_top = builder.shl(arguments[0], _splat(builder, unwanted, vector.lanes))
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
        lanes = _lane_numbers(vector.lanes)
        bits = builder.and_(builder.bitcast(arguments[0], lanes.type), lanes.type(~LANE_BITS))
        return builder.bitcast(builder.or_(bits, lanes), arguments[0].type)

    return vector(vector), emit


@intrinsic
def next_key(typing: Any, keys: Any, floor: Any) -> Any:
    """The least of the keys that is at least `floor`. When none is left, the result is above every key."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = ir.VectorType(INT32, keys.lanes)
        floors = _splat(builder, builder.trunc(arguments[1], INT32), keys.lanes)
        # Keys below the floor wrap round to the top.
        above = builder.sub(builder.bitcast(arguments[0], whole), floors)
        least = _call(builder, "vector.reduce.umin", whole, INT32, [above])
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
        within = _compare(builder, "<=", least, _splat(builder, arguments[1], least.type.count))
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
        within = _compare(builder, "<=", arguments[0], _splat(builder, arguments[1], vector.lanes))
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
        room = _splat(builder, builder.trunc(arguments[3], INT32), whole.count)
        for lane in range(whole.count):
            # Filling a vector from memory is quicker than from a lane of another.
            other = _splat(builder, builder.load(builder.gep(first, [INT32(lane)]), typ=INT32), whole.count)
            room = builder.add(room, builder.sext(builder.icmp_signed("<", other, bits), whole))
        early = builder.select(builder.icmp_signed(">", room, whole(None)), bits, whole(None))
        return builder.bitcast(_call(builder, "vector.reduce.smax", whole, INT32, [early]), ir.FloatType())

    return types.float32(array, index, lanes, types.int64), emit

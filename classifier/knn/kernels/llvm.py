"""The type of a vector, and the pieces that operations on it are emitted from."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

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


def splat(builder: Any, scalar: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, lanes)([0] * lanes))


def is_whole(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def compare(builder: Any, relation: str, a: Any, b: Any) -> Any:
    return (builder.icmp_unsigned if is_whole(a) else builder.fcmp_ordered)(relation, a, b)


def lane_numbers(lanes: int) -> Any:
    return ir.VectorType(INT32, lanes)(list(range(lanes)))


def call_llvm(builder: Any, name: str, vector: Any, result: Any, arguments: list[Any]) -> Any:
    """Call the LLVM intrinsic of that name for this type of vector."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), arguments)


def address_of(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    """Where `array[index]` is, these being the first two arguments."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, vector.as_pointer())

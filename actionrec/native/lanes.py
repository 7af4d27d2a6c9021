"""Eight float32 values in one register, for loops that LLVM does not vectorise unaided.

A histogram has eight bins and a pixel's polynomial has five coefficients. Loops that short are
unrolled into scalar code, so kernels handle them as `Lanes`. LLVM lowers the type to whatever
the processor has (one AVX register, two of SSE or NEON).

`load` and `store` address a C-contiguous float32 array by flat offset and check no bounds.

The functions are Numba intrinsics, which only kernels can call. Each runs at compile time, is given
the types of its arguments, and returns a signature and a function that emits the instructions.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDEX = ir.IntType(32)


class Lanes(types.Type):
    """Numba's type for `WIDTH` float32 values that are worked on together."""

    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = Lanes()


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, _VECTOR)


def _as_lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Emit the code that repeats a scalar in every lane. Lanes are left as they are."""
    if isinstance(kind, Lanes):
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(None), scalar, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)(None))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    if kind.dtype != types.float32 or kind.layout != "C":
        raise TypeError("lanes live in C-contiguous float32 arrays")
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, arguments, fastmath=("fast",))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Read `WIDTH` values from a flat position in an array. No bounds are checked."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return _LANES(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write `WIDTH` values to a flat position in an array. No bounds are checked."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, _LANES), build


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """Put one number in every lane."""
    return _LANES(scalar), lambda context, builder, _, v: _as_lanes(context, builder, scalar, *v)


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    """Take the square root of each value."""
    return _LANES(_LANES), lambda _, builder, __, v: _call(builder, "sqrt", _VECTOR, *v)


@intrinsic
def larger(_: Any, first: Any, second: Any) -> Any:
    """Take the greater of each pair of values."""
    return _LANES(_LANES, _LANES), lambda _, builder, __, v: _call(builder, "maxnum", _VECTOR, *v)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """Add up the values, to give a scalar."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(0), *values)

    return types.float32(_LANES), build


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """Give the greatest of the values, as a scalar."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "vector.reduce.fmax", ir.FloatType(), *values)

    return types.float32(_LANES), build


@intrinsic
def above(_: Any, lanes: Any, limit: Any) -> Any:
    """Give an integer whose bit i is set when lane i is over the limit."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        over = builder.fcmp_ordered(">", values[0], _as_lanes(context, builder, limit, values[1]))
        return builder.zext(builder.bitcast(over, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(_LANES, limit), build


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Give the position of an integer's lowest set bit, which is log₂ of a power of two."""
    return types.int64(types.int64), lambda _, builder, __, v: builder.cttz(*v, cgutils.true_bit)


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    """Give `Lanes` an operator, whose right side may also be a number."""

    @type_callable(symbol)
    def _type(_: Any) -> Any:
        return lambda left, right: _LANES if isinstance(left, Lanes) else None

    @lower_builtin(symbol, Lanes, types.Any)
    def _build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        right = _as_lanes(context, builder, signature.args[1], values[1])
        return getattr(builder, instruction)(values[0], right, flags=("contract",))


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")

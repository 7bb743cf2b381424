"""Vectors of 16 floats for kernels, which LLVM maps onto the processor's own.

A tag set is a few dozen numbers wide. At that length a compiler's automatic
vectorisation spends its time on loop set-up and remainders, so kernels pad rows to
a multiple of `LANES` and name each vector operation themselves.

Arrays are C-contiguous and 2-D, in float32 or float64. Indices are not checked.
A vector adds, subtracts, multiplies and divides by a vector or a scalar on its right.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
)

LANES = 16
_CACHE_LINE = 64
_INT32 = ir.IntType(32)

# By precision: the lowest exponent that `exp` honours, the mantissa's bits, the
# exponent's bias and the terms of the series. Three floors multiply to a normal number.
_FORMATS = {32: (-25.0, 23, 127, 6), 64: (-230.0, 52, 1023, 13)}


def padded(width: int) -> int:
    """Round a row's width up to whole vectors."""
    return -(-width // LANES) * LANES


def aligned_zeros(n_rows: int, width: int, dtype: Any) -> np.ndarray:
    """Return zeros whose vectors do not straddle cache lines."""
    size = n_rows * width * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(n_rows, width)


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Point at ``array[row, column]``, the call's first three arguments."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    index = [
        context.cast(builder, args[k], signature.args[k], types.intp) for k in (1, 2)
    ][: kind.ndim]
    return cgutils.get_item_pointer(context, builder, kind, array, index)


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    order = ir.Constant(ir.VectorType(_INT32, LANES), lanes)
    return builder.shuffle_vector(vector, vector, order)


def _broadcast(builder: Any, scalar: Any) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    vector = builder.insert_element(blank, scalar, _INT32(0))
    return _shuffle(builder, vector, [0] * LANES)


def _as_vectors(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    dtype = signature.return_type.dtype
    return [
        value
        if isinstance(kind, _Vector)
        else _broadcast(builder, context.cast(builder, value, kind, dtype))
        for kind, value in zip(signature.args, args, strict=True)
    ]


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@intrinsic
def load(typing: Any, array: Any, row: Any, column: Any) -> Any:
    """Return ``array[row, column : column + LANES]``."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        address = _address(context, builder, signature, args)
        return builder.load(builder.bitcast(address, vector.as_pointer()), align=4)

    return _Vector(array.dtype)(array, row, column), generate


@intrinsic
def store(typing: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    """Set ``array[row, column : column + LANES]``."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        address = builder.bitcast(address, args[3].type.as_pointer())
        builder.store(args[3], address, align=4)

    return types.void(array, row, column, _Vector(array.dtype)), generate


@intrinsic
def item(typing: Any, array: Any, row: Any, column: Any) -> Any:
    """Return ``array[row, column]`` without the test for negative indices."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args))

    return array.dtype(array, row, column), generate


@intrinsic
def prefetch(typing: Any, array: Any, row: Any, column: Any) -> Any:
    """Start to bring the vector at ``array[row, column]`` into the cache.

    For a 1-D array, `column` is ignored.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[_INT32] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(address, cgutils.voidptr_t)
        for shift in range(0, LANES * array.dtype.bitwidth // 8, _CACHE_LINE):
            line = builder.gep(address, [_INT32(shift)])
            builder.call(hint, [line, _INT32(0), _INT32(3), _INT32(1)])

    return types.void(array, row, column), generate


@intrinsic
def full_like(typing: Any, array: Any, value: Any) -> Any:
    """Return a vector of `value`, in the precision of `array`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(builder, args[1])

    return _Vector(array.dtype)(array, array.dtype), generate


@intrinsic
def maximum(typing: Any, vector: Any, other: Any) -> Any:
    """Return the larger value in each lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _larger(builder, *_as_vectors(context, builder, signature, args))

    return vector(vector, other), generate


@intrinsic
def sqrt(typing: Any, vector: Any) -> Any:
    """Return the square root of each lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.sqrt.v{LANES}f{vector.dtype.bitwidth}"
        kind = ir.FunctionType(args[0].type, [args[0].type])
        root = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(root, args)

    return vector(vector), generate


@intrinsic
def exp(typing: Any, vector: Any) -> Any:
    """Return the exponential of lanes that are at most 0.

    Minus infinity gives 0. Any other lane gives at least exp(-25) in float32 and
    exp(-230) in float64, so that nothing possible underflows to impossible.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = vector.dtype.bitwidth
        floor, mantissa, bias, n_terms = _FORMATS[bits]
        floats, integers = args[0].type, ir.VectorType(ir.IntType(bits), LANES)

        def constant(value: float, kind: Any = floats) -> Any:
            return ir.Constant(kind, [value] * LANES)

        # exp(x) = 2 ** n * exp(r), with n whole and r small enough for a short series.
        x = _larger(builder, args[0], constant(floor))
        halvings = builder.fmul(x, constant(1 / math.log(2)))
        halvings = builder.fsub(halvings, constant(0.5))
        n = builder.fptosi(halvings, ir.VectorType(_INT32, LANES))
        whole = builder.fmul(builder.sitofp(n, floats), constant(math.log(2)))
        r = builder.fsub(x, whole)
        series = constant(1 / math.factorial(n_terms))
        for power in reversed(range(n_terms)):
            term = constant(1 / math.factorial(power))
            series = builder.fadd(builder.fmul(series, r), term)
        exponent = builder.add(builder.sext(n, integers), constant(bias, integers))
        two_to_n = builder.shl(exponent, constant(mantissa, integers))
        result = builder.fmul(series, builder.bitcast(two_to_n, floats))
        possible = builder.fcmp_ordered(">", args[0], constant(-math.inf))
        return builder.select(possible, result, constant(0.0))

    return vector(vector), generate


def _reduction(combine: Callable[..., Any]) -> Any:
    def reduce_lanes(typing: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value, distance = args[0], LANES
            while distance := distance // 2:
                partners = [lane ^ distance for lane in range(LANES)]
                value = combine(builder, value, _shuffle(builder, value, partners))
            return builder.extract_element(value, _INT32(0))

        return vector.dtype(vector), generate

    return intrinsic(reduce_lanes)


total = _reduction(ir.IRBuilder.fadd)
largest = _reduction(_larger)


def _define_operator(operation: Any, instruction: Callable[..., Any]) -> None:
    @type_callable(operation)
    def infer(typing: Any) -> Any:
        return lambda left, right: left if isinstance(left, _Vector) else None

    @lower_builtin(operation, _Vector, _Vector)
    @lower_builtin(operation, _Vector, types.Number)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return instruction(builder, *_as_vectors(context, builder, signature, args))


for _operations, _instruction in [
    ((operator.add, operator.iadd), ir.IRBuilder.fadd),
    ((operator.sub,), ir.IRBuilder.fsub),
    ((operator.mul,), ir.IRBuilder.fmul),
    ((operator.truediv,), ir.IRBuilder.fdiv),
]:
    for _operation in _operations:
        _define_operator(_operation, _instruction)

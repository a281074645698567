"""numba intrinsics for a SIMD vector of `LANE_COUNT` float64 values.

LLVM lowers the type to the target's vector registers. Auto-vectorized loops pass every DTW cell
through memory, whereas explicit vectors stay in registers.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from curvekin.algorithms._typing import FloatArray

LANE_COUNT = 8

_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), LANE_COUNT)
_IntrinsicDefinition = tuple[Any, Callable[..., Any]]


class _VectorType(types.Type):
    pass


_vector_type = _VectorType("lanes")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: Any) -> None:
        super().__init__(manager, vector_type, _LLVM_VECTOR)


def allocate_aligned_zeros(*shape: int) -> FloatArray:
    """Allocate zeros of shape `(*shape, LANE_COUNT)` with each row aligned to a cache line."""
    size = math.prod(shape) * LANE_COUNT
    flat = np.zeros(size + LANE_COUNT)
    offset = -(flat.ctypes.data // flat.itemsize) % LANE_COUNT
    return flat[offset : offset + size].reshape(*shape, LANE_COUNT)


def _emit_row_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(builder.bitcast(table.data, _LLVM_VECTOR.as_pointer()), [arguments[1]])


def _has_cpu_feature(context: Any, feature: str) -> bool:
    """Return whether the target CPU, which is part of numba's cache key, has `feature`."""
    _triple, _processor, features = context.codegen().magic_tuple()
    return f"+{feature}" in features.split(",")


def _call_llvm_intrinsic(builder: Any, name: str, *arguments: Any) -> Any:
    function_type = ir.FunctionType(_LLVM_VECTOR, [_LLVM_VECTOR] * len(arguments))
    function = cgutils.get_or_insert_function(
        builder.module, function_type, f"llvm.{name}.v{LANE_COUNT}f64"
    )
    return builder.call(function, arguments)


@intrinsic
def has_full_width_registers(_typing: Any) -> _IntrinsicDefinition:
    """Return a compile-time constant: whether one register holds all lanes (AVX-512)."""

    def emit(context: Any, _builder: Any, _signature: Any, _arguments: Any) -> Any:
        return context.get_constant(types.boolean, _has_cpu_feature(context, "avx512f"))

    return types.boolean(), emit


@intrinsic
def load(_typing: Any, table: Any, _row: Any) -> _IntrinsicDefinition:
    """Load a row of a C-contiguous float64 `[row, LANE_COUNT]` array, without a bounds check."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _emit_row_address(context, builder, signature, arguments)
        return builder.load(address, align=8, typ=_LLVM_VECTOR)

    return _vector_type(table, types.intp), emit


@intrinsic
def store(_typing: Any, table: Any, _row: Any, _value: Any) -> _IntrinsicDefinition:
    """Store a row of a C-contiguous float64 `[row, LANE_COUNT]` array, without a bounds check."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(
            arguments[2], _emit_row_address(context, builder, signature, arguments), align=8
        )

    return types.void(table, types.intp, _vector_type), emit


@intrinsic
def broadcast(_typing: Any, _value: Any) -> _IntrinsicDefinition:
    """Copy a scalar to every lane."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        index = ir.IntType(32)
        first = builder.insert_element(_LLVM_VECTOR(ir.Undefined), arguments[0], index(0))
        return builder.shuffle_vector(
            first, first, ir.VectorType(index, LANE_COUNT)([0] * LANE_COUNT)
        )

    return _vector_type(types.float64), emit


@intrinsic
def minimum(_typing: Any, _left: Any, _right: Any) -> _IntrinsicDefinition:
    """Return the lane-wise minimum."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments), *arguments)

    return _vector_type(_vector_type, _vector_type), emit


@intrinsic
def maximum(_typing: Any, _left: Any, _right: Any) -> _IntrinsicDefinition:
    """Return the lane-wise maximum."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return _vector_type(_vector_type, _vector_type), emit


@intrinsic
def add(_typing: Any, _left: Any, _right: Any) -> _IntrinsicDefinition:
    """Return `left + right`."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments)

    return _vector_type(_vector_type, _vector_type), emit


@intrinsic
def subtract(_typing: Any, _left: Any, _right: Any) -> _IntrinsicDefinition:
    """Return `left - right`."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fsub(*arguments)

    return _vector_type(_vector_type, _vector_type), emit


@intrinsic
def multiply(_typing: Any, _left: Any, _right: Any) -> _IntrinsicDefinition:
    """Return `left * right`."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fmul(*arguments)

    return _vector_type(_vector_type, _vector_type), emit


@intrinsic
def reciprocal_sqrt(_typing: Any, _value: Any) -> _IntrinsicDefinition:
    """Return `1 / sqrt(value)`."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fdiv(
            _LLVM_VECTOR([1.0] * LANE_COUNT), _call_llvm_intrinsic(builder, "sqrt", *arguments)
        )

    return _vector_type(_vector_type), emit


@intrinsic
def sum_lanes(_typing: Any, _value: Any) -> _IntrinsicDefinition:
    """Return the horizontal sum of the lanes."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        sums, width = arguments[0], LANE_COUNT
        while width := width // 2:
            shuffle_mask = ir.VectorType(ir.IntType(32), LANE_COUNT)(
                [lane ^ width for lane in range(LANE_COUNT)]
            )
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, shuffle_mask))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float64(_vector_type), emit


@intrinsic
def multiply_add(_typing: Any, _left: Any, _right: Any, _addend: Any) -> _IntrinsicDefinition:
    """Return `left * right + addend`, fused where the CPU supports FMA."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _call_llvm_intrinsic(builder, "fmuladd", *arguments)

    return _vector_type(_vector_type, _vector_type, _vector_type), emit


@intrinsic
def absolute_difference(_typing: Any, _left: Any, _right: Any) -> _IntrinsicDefinition:
    """Return `abs(left - right)`."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _call_llvm_intrinsic(builder, "fabs", builder.fsub(*arguments))

    return _vector_type(_vector_type, _vector_type), emit


@intrinsic
def add_squared_difference(
    _typing: Any, _left: Any, _right: Any, _addend: Any
) -> _IntrinsicDefinition:
    """Return `(left - right) ** 2 + addend`."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if _has_cpu_feature(context, "fma"):
            # On x86, subtraction can share execution ports with `minimum`, whereas FMA has separate
            # ones. The result is bit-identical. The fence stops LLVM from folding it back to a
            # subtraction.
            negative_unit = _call_llvm_intrinsic(
                builder, "arithmetic.fence", _LLVM_VECTOR([-1.0] * LANE_COUNT)
            )
            difference = _call_llvm_intrinsic(
                builder, "fma", arguments[1], negative_unit, arguments[0]
            )
        else:
            difference = builder.fsub(arguments[0], arguments[1])
        return _call_llvm_intrinsic(builder, "fmuladd", difference, difference, arguments[2])

    return _vector_type(_vector_type, _vector_type, _vector_type), emit
